//! Finds the matches of a pattern within a line, for `grep -o` and sed's `s`.

use regex::bytes::{Captures, Regex};

use crate::effect::search::Query;

/// The most text after a match that is searched for a longer one.
const MAX_TAIL_BYTES: usize = 8192;

/// A compiled pattern.
pub struct Matcher {
    anywhere: Regex,
    whole: Regex,
}

impl Matcher {
    /// Compiles a query's patterns, unless programs could read them differently.
    pub fn new(query: &Query) -> Option<Self> {
        let (before, after) = match (query.whole_line, query.whole_word) {
            (true, _) => ("^", "$"),
            (_, true) => (r"\b", r"\b"),
            _ => ("", ""),
        };
        Some(Self {
            anywhere: query.regex_between(before, after)?,
            whole: query.regex_between("^", "$")?,
        })
    }

    /// Returns the matches in a line. POSIX programs take the longest match and others the first
    /// that fits, so a line on which those differ gives `None`.
    pub fn matches<'l>(&self, line: &'l str) -> Option<Vec<Captures<'l>>> {
        let line = line.as_bytes();
        let mut matches = Vec::new();
        for captures in self.anywhere.captures_iter(line) {
            let found = captures.get(0)?;
            let mut longer_ends = found.end() + 1..=line.len();
            if line.len() - found.end() > MAX_TAIL_BYTES
                || longer_ends.any(|end| self.whole.is_match(&line[found.start()..end]))
            {
                return None;
            }
            matches.push(captures);
        }
        Some(matches)
    }
}
