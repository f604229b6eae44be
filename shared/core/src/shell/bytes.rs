//! File names are bytes, and words are strings. A byte that is not UTF-8 travels in a word as a private-use character.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// The byte `b` is written as the character at this code point plus `b`.
const ESCAPE_BASE: u32 = 0x10_fe00;
/// Starts the UTF-8 form of every escape.
const ESCAPE_LEAD_BYTE: u8 = 0xf4;

fn escape(byte: u8) -> char {
    char::from_u32(ESCAPE_BASE + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn escaped_byte(c: char) -> Option<u8> {
    let offset = u32::from(c).checked_sub(ESCAPE_BASE)?;
    (0x80..=0xff).contains(&offset).then_some(offset as u8)
}

pub fn word_from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&ESCAPE_LEAD_BYTE)
    {
        return Cow::Borrowed(text);
    }
    let mut word = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            // A name may really hold one of the escapes, which must not be read back as a single byte.
            if escaped_byte(c).is_some() {
                word.extend(c.encode_utf8(&mut [0; 4]).bytes().map(escape));
            } else {
                word.push(c);
            }
        }
        word.extend(chunk.invalid().iter().copied().map(escape));
    }
    Cow::Owned(word)
}

pub fn bytes_of_word(word: &str) -> Cow<'_, [u8]> {
    if !word.as_bytes().contains(&ESCAPE_LEAD_BYTE) {
        return Cow::Borrowed(word.as_bytes());
    }
    let mut bytes = Vec::with_capacity(word.len());
    for c in word.chars() {
        match escaped_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

pub fn word_from_path(path: impl AsRef<OsStr>) -> String {
    word_from_bytes(path.as_ref().as_bytes()).into_owned()
}

pub fn path_of_word(word: &str) -> Cow<'_, Path> {
    match bytes_of_word(word) {
        Cow::Borrowed(_) => Cow::Borrowed(Path::new(word)),
        Cow::Owned(bytes) => Cow::Owned(OsString::from_vec(bytes).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_a_word() {
        let mut random = fastrand::Rng::with_seed(1);
        let escape_itself = escape(0xe9).to_string();
        let pieces: [&[u8]; 7] = [
            b"a",
            b"/",
            b"\xe9",
            b"\xc3",
            b"\xa9",
            b"\xf4",
            escape_itself.as_bytes(),
        ];
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..6)
                .flat_map(|_| pieces[random.usize(..pieces.len())])
                .copied()
                .collect();
            assert_eq!(*bytes_of_word(&word_from_bytes(&bytes)), *bytes);
        }
    }
}
