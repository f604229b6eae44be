//! The scan baseline: findings that a person has accepted as no secrets.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hookward_analysis::content::detect::Detector;
use hookward_support::digest::sha256_hex;
use hookward_support::text;
use serde::{Deserialize, Serialize};

use crate::repo::project::work_tree_of;
use crate::storage;

/// The name of a project's baseline, which lies in its root.
pub const BASELINE_FILE: &str = ".hookward-baseline.json";

/// The accepted findings. An entry follows its secret within a file, wherever its line moves.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    findings: BTreeSet<Entry>,
}

/// One secret in one file.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    path: String,
    fingerprint: String,
}

impl Entry {
    /// Returns the entry for the secret with this SHA-256. A file under `root` is named from there.
    pub fn new(file: &Path, root: &Path, digest: &str) -> Self {
        let path = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
        Self {
            fingerprint: fingerprint(&path, digest),
            path: path.into_owned(),
        }
    }
}

fn fingerprint(path: &str, digest: &str) -> String {
    sha256_hex(format!("{path}\0{digest}").as_bytes())[..12].to_owned()
}

impl Baseline {
    /// Reads a baseline. A missing file is an error.
    pub fn read(file: &Path) -> io::Result<Self> {
        file.metadata().and_then(|_| storage::read_json(file))
    }

    /// Adds entries and writes the file. Earlier ones stay, since a scan may cover only a part.
    pub fn add_and_save(
        mut self,
        file: &Path,
        entries: impl Iterator<Item = Entry>,
    ) -> io::Result<()> {
        self.findings.extend(entries);
        let json = storage::versioned_json(&self)?;
        storage::write_atomic(
            file,
            text::printable_json(&text::decode(&json).text).as_bytes(),
            0o644,
        )
    }

    /// Tells whether the baseline has this entry.
    pub fn accepts(&self, entry: &Entry) -> bool {
        self.findings.contains(entry)
    }
}

/// A project's baseline, as the hooks use it. It is read only once a secret has been found.
pub struct Accepted {
    root: PathBuf,
    baseline: OnceLock<Baseline>,
}

impl Accepted {
    /// Returns the accepted findings of the project with this root.
    pub fn of(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            baseline: OnceLock::new(),
        }
    }

    /// A baseline that cannot be read accepts nothing, and `hookward scan` says why.
    fn baseline(&self) -> &Baseline {
        let read = || Baseline::read(&self.root.join(BASELINE_FILE));
        self.baseline
            .get_or_init(|| read().unwrap_or_else(|_| Baseline::default()))
    }

    /// Tells whether a secret, given by its identity, is accepted in this file. The file may be in
    /// another work tree.
    pub fn in_file(&self, file: &Path, identity: &[u8]) -> bool {
        let digest = sha256_hex(identity);
        let under = |root: &Path| self.baseline().accepts(&Entry::new(file, root, &digest));
        under(&self.root) || work_tree_of(file).is_some_and(|(top, _)| under(&top))
    }

    /// Tells whether a secret, given by its identity, is accepted in any file.
    pub fn anywhere(&self, identity: &[u8]) -> bool {
        let digest = sha256_hex(identity);
        let mut entries = self.baseline().findings.iter();
        entries.any(|entry| entry.fingerprint == fingerprint(&entry.path, &digest))
    }

    /// Makes a detector fit for output, whose file is not known.
    pub fn applied_to(self, detector: Detector) -> Detector {
        detector.passing_over(move |identity| self.anywhere(identity))
    }
}
