//! Edits other programs' files. All edits are worked out in memory first, then written one by one.

mod diff;
mod document;
mod draft;
mod json;
mod record;
mod toml;
mod undo;

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
pub use draft::{Draft, OtherHooks};
use hookward_core::hosts::Host;
use hookward_core::hosts::format::read_if_present;
use hookward_core::hosts::hooks::Bins;
use hookward_core::hosts::paths::HostPaths;
use hookward_core::storage;
use hookward_sys::fs::{FileStatus, canonicalize, set_owner, set_permission_bits};
pub use record::{Purpose, Records};

use crate::outcome::{Action, Mode, Outcome, Step};

/// The edits of one command, as a draft of each file.
pub struct Plan<'a> {
    paths: &'a HostPaths,
    records: Records,
    drafts: Vec<Draft>,
}

impl<'a> Plan<'a> {
    /// Returns an empty plan, whose records belong to this copy of the programs.
    pub fn new(paths: &'a HostPaths, bins: Bins) -> Self {
        Self {
            paths,
            records: Records::of(paths, bins),
            drafts: Vec::new(),
        }
    }

    /// Returns the one draft of a file, under whichever name it is reached.
    pub fn file(&mut self, path: &Path) -> Result<&mut Draft> {
        let target = resolve(path);
        let known = self.drafts.iter().position(|draft| draft.target == target);
        let index = known.unwrap_or(self.drafts.len());
        if known.is_none() {
            let record = self.records.load(&target)?;
            let draft = Draft::open(path, target, record).with_context(|| cannot_edit(path))?;
            self.drafts.push(draft);
        }
        Ok(&mut self.drafts[index])
    }

    /// Tells whether an earlier command has edited this file.
    pub fn has_record_of(&self, path: &Path) -> Result<bool> {
        Ok(self.records.load(&resolve(path))?.is_some())
    }

    /// Adds each change to the outcome and, unless this is a dry run, makes it.
    pub fn apply(self, mode: Mode, outcome: &mut Outcome) -> Result<()> {
        for draft in &self.drafts {
            self.apply_one(draft, mode, outcome)?;
        }
        if mode == Mode::Apply {
            self.remove_empty_folders();
        }
        Ok(())
    }

    /// Does as [`Self::apply`] for an uninstall, where one failure must not stop the rest. Returns
    /// the files that could not be written. A record that cannot be written is only noted.
    pub fn apply_removal(self, mode: Mode, outcome: &mut Outcome) -> Vec<(PathBuf, anyhow::Error)> {
        let mut failures = Vec::new();
        for draft in &self.drafts {
            let (after, record) = draft.finish();
            let is_changed = draft.before != after;
            if is_changed
                && mode == Mode::Apply
                && let Err(error) = self.write(draft, after.as_deref())
            {
                failures.push((draft.path.clone(), error));
                continue;
            }
            self.describe(draft, after.as_deref(), outcome);
            if mode == Mode::Apply
                && let Err(error) = self.records.store(&draft.target, record.as_ref())
            {
                outcome.note(format!(
                    "The record of edits to {} is out of date: {error:#}.",
                    draft.path.display()
                ));
            }
        }
        if mode == Mode::Apply {
            self.remove_empty_folders();
        }
        failures
    }

    fn apply_one(&self, draft: &Draft, mode: Mode, outcome: &mut Outcome) -> Result<()> {
        let (after, record) = draft.finish();
        self.describe(draft, after.as_deref(), outcome);
        if mode == Mode::DryRun {
            return Ok(());
        }
        // Without its record, an addition would later be taken for the person's own.
        if record.is_some() {
            self.records.store(&draft.target, record.as_ref())?;
        }
        if draft.before != after {
            self.write(draft, after.as_deref())
                .with_context(|| format!("cannot write {}", draft.path.display()))?;
        }
        self.records.store(&draft.target, record.as_ref())
    }

