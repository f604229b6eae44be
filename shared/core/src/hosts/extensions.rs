//! What a host's settings can make it load besides hooks: MCP servers, plugins and notes.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::paths::Scope;

/// The extensions that a host loads for one session.
#[derive(Debug, Default)]
pub struct Extensions {
    pub found: Vec<Extension>,
    /// The files that could list MCP servers but cannot be read, each with the cause.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// One thing that a settings file makes the host load.
#[derive(Debug)]
pub struct Extension {
    pub file: PathBuf,
    /// The sessions that it applies to.
    pub scope: Scope,
    pub kind: ExtensionKind,
}

/// The kinds of extension.
#[derive(Debug)]
pub enum ExtensionKind {
    /// An MCP server, with its entry in the settings.
    Server { name: String, entry: Value },
    /// A plugin that is enabled.
    Plugin(String),
    /// A folder of notes, and the setting that points at it.
    MemoryFolder {
        setting: &'static str,
        folder: PathBuf,
    },
}

impl Extensions {
    pub(super) fn add(&mut self, file: &Path, scope: Scope, kind: ExtensionKind) {
        let file = file.to_owned();
        self.found.push(Extension { file, scope, kind });
    }

    pub(super) fn add_servers<'a>(
        &mut self,
        file: &Path,
        scope: Scope,
        servers: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) {
        for (name, entry) in servers {
            let (name, entry) = (name.clone(), entry.clone());
            self.add(file, scope, ExtensionKind::Server { name, entry });
        }
    }
}
