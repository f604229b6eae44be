//! The settings files that bear on a session here, read as the host reads them.

use std::path::PathBuf;

use anyhow::{Result, bail};
use hookward_core::hosts::Host;
use hookward_core::hosts::switches::Settings;
use hookward_core::storage::dirs::{BIN_DIR, MANAGED_BIN_DIR};
use serde_json::Value;

use crate::edit::{Records, parse_settings, read_if_present, resolve};
use crate::paths::{CLAUDE_LOCAL, HostPaths, Scope};
use crate::{compare, git};

pub struct Layer {
    pub path: PathBuf,
    pub scope: Scope,
    /// Null if the file is absent, or the host would drop it.
    pub settings: Value,
    /// Why the host would drop it.
    pub fault: Option<String>,
    /// Whether the hooks were installed here, whatever has become of them.
    pub expected: bool,
}

impl Layer {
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

pub fn load(site: &HostPaths, host: Host) -> Vec<Layer> {
    let mut layers: Vec<Layer> = Vec::new();
    for (mut scope, path) in site.settings_files(host) {
        if scope == Scope::Project
            && (path.ends_with(CLAUDE_LOCAL) || git::is_excluded(&site.project, &path))
        {
            scope = Scope::Local;
        }
        // Only the untracked files: a checkout of another branch may rightly take a tracked one away.
        let recorded = scope != Scope::Project
            && matches!(Records::of(site, scope.bins()).load(&resolve(&path)), Ok(Some(record)) if record.has_hooks);
        let mut layer = Layer {
            path,
            scope,
            settings: Value::Null,
            fault: None,
            expected: recorded,
        };
        if let Err(error) = read(&mut layer, host) {
            layer.fault = Some(format!("{error:#}"));
        }
        layers.push(layer);
    }
    layers
}

fn read(layer: &mut Layer, host: Host) -> Result<()> {
    let Some(text) = read_if_present(&layer.path)? else {
        return Ok(());
    };
    let names_ours = text.contains(BIN_DIR) || text.contains(MANAGED_BIN_DIR);
    let is_json = layer
        .path
        .extension()
        .is_some_and(|extension| extension == "json");
    let parsed = parse_settings(&layer.path, &text).and_then(|settings| {
        match is_json
            .then(|| compare::rejection(&text, &settings, host))
            .flatten()
        {
            Some(cause) => bail!(cause),
            None => Ok(settings),
        }
    });
    layer.expected |= names_ours && parsed.is_err();
    layer.settings = parsed?;
    Ok(())
}
