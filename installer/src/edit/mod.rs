//! Changes to other programs' files: all worked out in memory first, then written one by one.

mod diff;
mod document;
mod draft;
mod json;
mod record;
mod toml;
mod undo;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use document::{parse_settings, read_if_present};
pub use draft::Draft;
use hookward_core::storage;
pub use record::{Addition, Purpose, Records};

use crate::hooks::Bins;
use crate::outcome::{Action, Outcome, Step};
use crate::paths::HostPaths;

pub struct Plan<'a> {
    site: &'a HostPaths,
    records: Records,
    drafts: Vec<Draft>,
}

impl<'a> Plan<'a> {
    pub fn new(site: &'a HostPaths, bins: Bins) -> Self {
        Self {
            site,
            records: Records::of(site, bins),
            drafts: Vec::new(),
        }
    }

    /// The one draft of a file, under whichever name it is reached.
    pub fn file(&mut self, path: &Path) -> Result<&mut Draft> {
        let target = resolve(path);
        let index = self
            .drafts
            .iter()
            .position(|draft| draft.target == target)
            .unwrap_or(self.drafts.len());
        if index == self.drafts.len() {
            let record = self.records.load(&target)?;
            self.drafts
                .push(Draft::open(path, target, record).with_context(|| untouched(path))?);
        }
        Ok(&mut self.drafts[index])
    }

    /// Adds each change to the outcome and, unless this is a dry run, makes it.
    pub fn carry_out(self, dry_run: bool, outcome: &mut Outcome) -> Result<()> {
        for draft in &self.drafts {
            self.carry_out_one(draft, dry_run, outcome)?;
        }
        if !dry_run {
            self.remove_empty_folders();
        }
        Ok(())
    }

    /// As [`Self::carry_out`], for taking things out. A file that cannot be written keeps no other from being changed,
    /// and a record that cannot be written is only noted. Returns the files that are left as they were.
    pub fn carry_out_removal(
        self,
        dry_run: bool,
        outcome: &mut Outcome,
    ) -> Vec<(PathBuf, anyhow::Error)> {
        let mut failures = Vec::new();
        for draft in &self.drafts {
            let (after, record) = draft.finish();
            let is_changed = draft.before != after;
            if is_changed
                && !dry_run
                && let Err(error) = self.write(draft, after.as_deref())
            {
                failures.push((draft.path.clone(), error));
                continue;
            }
            self.describe(draft, after.as_deref(), outcome);
            if !dry_run && let Err(error) = self.records.store(&draft.target, record.as_ref()) {
                outcome.note(format!(
                    "The record of edits to {} is out of date: {error:#}.",
                    draft.path.display()
                ));
            }
        }
        if !dry_run {
            self.remove_empty_folders();
        }
        failures
    }

    fn carry_out_one(&self, draft: &Draft, dry_run: bool, outcome: &mut Outcome) -> Result<()> {
        let (after, record) = draft.finish();
        self.describe(draft, after.as_deref(), outcome);
        if dry_run {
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
        let shown = draft.path.display();
        if self.records.is_damaged(&draft.target) {
            outcome.note(format!(
                "The record of edits to {shown} was damaged. Anything that Hookward added there besides its hooks \
                 now counts as your own."
            ));
        }
        let before = draft.before.as_deref();
        let action = match (before, after) {
            _ if before == after => return,
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Update,
        };
        let diff = Some(diff::masked(&draft.path, before, after));
        outcome.steps.push(Step {
            action,
            path: draft.path.clone(),
            diff,
        });
        if draft.path.is_symlink() {
            outcome.note(format!("{shown} is a link to {}.", draft.target.display()));
        }
    }

    /// Runs last, because two files may share a folder. One that still holds anything stays.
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
        let dirs = &self.site.dirs;
        let private =
            draft.path.starts_with(&dirs.claude_dir) || draft.path.starts_with(&dirs.codex_dir);
        let (folder_mode, file_mode) = if private {
            (0o700, 0o600)
        } else {
            (0o755, 0o644)
        };
        create_folders(target.parent().unwrap_or(target), folder_mode)?;
        let old = storage::if_present(fs::metadata(target))?;
        let mode = old.as_ref().map_or(file_mode, |old| old.mode() & 0o7777);
        let is_shorter = old
            .as_ref()
            .is_some_and(|old| text.len() as u64 <= old.len());
        match storage::write_atomic(target, text.as_bytes(), mode) {
            // Taking the hooks out must work on a full disk, where there is no room for a second copy.
            Err(error) if is_shorter && is_disk_full(&error) => {
                storage::overwrite(target, text.as_bytes())?
            }
            written => written?,
        }
        if let Some(old) = old {
            // Only root may give a file away, and for anyone else it is theirs already.
            let _ = chown(target, Some(old.uid()), Some(old.gid()));
        }
        Ok(())
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

fn untouched(path: &Path) -> String {
    format!("cannot edit {}, so nothing was changed", path.display())
}

/// Where a write to `path` lands. Follows links whose targets do not exist yet, too.
pub fn resolve(path: &Path) -> PathBuf {
    fn follow(path: &Path, links_left: u8) -> PathBuf {
        match (
            path.canonicalize(),
            fs::read_link(path),
            path.parent(),
            path.file_name(),
        ) {
            (Ok(real), ..) => real,
            (_, Ok(link), Some(folder), _) if links_left > 0 => {
                follow(&folder.join(link), links_left - 1)
            }
            (_, _, Some(folder), Some(name)) => follow(folder, links_left).join(name),
            _ => path.to_owned(),
        }
    }
    follow(path, 40)
}

/// Sets the mode outright: under a strict umask, managed files would be hidden from the people they guard.
pub fn create_folders(folder: &Path, mode: u32) -> io::Result<()> {
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|folder| !folder.exists())
        .collect();
    fs::create_dir_all(folder)?;
    missing
        .into_iter()
        .try_for_each(|folder| fs::set_permissions(folder, Permissions::from_mode(mode)))
}
