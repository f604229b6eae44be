//! The pattern operations of `${…}`: removing a prefix or a suffix, and replacing.

use hookward_support::glob;

use crate::word::encoding::{UNKNOWN, has_unknown, unknown};

/// The length up to which a pattern is tried on every part of a value, which costs that length
/// squared or cubed.
pub const MAX_MATCHED_BYTES: usize = 1024;

/// The end of a value that a pattern is removed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Prefix,
    Suffix,
}

/// Which match is removed, if a pattern has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greed {
    Shortest,
    Longest,
}

/// Which matches are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occurrences {
    First,
    All,
}

/// Returns a value as `${value#pattern}` and its like do.
pub fn trimmed(value: &str, pattern: &str, side: Side, greed: Greed) -> String {
    if value.len() > MAX_MATCHED_BYTES {
        return trimmed_by_search(value, pattern, side, greed);
    }
    let mut cuts: Vec<_> = cuts(value).collect();
    if !cuts_leftmost(side, greed) {
        cuts.reverse();
    }
    for cut in cuts {
        let (removed, kept) = match (side, value.split_at(cut)) {
            (Side::Prefix, (head, tail)) => (head, tail),
            (Side::Suffix, (head, tail)) => (tail, head),
        };
        if glob::matches(pattern, removed) {
            // The pattern may have matched only part of what is not known.
            return if kept.is_empty() && has_unknown(value) {
                unknown()
            } else {
                kept.to_owned()
            };
        }
    }
    value.to_owned()
}

/// Trims a long value. The usual patterns, which are plain text with at most a `*` on the outer
/// side, need only a search.
fn trimmed_by_search(value: &str, pattern: &str, side: Side, greed: Greed) -> String {
    let inner = match side {
        Side::Prefix => pattern.trim_start_matches('*'),
        Side::Suffix => pattern.trim_end_matches('*'),
    };
    if glob::has_wildcard(inner) {
        return approximated(value);
    }
    let text = glob::unescaped(inner);
    let kept = if inner.len() == pattern.len() {
        match side {
            Side::Prefix => value.strip_prefix(&text),
            Side::Suffix => value.strip_suffix(&text),
        }
    } else {
        let halves = if cuts_leftmost(side, greed) {
            value.split_once(&text)
        } else {
            value.rsplit_once(&text)
        };
        halves.map(|(head, tail)| if side == Side::Suffix { head } else { tail })
    };
    kept.unwrap_or(value).to_owned()
}

/// Returns a value as `${value/pattern/with}` and `${value//pattern/with}` do.
pub fn replaced(value: &str, pattern: &str, with: &str, occurrences: Occurrences) -> String {
    if !pattern.is_empty() && !glob::has_wildcard(pattern) {
        let text = glob::unescaped(pattern);
        return match occurrences {
            Occurrences::First => value.replacen(&text, with, 1),
            Occurrences::All => value.replace(&text, with),
        };
    }
    if value.len() > MAX_MATCHED_BYTES {
        return approximated(value);
    }
    let (mut result, mut rest) = (String::new(), value);
    while let Some(first) = rest.chars().next() {
        let longest = cuts(rest).rfind(|end| *end > 0 && glob::matches(pattern, &rest[..*end]));
        match longest {
            Some(end) if occurrences == Occurrences::First => return result + with + &rest[end..],
            Some(_) => result.push_str(with),
            None => result.push(first),
        }
        rest = &rest[longest.unwrap_or(first.len_utf8())..];
    }
    result
}

/// Tells whether the leftmost place at which a value can be cut is the one that counts.
fn cuts_leftmost(side: Side, greed: Greed) -> bool {
    matches!(
        (side, greed),
        (Side::Prefix, Greed::Shortest) | (Side::Suffix, Greed::Longest)
    )
}

/// Returns the offsets at which a text can be cut.
fn cuts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    (0..=text.len()).filter(|cut| text.is_char_boundary(*cut))
}

/// Stands for a long value that a pattern may have changed: the names that it holds, and something
/// unknown.
fn approximated(value: &str) -> String {
    format!("{value}\n{UNKNOWN}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_trims_as_matching_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let value: String = (0..8).map(|_| ['a', '.', 'é'][random.usize(..3)]).collect();
            let greed = [Greed::Shortest, Greed::Longest][random.usize(..2)];
            for (pattern, side) in [
                ("*.", Side::Prefix),
                ("a", Side::Prefix),
                (".*", Side::Suffix),
                ("é", Side::Suffix),
            ] {
                assert_eq!(
                    trimmed_by_search(&value, pattern, side, greed),
                    trimmed(&value, pattern, side, greed),
                    "{value} {pattern}"
                );
            }
        }
    }

    #[test]
    fn the_first_or_every_match_is_replaced() {
        assert_eq!(replaced("a1b2", "[0-9]", "-", Occurrences::First), "a-b2");
        assert_eq!(replaced("a1b2", "[0-9]", "-", Occurrences::All), "a-b-");
    }
}
