//! The one secret detector. A single pass marks where something could start; only there is more work done.

mod assignments;
mod private_keys;
mod tokens;
mod urls;
mod value_end;

use std::ops::Range;
use std::path::Path;

pub use hookward_policy::Confidence;
use hookward_policy::{LOCK_FILES, TRIGRAMS, Trigrams};
use hookward_support::glob;

use super::escapes::Visible;
use super::known::KnownValues;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Of the secret itself.
    pub span: Range<usize>,
    pub grade: Confidence,
    pub rule: &'static str,
    /// What a placeholder calls it: a variable's name, else the rule.
    pub name: String,
    /// For a message, such as "a secret (GitHub token)". Never holds the value.
    pub what: String,
}

impl Finding {
    fn of_kind(span: Range<usize>, grade: Confidence, rule: &'static str, kind: &str) -> Self {
        Self {
            span,
            grade,
            rule,
            name: rule.to_owned(),
            what: format!("a secret ({kind})"),
        }
    }

    /// Sure enough to block or redact.
    pub fn counts(&self) -> bool {
        self.grade >= Confidence::Likely
    }

    /// In a lock file only a token's own shape says anything.
    pub fn applies_in(&self, file: &Path) -> bool {
        self.rule != assignments::RULE
            || !glob::matches_any(
                LOCK_FILES,
                &file.file_name().unwrap_or_default().to_string_lossy(),
            )
    }

    pub fn counts_in(&self, file: &Path) -> bool {
        self.counts() && self.applies_in(file)
    }

    /// The same for one secret however its lines are wrapped or ended.
    pub fn identity(&self, text: &[u8]) -> Vec<u8> {
        text[self.span.clone()]
            .iter()
            .copied()
            .filter(|byte| !byte.is_ascii_whitespace())
            .collect()
    }
}

#[derive(Default)]
pub struct Detector {
    known: KnownValues,
    scope: Scope,
}

#[derive(Default, PartialEq, Eq)]
enum Scope {
    #[default]
    Everything,
    KnownValues,
}

impl Detector {
    pub fn new(known: KnownValues) -> Self {
        Self {
            known,
            scope: Scope::Everything,
        }
    }

    /// Finds these values, and nothing that merely looks like a secret.
    pub fn of_known_values(known: KnownValues) -> Self {
        Self {
            known,
            scope: Scope::KnownValues,
        }
    }

    /// In the order of the text. No two overlap.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut found = self.known.find(text);
        if self.scope == Scope::Everything {
            // The text is searched both ways, since an escape sequence can split a secret and can also hold one.
            if let Some(visible) = Visible::of(text) {
                let shown = Self::by_shape(&visible.text)
                    .into_iter()
                    .filter(|finding| !finding.span.is_empty());
                found.extend(shown.map(|finding| Finding {
                    span: visible.original_span(&finding.span),
                    ..finding
                }));
            }
            found.extend(Self::by_shape(text));
        }
        merged(found)
    }

    fn by_shape(text: &[u8]) -> Vec<Finding> {
        let mut found = Vec::new();
        let mut candidates = tokens::Candidates::default();
        let mut others = Vec::new();
        let (mut name_from, mut other_from) = (0, 0);
        each_start(text, |at, kinds| {
            if kinds & Trigrams::INNER != 0
                || (kinds & Trigrams::TOKEN != 0 && starts_word(text, at))
            {
                candidates.note(text, at);
            }
            if kinds & Trigrams::NAME != 0 && at >= name_from {
                name_from = assignments::read(text, at, &mut others);
            }
            if kinds & Trigrams::OTHER != 0 && at >= other_from {
                other_from = private_keys::read(text, at, &mut others).max(urls::read(
                    text,
                    at,
                    &mut others,
                ));
            }
        });
        let mut examples = Vec::new();
        candidates.confirm(text, &mut found, &mut examples);
        // What a vendor's own shape clears is not brought back by the name that it is assigned to.
        examples.sort_unstable();
        others.retain(|other| examples.binary_search(&other.span.start).is_err());
        found.append(&mut others);
        found
    }

    /// For a value whose name stands apart from it, as in JSON.
    pub fn find_under(&self, name: &str, text: &str) -> Vec<Finding> {
        let mut found = self.find(text.as_bytes());
        if !found.iter().any(Finding::counts)
            && !text.contains(char::is_whitespace)
            && text.len() <= 4096
        {
            // A quote in the text must not end the value.
            let pair = format!("\"{name}\": \"{}\"", text.replace('"', "\\\""));
            let start = name.len() + 5;
            let inside = self
                .find(pair.as_bytes())
                .into_iter()
                .filter(|whole| whole.span == (start..pair.len() - 1));
            found.extend(inside.map(|finding| Finding {
                span: 0..text.len(),
                ..finding
            }));
        }
        merged(found)
    }
}

/// The prefilter. It looks up eight places with no branch between them, since few are marked.
fn each_start(text: &[u8], mut visit: impl FnMut(usize, u8)) {
    let mut at = 0;
    while let Some(block) = text[at..].first_chunk::<11>() {
        let mut marks = u64::from_le_bytes(std::array::from_fn(|place| {
            TRIGRAMS.0[Trigrams::slot(&block[place..])]
        }));
        while marks != 0 {
            let shift = marks.trailing_zeros() & !7;
            visit(at + shift as usize / 8, (marks >> shift) as u8);
            marks &= !(0xff << shift);
        }
        at += 8;
    }
    for (place, start) in text[at..].windows(3).enumerate() {
        visit(at + place, TRIGRAMS.0[Trigrams::slot(start)]);
    }
}

/// Of findings that overlap, the surest names them all; among equals, the one that came first in the list.
fn merged(found: Vec<Finding>) -> Vec<Finding> {
    let mut ranked: Vec<_> = found.into_iter().enumerate().collect();
    ranked.sort_by_key(|(_, finding)| finding.span.start);
    let mut kept: Vec<(usize, Finding)> = Vec::new();
    for (rank, finding) in ranked {
        let Some((last_rank, last)) = kept
            .last_mut()
            .filter(|(_, last)| finding.span.start < last.span.end)
        else {
            kept.push((rank, finding));
            continue;
        };
        let both = last.span.start..last.span.end.max(finding.span.end);
        let widens = last.counts() && finding.counts();
        if (finding.grade, *last_rank) > (last.grade, rank) {
            (*last_rank, *last) = (rank, finding);
        }
        if widens {
            last.span = both;
        }
    }
    kept.into_iter().map(|(_, finding)| finding).collect()
}

/// How many bytes from `at` pass the test.
fn run_length(text: &[u8], at: usize, test: impl Fn(u8) -> bool) -> usize {
    text.get(at..)
        .unwrap_or_default()
        .iter()
        .take_while(|byte| test(**byte))
        .count()
}

/// Whether a word starts here. An escape such as `\n`, `%20` or a colour code ends in a letter but is no word.
fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', b'n' | b't' | b'r']
        | [.., b'\\', b'x', _, _]
        | [.., b'\\', b'u', _, _, _, _]
        | [.., b' ', b'-', b'p'] => true,
        [.., b'[' | b'0'..=b'9', b'm' | b'K'] => {
            text[..at - 1]
                .iter()
                .rev()
                .take(24)
                .find(|byte| !byte.is_ascii_digit() && **byte != b';')
                == Some(&b'[')
        }
        [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}
