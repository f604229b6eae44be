//! Signatures over the chain's head. The latest is also kept outside the journal, where a cut cannot take it.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Purpose, Signature, Signer};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub seq: u64,
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedHead {
    pub head: Link,
    /// The head that was signed before, so that signing again cannot cover up a cut.
    pub earlier: Link,
    /// Retention has removed the records before this one.
    pub kept_from: u64,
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

pub fn file(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("journal-head.json")
}

/// Checks that the file with the latest signed head can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Latest>(path).map(drop)
}

impl SignedHead {
    pub fn new(signer: &Signer, head: Link, earlier: Link, kept_from: u64) -> Self {
        Self {
            by: signer.sign(Purpose::JournalHead, &message(&head, &earlier, kept_from)),
            head,
            earlier,
            kept_from,
        }
    }

    pub fn is_signed(&self) -> bool {
        self.by.verify(
            Purpose::JournalHead,
            &message(&self.head, &self.earlier, self.kept_from),
        )
    }

    pub fn latest(dirs: &Dirs) -> io::Result<Option<Self>> {
        Ok(storage::read_json::<Latest>(&file(dirs))?.seal)
    }

    pub fn keep(self, dirs: &Dirs) -> io::Result<()> {
        storage::write_json(&file(dirs), &Latest { seal: Some(self) })
    }
}
