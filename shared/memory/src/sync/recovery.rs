//! Rebuilds what a clone has lost: its signers' cards, and what it remembered between syncs.

use std::fs;

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::signers::{SignerProfile, SignerStatus};
use hookward_core::storage;

use super::Run;
use super::local::{own_lines, shows};
use super::state::Held;
use crate::git::{BRANCH, Blob};
use crate::index::Own;
use crate::quarantine;
use crate::quarantine::Reach;

impl Run<'_> {
    /// A damaged card would be committed, and its machine's addresses would count as strangers' everywhere.
    pub(super) fn restore_cards(&mut self) -> Result<()> {
        for path in SignerProfile::damaged_in(&self.memory.root) {
            let kept = self.memory.root.join(".git/hookward-damaged");
            storage::create_private_dir(&kept)?;
            let kept = tempfile::tempdir_in(kept)?
                .keep()
                .join(layout::split(&path).1);
            fs::rename(self.memory.root.join(&path), &kept)?;
            let committed = self
                .head
                .tree
                .get(&path)
                .and_then(|blob| Some((SignerProfile::parse(blob.text())?, blob)));
            if let Some((card, blob)) = committed.filter(|(card, _)| card.path() == path) {
                self.memory.write(&path, blob.text())?;
                if self.memory.signers.standing(&card.key) != SignerStatus::Revoked {
                    self.memory.checker.owner.learn_shared(&card);
                }
            }
            let (shown, kept) = (
                self.memory.checker.display(&path),
                self.memory.context.display(&kept),
            );
            self.report.warn(
                "check",
                format!("{shown} was damaged, and is kept as {kept}"),
            );
        }
        Ok(())
    }

    /// Without its state, a sync would take each file that it had kept from the disk for one that the person deleted.
    pub(super) fn rebuild_state(&mut self) -> Result<()> {
        let Some(head) = self
            .head
            .id
            .clone()
            .filter(|_| self.state.head.is_none() && self.state.settling.is_none())
        else {
            return Ok(());
        };
        self.report.info(
            "resume",
            "the sync's state is missing, and is rebuilt from the history".into(),
        );
        // What came after the last sync was pulled by hand, and has not been checked.
        let last_sync = self.git.run(&[
            "log",
            "--walk-reflogs",
            "--grep-reflog=^sync$",
            "-1",
            "--format=%H",
            BRANCH,
        ])?;
        self.state.vetted = Some(last_sync).filter(|id| !id.is_empty());
        let published = self.version(self.published()?)?;
        self.attribute(None, &published)?;
        let history = self.git.changes(None, &head)?;
        for (path, blob) in self.head.tree.clone() {
            let class = layout::class(&path);
            let Ok(on_disk) = self.memory.read(&path) else {
                if !matches!(class, Class::Foreign | Class::Stray) {
                    self.state.withheld.insert(path);
                }
                continue;
            };
            if class == Class::Index && Own::of(&on_disk) != own_lines(&self.head.tree, &path) {
                self.state.withheld.insert(path);
            } else if class == Class::Note && self.is_held(&path, &blob) && !shows(&on_disk, &blob)
            {
                let mut earlier = history
                    .iter()
                    .filter(|change| change.path == path)
                    .map(|change| &change.blob);
                let stand_in =
                    earlier.find(|id| self.git.blob(id).is_some_and(|old| shows(&on_disk, &old)));
                self.hold_again(&path, &blob, stand_in.cloned())?;
            }
        }
        Ok(())
    }

    fn hold_again(&mut self, path: &str, blob: &Blob, stand_in: Option<String>) -> Result<()> {
        let entry = self.memory.keep_in_quarantine(
            path,
            blob.text(),
            Some(quarantine::HELD),
            Reach::Local,
        )?;
        self.state
            .held
            .insert(path.to_owned(), Held { entry, stand_in });
        Ok(())
    }
}
