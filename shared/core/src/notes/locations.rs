//! Which files steer later sessions.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use hookward_policy::{INSTRUCTION_FILES, INSTRUCTION_FOLDERS};
use hookward_support::glob;
use path_clean::PathClean;

use crate::effect::UNKNOWN;
use crate::hosts::settings::memory_folders;
use crate::policy::context::Context;

/// Ordered by how much is asked of a file there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Ordinary,
    Instructions,
    /// In a memory folder, but with no header of ours: an index, a folder, Codex's own files.
    Memory,
    Note,
    SyncedNote,
    Quarantine,
}

pub struct Locations<'a> {
    context: &'a Context,
    /// In lower case, each as given and as resolved.
    folders: OnceCell<Vec<(Kind, String)>>,
}

fn lower(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

impl<'a> Locations<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            folders: OnceCell::new(),
        }
    }

    pub fn quarantine(&self) -> PathBuf {
        self.context.dirs.synced_memory().join("quarantine")
    }

    pub fn holds_quarantined(&self) -> bool {
        match crate::storage::if_present(self.quarantine().read_dir()) {
            Ok(entries) => entries.is_some_and(|mut entries| entries.next().is_some()),
            // The same command may make the folder readable first.
            Err(_) => true,
        }
    }

    /// The path counts as written and as resolved.
    pub fn kind(&self, path: &Path) -> Kind {
        // Files with unknown names, from an archive or a patch, may go into the folders below.
        if path.ends_with(UNKNOWN.to_string())
            && self.context.disk.real(path, true).parent()
                == Some(
                    &self
                        .context
                        .disk
                        .real(&self.context.dirs.synced_memory(), true),
                )
        {
            return Kind::Memory;
        }
        let named = |path: &Path| self.kind_by_name(&lower(path));
        let (written, real) = (path.clean(), self.context.disk.real(path, true));
        named(&written).max(if real == written {
            Kind::Ordinary
        } else {
            named(&real)
        })
    }

    /// For a folder that gets a copy of another's contents, which may bring a memory folder with it.
    pub fn kind_of_copy(&self, source: &Path, destination: &Path) -> Kind {
        let top = lower(&self.context.disk.real(destination, true));
        let arrives = |folder: &str| {
            Path::new(folder)
                .strip_prefix(&top)
                .is_ok_and(|inside| source.join(inside).exists())
        };
        let brings_memory = self
            .folders()
            .iter()
            .any(|(kind, folder)| *kind >= Kind::Memory && arrives(folder));
        self.kind(destination).max(if brings_memory {
            Kind::Memory
        } else {
            Kind::Ordinary
        })
    }

    fn kind_by_name(&self, path: &str) -> Kind {
        let name = path.rsplit('/').next().unwrap_or(path);
        let holds = |(_, folder): &&(Kind, String)| {
            path.strip_prefix(folder)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let mut kind = self
            .folders()
            .iter()
            .filter(holds)
            .map(|(kind, _)| *kind)
            .max()
            .unwrap_or(Kind::Ordinary);
        let per_project = |(kind, folder): &(Kind, String)| {
            let inside = path
                .strip_prefix(folder)
                .filter(|inside| *kind == Kind::Ordinary && inside.starts_with('/'));
            inside.is_some_and(|inside| inside.split('/').nth(2) == Some("memory"))
        };
        if self.folders().iter().any(per_project) || path.contains("/.claude/agent-memory") {
            kind = kind.max(Kind::Note);
        }
        let is_note = name.ends_with(".md") && name != "memory.md";
        match kind {
            Kind::Note | Kind::SyncedNote if !is_note => Kind::Memory,
            Kind::Ordinary if glob::matches_any(INSTRUCTION_FILES, name) => Kind::Instructions,
            Kind::Ordinary
                if INSTRUCTION_FOLDERS
                    .split(' ')
                    .any(|folder| path.contains(folder)) =>
            {
                Kind::Instructions
            }
            kind => kind,
        }
    }

    /// `Ordinary` marks the folder that holds Claude Code's projects, each with a `memory` folder.
    fn folders(&self) -> &[(Kind, String)] {
        self.folders.get_or_init(|| {
            let Context { dirs, project, .. } = self.context;
            let (synced, projects) = (dirs.synced_memory(), dirs.claude_dir.join("projects"));
            let mut given = vec![
                (
                    Kind::Note,
                    crate::hosts::settings::default_memory_folder(dirs, project),
                ),
                (Kind::Ordinary, projects),
                (Kind::Memory, dirs.codex_dir.join("memories")),
                (Kind::Quarantine, self.quarantine()),
                (Kind::SyncedNote, synced.join("memories")),
                (Kind::SyncedNote, synced.join("projects")),
                (Kind::Instructions, synced),
            ];
            // Either may be a link to a file of another name.
            given.extend(
                ["CLAUDE.md", "AGENTS.md"]
                    .map(|name| (Kind::Instructions, project.root.join(name))),
            );
            let hosts = [&dirs.claude_dir, &dirs.codex_dir];
            given.extend(
                hosts
                    .iter()
                    .map(|host| (Kind::Instructions, host.join("skills"))),
            );
            given.extend(
                memory_folders(dirs, project)
                    .into_iter()
                    .map(|(_, folder)| (Kind::Note, folder)),
            );
            #[expect(
                clippy::disallowed_methods,
                reason = "a folder that cannot be resolved still counts as it is written"
            )]
            let real = |(kind, path): &(Kind, PathBuf)| {
                Some((*kind, path.exists().then(|| path.canonicalize().ok())??))
            };
            let resolved: Vec<_> = given.iter().filter_map(real).collect();
            given
                .iter()
                .chain(&resolved)
                .map(|(kind, path)| (*kind, lower(&path.clean())))
                .collect()
        })
    }
}
