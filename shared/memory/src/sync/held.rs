//! Holds the notes of unapproved signers, when the policy sets `require-signers`.
//!
//! A held version is in the branch but not among the active notes. The working tree has a copy of
//! it in quarantine, and in its place the fallback: the last version that was not held.

use std::rc::Rc;

use anyhow::Result;

use super::SyncRun;
use super::state::Held;
use crate::git::Blob;
use crate::quarantine::{self, Reach};

const REASON: &str = "its signer is not approved";

impl SyncRun<'_> {
    /// Tells whether the policy sets `require-signers`.
    pub fn requires_signers(&self) -> bool {
        self.memory.context.policy.memory.require_signers
    }

    /// Tells whether this version of a file is kept from the agent until its signer is approved.
    pub fn is_held(&self, path: &str, blob: &Blob) -> bool {
        self.requires_signers() && self.has_untrusted_signer(path, blob)
    }

    /// Returns the version that stays active while the note at `path` is held, if there is one.
    pub fn fallback(&self, path: &str) -> Option<Rc<Blob>> {
        self.git.blob(self.state.held.get(path)?.fallback.as_ref()?)
    }

    /// Holds `blob`, which replaces `previous` in the branch. Returns the fallback.
    pub fn hold(
        &mut self,
        path: &str,
        blob: &Blob,
        previous: Option<&Blob>,
    ) -> Result<Option<Rc<Blob>>> {
        let fallback = match self.state.held.get(path) {
            Some(held) => held.fallback.clone(),
            None => self.find_fallback(path, previous)?,
        };
        self.hold_with_fallback(path, blob, fallback)?;
        Ok(self.fallback(path))
    }

    /// Returns the blob id of the last version of a note that is not held.
    fn find_fallback(&self, path: &str, previous: Option<&Blob>) -> Result<Option<String>> {
        let mut candidates = Vec::from_iter(previous.map(|blob| blob.id.clone()));
        // After a pull by hand, `previous` is the held version already.
        if let Some(commit) = &self.state.last_checked {
            candidates.extend(self.git.blob_at(commit, path)?);
        }
        let is_usable = |id: &String| {
            self.git
                .blob(id)
                .is_some_and(|blob| !self.is_held(path, &blob))
        };
        Ok(candidates.into_iter().find(is_usable))
    }

    /// Copies `blob` into this machine's quarantine, and records it as held.
    pub fn hold_with_fallback(
        &mut self,
        path: &str,
        blob: &Blob,
        fallback: Option<String>,
    ) -> Result<()> {
        let entry =
            self.memory
                .copy_to_quarantine(path, blob.content(), Some(REASON), Reach::Local)?;
        self.state
            .held
            .insert(path.to_owned(), Held { entry, fallback });
        Ok(())
    }

    /// Stops holding a note. Its copy in quarantine is removed if the branch has the same text.
    pub fn release(&mut self, path: &str) -> Result<()> {
        let Some(Held { entry, .. }) = self.state.held.remove(path) else {
            return Ok(());
        };
        if let Some(active) = self.head.tree.get(path)
            && let Ok(copy) = self.memory.read(&entry)
            && quarantine::is_local(&copy)
            && quarantine::are_same(&copy, active.content())
        {
            self.memory.remove(&entry)?;
        }
        Ok(())
    }
}
