//! Searching one file's bytes for secrets, a window at a time.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering;

use hookward_analysis::content::detect::Finding;
use hookward_core::storage;
use hookward_support::digest::sha256_hex;
use hookward_support::text;

use crate::{Content, Hit, Position, Scan};

/// Files are read a window at a time, so memory does not grow with them.
const WINDOW_BYTES: usize = 1 << 20;
/// Windows overlap by more than any key is long.
const OVERLAP_BYTES: usize = 32 << 10;
/// A NUL byte this near the start makes a file binary.
const BINARY_PROBE_BYTES: usize = 8 << 10;
/// A UTF-16 file is decoded whole, not by windows.
const MAX_UTF16_BYTES: u64 = 256 << 20;

impl Scan<'_> {
    /// Returns the secrets in a file. `window` is a buffer that the caller reuses between files.
    pub(crate) fn read(
        &self,
        path: &Path,
        mut source: impl Read,
        window: &mut Vec<u8>,
    ) -> io::Result<Content> {
        let mut bytes = Vec::new();
        source.by_ref().take(2).read_to_end(&mut bytes)?;
        // Two bytes decode to nothing only when they are UTF-16's byte order mark. Other text is
        // searched as it is.
        if bytes.len() == 2 && text::decode(&bytes).text.is_empty() {
            storage::read_all(source, MAX_UTF16_BYTES, &mut bytes)?;
            return self.search_windows(path, text::decode(&bytes).text.as_bytes(), window);
        }
        self.search_windows(path, bytes.as_slice().chain(source), window)
    }

    fn search_windows(
        &self,
        path: &Path,
        mut source: impl Read,
        window: &mut Vec<u8>,
    ) -> io::Result<Content> {
        let mut hits = Vec::new();
        // `position` is where the byte at the offset `from` lies in the file.
        let (mut position, mut from) = (Position::START, 0);
        window.clear();
        loop {
            let is_first = window.is_empty();
            let read = source
                .by_ref()
                .take(WINDOW_BYTES as u64)
                .read_to_end(window)?;
            if is_first && memchr::memchr(0, &window[..read.min(BINARY_PROBE_BYTES)]).is_some() {
                return Ok(Content::Binary);
            }
            self.totals.bytes.fetch_add(read as u64, Ordering::Relaxed);
            // What starts in the last stretch is left to the next window, which has all of it.
            let until = if read < WINDOW_BYTES {
                window.len()
            } else {
                window.len() - OVERLAP_BYTES
            };
            let starts_to_report = from..until;
            for finding in self.detector.find(window) {
                if starts_to_report.contains(&finding.span.start) && finding.applies_in(path) {
                    position = position.after(&window[from..finding.span.start]);
                    from = finding.span.start;
                    hits.push(Hit::new(path, position, finding, window));
                }
            }
            if read < WINDOW_BYTES {
                return Ok(Content::Text(hits));
            }
            position = position.after(&window[from..until]);
            window.drain(..until - OVERLAP_BYTES);
            from = OVERLAP_BYTES;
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
            confidence: finding.confidence,
            description: finding.what,
            commit: None,
        }
    }
}
