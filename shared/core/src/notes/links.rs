//! Which folder of notes belongs to which project on this machine.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

#[derive(Default, Serialize, Deserialize)]
pub struct Links {
    /// A checkout, and its folder in the repository.
    pub projects: BTreeMap<PathBuf, String>,
}

/// JSON cannot hold a path that is not UTF-8.
fn key(project: &Project) -> PathBuf {
    project.main_root().to_string_lossy().into_owned().into()
}

impl Links {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.state_dir().join("memory-links.json")
    }

    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }

    pub fn add(dirs: &Dirs, project: &Project, folder: &str) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let mut links = Self::load(dirs)?;
        links.projects.insert(key(project), folder.to_owned());
        storage::write_json(&Self::file(dirs), &links)
    }

    /// The one that it was given; else one that is the same on every machine, by its remote or its place in the home.
    pub fn folder_of(dirs: &Dirs, project: &Project) -> String {
        let root = project.main_root();
        // Damage shows in `memory init` and in `doctor`. Here it only makes a chosen folder look unfamiliar.
        let given = match Self::load(dirs) {
            Ok(mut links) => links.projects.remove(&key(project)),
            Err(_) => None,
        };
        given.unwrap_or_else(|| {
            let by_place = || {
                root.strip_prefix(&dirs.home)
                    .unwrap_or(root)
                    .to_string_lossy()
                    .into_owned()
            };
            let identity = project
                .remotes()
                .into_iter()
                .next()
                .unwrap_or_else(by_place);
            let last = identity
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let name: String = last
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
                .take(40)
                .collect();
            format!("projects/{name}-{}", &sha256_hex(identity.as_bytes())[..12])
        })
    }
}
