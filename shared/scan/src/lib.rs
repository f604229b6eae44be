//! `hookward scan`: the detector over files, staged changes and git's history.

pub mod baseline;
mod git;
mod position;
mod tree;

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use hookward_analysis::content::detect::{Confidence, Detector, Finding};
use hookward_analysis::content::redact;
use hookward_core::policy::context::Context;
use hookward_core::{sources, storage};
use hookward_support::digest::sha256_hex;
use hookward_support::mutex::locked;
use hookward_support::text;
pub use position::Position;
pub use tree::deep_places;

/// Files are read a window at a time, so memory does not grow with them.
const WINDOW: usize = 1 << 20;
/// Windows overlap by more than any key is long.
const OVERLAP: usize = 32 << 10;
/// A NUL byte this near the start makes a file binary.
const BINARY_PROBE_BYTES: usize = 8 << 10;
/// A UTF-16 file is decoded whole, not by windows.
const MAX_UTF16_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub path: PathBuf,
    pub line: usize,
    pub rule: &'static str,
    pub grade: Confidence,
    pub what: String,
    /// The commit that brought it.
    pub commit: Option<String>,
    /// Of the secret. It would let a guess be tested, so it goes only into a baseline, cut short.
    digest: String,
    /// Where it starts in `line`, in characters from 1.
    pub column: usize,
    /// The place after its last character.
    pub end: Position,
}

#[derive(Default)]
pub struct Totals {
    pub files: AtomicU64,
    pub bytes: AtomicU64,
    /// Files with a NUL byte near their start, which are not read.
    pub binary: AtomicU64,
}

pub struct Scan<'a> {
    detector: Detector,
    pub totals: Totals,
    /// Called after each file, from any thread.
    progress: &'a (dyn Fn(&Totals) + Sync),
    hits: Mutex<Vec<Hit>>,
    errors: Mutex<Vec<String>>,
    binary_files: Mutex<Vec<PathBuf>>,
}

pub struct Results {
    /// By path and line.
    pub hits: Vec<Hit>,
    /// What could not be read.
    pub errors: Vec<String>,
    /// What was not read, because it is not text.
    pub binary_files: Vec<PathBuf>,
}

enum Content {
    Text(Vec<Hit>),
    Binary,
}

impl<'a> Scan<'a> {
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

    fn redacted(&self, text: &str) -> String {
        redact::replaced_text(text, &self.detector.find(text.as_bytes()))
    }

    /// A file's own name can hold a secret.
    fn redacted_path(&self, path: &Path) -> PathBuf {
        let bytes = path.as_os_str().as_bytes();
        OsString::from_vec(redact::replaced(bytes, &self.detector.find(bytes))).into()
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

    fn read(
        &self,
        path: &Path,
        mut source: impl Read,
        window: &mut Vec<u8>,
    ) -> io::Result<Content> {
        let mut bytes = Vec::new();
        source.by_ref().take(2).read_to_end(&mut bytes)?;
        // Two bytes decode to nothing only when they are UTF-16's byte order mark. Other text is searched as it is.
        if bytes.len() == 2 && text::decode(&bytes).text.is_empty() {
            storage::read_all(source, MAX_UTF16_BYTES, &mut bytes)?;
            return self.search(path, text::decode(&bytes).text.as_bytes(), window);
        }
        self.search(path, bytes.as_slice().chain(source), window)
    }

    fn search(
        &self,
        path: &Path,
        mut source: impl Read,
        window: &mut Vec<u8>,
    ) -> io::Result<Content> {
        let (mut hits, mut position, mut from) = (Vec::new(), Position::START, 0);
        window.clear();
        loop {
            let is_first = window.is_empty();
            let read = source.by_ref().take(WINDOW as u64).read_to_end(window)?;
            if is_first && memchr::memchr(0, &window[..read.min(BINARY_PROBE_BYTES)]).is_some() {
                return Ok(Content::Binary);
            }
            self.totals.bytes.fetch_add(read as u64, Ordering::Relaxed);
            // What starts in the last stretch is left to the next window, which has all of it.
            let until = if read < WINDOW {
                window.len()
            } else {
                window.len() - OVERLAP
            };
            let own = from..until;
            for finding in self.detector.find(window) {
                if own.contains(&finding.span.start) && finding.applies_in(path) {
                    position = position.after(&window[from..finding.span.start]);
                    from = finding.span.start;
                    hits.push(Hit::new(path, position, finding, window));
                }
            }
            if read < WINDOW {
                return Ok(Content::Text(hits));
            }
            position = position.after(&window[from..until]);
            window.drain(..until - OVERLAP);
            from = OVERLAP;
        }
    }
}

impl Hit {
    fn new(path: &Path, start: Position, finding: Finding, window: &[u8]) -> Self {
        Self {
            path: path.into(),
            line: start.line,
            column: start.column,
            end: start.after(&window[finding.span.clone()]),
            digest: sha256_hex(&finding.identity(window)),
            rule: finding.rule,
            grade: finding.grade,
            what: finding.what,
            commit: None,
        }
    }
}
