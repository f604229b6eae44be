//! The scopes of an install, and the folders from which the hosts' files are found.

use std::path::{Path, PathBuf};

use super::Host;
use super::hooks::Bins;
use crate::repo::project::Project;
use crate::storage::dirs::{Dirs, MANAGED_BIN_DIR};

/// The sessions that an install or a settings file applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This repository, in files meant to be committed.
    Project,
    /// This clone, in files that git does not track.
    Local,
    /// Every repository of this person's.
    User,
    /// Every user of this machine, in files that only root can change.
    Managed,
}

impl Scope {
    /// Returns the copy of the programs that this scope's lines run.
    pub fn bins(self) -> Bins {
        match self {
            Scope::Project | Scope::Local | Scope::User => Bins::Personal,
            Scope::Managed => Bins::Managed,
        }
    }

    /// Tells whether this scope's files lie in the repository.
    pub fn is_repository(self) -> bool {
        matches!(self, Scope::Project | Scope::Local)
    }

    /// Returns the command that installs the hooks in this scope.
    pub fn install_command(self) -> &'static str {
        match self {
            Scope::Project => "hookward install",
            Scope::Local => "hookward install --local",
            Scope::User => "hookward install --user",
            Scope::Managed => "sudo hookward install --managed",
        }
    }
}

/// The person, project and machine whose host files are meant.
pub struct HostPaths {
    pub dirs: Dirs,
    pub project: Project,
    /// The folder that stands for `/` in the paths of a managed install.
    pub prefix: PathBuf,
}

impl HostPaths {
    /// Returns the paths of this machine, with no staging prefix.
    pub fn new(dirs: Dirs, project: Project) -> Self {
        Self {
            dirs,
            project,
            prefix: "/".into(),
        }
    }

    /// Tells whether a managed install goes under a staging prefix, and not into the system.
    pub fn is_staged(&self) -> bool {
        self.prefix != Path::new("/")
    }

    /// Returns a path as a message shows it: relative to the project or the home folder.
    pub fn display(&self, path: &Path) -> String {
        hookward_support::text::short_path(path, &self.project.root, &self.dirs.home)
    }

    /// Returns the path of `name` in the main checkout, whose files the hosts read in a linked work
    /// tree too.
    pub fn in_checkout(&self, name: &str) -> PathBuf {
        self.project.main_root().join(name)
    }

    /// Returns an absolute path of the system, moved under the staging prefix.
    pub(super) fn in_system(&self, path: &str) -> PathBuf {
        self.prefix.join(path.trim_start_matches('/'))
    }

    /// Returns the folder of this copy of the programs.
    pub fn bin_dir(&self, bins: Bins) -> PathBuf {
        match bins {
            Bins::Personal => self.dirs.bin_dir(),
            Bins::Managed => self.in_system(MANAGED_BIN_DIR),
        }
    }

    /// Returns the folder of the records that belong to this copy of the programs.
    pub fn state_dir(&self, bins: Bins) -> PathBuf {
        match bins {
            Bins::Personal => self.dirs.state_dir(),
            Bins::Managed => self.in_system("/var/lib/hookward"),
        }
    }

    /// Returns every settings file of the host's that an install of this scope may have edited.
    pub fn files(&self, scope: Scope, host: Host) -> Vec<PathBuf> {
        host.setup().files(self, scope)
    }
}
