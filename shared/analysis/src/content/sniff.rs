//! Judges a file by its contents, where its name does not say whether it is secret.

use hookward_support::text;
use memchr::memmem;

use super::{settings, values};

/// Text that only a file with a private key holds.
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

/// Tells whether decoded bytes have control characters that no text file has. NULs do not count,
/// since UTF-16 is full of them.
pub fn is_binary(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_control() && !"\0\t\n\r\x0c\x1a\x1b".contains(c))
}

/// Tells whether a file's bytes are a private key or a token, in any usual format.
pub fn holds_key(bytes: &[u8]) -> bool {
    // A terminal shows no NUL, so text with one between its letters can still be read.
    let shown = text::decode(bytes).text.replace('\0', "");
    let shown = shown.as_bytes().trim_ascii();
    let is_raw_key = matches!(bytes.len(), 16 | 32 | 64) && !bytes.is_ascii();
    is_raw_key
        || is_der_key(bytes)
        || is_bare_token(shown)
        || has_key_mark(bytes)
        || has_key_mark(shown)
}

/// Tells whether bytes are a DER sequence that opens with version 0 or 1, as a private key does.
/// The sequence's length takes one, two or three bytes.
fn is_der_key(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x30, 0x82, _, _, 2, 1, 0 | 1, ..]
            | [0x30, 0x81, _, 2, 1, 0 | 1, ..]
            | [0x30, _, 2, 1, 0 | 1, ..]
    )
}

fn is_bare_token(text: &[u8]) -> bool {
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte);
    (16..=1024).contains(&text.len()) && text.iter().all(is_token_byte)
}

/// Tells whether a settings file holds a key or a secret value, or is not text.
pub fn holds_secret_setting(bytes: &[u8]) -> bool {
    // What cannot be read as text cannot be shown to be harmless.
    let Ok(text) = text::decode(bytes).exact() else {
        return true;
    };
    let is_secret = |(name, value): &(String, String)| {
        // In npm's `//host/:_authToken`, a word of the host must not make the name harmless.
        let key = name.rsplit_once("/:").map_or(name.as_str(), |(_, key)| key);
        values::secret_part(key, value).is_some()
    };
    has_key_mark(text.as_bytes()) || settings::possible_values(&text).iter().any(is_secret)
}
