//! Records which folder of notes belongs to which project on this machine.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

/// The contents of `memory-links.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Links {
    /// Each checkout's folder in the memory repository.
    pub projects: BTreeMap<PathBuf, String>,
}

/// Returns the project's key in the map. It is made UTF-8, since JSON can hold no other path.
fn key(project: &Project) -> PathBuf {
    project.main_root().to_string_lossy().into_owned().into()
}

/// Returns a folder that is the same on every machine. It is made from the project's first remote,
/// or else from its path in the home folder.
fn default_folder(dirs: &Dirs, project: &Project) -> String {
    let identity = project.remotes().into_iter().next().unwrap_or_else(|| {
        let root = project.main_root();
        let in_home = root.strip_prefix(&dirs.home).unwrap_or(root);
        in_home.to_string_lossy().into_owned()
    });
    let last_part = identity.rsplit('/').next().unwrap_or_default();
    let name: String = last_part
        .to_lowercase()
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .take(40)
        .collect();
    format!("projects/{name}-{}", &sha256_hex(identity.as_bytes())[..12])
}

impl Links {
    /// Returns the path of the file.
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.state_dir().join("memory-links.json")
    }

    /// Reads the links. A missing file has none.
    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }

    /// Links a project to a folder, in place of any earlier link.
    pub fn add(dirs: &Dirs, project: &Project, folder: &str) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let mut links = Self::load(dirs)?;
        links.projects.insert(key(project), folder.to_owned());
        storage::write_json(&Self::file(dirs), &links)
    }

    /// Returns the project's folder of notes: the one that it was linked to, or else the default.
    pub fn folder_of(dirs: &Dirs, project: &Project) -> String {
        // Damage is reported by `memory init` and `doctor`. Here it only makes a chosen folder look
        // unfamiliar.
        if let Ok(mut links) = Self::load(dirs)
            && let Some(folder) = links.projects.remove(&key(project))
        {
            return folder;
        }
        default_folder(dirs, project)
    }
}