    fn describe(&self, draft: &Draft, after: Option<&str>, outcome: &mut Outcome) {
        let name = draft.path.display();
        if self.records.is_damaged(&draft.target) {
            outcome.note(format!(
                "The record of edits to {name} was damaged. Anything that Hookward added there \
                 besides its hooks now counts as your own."
            ));
        }
        let before = draft.before.as_deref();
        let action = match (before, after) {
            _ if before == after => return,
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Update,
        };
        let diff = Some(diff::masked_diff(&draft.path, before, after));
        outcome.steps.push(Step {
            action,
            path: draft.path.clone(),
            diff,
        });
        if draft.path.is_symlink() {
            outcome.note(format!("{name} is a link to {}.", draft.target.display()));
        }
    }

    /// Removes the empty folders that an install made. It runs last, since files share folders.
    fn remove_empty_folders(&self) {
        for draft in self.drafts.iter().filter(|draft| !draft.target.exists()) {
            for folder in draft.target.ancestors().skip(1).take(draft.new_folders()) {
                let _ = fs::remove_dir(folder);
            }
        }
    }

    fn write(&self, draft: &Draft, text: Option<&str>) -> Result<()> {
        let target = &draft.target;
        ensure!(
            read_if_present(target)? == draft.before,
            "another program changed it meanwhile; run this again"
        );
        let Some(text) = text else {
            return Ok(fs::remove_file(target)?);
        };
        let is_personal = |host: &Host| {
            draft
                .path
                .starts_with(host.setup().user_folder(&self.paths.dirs))
        };
        let (folder_bits, file_bits) = if Host::ALL.iter().any(is_personal) {
            (0o700, 0o600)
        } else {
            (0o755, 0o644)
        };
        create_folders(target.parent().unwrap_or(target), folder_bits)?;
        match storage::if_present(fs::metadata(target))? {
            Some(old) => replace(target, text, &old)?,
            None => storage::write_atomic(target, text.as_bytes(), file_bits)?,
        }
        Ok(())
    }
}

/// Replaces a file's content, and keeps its permissions and its owner.
fn replace(file: &Path, text: &str, old: &fs::Metadata) -> io::Result<()> {
    match storage::write_atomic(file, text.as_bytes(), old.permission_bits()) {
        // Taking the hooks out must work on a full disk, where there is no room for a second copy.
        Err(error) if text.len() as u64 <= old.len() && is_disk_full(&error) => {
            storage::overwrite(file, text.as_bytes())?;
        }
        written => written?,
    }
    // Only root may give a file away, and for anyone else it is theirs already.
    let _ = set_owner(file, Some(old.owner()), Some(old.group()));
    Ok(())
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

fn cannot_edit(path: &Path) -> String {
    format!("cannot edit {}, so nothing was changed", path.display())
}

/// Returns where a write to `path` lands. Links whose targets do not exist yet are followed too.
pub fn resolve(path: &Path) -> PathBuf {
    const MAX_LINKS: u8 = 40;
    follow_links(path, MAX_LINKS)
}

fn follow_links(path: &Path, links_left: u8) -> PathBuf {
    if let Ok(real) = canonicalize(path) {
        return real;
    }
    let Some(folder) = path.parent() else {
        return path.to_owned();
    };
    if links_left > 0
        && let Ok(link) = fs::read_link(path)
    {
        return follow_links(&folder.join(link), links_left - 1);
    }
    match path.file_name() {
        Some(name) => follow_links(folder, links_left).join(name),
        None => path.to_owned(),
    }
}

/// Creates a folder and its missing ancestors with exactly these permissions. Under a strict umask,
/// managed files would otherwise be hidden from the people whom they guard.
pub fn create_folders(folder: &Path, permissions: u32) -> io::Result<()> {
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|folder| !folder.exists())
        .collect();
    fs::create_dir_all(folder)?;
    missing
        .into_iter()
        .try_for_each(|folder| set_permission_bits(folder, permissions))
}
