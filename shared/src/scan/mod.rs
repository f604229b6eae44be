//! `hookward scan`: the detector over files, staged changes and git's history.

pub mod baseline;
mod git;
mod tree;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

pub use tree::deep_places;

use crate::content::detect::{Detector, Finding, Grade};
use crate::content::redact;
use crate::context::Context;
use crate::digest::sha256_hex;
use crate::mutex::locked;
use crate::sources;

/// Files are read a window at a time, so memory does not grow with them.
const WINDOW: usize = 1 << 20;
/// Windows overlap by more than any key is long.
const OVERLAP: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub path: PathBuf,
    pub line: usize,
    pub rule: &'static str,
    pub grade: Grade,
    pub what: String,
    /// The commit that brought it.
    pub commit: Option<String>,
    /// Of the secret. It would let a guess be tested, so it goes only into a baseline, cut short.
    digest: String,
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
}

impl<'a> Scan<'a> {
    pub fn new(context: &Context, progress: &'a (dyn Fn(&Totals) + Sync)) -> Self {
        let detector = Detector::new(sources::gather(context, &context.project.start));
        Self { detector, totals: Totals::default(), progress, hits: Mutex::default(), errors: Mutex::default() }
    }

    /// The hits by path and line, and what could not be read.
    pub fn results(&self) -> (Vec<Hit>, Vec<String>) {
        let (mut hits, mut errors) =
            (std::mem::take(&mut *locked(&self.hits)), std::mem::take(&mut *locked(&self.errors)));
        // A file's own name can hold a secret.
        let cleaned = |text: &str| redact::replaced_text(text, &self.detector.find(text.as_bytes()));
        errors.iter_mut().for_each(|error| *error = cleaned(error));
        hits.iter_mut().for_each(|hit| hit.path = cleaned(&hit.path.to_string_lossy()).into());
        hits.sort();
        hits.dedup();
        errors.sort();
        (hits, errors)
    }

    fn read(&self, path: &Path, mut source: impl Read, window: &mut Vec<u8>) -> io::Result<Vec<Hit>> {
        let (mut hits, mut line, mut from) = (Vec::new(), 1, 0);
        window.clear();
        loop {
            let is_first = window.is_empty();
            let read = source.by_ref().take(WINDOW as u64).read_to_end(window)?;
            if is_first && memchr::memchr(0, &window[..read.min(8192)]).is_some() {
                self.totals.binary.fetch_add(1, Ordering::Relaxed);
                return Ok(hits);
            }
            self.totals.bytes.fetch_add(read as u64, Ordering::Relaxed);
            // What starts in the last stretch is left to the next window, which has all of it.
            let until = if read < WINDOW { window.len() } else { window.len() - OVERLAP };
            let own = from..until;
            for finding in self
                .detector
                .find(window)
                .into_iter()
                .filter(|finding| own.contains(&finding.span.start) && finding.applies_in(path))
            {
                line += memchr::memchr_iter(b'\n', &window[from..finding.span.start]).count();
                from = finding.span.start;
                let digest = sha256_hex(&finding.identity(window));
                let Finding { rule, grade, what, .. } = finding;
                let hit = Hit { path: path.into(), line, rule, grade, what, commit: None, digest };
                hits.push(hit);
            }
            if read < WINDOW {
                break;
            }
            line += memchr::memchr_iter(b'\n', &window[from..until]).count();
            window.drain(..until - OVERLAP);
            from = OVERLAP;
        }
        self.totals.files.fetch_add(1, Ordering::Relaxed);
        (self.progress)(&self.totals);
        Ok(hits)
    }
}
