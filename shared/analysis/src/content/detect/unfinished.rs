//! Finds the ending of a stream that more text could turn into a secret of a known shape.

use memchr::{memmem, memrchr};

use super::{final_run_length, private_keys, tokens};

/// Of a longer line, only this much is held back. No token is as long.
const MAX_LINE_BYTES: usize = 8 << 10;
/// A name or a scheme that marks a value as secret stands at most this far before the value's line.
const LOOK_BEHIND_BYTES: usize = 256;

/// Offsets in a text, from the earliest to the latest.
pub struct Unfinished {
    /// What comes before this no longer bears on any secret.
    pub context: usize,
    /// From here on, the next bytes could make anything part of a secret.
    pub line: usize,
    /// From here on, the text already looks like the start of a secret.
    pub secret: usize,
}

impl Unfinished {
    /// Returns offsets that hold nothing back.
    pub(super) fn nothing_in(text: &[u8]) -> Self {
        Self {
            context: text.len(),
            line: text.len(),
            secret: text.len(),
        }
    }

    pub(super) fn of(text: &[u8]) -> Self {
        let earliest = text.len().saturating_sub(MAX_LINE_BYTES);
        let line = earliest + memrchr(b'\n', &text[earliest..]).map_or(0, |at| at + 1);
        let key = private_keys::unfinished(text);
        let starts = [
            key.as_ref().map(|key| key.end),
            token_start(text),
            url_password_start(text),
        ];
        let secret = starts.into_iter().flatten().min().unwrap_or(text.len());
        let line = line.min(secret);
        let context = key.map_or(line, |key| key.start.min(line));
        Self {
            context: context.saturating_sub(LOOK_BEHIND_BYTES),
            line,
            secret,
        }
    }
}

/// Returns where the last word starts to be like a vendor's token.
fn token_start(text: &[u8]) -> Option<usize> {
    let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(&byte);
    let word = text.len() - final_run_length(text, MAX_LINE_BYTES, is_token_byte);
    (word..text.len()).find(|at| tokens::has_prefix_at(text, *at))
}

/// Returns where the password starts, if the text ends as `scheme://user:password` does.
fn url_password_start(text: &[u8]) -> Option<usize> {
    let word = text.len() - final_run_length(text, MAX_LINE_BYTES, |byte| byte.is_ascii_graphic());
    let login = word + memmem::rfind(&text[word..], b"://")? + "://".len();
    let password = login + memchr::memchr(b':', &text[login..])? + 1;
    let is_in_authority = !text[login..].contains(&b'/');
    let is_port = text[password..].iter().all(u8::is_ascii_digit);
    (is_in_authority && !is_port).then_some(password)
}
