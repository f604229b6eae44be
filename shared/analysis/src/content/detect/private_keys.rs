//! Private keys in PEM, PGP and OpenSSH armour, also when quoted, escaped or numbered line by line.

use memchr::memmem;

use super::{Confidence, Finding, run_length};
use crate::content::values;

/// Between two lines of the body there may be a file name, a line number, quotes or an armour header.
const MAX_GAP: usize = 160;
/// No key's lines are shorter, except its last.
const SHORTEST_LINE: usize = 40;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Reads a key whose `-BEGIN` or `-END` is at `at`, and gives the place to go on from.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    if !text[at..].starts_with(b"-BEGIN ") && !text[at..].starts_with(b"-END ") {
        return at;
    }
    let label = &text[at..text.len().min(at + 64)];
    let label = &label[..1 + run_length(label, 1, |byte| {
        byte.is_ascii_uppercase() || b"2 ".contains(&byte)
    })];
    if memmem::find(label, b"PRIVATE KEY").is_none() {
        return at;
    }
    if label.starts_with(b"-END") {
        found.extend(body_before(text, at));
        return at;
    }
    let body_start = at + label.len();
    let (mut cursor, mut body_end, mut lines) = (body_start, body_start, 0);
    while cursor < text.len()
        && cursor - body_end <= MAX_GAP
        && !text[cursor..].starts_with(b"-BEGIN")
    {
        if text[cursor..].starts_with(b"-END ") {
            let closing = run_length(text, cursor + 1, |byte| {
                byte.is_ascii_uppercase() || b"2 ".contains(&byte)
            });
            body_end =
                cursor + 1 + closing + run_length(text, cursor + 1 + closing, |byte| byte == b'-');
            break;
        }
        let line = &text[cursor..cursor + run_length(text, cursor, is_base64)];
        cursor += line.len().max(1);
        if line.len() >= SHORTEST_LINE && str::from_utf8(line).is_ok_and(values::is_random) {
            (body_end, lines) = (cursor, lines + 1);
        }
    }
    if lines > 0 {
        let dashes = text[..at]
            .iter()
            .rev()
            .take(4)
            .take_while(|byte| **byte == b'-')
            .count();
        found.push(Finding::of_kind(
            at - dashes..body_end,
            Confidence::Certain,
            "private-key",
            "private key",
        ));
    }
    body_end
}

/// The end of a key whose start is not there, as `tail` prints it.
fn body_before(text: &[u8], closing: usize) -> Option<Finding> {
    let end = closing
        .checked_sub(4)
        .filter(|end| text[..*end].ends_with(b"\n"))?;
    let lines = text[..end - 1].rsplit(|byte| *byte == b'\n').enumerate();
    let is_body = |(index, line): &(usize, &[u8])| {
        (*index == 0 || line.len() >= SHORTEST_LINE)
            && line.trim_ascii_end().iter().all(|byte| is_base64(*byte))
    };
    let length: usize = lines
        .take_while(is_body)
        .map(|(_, line)| line.len() + 1)
        .sum();
    (length > SHORTEST_LINE).then(|| {
        Finding::of_kind(
            end - length..end - 1,
            Confidence::Certain,
            "private-key",
            "private key",
        )
    })
}
