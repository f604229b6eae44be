//! What a clone remembers between syncs. It lies in `.git`, so it never travels.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use hookward_core::notes::signers::SignerProfile;
use hookward_core::storage;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The remote's tip when its commits were last attributed.
    pub seen: Option<String>,
    /// While the disk is being changed: the commit that it showed before, or nothing for none.
    pub settling: Option<String>,
    /// The key that brought each file from another machine, by [`arrival`].
    pub arrivals: BTreeMap<String, String>,
    /// Committed, and knowingly not on the disk: their absence is no deletion.
    pub withheld: BTreeSet<String>,
    /// Notes that wait for their signer's approval.
    pub held: BTreeMap<String, Held>,
    /// Where sync last left the branch after checking the remote, and where it last left it at all. A pull by hand
    /// moves it past both.
    pub vetted: Option<String>,
    pub head: Option<String>,
    /// Seconds since 1970.
    pub last_success: Option<u64>,
    /// This machine's own, as it last wrote it.
    pub card: Option<SignerProfile>,
    /// Digests of the settings in the clone that name a program for reaching the remote, and that may be used.
    pub accepted_programs: Option<BTreeSet<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    /// Its copy in quarantine. Deleting that rejects the change.
    pub entry: String,
    /// The blob of the version that stays active meanwhile.
    pub stand_in: Option<String>,
}

/// `blob` is empty for a deletion, and for an index, which each machine rewrites.
pub fn arrival(blob: &str, path: &str) -> String {
    format!("{blob} {path}")
}

impl State {
    pub fn file(root: &Path) -> PathBuf {
        root.join(".git/hookward-sync.json")
    }

    pub fn load(root: &Path) -> io::Result<Self> {
        storage::read_json(&Self::file(root))
    }

    pub fn save(&self, root: &Path) -> io::Result<()> {
        storage::write_if_other(&Self::file(root), &storage::versioned_json(self)?)
    }

    /// Starts no process. A packed ref has not moved since git packed it.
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

    /// Whether the quarantine entry is the copy of a held note.
    pub fn holds(&self, entry: &str) -> bool {
        self.held.values().any(|held| held.entry == entry)
    }

    /// The paths that a key brought.
    pub fn brought_by<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.arrivals
            .iter()
            .filter(move |(_, by)| *by == key)
            .filter_map(|(arrival, _)| Some(arrival.split_once(' ')?.1))
    }
}
