//! Judges a file whose name alone does not say whether it is secret.

use hookward_support::text;
use memchr::memmem;

use super::{settings, values};

const KEY_MARKS: [&str; 5] = [
    "PRIVATE KEY-----",
    "PRIVATE KEY BLOCK-----",
    "PuTTY-User-Key-File",
    "AGE-SECRET-KEY-",
    "OpenVPN Static key",
];

fn has_key_mark(bytes: &[u8]) -> bool {
    KEY_MARKS
        .iter()
        .any(|mark| memmem::find(bytes, mark.as_bytes()).is_some())
}

/// Whether decoded bytes have control characters that no text file has. NULs do not count: UTF-16 is full of them.
pub fn is_binary(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_control() && !"\0\t\n\r\x0c\x1a\x1b".contains(c))
}

pub fn holds_key(bytes: &[u8]) -> bool {
    // A DER private key is a sequence that opens with a small version number.
    let der = matches!(
        bytes,
        [0x30, 0x82, _, _, 2, 1, 0 | 1, ..]
            | [0x30, 0x81, _, 2, 1, 0 | 1, ..]
            | [0x30, _, 2, 1, 0 | 1, ..]
    );
    // A terminal shows no NUL, so text with one between its letters can still be read.
    let shown = text::decode(bytes).text.replace('\0', "");
    let token = shown.as_bytes().trim_ascii();
    let bare_token = (16..=1024).contains(&token.len())
        && token
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte));
    let raw_bytes = matches!(bytes.len(), 16 | 32 | 64) && !bytes.is_ascii();
    der || bare_token || raw_bytes || has_key_mark(bytes) || has_key_mark(token)
}

pub fn holds_secret_setting(bytes: &[u8]) -> bool {
    // What cannot be read as text cannot be cleared.
    let Ok(text) = text::decode(bytes).exact() else {
        return true;
    };
    let is_secret = |(name, value): &(String, String)| values::secret_part(name, value).is_some();
    has_key_mark(text.as_bytes()) || settings::possible_values(&text).iter().any(is_secret)
}
