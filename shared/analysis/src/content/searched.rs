//! Speeds up searching one short text for many words.

/// A text together with the set of bytes that occur in it.
pub struct Searched<'t> {
    text: &'t str,
    has_byte: [bool; 256],
}

impl<'t> Searched<'t> {
    /// Prepares a text for searching.
    pub fn new(text: &'t str) -> Self {
        let mut has_byte = [false; 256];
        for byte in text.bytes() {
            has_byte[usize::from(byte)] = true;
        }
        Self { text, has_byte }
    }

    /// Tells whether the text contains a word.
    pub fn holds(&self, word: &str) -> bool {
        // Seeing that the text lacks one of the word's bytes costs less than a search.
        word.bytes().all(|byte| self.has_byte[usize::from(byte)]) && self.text.contains(word)
    }
}
