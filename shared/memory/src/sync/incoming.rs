//! What the remote brings: who signed it, and whether it passes.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use hookward_core::notes::layout::{Class, NOTE_BYTES};
use hookward_core::notes::signers::{SignerProfile, SignerStatus, UNSIGNED};
use hookward_core::notes::{layout, signers};

use super::local::own_lines;
use super::state::arrival;
use super::{Run, Trouble, Version};
use crate::git::{Blob, Tree, changed};
use crate::quarantine::Reach;
use crate::tier::Tier;
use crate::{check, quarantine, tier};

/// Tells the versions of a file apart.
pub fn arrival_of(path: &str, blob: Option<&Blob>) -> String {
    arrival(
        blob.filter(|_| layout::class(path) != Class::Index)
            .map_or("", |blob| &blob.id),
        path,
    )
}

impl Run<'_> {
    /// The key that brought this version, unless it was made here.
    pub(super) fn signer_of(&self, path: &str, blob: Option<&Blob>) -> Option<&str> {
        self.state
            .arrivals
            .get(&arrival_of(path, blob))
            .map(String::as_str)
    }

    pub(super) fn is_unapproved(&self, path: &str, blob: &Blob) -> bool {
        self.signer_of(path, Some(blob))
            .is_some_and(|key| !self.memory.signers.counts(key))
    }

    /// Kept from the agent until its signer is approved.
    pub(super) fn is_held(&self, path: &str, blob: &Blob) -> bool {
        self.memory.context.policy.memory.require_signers && self.is_unapproved(path, blob)
    }

    pub(super) fn stand_in(&self, path: &str) -> Option<Rc<Blob>> {
        self.git.blob(self.state.held.get(path)?.stand_in.as_ref()?)
    }

    /// Records the key behind each file that changed on the remote since it was last `seen`.
    pub(super) fn attribute(&mut self, seen: Option<String>, tip: &Version) -> Result<()> {
        let Some(id) = tip.id.as_deref().filter(|_| tip.id != seen) else {
            return Ok(());
        };
        let shared = seen
            .as_deref()
            .map(|seen| self.git.merge_base(seen, id))
            .transpose()?
            .flatten();
        let since = seen.as_deref().filter(|_| shared == seen);
        if since != seen.as_deref() {
            self.report.warn(
                "fetch",
                "the remote's history was rewritten; what it lost is put back. Protect its branch."
                    .into(),
            );
        }
        let ids = self.git.commits(since, id)?;
        let ids: Vec<_> = ids.iter().map(String::as_str).collect();
        let signers = self
            .git
            .read_commits(&ids)?
            .into_iter()
            .map(|commit| commit.signer.unwrap_or_else(|| UNSIGNED.into()));
        let signer_of: HashMap<_, _> = ids.iter().copied().zip(signers).collect();
        let mut history: HashMap<_, Vec<_>> = HashMap::new();
        for change in self.git.changes(since, id)? {
            let key = signer_of
                .get(&*change.commit)
                .map_or(UNSIGNED, String::as_str);
            history
                .entry(change.path)
                .or_default()
                .push((change.blob, key));
        }
        self.report.pulled += ids.len();
        let before = self.git.tree(seen.as_deref())?;
        let mut find_personal_data: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in changed(&before, &tip.tree)
            .into_iter()
            .filter(|path| layout::class(path) != Class::Foreign)
        {
            let (blob, class) = (
                tip.tree.get(&path).map(|blob| &**blob),
                layout::class(&path),
            );
            let (counts, changes) = (
                |key| self.memory.signers.counts(key),
                history.get(&path).into_iter().flatten(),
            );
            let key = if class == Class::Index {
                // Every machine rewrites an index and carries the others' lines along, so any stranger taints it.
                let stranger = changes.map(|(_, key)| *key).find(|key| !counts(key));
                stranger.filter(|_| own_lines(&before, &path) != own_lines(&tip.tree, &path))
            } else {
                let mut making = changes.clone().filter(|(id, _)| {
                    blob.map_or(id.bytes().all(|digit| digit == b'0'), |blob| blob.id == *id)
                });
                let last = making.next().map_or(UNSIGNED, |(_, key)| *key);
                // An approved machine may only have merged or edited a stranger's words. A promotion vouches for them.
                let is_vouched = || {
                    blob.and_then(|blob| self.memory.evaluate(&path, blob.text()))
                        .is_some_and(|it| it.tier == Tier::Verified)
                };
                let is_doubted = self.memory.context.policy.memory.require_signers
                    && class == Class::Note
                    && counts(last)
                    && !is_vouched();
                let held = before
                    .get(&path)
                    .filter(|_| self.state.held.contains_key(&path))
                    .and_then(|old| self.signer_of(&path, Some(old)));
                let stranger = changes
                    .map(|(_, key)| *key)
                    .chain(held)
                    .find(|key| is_doubted && !counts(key));
                let stranger = stranger.map(|key| {
                    if self.memory.signers.standing(key) == SignerStatus::Revoked {
                        UNSIGNED
                    } else {
                        key
                    }
                });
                Some(stranger.unwrap_or(last))
            };
            let Some(key) = key.map(str::to_owned) else {
                continue;
            };
            self.state
                .arrivals
                .insert(arrival_of(&path, blob), key.clone());
            let loosens = || {
                class == Class::SignerProfile
                    && blob
                        .and_then(|blob| SignerProfile::parse(blob.text()))
                        .is_some_and(|card| !card.allow.is_empty())
            };
            if self.memory.signers.standing(&key) == SignerStatus::Unapproved
                && (matches!(class, Class::Note | Class::Index) || loosens())
            {
                find_personal_data.entry(key).or_default().push(path);
            } else if let Some(blob) =
                blob.filter(|_| class == Class::Note && self.memory.signers.counts(&key))
            {
                self.check_claim(&path, blob);
            }
        }
        find_personal_data
            .into_iter()
            .for_each(|(key, paths)| self.tell_of_stranger(&key, &paths));
        self.state.seen = tip.id.clone();
        Ok(())
    }

    fn check_claim(&mut self, path: &str, blob: &Blob) {
        let Some(active) = self
            .memory
            .evaluate(path, blob.text())
            .filter(|active| active.tier == Tier::Inferred)
        else {
            return;
        };
        if active.note.claims_verified() {
            let why = if tier::signature_fits(path, &active.note) {
                "by a key that is not approved"
            } else {
                "without a signature that fits"
            };
            self.report.warn(
                "incoming",
                format!(
                    "{} claims to be verified {why}, and counts as inferred",
                    self.memory.checker.display(path)
                ),
            );
        }
    }

    fn tell_of_stranger(&mut self, key: &str, paths: &[String]) {
        let fate = if self.memory.context.policy.memory.require_signers {
            "are held in quarantine"
        } else {
            "count as inferred"
        };
        let named = paths
            .iter()
            .take(3)
            .map(|path| self.memory.checker.display(path))
            .collect::<Vec<_>>()
            .join(", ");
        let who = match key {
            UNSIGNED => "in unsigned commits".to_owned(),
            _ => format!(
                "from the signer {}, which is not approved (see `hookward memory signer list`)",
                signers::short(key)
            ),
        };
        self.report.warn(
            "incoming",
            format!(
                "changes to {named}{} came {who}. Such notes {fate}.",
                if paths.len() > 3 { " and more" } else { "" }
            ),
        );
    }

    /// Why this blob may not be at that path.
    pub(super) fn failure(&self, path: &str, blob: &Blob) -> Option<String> {
        match &blob.bytes {
            Some(bytes) => self.memory.checker.failure(path, bytes),
            None => Some(check::UNREADABLE.into()),
        }
    }

    /// Adds a quarantine entry that is fit to be shared.
    pub(super) fn quarantine_in(&self, tree: &mut Tree, path: &str, blob: &Blob, reason: &str) {
        // It is cut after it is cleaned, since half a secret would not be recognised. The history has all of it.
        let mut text = self.memory.checker.cleaned(blob.text());
        text.truncate(text.floor_char_boundary(NOTE_BYTES as usize));
        let entry = quarantine::entry(path, text.as_bytes(), Some(reason), Reach::Synced);
        let entry = self.memory.checker.cleaned(&entry).into_bytes();
        let place = self
            .memory
            .place_for(path, &entry, |place| Some(tree.get(place)?.text().to_vec()));
        tree.entry(place).or_insert_with(|| Blob::new(entry));
    }

    /// The remote's files with all that fails in quarantine, and in its place the version from `base`, if that passes.
    pub(super) fn vet(&mut self, base: &Tree, tip: &Tree) -> Tree {
        let cards = tip
            .iter()
            .filter(|(path, _)| layout::class(path) == Class::SignerProfile)
            .filter_map(|(_, blob)| SignerProfile::parse(blob.text()));
        let cards =
            cards.filter(|card| self.memory.signers.standing(&card.key) != SignerStatus::Revoked);
        cards.for_each(|card| self.memory.checker.owner.learn_shared(&card));
        let (mut tree, new) = (tip.clone(), changed(base, tip));
        let paths = tip
            .keys()
            .chain(new.iter().filter(|path| !tip.contains_key(*path)));
        for path in paths.filter(|path| layout::class(path) != Class::Foreign) {
            let (blob, class, shown) = (
                tip.get(path).map(|blob| &**blob),
                layout::class(path),
                || self.memory.checker.display(path),
            );
            let is_new = new.contains(path)
                && (class != Class::Index || own_lines(base, path) != own_lines(tip, path));
            let is_revoked = (is_new || self.state.held.contains_key(path))
                && self
                    .signer_of(path, blob)
                    .is_some_and(|key| self.memory.signers.standing(key) == SignerStatus::Revoked);
            let Some(reason) = is_revoked
                .then(|| "it was changed with a revoked key".to_owned())
                .or_else(|| self.failure(path, blob?))
            else {
                let is_flagged = || match class {
                    Class::Note => blob
                        .and_then(|blob| self.memory.evaluate(path, blob.text()))
                        .is_some_and(|it| it.flagged),
                    Class::Index => own_lines(tip, path).adds_injection_to(&own_lines(base, path)),
                    _ => false,
                };
                if is_new && is_flagged() {
                    self.report.warn(
                        "incoming",
                        format!(
                            "{} shows signs of prompt injection; `hookward memory review` shows it",
                            shown()
                        ),
                    );
                }
                continue;
            };
            self.report.trouble(
                Trouble::Quarantined,
                "incoming",
                match blob {
                    Some(_) => format!("{} from the remote is quarantined: {reason}", shown()),
                    None => format!("the deletion of {} is undone: {reason}", shown()),
                },
            );
            tree.remove(path);
            let good = if self.state.held.contains_key(path) {
                self.stand_in(path)
            } else {
                base.get(path).cloned()
            };
            tree.extend(
                good.filter(|good| self.failure(path, good).is_none())
                    .map(|good| (path.clone(), good)),
            );
            match blob {
                Some(blob) if class == Class::Quarantined && !is_revoked => {
                    let cleaned = Blob::new(self.memory.checker.cleaned(blob.text()));
                    tree.extend(
                        self.failure(path, &cleaned)
                            .is_none()
                            .then(|| (path.clone(), cleaned)),
                    );
                }
                Some(blob) => self.quarantine_in(&mut tree, path, blob, &reason),
                None => {}
            }
        }
        // From what this machine had, so that a note pushed without its index gets listed.
        let mut before = tip.clone();
        before.retain(|path, _| !new.contains(path) || layout::class(path) != Class::Note);
        before.extend(
            base.iter()
                .filter(|(path, _)| layout::class(path) == Class::Note && !tip.contains_key(*path))
                .map(|(path, blob)| (path.clone(), blob.clone())),
        );
        self.reindex(&before, &mut tree);
        tree
    }
}
