//! The secret values that one analysis has met, each under a character of its own.
//!
//! In masked text, that character stands for exactly the value. In a word it follows a mark, and
//! stands for some text that was made from the value.

use std::collections::HashMap;

use crate::limits::{Error, Result};
use crate::word::encoding::{MAX_SECRETS, secret_char, secret_ids, secret_mark, unknown};

/// One secret value. This type has no `Debug`, so that the value cannot reach a message.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret {
    /// The number of the file, variable or program that it came from.
    pub source: usize,
    /// The name of its setting or variable.
    pub name: Option<String>,
    /// The value, if it is known.
    pub text: Option<String>,
    /// Whether this is a piece of the value, which may be short enough to guess.
    pub is_part: bool,
}

/// The table of secrets. Equal secrets share an entry, so that a loop's variables become stable.
#[derive(Default)]
pub struct Secrets {
    entries: Vec<Secret>,
    ids: HashMap<Secret, usize>,
    is_full: bool,
}

impl Secrets {
    /// Adds a secret, and returns the character that stands for it.
    pub fn add(&mut self, secret: Secret) -> char {
        if let Some(id) = self.ids.get(&secret) {
            return secret_char(*id);
        }
        if self.entries.len() == MAX_SECRETS {
            self.is_full = true;
            return secret_char(0);
        }
        self.ids.insert(secret.clone(), self.entries.len());
        self.entries.push(secret);
        secret_char(self.entries.len() - 1)
    }

    /// Fails if some secret did not fit in the table.
    pub fn check_size(&self) -> Result<()> {
        if self.is_full {
            let cause = format!("it reads more than {MAX_SECRETS} lines of secret files");
            return Err(Error::limit(cause));
        }
        Ok(())
    }

    /// Returns the secrets that a text holds, each once.
    pub fn held_by(&self, text: &str) -> Vec<&Secret> {
        let ids = secret_ids(text).into_iter();
        ids.filter_map(|id| self.entries.get(id)).collect()
    }

    /// Returns the real text that a masked text stands for.
    pub fn fill(&self, masked: &str) -> String {
        self.fill_with(masked, |secret| secret.text.as_deref().unwrap_or_default())
    }

    /// Returns a masked text with something else in the place of each secret.
    pub fn fill_with<'s>(&'s self, masked: &str, value: impl Fn(&'s Secret) -> &'s str) -> String {
        let mut text = String::with_capacity(masked.len());
        for c in masked.chars() {
            match self.held_by(c.encode_utf8(&mut [0; 4])).first() {
                Some(secret) => text.push_str(value(secret)),
                None => text.push(c),
            }
        }
        text
    }

    /// Returns the word for what a change that is not worked out makes of a text: unknown, and
    /// made of parts of its secrets.
    pub fn parts_of(&mut self, text: &str) -> String {
        let parts: Vec<_> = self.held_by(text).into_iter().cloned().collect();
        if parts.is_empty() {
            return unknown();
        }
        let mark = |secret| {
            secret_mark(self.add(Secret {
                is_part: true,
                ..secret
            }))
        };
        parts.into_iter().map(mark).collect()
    }
}
