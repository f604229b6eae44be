//! Records which key signed each file that the remote brings, and warns of unapproved signers.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hookward_core::notes::layout::{self, Class};
use hookward_core::notes::signers::{self, SignerProfile, SignerStatus, UNSIGNED};

use super::local::own_lines_in;
use super::state::arrival_key;
use super::{Revision, SyncRun};
use crate::git::{Blob, Tree, changed};
use crate::tier::{self, Tier};

const MAX_PATHS_NAMED: usize = 3;

/// One commit's change to a file.
struct SignedChange {
    /// The id of the new content, which is all zeros for a deletion.
    blob_id: String,
    /// The key that signed the commit, or [`UNSIGNED`].
    key: String,
}

impl SignedChange {
    /// Tells whether the change left `blob` in the file, or deleted the file if there is no `blob`.
    fn produced(&self, blob: Option<&Blob>) -> bool {
        match blob {
            Some(blob) => blob.id == self.blob_id,
            None => self.blob_id.bytes().all(|digit| digit == b'0'),
        }
    }
}

/// Tells whether a file steers an agent, or exempts text from the checks.
fn needs_approval(path: &str, blob: Option<&Blob>) -> bool {
    match layout::class(path) {
        Class::Note | Class::Index => true,
        Class::SignerProfile => blob
            .and_then(|blob| SignerProfile::parse(blob.content()))
            .is_some_and(|profile| !profile.allow.is_empty()),
        _ => false,
    }
}

