//! From the branch to the disk. A file that changed there meanwhile is never overwritten.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::signers::SignerProfile;

use super::Run;
use super::incoming::arrival_of;
use super::local::{own_lines, shows};
use super::state::Held;
use crate::collisions::Collisions;
use crate::git::{Blob, Tree};
use crate::index::Own;
use crate::quarantine::Reach;
use crate::tier::Tier;
use crate::unreadable::is_read_failure;
use crate::{init, quarantine, tier};

impl Run<'_> {
    /// Makes a disk that showed `from` show the branch.
    pub(super) fn settle(&mut self, from: &Tree) -> Result<()> {
        let to = self.head.tree.clone();
        let mut withheld = BTreeSet::new();
        // Cards first: they say whose addresses a note may hold.
        let mut paths: Vec<_> = from
            .keys()
            .chain(to.keys().filter(|path| !from.contains_key(*path)))
            .collect();
        paths.sort_by_key(|path| layout::class(path) != Class::SignerProfile);
        let collisions = Collisions::among(paths.iter().copied());
        for path in paths {
            let is_shown = match layout::class(path) {
                _ if self.obstacle(path).is_some() => !self.state.withheld.contains(path),
                // Writing or removing it would hit another file.
                _ if collisions.is_alias(&self.memory.root, path) => false,
                Class::Index => self.settle_index(path, from)?,
                Class::Foreign | Class::Stray => self.settle_template(path)?,
                Class::Report if to.get(path).is_some_and(|blob| self.is_held(path, blob)) => false,
                _ => self.settle_file(
                    path,
                    from.get(path).map(|blob| &**blob),
                    to.get(path).map(|blob| &**blob),
                )?,
            };
            withheld.extend((!is_shown && to.contains_key(path)).then(|| path.clone()));
        }
        self.memory.signers.cards = SignerProfile::all_in(&self.memory.root);
        self.tidy()?;
        if let Some(id) = &self.head.id {
            let differs =
                |path: &str, blob: &Blob| match (layout::class(path), self.memory.read(path)) {
                    (Class::Foreign | Class::Stray, _) => !self.memory.exists(path),
                    (_, Ok(bytes)) => {
                        bytes != blob.text()
                            && (self.state.held.contains_key(path)
                                || layout::class(path) == Class::Index
                                || shows(&bytes, blob))
                    }
                    (_, Err(_)) => withheld.contains(path),
                };
            let unseen: Vec<_> = to
                .iter()
                .filter(|(path, blob)| differs(path, blob))
                .map(|(path, _)| path.as_str())
                .collect();
            self.git.stage(id, &unseen)?;
        }
        // What the remote's tip brought stays known until the branch has it.
        let seen = self.git.tree(self.last_seen()?.as_deref())?;
        let current: BTreeSet<_> = to
            .iter()
            .chain(&seen)
            .map(|(path, blob)| arrival_of(path, Some(blob)))
            .collect();
        self.state
            .arrivals
            .retain(|arrival, _| current.contains(arrival));
        (self.state.withheld, self.state.settling, self.state.head) =
            (withheld, None, self.head.id.clone());
        Ok(self.state.save(&self.memory.root)?)
    }

    /// Of the other files, only Hookward's own reach the disk, and only as it wrote them.
    fn settle_template(&self, path: &str) -> Result<bool> {
        // Left there, one that was removed would be committed again.
        let is_left = |(name, text): &(&str, &str)| {
            *name == path
                && self
                    .memory
                    .read(path)
                    .is_ok_and(|bytes| bytes == text.as_bytes())
        };
        if !self.head.tree.contains_key(path) && init::TEMPLATES.iter().any(is_left) {
            self.memory.remove(path)?;
        }
        let is_ours = |(name, text): &&(&str, &str)| {
            *name == path
                && self
                    .head
                    .tree
                    .get(path)
                    .is_some_and(|blob| blob.text() == text.as_bytes())
        };
        if let Some((_, text)) = init::TEMPLATES
            .iter()
            .find(is_ours)
            .filter(|_| !self.memory.exists(path))
        {
            self.memory.write(path, text.as_bytes())?;
        }
        Ok(true)
    }

    /// Only the person's lines: the rest is generated afterwards.
    fn settle_index(&mut self, path: &str, from: &Tree) -> Result<bool> {
        let file = self.memory.read_index(path, &[])?;
        let on_disk = file.own.clone();
        let (wanted, was_withheld) = (
            own_lines(&self.head.tree, path),
            self.state.withheld.contains(path),
        );
        if wanted == on_disk {
            self.state.arrivals.remove(&arrival_of(path, None));
            return Ok(true);
        }
        // These lines carry no mark of their tier.
        let is_doubtful =
            |blob: &Blob| self.is_unapproved(path, blob) && wanted.adds_injection_to(&on_disk);
        let stays_out = |blob: &Rc<Blob>| {
            self.is_held(path, blob) || is_doubtful(blob) || self.failure(path, blob).is_some()
        };
        if self.head.tree.get(path).is_some_and(stays_out) {
            return Ok(false);
        }
        let merged = match was_withheld {
            true => Own::joined(&self.git, &on_disk, &wanted)?,
            false => Own::merged(&self.git, &own_lines(from, path), &on_disk, &wanted)?,
        };
        if merged != on_disk {
            self.memory.write_index(&file, &merged.around(""))?;
        }
        Ok(true)
    }

    /// What this machine shows of a blob, if anything.
    fn view(&self, path: &str, blob: &Blob) -> Option<Vec<u8>> {
        if layout::class(path) != Class::Note {
            return blob.bytes.clone();
        }
        let is_verified = || {
            self.memory
                .evaluate(path, blob.text())
                .is_some_and(|active| active.tier == Tier::Verified)
        };
        let demoted =
            tier::demoted(blob.text()).filter(|_| self.is_unapproved(path, blob) || !is_verified());
        demoted.or_else(|| blob.bytes.clone())
    }

    /// Whether the disk has the file now, as far as Hookward is concerned.
    fn settle_file(&mut self, path: &str, from: Option<&Blob>, to: Option<&Blob>) -> Result<bool> {
        let on_disk = match self.memory.read(path) {
            Ok(bytes) => Some(bytes),
            Err(error) if is_read_failure(&error) => {
                return Err(error)
                    .with_context(|| format!("cannot read {}", self.memory.checker.display(path)));
            }
            // It is not there, or it is a link or the like, which is never overwritten.
            Err(_) => None,
        };
        let earlier = self.stand_in(path);
        let mut wanted = match to
            .filter(|blob| layout::class(path) == Class::Note && self.is_held(path, blob))
        {
            Some(blob) => self
                .hold(path, blob, from)?
                .and_then(|stand_in| self.view(path, &stand_in)),
            None => {
                self.release(path)?;
                to.and_then(|blob| self.view(path, blob))
            }
        };
        if wanted != on_disk {
            wanted.take_if(|bytes| self.memory.checker.failure(path, bytes).is_some());
        }
        let is_known = |bytes: &[u8]| {
            [from, to, earlier.as_deref()]
                .into_iter()
                .flatten()
                .any(|blob| shows(bytes, blob))
        };
        match (&on_disk, &wanted) {
            _ if on_disk == wanted => {}
            // Deleted or changed since the commit: the next sync takes that up.
            (None, _) if from == to && !self.state.withheld.contains(path) => {}
            (Some(bytes), _) if !is_known(bytes) && (from == to || wanted.is_none()) => {}
            (_, None) => self.memory.remove(path)?,
            (_, Some(wanted)) => {
                match &on_disk {
                    Some(bytes) if !is_known(bytes) => self.make_room(path, bytes, wanted)?,
                    None if self.memory.exists(path) => return Ok(false),
                    _ => {}
                }
                self.memory.write(path, wanted)?;
            }
        }
        Ok(wanted.is_some())
    }

    fn make_room(&mut self, path: &str, local: &[u8], arriving: &[u8]) -> Result<()> {
        let is_entry = layout::class(path) == Class::Quarantined;
        if is_entry && quarantine::are_same(self.memory.checker.cleaned(local).as_bytes(), arriving)
        {
            return Ok(());
        }
        let sibling = layout::sibling(path, if is_entry { "other" } else { "conflict" }, local);
        if !is_entry {
            self.conflict(
                path,
                &format!(
                    "it changed during the sync, and that version is {}",
                    self.memory.checker.display(&sibling)
                ),
            );
        }
        self.memory.write(&sibling, local)
    }

    /// Puts a copy in quarantine, and gives the last version that was not held.
    fn hold(&mut self, path: &str, blob: &Blob, from: Option<&Blob>) -> Result<Option<Rc<Blob>>> {
        let entry = self.memory.keep_in_quarantine(
            path,
            blob.text(),
            Some(quarantine::HELD),
            Reach::Local,
        )?;
        let stand_in = match self.state.held.get(path) {
            Some(held) => held.stand_in.clone(),
            None => {
                // After a pull by hand the branch has the held version already.
                let vetted = self
                    .state
                    .vetted
                    .as_ref()
                    .map(|vetted| self.git.blob_at(vetted, path))
                    .transpose()?
                    .flatten();
                let mut ids = from.map(|from| from.id.clone()).into_iter().chain(vetted);
                ids.find(|id| {
                    self.git
                        .blob(id)
                        .is_some_and(|old| !self.is_held(path, &old))
                })
            }
        };
        self.state
            .held
            .insert(path.to_owned(), Held { entry, stand_in });
        Ok(self.stand_in(path))
    }

    /// The copy goes once its text is active.
    fn release(&mut self, path: &str) -> Result<()> {
        let Some(Held { entry, .. }) = self.state.held.remove(path) else {
            return Ok(());
        };
        let active = self.head.tree.get(path).map(|blob| blob.text());
        let is_copy = |copy: Vec<u8>| {
            quarantine::is_local(&copy)
                && active.is_some_and(|active| quarantine::are_same(&copy, active))
        };
        if self.memory.read(&entry).is_ok_and(is_copy) {
            self.memory.remove(&entry)
        } else {
            Ok(())
        }
    }
}
