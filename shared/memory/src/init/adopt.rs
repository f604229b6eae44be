//! Copies the notes that Claude Code has kept for a project into the repository.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result};
use hookward_core::hosts::auto_memory::{default_memory_folder, memory_folders};
use hookward_core::notes::layout::{Class, FILE_BYTES};
use hookward_core::notes::{dates, layout};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_support::text::{printable_path, shell_quoted};
use hookward_sys::fs::canonicalize;

use crate::Memory;
use crate::check::Checker;
use crate::git::Git;
use crate::index::OwnLines;
use crate::quarantine::Reach;
use crate::unreadable::is_read_failure;

/// One file that would be adopted.
pub struct Candidate {
    /// The path that it would have in the repository.
    pub path: String,
    bytes: Vec<u8>,
    /// Why it fails its checks, if it does. It then goes into quarantine.
    pub failure: Option<String>,
}

/// The plan for adopting one project's notes. The originals stay where they are.
pub struct Adoption {
    /// The folder in which Claude Code keeps the notes now.
    pub source: PathBuf,
    pub files: Vec<Candidate>,
    /// The name of each file that is not adopted, with the reason.
    pub skipped: Vec<String>,
}

impl Adoption {
    /// Plans the adoption into `folder`. The plan is empty if Claude Code uses the repository
    /// already.
    pub fn plan(context: &Context, checker: &Checker, folder: &str) -> Result<Self> {
        let Context { dirs, project, .. } = context;
        let source = memory_folders(dirs, project).pop().map_or_else(
            || default_memory_folder(dirs, project),
            |(_, folder)| folder,
        );
        let mut adoption = Self {
            source,
            files: Vec::new(),
            skipped: Vec::new(),
        };
        if let (Ok(synced), Ok(source)) = (
            canonicalize(dirs.synced_memory()),
            canonicalize(&adoption.source),
        ) && source.starts_with(synced)
        {
            return Ok(adoption);
        }
        adoption.read_source(context, checker, folder)?;
        Ok(adoption)
    }

    /// Reads and checks each file in the source folder.
    fn read_source(&mut self, context: &Context, checker: &Checker, folder: &str) -> Result<()> {
        // Going on would point Claude Code away from notes that were not copied.
        let unreadable = |path: &Path| {
            let quoted = shell_quoted(&printable_path(path));
            format!(
                "{} cannot be read, so nothing was changed; try `chmod -R u+rwX {quoted}`",
                context.display(path)
            )
        };
        let listing = storage::if_present(fs::read_dir(&self.source))
            .with_context(|| unreadable(&self.source))?;
        for entry in listing.into_iter().flatten() {
            let entry = entry.with_context(|| unreadable(&self.source))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{folder}/{name}");
            let read = match layout::class(&path) {
                _ if entry.path().is_symlink() => Err(io::Error::other("it is a link")),
                Class::Note | Class::Index => storage::read(&entry.path(), FILE_BYTES / 2),
                _ => Err(io::Error::other("it is no Markdown file with a plain name")),
            };
            match read {
                Ok(bytes) => self.files.push(Candidate {
                    failure: checker.failure(&path, &bytes),
                    path,
                    bytes,
                }),
                Err(error) if is_read_failure(&error) => {
                    return Err(error).context(unreadable(&entry.path()));
                }
                Err(error) => self
                    .skipped
                    .push(format!("{}: {error}", checker.display(&name))),
            }
        }
        self.files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(())
    }

    /// Backs up the files and copies them in. Returns the backup's folder.
    pub fn apply(&self, memory: &Memory) -> Result<PathBuf> {
        let name = format!(
            "{}-{}",
            dates::now().replace(['-', ':'], ""),
            &storage::name_for(&self.source)[..8]
        );
        let backup = memory
            .context
            .dirs
            .claude_dir
            .join("backups/memory")
            .join(name);
        for Candidate { path, bytes, .. } in &self.files {
            storage::write_private(&backup.join(layout::split(path).1), bytes)
                .context("the backup cannot be written")?;
        }
        for candidate in &self.files {
            candidate.adopt(memory)?;
        }
        Ok(backup)
    }
}

impl Candidate {
    /// Puts the file into the repository, without replacing anything that is there.
    fn adopt(&self, memory: &Memory) -> Result<()> {
        let Self {
            path,
            bytes,
            failure,
        } = self;
        let existing = memory.read_if_present(path)?;
        if layout::class(path) == Class::Index {
            let index = memory.read_index(path, &[])?;
            let adopted = OwnLines::of(memory.checker.redacted(bytes).as_bytes());
            let joined = OwnLines::joined(&Git::at(&memory.root), &adopted, &index.own)?;
            memory.write_index(&index, &joined.around(""))
        } else if let Some(reason) = failure {
            memory.copy_to_quarantine(path, bytes, Some(reason), Reach::Local)?;
            Ok(())
        } else if existing.is_some_and(|existing| existing != *bytes) {
            memory.write(&layout::sibling(path, "adopted", bytes), bytes)
        } else {
            memory.write(path, bytes)
        }
    }
}
