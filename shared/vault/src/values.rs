//! Collects decrypted values by name, and makes the matcher that finds them in a text.

use std::collections::BTreeMap;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::known::KnownValues;
use hookward_analysis::content::values::{is_ordinary, url_password};
use hookward_core::storage::cipher::Secret;

use crate::Vault;

/// A shorter line of a value is too likely to appear by chance.
const MIN_LINE_BYTES: usize = 12;
const MIN_PASSWORD_BYTES: usize = 8;

/// Decrypted values, by name.
#[derive(Default)]
pub struct Values(pub BTreeMap<String, Secret>);

impl Values {
    /// Returns all the values that this person may read. Where vaults share a name, the first
    /// counts.
    pub fn of(vaults: &[Vault]) -> Self {
        let mut values = BTreeMap::new();
        for vault in vaults.iter().rev() {
            for name in vault.names() {
                // A name that this person may not read still hides that of a later vault.
                match vault.get(name) {
                    Ok(value) => values.insert(name.to_owned(), value),
                    Err(_) => values.remove(name),
                };
            }
        }
        Self(values)
    }

    /// Returns the matcher for these values, without those that are ordinary settings.
    pub fn matcher(&self) -> Detector {
        let secrets = || {
            self.0
                .iter()
                .filter(|(name, value)| !is_ordinary(name, value))
        };
        // Whole values come first, so that a password goes by its own name and not by that of a URL
        // that holds it.
        let mut texts: Vec<_> = secrets()
            .map(|(name, value)| (name, value.as_str()))
            .collect();
        for (name, value) in secrets() {
            texts.extend(parts(value).map(|part| (name, part)));
        }
        Detector::of_known_values(KnownValues::new(
            texts
                .into_iter()
                .map(|(name, text)| (name.clone(), "from the vault".into(), text.to_owned())),
        ))
    }
}

/// Returns the parts of a value that are hidden by themselves too. A program may print a URL's
/// password alone, and a logger puts its prefix before each line.
fn parts(value: &str) -> impl Iterator<Item = &str> {
    let lines = value.lines().map(str::trim).filter(move |line| {
        line.len() >= MIN_LINE_BYTES && *line != value && !line.starts_with("-----")
    });
    url_password(value)
        .filter(|password| password.len() >= MIN_PASSWORD_BYTES)
        .into_iter()
        .chain(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_value_are_its_password_and_its_long_lines() {
        let parts_of = |value| parts(value).collect::<Vec<_>>();
        assert_eq!(
            parts_of("redis://user:kX9vQ2mZp7Lw@db.internal/0"),
            ["kX9vQ2mZp7Lw"]
        );
        assert_eq!(
            parts_of("-----BEGIN X-----\n  0123456789ab\nshort"),
            ["0123456789ab"]
        );
        assert!(parts_of("one line that is the whole value").is_empty());
    }
}
