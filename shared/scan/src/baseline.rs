//! Findings that a person has accepted.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use hookward_core::storage;
use hookward_support::{digest, text};
use serde::{Deserialize, Serialize};

use crate::Hit;

/// The accepted findings. An entry follows its secret within a file, wherever its line moves.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    findings: BTreeSet<Entry>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    path: String,
    fingerprint: String,
}

impl Entry {
    fn of(hit: &Hit, root: &Path) -> Self {
        let path = hit
            .path
            .strip_prefix(root)
            .unwrap_or(&hit.path)
            .to_string_lossy()
            .into_owned();
        let fingerprint =
            digest::sha256_hex(format!("{path}\0{}", hit.digest).as_bytes())[..12].to_owned();
        Self { path, fingerprint }
    }
}

impl Baseline {
    /// Reads a baseline. A missing file is an error.
    pub fn read(file: &Path) -> io::Result<Self> {
        file.metadata().and_then(|_| storage::read_json(file))
    }

    /// Adds hits and writes the file. Earlier entries stay, since a scan may cover only a part.
    pub fn add_and_save(mut self, file: &Path, hits: &[Hit], root: &Path) -> io::Result<()> {
        self.findings
            .extend(hits.iter().map(|hit| Entry::of(hit, root)));
        let json = storage::versioned_json(&self)?;
        storage::write_atomic(
            file,
            text::printable_json(&text::decode(&json).text).as_bytes(),
            0o644,
        )
    }

    /// Tells whether a hit is in the baseline. Paths are relative to `root`.
    pub fn accepts(&self, hit: &Hit, root: &Path) -> bool {
        self.findings.contains(&Entry::of(hit, root))
    }
}
