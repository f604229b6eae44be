//! Which files each host loads, for this person, project and machine.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::hooks::Bins;
use crate::hosts::Host;
use crate::repo::project::Project;
use crate::storage::dirs::{Dirs, MANAGED_BIN_DIR};

pub const CLAUDE_SHARED: &str = ".claude/settings.json";
pub const CLAUDE_LOCAL: &str = ".claude/settings.local.json";
pub const CODEX_HOOKS: &str = ".codex/hooks.json";
pub const CODEX_CONFIG: &str = ".codex/config.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This repository, in files meant to be committed.
    Project,
    /// This clone, in files that git does not track.
    Local,
    User,
    Managed,
}

impl Scope {
    pub fn bins(self) -> Bins {
        if self == Scope::Managed {
            Bins::Managed
        } else {
            Bins::Personal
        }
    }

    pub fn is_repository(self) -> bool {
        matches!(self, Scope::Project | Scope::Local)
    }

    pub fn install_command(self) -> &'static str {
        match self {
            Scope::Project => "hookward install",
            Scope::Local => "hookward install --local",
            Scope::User => "hookward install --user",
            Scope::Managed => "sudo hookward install --managed",
        }
    }
}

pub struct HostPaths {
    pub dirs: Dirs,
    pub project: Project,
    /// Stands for `/` in the paths of a managed install.
    pub prefix: PathBuf,
}

impl HostPaths {
    pub fn new(dirs: Dirs, project: Project) -> Self {
        Self {
            dirs,
            project,
            prefix: "/".into(),
        }
    }

    pub fn display(&self, path: &Path) -> String {
        hookward_support::text::short_path(path, &self.project.root, &self.dirs.home)
    }

    /// In a linked work tree both hosts read the main checkout's files, so that is where ours go.
    pub fn in_checkout(&self, name: &str) -> PathBuf {
        self.project.main_root().join(name)
    }

    fn in_system(&self, path: &str) -> PathBuf {
        self.prefix.join(path.trim_start_matches('/'))
    }

    pub fn bin_dir(&self, bins: Bins) -> PathBuf {
        match bins {
            Bins::Personal => self.dirs.bin_dir(),
            Bins::Managed => self.in_system(MANAGED_BIN_DIR),
        }
    }

    pub fn state_dir(&self, bins: Bins) -> PathBuf {
        match bins {
            Bins::Personal => self.dirs.state_dir(),
            Bins::Managed => self.in_system("/var/lib/hookward"),
        }
    }

    pub fn claude_managed_dir(&self) -> PathBuf {
        let macos = cfg!(target_os = "macos");
        self.in_system(if macos {
            "/Library/Application Support/ClaudeCode"
        } else {
            "/etc/claude-code"
        })
    }

    pub fn codex_requirements(&self) -> PathBuf {
        self.in_system("/etc/codex/requirements.toml")
    }

    pub fn codex_user_config(&self) -> PathBuf {
        self.dirs.codex_dir.join("config.toml")
    }

    /// Every file in which an install of this scope may have put something for the host.
    pub fn files(&self, scope: Scope, host: Host) -> Vec<PathBuf> {
        match (scope, host) {
            (Scope::Project, Host::Claude) => vec![
                self.in_checkout(CLAUDE_SHARED),
                self.in_checkout(CLAUDE_LOCAL),
            ],
            (Scope::Local, Host::Claude) => vec![self.in_checkout(CLAUDE_LOCAL)],
            (Scope::User, Host::Claude) => vec![self.dirs.claude_dir.join("settings.json")],
            (Scope::Managed, Host::Claude) => vec![
                self.claude_managed_dir()
                    .join("managed-settings.d/hookward.json"),
            ],
            (Scope::Project | Scope::Local, Host::Codex) => {
                vec![
                    self.in_checkout(CODEX_HOOKS),
                    self.in_checkout(CODEX_CONFIG),
                ]
            }
            (Scope::User, Host::Codex) => vec![
                self.dirs.codex_dir.join("hooks.json"),
                self.codex_user_config(),
            ],
            (Scope::Managed, Host::Codex) => vec![self.codex_requirements()],
        }
    }

    /// Every file that may bear on a session here, each once.
    pub fn settings_files(&self, host: Host) -> Vec<(Scope, PathBuf)> {
        let of_scope = |scope| {
            self.files(scope, host)
                .into_iter()
                .map(move |path| (scope, path))
        };
        let mut files: Vec<_> = [Scope::Managed, Scope::User, Scope::Project]
            .into_iter()
            .flat_map(of_scope)
            .collect();
        let project = &self.project;
        match host {
            Host::Claude => {
                let managed = self.claude_managed_dir();
                let drop_ins = fs::read_dir(managed.join("managed-settings.d"))
                    .into_iter()
                    .flatten()
                    .flatten();
                let drop_ins = drop_ins
                    .map(|entry| entry.path())
                    .filter(|path| path.extension().is_some_and(|e| e == "json"));
                files.extend(
                    drop_ins
                        .chain([managed.join("managed-settings.json")])
                        .map(|path| (Scope::Managed, path)),
                );
                for folder in [&project.root, &project.start] {
                    files.extend(
                        [CLAUDE_SHARED, CLAUDE_LOCAL]
                            .map(|name| (Scope::Project, folder.join(name))),
                    );
                }
            }
            Host::Codex => {
                let folders = project
                    .start
                    .ancestors()
                    .take_while(|folder| folder.starts_with(&project.root));
                files.extend(folders.map(|folder| (Scope::Project, folder.join(CODEX_CONFIG))));
            }
        }
        let mut seen = HashSet::new();
        files.retain(|(_, path)| seen.insert(path.clone()));
        files
    }
}
