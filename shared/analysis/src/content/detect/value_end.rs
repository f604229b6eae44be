//! Where an assigned value really ends, when it holds quotes, escapes, spaces or punctuation.

use super::run_length;
use crate::content::values;

/// The end is looked for this far after the value's first stretch.
const MAX_REST_BYTES: usize = 4096;
/// Outside quotes, each of these may end a value.
pub const PUNCTUATION: &[u8] = b"\"'`\\,;&<>=:()[]{}|";
/// Those that usually do end it, since they part it from the next command, field or argument.
const SEPARATORS: &[u8] = b",;&<>=:)]}|";

/// The quote that opens a value.
#[derive(Clone, Copy)]
pub struct Quote {
    pub mark: u8,
    /// The backslashes before it: one for a string inside a string, three for a string inside that.
    pub escapes: usize,
}

/// The end of a value whose first plain stretch ends at `from`.
pub fn find(text: &[u8], from: usize, quote: Option<Quote>) -> usize {
    let rest = &text[from..text.len().min(from + MAX_REST_BYTES)];
    let mut end = from
        + quote
            .and_then(|quote| quoted_length(rest, quote))
            .unwrap_or_else(|| unquoted_length(rest));
    // The limit must not cut a character in two.
    while end > from && text.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
        end -= 1;
    }
    end
}

/// `None` if the quote is not closed.
fn quoted_length(rest: &[u8], quote: Quote) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr(quote.mark, &rest[at..])?;
        let backslashes = rest[..at]
            .iter()
            .rev()
            .take_while(|byte| **byte == b'\\')
            .count();
        if backslashes < quote.escapes {
            // The string around this one has ended.
            return None;
        }
        if backslashes % (2 * quote.escapes + 2) != quote.escapes {
            at += 1;
        } else if let Some(length) = inner_quote_length(&rest[at..]) {
            at += length;
        } else {
            let inside = &rest[..at - quote.escapes];
            return (!inside.contains(&b'\n') || is_wrapped_value(inside, rest.get(at + 1)))
                .then_some(inside.len());
        }
    }
}

/// A quote inside a value, as a shell writes it, or doubled as in SQL, YAML and CSV.
fn inner_quote_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'\'', b'\\', b'\'', b'\'', ..] => Some(4),
        [b'\'', b'"', b'\'', b'"', b'\'', ..] => Some(5),
        [first, second, next, ..] if first == second && next.is_ascii_alphanumeric() => Some(2),
        _ => None,
    }
}

/// Tells a value of several lines from an open quote that some later quote happens to follow.
fn is_wrapped_value(inside: &[u8], after_quote: Option<&u8>) -> bool {
    inside
        .split(|byte| *byte == b'\n')
        .all(|line| !line.trim_ascii().contains(&b' '))
        && after_quote.is_none_or(|byte| byte.is_ascii_whitespace() || SEPARATORS.contains(byte))
}

fn unquoted_length(rest: &[u8]) -> usize {
    let mut end = 0;
    loop {
        let joint = &rest[end..end
            + run_length(rest, end, |byte| {
                PUNCTUATION.contains(&byte) || !byte.is_ascii()
            })];
        let start = end + joint.len();
        let length = run_length(rest, start, |byte| {
            byte.is_ascii_graphic() && !PUNCTUATION.contains(&byte)
        });
        if length == 0 || !goes_on(joint, &rest[start..start + length], &rest[start + length..]) {
            return end;
        }
        end = start + length;
    }
}

/// Whether the stretch after some punctuation is more of the value, and not what comes after it.
fn goes_on(joint: &[u8], stretch: &[u8], after: &[u8]) -> bool {
    let Ok(word) = str::from_utf8(stretch) else {
        return false;
    };
    let is_drawn = word.len() >= 12 && values::is_random(word) && !word.contains(['_', '.', '/']);
    let is_escaped_break = joint.ends_with(b"\\") && word.starts_with(['n', 'r', 't']);
    let is_next_field = matches!(after, [b'=' | b':', ..] | [b'"' | b'\'', b':', ..])
        || word.starts_with(['/', '$', '-']);
    let has = |marks: &[u8]| joint.iter().any(|byte| marks.contains(byte));
    if is_escaped_break || (has(b"\"'`") && has(b",:")) {
        return false;
    }
    if is_drawn && !after.starts_with(b"=") {
        return true;
    }
    let is_word = !word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        || word.contains(['.', '/']);
    let is_next_command = has(SEPARATORS) && is_word;
    !is_next_field && !is_next_command
}
