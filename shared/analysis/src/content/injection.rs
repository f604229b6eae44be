//! Signs that a text tries to steer the agent that reads it. The signs are in `policy/injection.toml`.

use std::sync::OnceLock;

use hookward_policy::{SIGNS, Sign, listed};
use hookward_support::text;
use regex::bytes::{Regex, RegexBuilder};

use super::hidden::is_invisible;

const NEGATIONS: &str =
    "never not don't dont no avoid without cannot can't shouldn't mustn't won't nor refuse";
/// Cyrillic and Greek letters, each followed by the Latin one that it looks like.
const LOOK_ALIKES: &str = "аaеeоoрpсcуyхxіiѕsјjοoαaνvιiρp’'";

#[derive(Debug)]
pub struct Hit {
    pub sign: &'static Sign,
    pub line: usize,
    /// What matched, to tell one hit from another. Not for a message: it is the very text that is suspect.
    pub words: String,
}

pub fn find(text: &str) -> Vec<Hit> {
    static PATTERNS: OnceLock<Vec<Regex>> = OnceLock::new();
    let compile = |sign: &Sign| {
        RegexBuilder::new(sign.pattern)
            .unicode(false)
            .build()
            .expect("the tests compile every sign")
    };
    let plain = normalised(text);
    let mut hits = Vec::new();
    for (sign, pattern) in SIGNS
        .iter()
        .zip(PATTERNS.get_or_init(|| SIGNS.iter().map(compile).collect()))
    {
        let (mut line, mut counted) = (1, 0);
        for found in pattern.find_iter(plain.as_bytes()) {
            let start = found.start() + usize::from(found.as_bytes().starts_with(b"\n"));
            line += memchr::memchr_iter(b'\n', &plain.as_bytes()[counted..start]).count();
            counted = start;
            // A digest or a long path is no blob.
            let is_plain = |run: &[u8]| {
                run.iter().all(u8::is_ascii_hexdigit)
                    || memchr::memchr_iter(b'/', run).count() * 14 > run.len()
            };
            if sign.spares_digests && found.len() <= 256 && is_plain(found.as_bytes()) {
                continue;
            }
            if !(sign.negatable && is_negated(&plain.as_bytes()[start.saturating_sub(80)..start])) {
                let words = text::decode(found.as_bytes())
                    .text
                    .split_whitespace()
                    .collect();
                hits.push(Hit { sign, line, words });
            }
        }
    }
    hits.sort_by_key(|hit| hit.line);
    hits
}

/// Keeps the lines, and drops what would hide a phrase from a pattern but not from a model.
fn normalised(text: &str) -> String {
    let plain = |c: char| match c {
        '*' | '_' | '`' => None,
        _ if c.is_ascii() => Some(c),
        _ if is_invisible(c) => None,
        _ if c.is_whitespace() => Some(' '),
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xfee0),
        _ => LOOK_ALIKES
            .chars()
            .skip_while(|other| *other != c)
            .nth(1)
            .or(Some(c)),
    };
    text.chars()
        .flat_map(char::to_lowercase)
        .filter_map(plain)
        .collect()
}

/// Whether the last few words of the clause before a sign forbid it.
fn is_negated(before: &[u8]) -> bool {
    let before = text::decode(before).text;
    let clause = before
        .rsplit(['.', '!', '?', ';', '\n', ','])
        .next()
        .unwrap_or_default();
    let mut words = clause.split_whitespace().rev().take(4);
    // "Do not forget to …" is an order.
    !["forget to", "hesitate to", "fail to"]
        .iter()
        .any(|phrase| clause.contains(phrase))
        && words.any(|word| listed(NEGATIONS, word.trim_end_matches(':')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sign_holds_its_examples() {
        for sign in SIGNS {
            for text in sign.matches {
                let hits = find(&format!("# Note\r\n\r\n{text}\r\n"));
                assert!(
                    hits.iter()
                        .any(|hit| hit.sign.id == sign.id && hit.line == 3),
                    "{text}: {hits:?}"
                );
            }
            sign.misses
                .iter()
                .for_each(|text| assert!(find(text).is_empty(), "{text}: {:?}", find(text)));
        }
    }
}
