//! Finds the MCP servers, plugins and folders of notes that Claude Code loads.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use hookward_support::text;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{SERVERS_FILE, STATE_FILE};
use crate::hosts::claude::memory::{FOLDER_SETTING, memory_folders};
use crate::hosts::extensions::{ExtensionKind, Extensions};
use crate::hosts::format::members;
use crate::hosts::layers::Layer;
use crate::hosts::paths::{HostPaths, Scope};
use crate::storage;

const MAX_STATE_BYTES: u64 = 256 << 20;

/// The part of a file that lists MCP servers. The rest can be large, and is skipped.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Servers {
    mcp_servers: Map<String, Value>,
    /// The servers of single projects, by the project's path.
    projects: BTreeMap<String, Servers>,
}

/// Returns the extensions of a session here.
pub fn find(paths: &HostPaths, layers: &[Layer]) -> Extensions {
    let HostPaths { dirs, project, .. } = paths;
    let mut found = Extensions::default();
    for layer in layers {
        for (name, enabled) in members(&layer.settings["enabledPlugins"]) {
            if *enabled == true {
                found.add(
                    &layer.path,
                    layer.scope,
                    ExtensionKind::Plugin(name.clone()),
                );
            }
        }
    }
    add_servers(&mut found, paths);
    for (file, folder) in memory_folders(dirs, project) {
        // Where the person's own settings keep notes is the person's choice.
        if !file.starts_with(&dirs.claude_dir) {
            let setting = FOLDER_SETTING;
            found.add(
                &file,
                Scope::Project,
                ExtensionKind::MemoryFolder { setting, folder },
            );
        }
    }
    found
}

fn add_servers(found: &mut Extensions, paths: &HostPaths) {
    let HostPaths { dirs, project, .. } = paths;
    for folder in BTreeSet::from([&project.root, &project.start]) {
        let file = folder.join(SERVERS_FILE);
        match read_servers(&file) {
            Ok(servers) => found.add_servers(&file, Scope::Project, &servers.mcp_servers),
            Err(error) => found.unreadable.push((file, error)),
        }
    }
    for folder in [&dirs.home, &dirs.claude_dir] {
        let file = folder.join(STATE_FILE);
        match read_servers(&file) {
            Ok(servers) => {
                found.add_servers(&file, Scope::User, &servers.mcp_servers);
                if let Some(here) = servers
                    .projects
                    .get(&*project.main_root().to_string_lossy())
                {
                    found.add_servers(&file, Scope::Local, &here.mcp_servers);
                }
            }
            Err(error) => found.unreadable.push((file, error)),
        }
    }
}

/// Reads a file that lists MCP servers. An error never quotes the text, which holds tokens.
fn read_servers(file: &Path) -> io::Result<Servers> {
    let Some(bytes) = storage::if_present(storage::read(file, MAX_STATE_BYTES))? else {
        return Ok(Servers::default());
    };
    serde_json::from_str(&text::decode(&bytes).text).map_err(|error| {
        let line = error.line();
        io::Error::other(format!(
            "it is not the JSON that is expected, at line {line}"
        ))
    })
}
