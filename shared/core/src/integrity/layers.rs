//! The settings files of one session, as its host reads them.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hosts::hooks::Revision;
use crate::hosts::paths::{CLAUDE_SHARED, HostPaths, Scope};
use crate::hosts::switches::Settings;
use crate::hosts::{Host, compare};
use crate::storage;

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

pub struct Layer {
    pub path: PathBuf,
    pub scope: Scope,
    /// Null if the file is absent, or the host would drop it.
    pub settings: Value,
    pub is_dropped: bool,
}

impl Layer {
    pub fn read(host: Host, scope: Scope, path: PathBuf) -> Self {
        match parse(host, &path) {
            Ok(settings) => Self {
                path,
                scope,
                settings,
                is_dropped: false,
            },
            Err(_) => Self {
                path,
                scope,
                settings: Value::Null,
                is_dropped: true,
            },
        }
    }

    pub fn as_settings(&self) -> Settings<'_> {
        Settings {
            path: &self.path,
            scope: self.scope,
            tree: &self.settings,
        }
    }

    pub fn has_hooks(&self) -> bool {
        !compare::our_handlers(&self.settings).is_empty()
    }
}

fn parse(host: Host, path: &Path) -> io::Result<Value> {
    let Some(bytes) = storage::if_present(storage::read(path, MAX_SETTINGS_BYTES))? else {
        return Ok(Value::Null);
    };
    // The hosts take only UTF-8, and whether it starts with a byte order mark matters to Codex.
    let text = String::from_utf8(bytes).map_err(io::Error::other)?;
    let body = text.trim_start_matches('\u{feff}');
    if path
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        return toml::from_str(body).map_err(io::Error::other);
    }
    let settings = serde_json::from_str(body)?;
    match compare::rejection(&text, &settings, host) {
        Some(cause) => Err(io::Error::other(cause)),
        None => Ok(settings),
    }
}

/// The newest revision of the hook set in the files of this scope.
pub fn installed_revision(site: &HostPaths, scope: Scope, host: Host) -> Option<Revision> {
    let layers = site
        .files(scope, host)
        .into_iter()
        .map(|path| Layer::read(host, scope, path));
    layers
        .filter_map(|layer| compare::revision(&layer.settings, host))
        .max()
}

pub fn load(site: &HostPaths, host: Host) -> Vec<Layer> {
    // Claude Code reads the shared file of the folder that it starts in, and no other.
    let is_loaded = |path: &PathBuf| {
        !path.ends_with(CLAUDE_SHARED) || *path == site.project.start.join(CLAUDE_SHARED)
    };
    let files = site
        .settings_files(host)
        .into_iter()
        .filter(|(scope, path)| !scope.is_repository() || is_loaded(path));
    files
        .map(|(scope, path)| Layer::read(host, scope, path))
        .collect()
}