impl SyncRun<'_> {
    /// Returns the key that signed this version of a file, unless the version was made here.
    pub fn signer_of(&self, path: &str, blob: Option<&Blob>) -> Option<&str> {
        let key = self.state.arrivals.get(&arrival_key(path, blob))?;
        Some(key)
    }

    /// Tells whether this version of a file came from a key that is not trusted here.
    pub fn has_untrusted_signer(&self, path: &str, blob: &Blob) -> bool {
        self.signer_of(path, Some(blob))
            .is_some_and(|key| !self.memory.signers.is_trusted(key))
    }

    /// Records the signer of each file that changed on the remote between `last_seen` and `tip`.
    pub fn attribute(&mut self, last_seen: Option<String>, tip: &Revision) -> Result<()> {
        let Some(tip_id) = tip.id.as_deref().filter(|_| tip.id != last_seen) else {
            return Ok(());
        };
        let mut since = last_seen.as_deref();
        if self.merge_base(&last_seen, &tip.id)? != last_seen {
            let message = "the remote's history was rewritten; what it lost is put back. \
                           Protect its branch.";
            self.report.warn("fetch", message.into());
            since = None;
        }
        let history = self.read_history(since, tip_id)?;
        let before = self.git.tree(last_seen.as_deref())?;
        let mut unapproved: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in changed(&before, &tip.tree) {
            let blob = tip.tree.get(&path).map(|blob| &**blob);
            let changes = history.get(&path).map_or(&[][..], Vec::as_slice);
            let key = match layout::class(&path) {
                Class::Foreign => None,
                Class::Index => self.index_signer(&path, changes, &before, &tip.tree),
                _ => Some(self.file_signer(&path, blob, changes, &before)),
            };
            let Some(key) = key else { continue };
            self.state
                .arrivals
                .insert(arrival_key(&path, blob), key.clone());
            let status = self.memory.signers.status(&key);
            if status == SignerStatus::Unapproved && needs_approval(&path, blob) {
                unapproved.entry(key).or_default().push(path);
            } else if let Some(blob) = blob
                && layout::class(&path) == Class::Note
                && self.memory.signers.is_trusted(&key)
            {
                self.warn_of_false_claim(&path, blob);
            }
        }
        for (key, paths) in unapproved {
            self.warn_of_unapproved_signer(&key, &paths);
        }
        self.state.last_seen = tip.id.clone();
        Ok(())
    }

    /// Returns each path's changes after `since`, the newest first, and counts the commits as
    /// pulled.
    fn read_history(
        &mut self,
        since: Option<&str>,
        tip: &str,
    ) -> Result<HashMap<String, Vec<SignedChange>>> {
        let ids = self.git.commits(since, tip)?;
        let ids: Vec<_> = ids.iter().map(String::as_str).collect();
        let commits: HashMap<_, _> = ids
            .iter()
            .copied()
            .zip(self.git.read_commits(&ids)?)
            .collect();
        let mut history: HashMap<_, Vec<_>> = HashMap::new();
        for change in self.git.changes(since, tip)? {
            let key = commits
                .get(&*change.commit)
                .and_then(|commit| commit.signer.as_deref());
            history.entry(change.path).or_default().push(SignedChange {
                blob_id: change.blob,
                key: key.unwrap_or(UNSIGNED).to_owned(),
            });
        }
        self.report.pulled += ids.len();
        Ok(history)
    }

    /// Returns an untrusted key that changed the index, if the person's own lines in it changed.
    ///
    /// Every machine rewrites an index and carries the others' lines along, so the last signer
    /// says nothing about who wrote a line.
    fn index_signer(
        &self,
        path: &str,
        changes: &[SignedChange],
        before: &Tree,
        after: &Tree,
    ) -> Option<String> {
        let untrusted = changes
            .iter()
            .find(|change| !self.memory.signers.is_trusted(&change.key))?;
        (own_lines_in(before, path) != own_lines_in(after, path)).then(|| untrusted.key.clone())
    }

    /// Returns the key that answers for this version of a file other than an index.
    ///
    /// That is the signer of the commit that produced it. But an approved machine may only have
    /// merged or edited an untrusted signer's text. So with `require-signers`, a note stays that
    /// signer's until a person promotes it.
    fn file_signer(
        &self,
        path: &str,
        blob: Option<&Blob>,
        changes: &[SignedChange],
        before: &Tree,
    ) -> String {
        let signers = &self.memory.signers;
        let last_change = changes.iter().find(|change| change.produced(blob));
        let last_signer = last_change.map_or(UNSIGNED, |change| &change.key);
        let earlier_signers_matter = self.requires_signers()
            && layout::class(path) == Class::Note
            && signers.is_trusted(last_signer)
            && !blob.is_some_and(|blob| self.is_verified(path, blob));
        if !earlier_signers_matter {
            return last_signer.to_owned();
        }
        let held_version = before
            .get(path)
            .filter(|_| self.state.held.contains_key(path));
        let held_signer = held_version.and_then(|held| self.signer_of(path, Some(held)));
        let mut keys = changes.iter().map(|change| &*change.key).chain(held_signer);
        match keys.find(|key| !signers.is_trusted(key)) {
            // A trusted machine's edit is to be held, and a revoked key's would be quarantined.
            Some(key) if signers.status(key) == SignerStatus::Revoked => UNSIGNED,
            Some(key) => key,
            None => last_signer,
        }
        .to_owned()
    }

    /// Tells whether the blob is a note that a trusted key has promoted at this path.
    pub fn is_verified(&self, path: &str, blob: &Blob) -> bool {
        self.memory
            .load_note(path, blob.content())
            .is_some_and(|active| active.tier == Tier::Verified)
    }

    /// Warns if a note claims to be verified, and counts as inferred here.
    fn warn_of_false_claim(&mut self, path: &str, blob: &Blob) {
        let Some(active) = self.memory.load_note(path, blob.content()) else {
            return;
        };
        if !active.has_false_claim() {
            return;
        }
        let why = if tier::has_valid_signature(path, &active.note) {
            "by a key that is not approved"
        } else {
            "without a signature that fits"
        };
        let path = self.display(path);
        let message = format!("{path} claims to be verified {why}, and counts as inferred");
        self.report.warn("incoming", message);
    }

    fn warn_of_unapproved_signer(&mut self, key: &str, paths: &[String]) {
        let outcome = if self.requires_signers() {
            "are held in quarantine"
        } else {
            "count as inferred"
        };
        let named: Vec<_> = paths
            .iter()
            .take(MAX_PATHS_NAMED)
            .map(|path| self.display(path))
            .collect();
        let named = named.join(", ");
        let more = if paths.len() > MAX_PATHS_NAMED {
            " and more"
        } else {
            ""
        };
        let origin = match key {
            UNSIGNED => "in unsigned commits".to_owned(),
            _ => format!(
                "from the signer {}, which is not approved (see `hookward memory signer list`)",
                signers::short_key(key)
            ),
        };
        let message = format!("changes to {named}{more} came {origin}. Such notes {outcome}.");
        self.report.warn("incoming", message);
    }
}
