//! Reads a filter's options. One that is not listed makes the filter unknown, so that no option can
//! change the output behind the model's back.

use hookward_policy::listed;

/// The options and operands of one filter.
#[derive(Default)]
pub struct Options<'a> {
    /// Each option with its value, which is empty for a switch.
    given: Vec<(String, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// Reads arguments. `switches` and `valued` list the options that are understood. A number such
    /// as `-5` counts as the option `-N`.
    pub fn parse(arguments: &'a [String], switches: &str, valued: &str) -> Option<Self> {
        let mut options = Self::default();
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                options.operands.extend(words.by_ref());
            } else if word == "-" || !word.starts_with('-') {
                options.operands.push(word);
            } else if word.starts_with("--") {
                let (flag, value) = match word.split_once('=') {
                    _ if listed(switches, word) => (word, ""),
                    Some((flag, value)) if listed(valued, flag) => (flag, value),
                    None if listed(valued, word) => (word, words.next()?),
                    _ => return None,
                };
                options.given.push((flag.to_owned(), value));
            } else if word[1..].bytes().all(|byte| byte.is_ascii_digit()) && listed(valued, "-N") {
                options.given.push(("-N".to_owned(), &word[1..]));
            } else {
                options.cluster(word, &mut words, switches, valued)?;
            }
        }
        Some(options)
    }

    fn cluster(
        &mut self,
        word: &'a str,
        words: &mut impl Iterator<Item = &'a str>,
        switches: &str,
        valued: &str,
    ) -> Option<()> {
        for (at, letter) in word.char_indices().skip(1) {
            let (flag, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
            if listed(switches, &flag) {
                self.given.push((flag, ""));
            } else if listed(valued, &flag) {
                let value = if rest.is_empty() { words.next()? } else { rest };
                self.given.push((flag, value));
                break;
            } else {
                return None;
            }
        }
        Some(())
    }

    /// Tells whether one of the options is given.
    pub fn has(&self, flags: &str) -> bool {
        self.last(flags).is_some()
    }

    /// Returns the values of the options, in order.
    pub fn values(&self, flags: &str) -> Vec<&'a str> {
        let given = self.given.iter().filter(|(flag, _)| listed(flags, flag));
        given.map(|(_, value)| *value).collect()
    }

    /// Returns the value that the last of the options has.
    pub fn last(&self, flags: &str) -> Option<&'a str> {
        self.values(flags).pop()
    }
}

/// Returns the number that a text of digits spells.
pub fn number(text: &str) -> Option<usize> {
    let digits = text.chars().map(|c| c.to_digit(10));
    let mut digits = digits.peekable();
    digits.peek()?;
    digits.try_fold(0usize, |number, digit| {
        number.checked_mul(10)?.checked_add(digit? as usize)
    })
}
