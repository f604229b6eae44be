//! Open values by name, and the matcher that finds them in a text.

use std::collections::BTreeMap;

use hookward_analysis::content::known::KnownValues;
use hookward_analysis::content::values::{is_ordinary, url_password};
use hookward_core::storage::cipher::Secret;

use crate::Vault;

#[derive(Default)]
pub struct Values(pub BTreeMap<String, Secret>);

impl Values {
    /// All that the local identity may have. The first vault overlays the others.
    pub fn of(vaults: &[Vault]) -> Self {
        let mut values = BTreeMap::new();
        for vault in vaults.iter().rev() {
            for name in vault.names() {
                values.remove(name);
                #[expect(
                    clippy::disallowed_methods,
                    reason = "a job that asks for a value that is left out is refused"
                )]
                values.extend(vault.get(name).ok().map(|value| (name.to_owned(), value)));
            }
        }
        Self(values)
    }

    pub fn matcher(&self) -> KnownValues {
        let hidden = || {
            self.0
                .iter()
                .filter(|(name, value)| !is_ordinary(name, value))
        };
        // Whole values first, so that a password goes by its own name and not by that of a URL that holds it.
        let whole = hidden().map(|(name, value)| (name, value.as_str()));
        let parts = whole
            .chain(hidden().flat_map(|(name, value)| parts(value).map(move |part| (name, part))));
        KnownValues::new(
            parts.map(|(name, part)| (name.clone(), "from the vault".into(), part.to_owned())),
        )
    }
}

/// A program may print a URL's password by itself, and a logger puts its prefix before each line.
fn parts(value: &str) -> impl Iterator<Item = &str> {
    let lines = value
        .lines()
        .map(str::trim)
        .filter(move |line| line.len() >= 12 && *line != value && !line.starts_with("-----"));
    url_password(value)
        .filter(|password| password.len() >= 8)
        .into_iter()
        .chain(lines)
}
