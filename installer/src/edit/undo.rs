//! Restores a file's original bytes without keeping a copy, since settings can hold secrets.

use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

/// The original text of a file, as pieces of the edited text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    /// The hash of the edited text. The pieces apply to no other.
    sha256: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Piece {
    /// A byte range of the edited text.
    Kept(usize, usize),
    /// White space that the edit dropped.
    Space(String),
}

impl Undo {
    /// Returns the way from `edited` back to `original`, unless the edit dropped more than white
    /// space.
    pub fn between(original: &str, edited: &str) -> Option<Self> {
        let (mut pieces, mut cursor) = (Vec::new(), 0);
        for c in original.chars() {
            let rest = &edited[cursor..];
            if c.is_ascii_whitespace() && !rest.starts_with(c) {
                match pieces.last_mut() {
                    Some(Piece::Space(space)) => space.push(c),
                    _ => pieces.push(Piece::Space(c.into())),
                }
                continue;
            }
            let start = cursor + rest.find(c)?;
            cursor = start + c.len_utf8();
            match pieces.last_mut() {
                Some(Piece::Kept(_, end)) if *end == start => *end = cursor,
                _ => pieces.push(Piece::Kept(start, cursor)),
            }
        }
        Some(Self {
            sha256: sha256_hex(edited.as_bytes()),
            pieces,
        })
    }

    /// Returns the original text, unless the file has changed since the edit.
    pub fn restore(&self, edited: &str) -> Option<String> {
        if sha256_hex(edited.as_bytes()) != self.sha256 {
            return None;
        }
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Kept(start, end) => edited.get(*start..*end),
            Piece::Space(space) => Some(space.as_str()),
        });
        pieces.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edited_text_is_restored_and_no_value_is_stored() {
        let (original, edited) = ("{ \"a\":\t\"é secret\" }", "{\"a\":\"é secret\",\"b\":1}");
        let undo = Undo::between(original, edited).unwrap();
        assert_eq!(undo.restore(edited).as_deref(), Some(original));
        assert_eq!(undo.restore("{}"), None);
        assert!(!serde_json::to_string(&undo).unwrap().contains("secret"));
        assert_eq!(Undo::between(original, "{}"), None);
    }
}
