//! A place in a text, as an editor counts it.

/// A line and a column, both counted from 1. The column is in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// The position of the first character.
    pub(super) const START: Self = Self { line: 1, column: 1 };

    /// Returns the position after this UTF-8 text, which may be cut anywhere.
    pub(super) fn after(self, text: &[u8]) -> Self {
        let characters = |text: &[u8]| text.iter().filter(|byte| **byte & 0xc0 != 0x80).count();
        match memchr::memrchr(b'\n', text) {
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text).count(),
                column: 1 + characters(&text[last + 1..]),
            },
            None => Self {
                line: self.line,
                column: self.column + characters(text),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_position_is_the_same_however_the_text_is_cut() {
        let text = "one\ntwo\n\u{e9}\u{1f600}x".as_bytes();
        for cut in 0..=text.len() {
            assert_eq!(
                Position::START.after(&text[..cut]).after(&text[cut..]),
                Position { line: 3, column: 4 }
            );
        }
    }
}
