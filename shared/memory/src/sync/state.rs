//! What a clone remembers between syncs. The file lies in `.git`, so it is never shared.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use hookward_core::notes::layout::{self, Class};
use hookward_core::notes::signers::SignerProfile;
use hookward_core::storage;
use serde::{Deserialize, Serialize};

use crate::git::Blob;

/// The contents of `.git/hookward-sync.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The remote's tip when its commits were last attributed.
    #[serde(rename = "seen")]
    pub last_seen: Option<String>,
    /// The commit that a checkout in progress started from. It is empty for the first checkout.
    #[serde(rename = "settling")]
    pub checkout_from: Option<String>,
    /// The signer of each version of a file that came from another machine, by [`arrival_key`].
    pub arrivals: BTreeMap<String, String>,
    /// The committed paths that the working tree knowingly lacks. Their absence is no deletion.
    pub withheld: BTreeSet<String>,
    /// The notes that wait for their signer's approval, by path.
    pub held: BTreeMap<String, Held>,
    /// Where a sync last left the branch after it had checked the remote.
    #[serde(rename = "vetted")]
    pub last_checked: Option<String>,
    /// Where a sync last left the branch. A commit or a pull by hand moves the branch past this.
    pub head: Option<String>,
    /// When a sync last reached the remote and finished, in seconds since 1970.
    pub last_success: Option<u64>,
    /// This machine's profile, as it last wrote it.
    #[serde(rename = "card")]
    pub profile: Option<SignerProfile>,
    /// Digests of the accepted settings of the clone that name a program for reaching the remote.
    pub accepted_programs: Option<BTreeSet<String>>,
}

/// A note whose newest version waits for its signer's approval.
#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    /// The path of that version's copy in quarantine. Deleting the copy rejects the change.
    pub entry: String,
    /// The blob id of the version that stays active meanwhile, if the note had one.
    #[serde(rename = "stand_in")]
    pub fallback: Option<String>,
}

/// Returns the key in [`State::arrivals`] of one version of a file: its blob id and its path.
/// The id is left out for a deletion, and for an index, which each machine rewrites.
pub fn arrival_key(path: &str, blob: Option<&Blob>) -> String {
    match blob {
        Some(blob) if layout::class(path) != Class::Index => format!("{} {path}", blob.id),
        _ => format!(" {path}"),
    }
}

impl State {
    /// Returns the path of the state's file in the clone at `root`.
    pub fn file(root: &Path) -> PathBuf {
        root.join(".git/hookward-sync.json")
    }

    /// Reads the state. A missing file gives the empty state.
    pub fn load(root: &Path) -> io::Result<Self> {
        storage::read_json(&Self::file(root))
    }

    /// Writes the state, if it has changed.
    pub fn save(&self, root: &Path) -> io::Result<()> {
        storage::write_if_changed(&Self::file(root), &storage::versioned_json(self)?)
    }

    /// Tells whether something other than a sync has moved the branch. It starts no process: a ref
    /// without a file of its own has not moved since git packed it.
    pub fn was_moved_by_hand(&self, root: &Path) -> bool {
        match storage::if_present(storage::read_text(&root.join(".git/refs/heads/main"), 256)) {
            Ok(Some(branch)) => match &self.head {
                Some(head) => branch.trim() != head,
                // With the state lost, nothing says where the branch was.
                None => self.last_success.is_none(),
            },
            Ok(None) => false,
            // The sync that follows says what is wrong.
            Err(_) => true,
        }
    }

    /// Tells whether the quarantine entry is the copy of a held note.
    pub fn holds(&self, entry: &str) -> bool {
        self.held.values().any(|held| held.entry == entry)
    }

    /// Returns the paths whose current version came from `key`.
    pub fn paths_signed_by<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.arrivals
            .iter()
            .filter(move |(_, signer)| *signer == key)
            .filter_map(|(arrival, _)| Some(arrival.split_once(' ')?.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_field_names_are_read_and_written() {
        let stored = serde_json::json!({
            "seen": "a", "settling": "b", "vetted": "c", "card": {"name": "d"},
            "held": {"memories/a.md": {"entry": "quarantine/a.md", "stand_in": "e"}},
        });
        let state: State = serde_json::from_value(stored.clone()).unwrap();
        let written = serde_json::to_value(&state).unwrap();
        for pointer in ["/seen", "/settling", "/vetted", "/card/name", "/held"] {
            assert_eq!(written.pointer(pointer), stored.pointer(pointer));
        }
    }
}
