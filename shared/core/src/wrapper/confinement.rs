//! Records where the person has asked for commands to be confined.
//!
//! A marker counts by being there, so no damage to it can turn confinement off. The signed baseline
//! notices one that is removed.

use std::io;
use std::path::{Path, PathBuf};

use hookward_policy::SHELL_STARTUP_FILES;
use serde::{Deserialize, Serialize};

use crate::hosts::Host;
use crate::hosts::hooks::Bins;
use crate::hosts::paths::{HostPaths, Scope};
use crate::storage;

/// The name, in the state folder, of the folder that holds the person's markers.
pub const FOLDER_NAME: &str = "confined";

/// What a marker holds.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The shells' start-up files that were there at the install, relative to the home folder.
    startup_files: Vec<String>,
    /// The project that it is for, so that `doctor` can tell when that has moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<String>,
}

/// The file whose presence confines one host's commands in one scope.
pub struct Marker {
    pub path: PathBuf,
    scope: Scope,
}

impl Marker {
    /// Returns the marker for this scope.
    pub fn of(paths: &HostPaths, scope: Scope, host: Host) -> Self {
        match scope {
            Scope::Project | Scope::Local => {
                Self::of_folder(paths, paths.project.main_root(), host)
            }
            Scope::User => Self::personal(paths, "user", scope, host),
            // Every user must be able to see it, so it lies beside the programs.
            Scope::Managed => {
                let name = format!("{FOLDER_NAME}-{}", host.flag());
                let path = paths.bin_dir(Bins::Managed).join(name);
                Self { path, scope }
            }
        }
    }

    fn of_folder(paths: &HostPaths, folder: &Path, host: Host) -> Self {
        Self::personal(paths, &storage::name_for(folder), Scope::Project, host)
    }

    fn personal(paths: &HostPaths, name: &str, scope: Scope, host: Host) -> Self {
        let folder = paths.dirs.state_dir().join(FOLDER_NAME);
        let path = folder.join(format!("{name}-{}.json", host.flag()));
        Self { path, scope }
    }

    /// Returns a marker that confines this session, if any does. Every folder above its start is
    /// tried, since a command could change which of them counts as the project.
    pub fn in_force(paths: &HostPaths, host: Host) -> Option<Self> {
        let of_scopes = [Scope::Project, Scope::User, Scope::Managed];
        let of_folders = paths.project.start.ancestors();
        (of_scopes
            .into_iter()
            .map(|scope| Self::of(paths, scope, host)))
        .chain(of_folders.map(|folder| Self::of_folder(paths, folder, host)))
        .find(Self::is_set)
    }

    /// Tells whether the marker is there. It is, unless it is known to be absent.
    pub fn is_set(&self) -> bool {
        !matches!(storage::if_present(self.path.symlink_metadata()), Ok(None))
    }

    /// Returns the command that writes the marker again.
    pub fn install_command(&self) -> &'static str {
        self.scope.install_command()
    }

    /// Writes the marker, with the start-up files that the person has now.
    pub fn set(&self, paths: &HostPaths) -> io::Result<()> {
        if self.scope == Scope::Managed {
            return storage::write_atomic(&self.path, b"", 0o644);
        }
        if self.check().is_err() {
            storage::set_aside(&self.path)?;
        }
        let startup_files = startup_files_in(&paths.dirs.home)
            .map(str::to_owned)
            .collect();
        let root = paths.project.main_root().to_str();
        let project = root
            .filter(|_| self.scope.is_repository())
            .map(str::to_owned);
        storage::write_json(
            &self.path,
            &Record {
                startup_files,
                project,
            },
        )
    }

    /// Returns each of this host's markers whose project is no longer where it was, with that place.
    pub fn orphans(paths: &HostPaths, host: Host) -> io::Result<Vec<(Self, PathBuf)>> {
        let mut orphans = Vec::new();
        for file in storage::list(&paths.dirs.state_dir().join(FOLDER_NAME))? {
            // A damaged marker is reported in its own project.
            if let Ok(Record {
                project: Some(project),
                ..
            }) = storage::read_json(&file)
            {
                let project = PathBuf::from(project);
                let marker = Self::of_folder(paths, &project, host);
                if marker.path == file && !project.exists() {
                    orphans.push((marker, project));
                }
            }
        }
        Ok(orphans)
    }

    /// Removes the marker, whatever is in its place.
    pub fn clear(&self) -> io::Result<()> {
        storage::remove_if_present(&self.path).or_else(|_| storage::set_aside(&self.path).map(drop))
    }

    fn check(&self) -> io::Result<()> {
        storage::read_json::<Record>(&self.path).map(drop)
    }

    /// Returns a start-up file that has appeared since the marker was written. An absent file cannot
    /// be made read-only, so a confined command may have planted it.
    pub fn new_startup_file(&self, home: &Path) -> io::Result<Option<PathBuf>> {
        if self.scope == Scope::Managed {
            return Ok(None);
        }
        let known = storage::read_json::<Record>(&self.path)?.startup_files;
        let new = startup_files_in(home).find(|name| !known.iter().any(|known| known == name));
        Ok(new.map(|name| home.join(name)))
    }
}

fn startup_files_in(home: &Path) -> impl Iterator<Item = &'static str> {
    let names = SHELL_STARTUP_FILES.split(' ');
    names.filter(|name| home.join(name).symlink_metadata().is_ok())
}
