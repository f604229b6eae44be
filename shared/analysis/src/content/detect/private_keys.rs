//! Finds private keys in PEM, PGP and OpenSSH armour, also when quoted, escaped or numbered.

use std::ops::Range;

use memchr::memmem;

use super::{Confidence, Finding, final_run_length, run_length};
use crate::content::values;

/// The most bytes between two lines of a key's body. There may be a file name, a line number,
/// quotes or an armour header between them.
const MAX_GAP_BYTES: usize = 160;
/// No key's lines are shorter, except its last.
const MIN_LINE_BYTES: usize = 40;
const MAX_LABEL_BYTES: usize = 64;
/// In a stream, a key is followed this far from its label. The largest in use has 13 KiB.
const MAX_STREAMED_KEY_BYTES: usize = 32 << 10;
/// `-----BEGIN` and `-----END` are recognised at their last dash, which this many precede.
const EARLIER_DASHES: usize = 4;

/// Reads a key if its `-BEGIN` or `-END` is at `at`, and returns how far the text has been read.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    let rest = &text[at..];
    let is_end = rest.starts_with(b"-END ");
    if !is_end && !rest.starts_with(b"-BEGIN ") {
        return at;
    }
    let Some(label) = private_label(rest) else {
        return at;
    };
    if is_end {
        found.extend(body_before(text, at).map(finding));
        return at;
    }
    let body = read_body(text, at + label.len());
    if body.has_key_data {
        let dashes = final_run_length(&text[..at], EARLIER_DASHES, |byte| byte == b'-');
        found.push(finding(at - dashes..body.end));
    }
    body.end
}

/// If a text ends inside a key, returns the span from its label to the end of its data so far.
pub fn unfinished(text: &[u8]) -> Option<Range<usize>> {
    let earliest = text.len().saturating_sub(MAX_STREAMED_KEY_BYTES);
    let start = earliest + memmem::find_iter(&text[earliest..], b"-BEGIN ").last()?;
    let body = read_body(text, start + private_label(&text[start..])?.len());
    let last_line = final_run_length(text, MIN_LINE_BYTES, is_base64);
    let can_go_on = body.end == text.len()
        || (!body.has_end_label && text.len() - body.end <= MAX_GAP_BYTES + last_line);
    can_go_on.then_some(start..body.end)
}

/// Returns the label that opens a text, if it is that of a private key.
fn private_label(text: &[u8]) -> Option<&[u8]> {
    let label = &text[..label_length(&text[..text.len().min(MAX_LABEL_BYTES)])];
    memmem::find(label, b"PRIVATE KEY").map(|_| label)
}

fn finding(span: Range<usize>) -> Finding {
    Finding::of_kind(span, Confidence::Certain, "private-key", "private key")
}

/// Returns the length of the dash and the label, such as `-END RSA PRIVATE KEY`, that open a text.
fn label_length(text: &[u8]) -> usize {
    // The 2 is that of `SSH2`.
    1 + run_length(text, 1, |byte| {
        byte.is_ascii_uppercase() || b"2 ".contains(&byte)
    })
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// What follows a `BEGIN` label.
struct Body {
    /// The offset after the `END` label or, if there is none, after the last line of key data.
    end: usize,
    /// Whether any line is long and random. Code that only mentions the label has no such line.
    has_key_data: bool,
    has_end_label: bool,
}

fn read_body(text: &[u8], start: usize) -> Body {
    let mut body = Body {
        end: start,
        has_key_data: false,
        has_end_label: false,
    };
    let mut at = start;
    while at < text.len() && at - body.end <= MAX_GAP_BYTES && !text[at..].starts_with(b"-BEGIN") {
        if text[at..].starts_with(b"-END ") {
            let label_end = at + label_length(&text[at..]);
            body.end = label_end + run_length(text, label_end, |byte| byte == b'-');
            body.has_end_label = true;
            break;
        }
        let line = &text[at..at + run_length(text, at, is_base64)];
        at += line.len().max(1);
        if line.len() >= MIN_LINE_BYTES && str::from_utf8(line).is_ok_and(values::is_random) {
            body.end = at;
            body.has_key_data = true;
        }
    }
    body
}

/// Returns the lines of base64 before an `END` label. `tail` prints a key without its start.
fn body_before(text: &[u8], label: usize) -> Option<Range<usize>> {
    let label_line = label.checked_sub(EARLIER_DASHES)?;
    let earlier = text[..label_line].strip_suffix(b"\n")?;
    let mut length = 0;
    for line in earlier.rsplit(|byte| *byte == b'\n') {
        let is_last_line = length == 0;
        let is_key_data = (is_last_line || line.len() >= MIN_LINE_BYTES)
            && line.trim_ascii_end().iter().all(|byte| is_base64(*byte));
        if !is_key_data {
            break;
        }
        length += line.len() + 1;
    }
    (length > MIN_LINE_BYTES).then(|| label_line - length..earlier.len())
}
