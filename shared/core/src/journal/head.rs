//! Signs the head of the journal's hash chain. The latest signature is also kept outside the
//! journal, so that truncating the journal cannot remove it.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Purpose, Signature, Signer};

/// One record's place in the hash chain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The record's number, counted from 1.
    pub seq: u64,
    /// The record's SHA-256 hash in hex.
    pub hash: String,
}

/// A signature over one record, and so over all the records before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedHead {
    /// The record that is signed.
    pub head: Link,
    /// The head that was signed before, so that signing again cannot cover up a cut.
    pub earlier: Link,
    /// Retention has removed the records before this one.
    pub kept_from: u64,
    /// The signature over the other fields.
    #[serde(flatten)]
    pub by: Signature,
}

fn message(head: &Link, earlier: &Link, kept_from: u64) -> String {
    format!(
        "{} {} {} {} {kept_from}",
        head.seq, head.hash, earlier.seq, earlier.hash
    )
}

#[derive(Default, Serialize, Deserialize)]
struct Latest {
    seal: Option<SignedHead>,
}

/// Returns the path of the file with the latest signed head.
pub fn file(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("journal-head.json")
}

/// Checks that the file with the latest signed head can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Latest>(path).map(drop)
}

impl SignedHead {
    /// Signs `head`.
    pub fn new(signer: &Signer, head: Link, earlier: Link, kept_from: u64) -> Self {
        Self {
            by: signer.sign(Purpose::JournalHead, &message(&head, &earlier, kept_from)),
            head,
            earlier,
            kept_from,
        }
    }

    /// Tells whether the signature matches. The caller must decide whether its key is trusted.
    pub fn has_valid_signature(&self) -> bool {
        self.by.verify(
            Purpose::JournalHead,
            &message(&self.head, &self.earlier, self.kept_from),
        )
    }

    /// Reads the latest signed head. Returns `None` if none has been saved.
    pub fn latest(dirs: &Dirs) -> io::Result<Option<Self>> {
        Ok(storage::read_json::<Latest>(&file(dirs))?.seal)
    }

    /// Saves this as the latest signed head.
    pub fn save(self, dirs: &Dirs) -> io::Result<()> {
        storage::write_json(&file(dirs), &Latest { seal: Some(self) })
    }
}
