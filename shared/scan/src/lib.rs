//! `hookward scan`: the detector over files, staged changes and git's history.

mod git;
mod position;
mod search;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use hookward_analysis::content::detect::{Confidence, Detector};
use hookward_analysis::content::redact;
use hookward_core::policy::context::Context;
use hookward_core::sources::{self, accepted};
use hookward_support::mutex::locked;
pub use position::Position;
pub use tree::{IgnoreFiles, deep_scan_paths};

/// A secret that a scan found. It does not hold the value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub path: PathBuf,
    pub line: usize,
    pub rule: &'static str,
    pub confidence: Confidence,
    /// What sort of secret it is, in words.
    pub description: String,
    /// The commit that added it, in a scan of history.
    pub commit: Option<String>,
    /// A hash of the secret. It would let a guess be tested, so it goes only into a baseline, cut
    /// short.
    digest: String,
    /// Where it starts in `line`, in characters from 1.
    pub column: usize,
    /// The place after its last character.
    pub end: Position,
}

impl Hit {
    /// Returns the entry that accepts this hit in the baseline of the project at `root`.
    pub fn baseline_entry(&self, root: &Path) -> accepted::Entry {
        accepted::Entry::new(&self.path, root, &self.digest)
    }
}

/// How much a scan has read so far.
#[derive(Default)]
pub struct Totals {
    pub files: AtomicU64,
    pub bytes: AtomicU64,
    /// Files with a NUL byte near their start, which are not read.
    pub binary: AtomicU64,
}

/// A scan in progress, which gathers what several threads find.
pub struct Scan<'a> {
    detector: Detector,
    pub totals: Totals,
    /// Called after each file, from any thread.
    progress: &'a (dyn Fn(&Totals) + Sync),
    hits: Mutex<Vec<Hit>>,
    errors: Mutex<Vec<String>>,
    binary_files: Mutex<Vec<PathBuf>>,
}

/// What a scan found, with any secret in a path or a message redacted.
pub struct Results {
    /// The secrets, sorted by path and line.
    pub hits: Vec<Hit>,
    /// What could not be read.
    pub errors: Vec<String>,
    /// What was not read, because it is not text.
    pub binary_files: Vec<PathBuf>,
}

/// What reading one file showed.
enum Content {
    Text(Vec<Hit>),
    Binary,
}

impl<'a> Scan<'a> {
    /// Starts a scan that also knows the secret values of this project.
    pub fn new(context: &Context, progress: &'a (dyn Fn(&Totals) + Sync)) -> Self {
        let detector = Detector::new(sources::gather(context, &context.project.start));
        Self {
            detector,
            totals: Totals::default(),
            progress,
            hits: Mutex::default(),
            errors: Mutex::default(),
            binary_files: Mutex::default(),
        }
    }

    /// Returns the results, and takes the hits out of the scan.
    pub fn results(&self) -> Results {
        let mut hits = std::mem::take(&mut *locked(&self.hits));
        for hit in &mut hits {
            hit.path = self.redacted_path(&hit.path);
        }
        hits.sort();
        hits.dedup_by(|a, b| {
            (&a.path, a.line, &a.commit, &a.digest) == (&b.path, b.line, &b.commit, &b.digest)
        });
        let mut errors: Vec<_> = locked(&self.errors)
            .iter()
            .map(|error| self.redacted(error))
            .collect();
        errors.sort();
        let mut binary_files: Vec<_> = locked(&self.binary_files)
            .iter()
            .map(|path| self.redacted_path(path))
            .collect();
        binary_files.sort();
        binary_files.dedup();
        Results {
            hits,
            errors,
            binary_files,
        }
    }

    /// Notes something that could not be scanned.
    fn add_error(&self, message: impl Into<String>) {
        locked(&self.errors).push(message.into());
    }

    fn redacted(&self, text: &str) -> String {
        redact::replaced_text(text, &self.detector.find(text.as_bytes()))
    }

    /// Redacts a path, since a file's own name can hold a secret.
    fn redacted_path(&self, path: &Path) -> PathBuf {
        let bytes = hookward_sys::path::as_bytes(path);
        hookward_sys::path::from_vec(redact::replaced(bytes, &self.detector.find(bytes)))
    }

    /// Counts the file, and returns its hits.
    fn count(&self, path: &Path, content: Content) -> Vec<Hit> {
        match content {
            Content::Text(hits) => {
                self.totals.files.fetch_add(1, Ordering::Relaxed);
                (self.progress)(&self.totals);
                hits
            }
            Content::Binary => {
                self.totals.binary.fetch_add(1, Ordering::Relaxed);
                locked(&self.binary_files).push(path.to_owned());
                Vec::new()
            }
        }
    }
}
