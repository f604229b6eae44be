//! The way back to a file's original bytes, without a copy of them: settings can hold secrets.

use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    /// Of the edited text; the pieces fit no other.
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
    /// `None` if the edit dropped anything but white space.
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

    /// `None` if the file has changed since the edit.
    pub fn restore(&self, edited: &str) -> Option<String> {
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Kept(start, end) => edited.get(*start..*end),
            Piece::Space(space) => Some(space.as_str()),
        });
        (sha256_hex(edited.as_bytes()) == self.sha256).then(|| pieces.collect())?
    }
}
