//! Takes over the notes that Claude Code has kept for a project. The originals stay where they are.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result};
use hookward_core::hosts::settings::{default_memory_folder, memory_folders};
use hookward_core::notes::layout::{Class, FILE_BYTES};
use hookward_core::notes::{dates, layout};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_support::text::{printable_path, shell_quoted};

use crate::Memory;
use crate::check::Checker;
use crate::git::Git;
use crate::index::Own;
use crate::quarantine::Reach;
use crate::unreadable::is_read_failure;

pub struct Candidate {
    /// In the repository.
    pub path: String,
    bytes: Vec<u8>,
    pub failure: Option<String>,
}

pub struct Adoption {
    pub source: PathBuf,
    pub files: Vec<Candidate>,
    /// What is not adopted, each with the reason.
    pub left: Vec<String>,
}

impl Adoption {
    /// Empty once the project's memory is in the repository.
    pub fn plan(context: &Context, checker: &Checker, folder: &str) -> Result<Self> {
        let Context { dirs, project, .. } = context;
        let source = memory_folders(dirs, project).pop().map_or_else(
            || default_memory_folder(dirs, project),
            |(_, folder)| folder,
        );
        let mut adoption = Self {
            source,
            files: Vec::new(),
            left: Vec::new(),
        };
        if let (Ok(synced), Ok(source)) = (
            dirs.synced_memory().canonicalize(),
            adoption.source.canonicalize(),
        ) && source.starts_with(synced)
        {
            return Ok(adoption);
        }
        // Going on would point Claude Code away from notes that were not copied.
        let unreadable = |path: &Path| {
            let quoted = shell_quoted(&printable_path(path));
            format!(
                "{} cannot be read, so nothing was changed; try `chmod -R u+rwX {quoted}`",
                context.display(path)
            )
        };
        let listing = storage::if_present(fs::read_dir(&adoption.source))
            .with_context(|| unreadable(&adoption.source))?;
        for entry in listing.into_iter().flatten() {
            let entry = entry.with_context(|| unreadable(&adoption.source))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{folder}/{name}");
            let read = match layout::class(&path) {
                _ if entry.path().is_symlink() => Err(io::Error::other("it is a link")),
                Class::Note | Class::Index => storage::read(&entry.path(), FILE_BYTES / 2),
                _ => Err(io::Error::other("it is no Markdown file with a plain name")),
            };
            match read {
                Ok(bytes) => adoption.files.push(Candidate {
                    failure: checker.failure(&path, &bytes),
                    path,
                    bytes,
                }),
                Err(error) if is_read_failure(&error) => {
                    return Err(error).context(unreadable(&entry.path()));
                }
                Err(error) => adoption
                    .left
                    .push(format!("{}: {error}", checker.display(&name))),
            }
        }
        adoption
            .files
            .sort_by(|one, other| one.path.cmp(&other.path));
        Ok(adoption)
    }

    /// Says where the backup is.
    pub fn carry_out(&self, memory: &Memory) -> Result<PathBuf> {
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
        for Candidate {
            path,
            bytes,
            failure,
        } in &self.files
        {
            let present = memory.read_if_present(path)?;
            if layout::class(path) == Class::Index {
                let (old, adopted) = (
                    memory.read_index(path, &[])?,
                    Own::of(memory.checker.cleaned(bytes).as_bytes()),
                );
                memory.write_index(
                    &old,
                    &Own::joined(&Git::at(&memory.root), &adopted, &old.own)?.around(""),
                )?;
            } else if failure.is_some() {
                memory.keep_in_quarantine(path, bytes, failure.as_deref(), Reach::Local)?;
            } else if present.is_some_and(|present| present != *bytes) {
                memory.write(&layout::sibling(path, "adopted", bytes), bytes)?;
            } else {
                memory.write(path, bytes)?;
            }
        }
        Ok(backup)
    }
}
