//! A short text in which many words are looked for.

pub struct Searched<'t> {
    text: &'t str,
    has_byte: [bool; 256],
}

impl<'t> Searched<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut has_byte = [false; 256];
        text.bytes()
            .for_each(|byte| has_byte[usize::from(byte)] = true);
        Self { text, has_byte }
    }

    /// A search costs more than seeing that a word has a letter which the text lacks.
    pub fn holds(&self, word: &str) -> bool {
        word.bytes().all(|byte| self.has_byte[usize::from(byte)]) && self.text.contains(word)
    }
}
