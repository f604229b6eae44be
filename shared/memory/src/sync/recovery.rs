//! Rebuilds what a clone has lost: its signers' profiles, and the state that it keeps between
//! syncs.

use std::fs;

use anyhow::Result;
use hookward_core::notes::layout::{self, Class};
use hookward_core::notes::signers::SignerProfile;
use hookward_core::storage;

use super::SyncRun;
use super::local::{is_checkout_of, own_lines_in};
use crate::git::{BRANCH, Change};
use crate::index::OwnLines;

impl SyncRun<'_> {
    /// Moves each damaged profile aside, and restores its committed version.
    ///
    /// Otherwise the damage would be committed, and that machine's addresses would count as
    /// somebody else's everywhere.
    pub fn restore_damaged_profiles(&mut self) -> Result<()> {
        for path in SignerProfile::find_damaged(&self.memory.root) {
            let folder = self.memory.root.join(".git/hookward-damaged");
            storage::create_private_dir(&folder)?;
            let backup = tempfile::tempdir_in(folder)?
                .keep()
                .join(layout::split(&path).1);
            fs::rename(self.memory.root.join(&path), &backup)?;
            if let Some(blob) = self.head.tree.get(&path)
                && let Some(profile) = SignerProfile::parse(blob.content())
                && profile.path() == path
            {
                self.memory.write(&path, blob.content())?;
                self.accept_profile(&profile);
            }
            let (name, backup) = (self.display(&path), self.memory.context.display(&backup));
            self.report.warn(
                "check",
                format!("{name} was damaged, and is kept as {backup}"),
            );
        }
        Ok(())
    }

    /// Rebuilds the state from the history, if it is missing.
    ///
    /// Without its state, a sync would take each withheld file for one that the person deleted.
    pub fn rebuild_state(&mut self) -> Result<()> {
        let is_missing = self.state.head.is_none() && self.state.checkout_from.is_none();
        let Some(head) = self.head.id.clone().filter(|_| is_missing) else {
            return Ok(());
        };
        let message = "the sync's state is missing, and is rebuilt from the history";
        self.report.info("resume", message.into());
        // What came after the last sync was pulled by hand, and has not been checked.
        let last_sync = self.git.run(&[
            "log",
            "--walk-reflogs",
            "--grep-reflog=^sync$",
            "-1",
            "--format=%H",
            BRANCH,
        ])?;
        self.state.last_checked = Some(last_sync).filter(|id| !id.is_empty());
        let remote = self.read_revision(self.remote_tip()?)?;
        self.attribute(None, &remote)?;
        self.find_withheld_and_held_files(&self.git.changes(None, &head)?)
    }

    /// Compares the working tree with the branch, to learn which files a sync had kept out of it.
    fn find_withheld_and_held_files(&mut self, history: &[Change]) -> Result<()> {
        for (path, blob) in self.head.tree.clone() {
            let class = layout::class(&path);
            let Ok(on_disk) = self.memory.read(&path) else {
                if !matches!(class, Class::Foreign | Class::Stray) {
                    self.state.withheld.insert(path);
                }
                continue;
            };
            if class == Class::Index
                && OwnLines::of(&on_disk) != own_lines_in(&self.head.tree, &path)
            {
                self.state.withheld.insert(path);
            } else if class == Class::Note
                && self.is_held(&path, &blob)
                && !is_checkout_of(&on_disk, &blob)
            {
                let fallback = history
                    .iter()
                    .filter(|change| change.path == path)
                    .map(|change| &change.blob)
                    .find(|id| {
                        self.git
                            .blob(id)
                            .is_some_and(|old| is_checkout_of(&on_disk, &old))
                    });
                self.hold_with_fallback(&path, &blob, fallback.cloned())?;
            }
        }
        Ok(())
    }
}
