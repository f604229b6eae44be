//! Checks the files that the remote brings, and quarantines those that fail.

use std::collections::BTreeSet;

use hookward_core::notes::layout::{self, Class, NOTE_BYTES};
use hookward_core::notes::signers::{SignerProfile, SignerStatus};

use super::local::own_lines_in;
use super::{Failure, SyncRun};
use crate::check;
use crate::git::{Blob, Tree, changed};
use crate::quarantine::{self, Reach};

/// Why an incoming change is not accepted.
enum Rejection {
    RevokedSigner,
    FailedCheck(String),
}

impl Rejection {
    fn reason(&self) -> &str {
        match self {
            Self::RevokedSigner => "it was changed with a revoked key",
            Self::FailedCheck(reason) => reason,
        }
    }
}

/// Returns `tip` as it would be if its changes to notes since `base` were still to be indexed, so
/// that a note which was pushed without its index gets listed.
fn before_note_changes(base: &Tree, tip: &Tree, changes: &BTreeSet<String>) -> Tree {
    let mut tree = tip.clone();
    for path in changes
        .iter()
        .filter(|path| layout::class(path) == Class::Note)
    {
        if tree.remove(path).is_none()
            && let Some(deleted) = base.get(path)
        {
            tree.insert(path.clone(), deleted.clone());
        }
    }
    tree
}

impl SyncRun<'_> {
    /// Returns the files of `tip`, with each one that fails moved into quarantine. The version in
    /// `base` takes its place, if that one passes.
    pub fn check_incoming(&mut self, base: &Tree, tip: &Tree) -> Tree {
        // Profiles come first, because they say whose addresses a note may hold.
        for (path, blob) in tip {
            if layout::class(path) == Class::SignerProfile
                && let Some(profile) = SignerProfile::parse(blob.content())
            {
                self.accept_profile(&profile);
            }
        }
        let mut tree = tip.clone();
        let changes = changed(base, tip);
        let deleted = changes.iter().filter(|path| !tip.contains_key(*path));
        for path in tip.keys().chain(deleted) {
            let is_changed = match layout::class(path) {
                Class::Foreign => continue,
                Class::Index => {
                    changes.contains(path) && own_lines_in(base, path) != own_lines_in(tip, path)
                }
                _ => changes.contains(path),
            };
            let blob = tip.get(path).map(|blob| &**blob);
            let is_undecided = is_changed || self.state.held.contains_key(path);
            if is_undecided && self.has_revoked_signer(path, blob) {
                self.reject(&mut tree, base, path, blob, &Rejection::RevokedSigner);
            } else if let Some(reason) = blob.and_then(|blob| self.failure(path, blob)) {
                self.reject(&mut tree, base, path, blob, &Rejection::FailedCheck(reason));
            } else if is_changed {
                self.warn_of_injection(path, base, tip);
            }
        }
        self.reindex(&before_note_changes(base, tip, &changes), &mut tree);
        tree
    }

    /// Counts a profile's addresses and names as the owner's, unless its key is revoked.
    pub fn accept_profile(&mut self, profile: &SignerProfile) {
        if self.memory.signers.status(&profile.key) != SignerStatus::Revoked {
            self.memory.checker.owner.add_shared_profile(profile);
        }
    }

    fn has_revoked_signer(&self, path: &str, blob: Option<&Blob>) -> bool {
        self.signer_of(path, blob)
            .is_some_and(|key| self.memory.signers.status(key) == SignerStatus::Revoked)
    }

    /// Returns the reason why the blob may not be at `path`, if there is one.
    pub fn failure(&self, path: &str, blob: &Blob) -> Option<String> {
        match &blob.bytes {
            Some(bytes) => self.memory.checker.failure(path, bytes),
            None => Some(check::UNREADABLE.into()),
        }
    }

    fn warn_of_injection(&mut self, path: &str, base: &Tree, tip: &Tree) {
        let is_flagged = match layout::class(path) {
            Class::Note => tip
                .get(path)
                .and_then(|blob| self.memory.load_note(path, blob.content()))
                .is_some_and(|active| active.flagged),
            Class::Index => own_lines_in(tip, path).adds_injection_to(&own_lines_in(base, path)),
            _ => false,
        };
        if is_flagged {
            let message = format!(
                "{} shows signs of prompt injection; `hookward memory review` shows it",
                self.display(path)
            );
            self.report.warn("incoming", message);
        }
    }

    /// Undoes in `tree` the change to `path`, and quarantines `blob`. A deletion has no `blob`.
    fn reject(
        &mut self,
        tree: &mut Tree,
        base: &Tree,
        path: &str,
        blob: Option<&Blob>,
        rejection: &Rejection,
    ) {
        let (name, reason) = (self.display(path), rejection.reason());
        let message = match blob {
            Some(_) => format!("{name} from the remote is quarantined: {reason}"),
            None => format!("the deletion of {name} is undone: {reason}"),
        };
        self.report.fail(Failure::Quarantined, "incoming", message);

        tree.remove(path);
        let previous = if self.state.held.contains_key(path) {
            self.fallback(path)
        } else {
            base.get(path).cloned()
        };
        if let Some(previous) = previous
            && self.failure(path, &previous).is_none()
        {
            tree.insert(path.to_owned(), previous);
        }

        let Some(blob) = blob else { return };
        let is_entry = layout::class(path) == Class::Quarantined;
        if is_entry && matches!(rejection, Rejection::FailedCheck(_)) {
            // The file is in quarantine already, so it only has to be redacted.
            let redacted = Blob::new(self.memory.checker.redacted(blob.content()));
            if self.failure(path, &redacted).is_none() {
                tree.insert(path.to_owned(), redacted);
            }
        } else {
            self.add_quarantine_entry(tree, path, blob, reason);
        }
    }

    /// Adds to `tree` a quarantine entry for the blob, redacted so that it may be shared.
    pub fn add_quarantine_entry(&self, tree: &mut Tree, path: &str, blob: &Blob, reason: &str) {
        // The text is cut after it is redacted, since half a secret would not be recognised. The
        // history keeps all of it.
        let mut text = self.memory.checker.redacted(blob.content());
        text.truncate(text.floor_char_boundary(NOTE_BYTES as usize));
        let entry = quarantine::entry(path, text.as_bytes(), Some(reason), Reach::Synced);
        let entry = self.memory.checker.redacted(&entry).into_bytes();
        let read = |path: &str| Some(tree.get(path)?.content().to_vec());
        let entry_path = self.memory.quarantine_path_for(path, &entry, read);
        tree.entry(entry_path).or_insert_with(|| Blob::new(entry));
    }
}
