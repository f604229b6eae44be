//! Finds names that differ only in case or in Unicode's normal form. The usual disks of macOS and
//! Windows can hold only one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// Returns a form of the path that is the same for all of its spellings.
fn folded(path: &str) -> String {
    if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        path.nfd().collect::<String>().to_uppercase().to_lowercase()
    }
}

/// Returns each folder on the way to `path`, and then the path itself.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/')
        .map(|(at, _)| &path[..at])
        .chain([path])
}

/// The spellings of each file or folder that has more than one.
pub struct Collisions(BTreeMap<String, BTreeSet<String>>);

impl Collisions {
    /// Finds the collisions among these paths and their folders.
    pub fn among<'a>(paths: impl IntoIterator<Item = &'a String>) -> Self {
        let mut spellings: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for prefix in paths.into_iter().flat_map(|path| prefixes(path)) {
            spellings
                .entry(folded(prefix))
                .or_default()
                .insert(prefix.to_owned());
        }
        spellings.retain(|_, all| all.len() > 1);
        Self(spellings)
    }

    /// Returns each set of spellings that collide.
    pub fn groups(&self) -> impl Iterator<Item = &BTreeSet<String>> {
        self.0.values()
    }

    /// Tells whether, on this disk, `path` leads to a file or through a folder that has another
    /// spelling.
    pub fn is_alias(&self, root: &Path, path: &str) -> bool {
        !self.0.is_empty()
            && prefixes(path).any(|prefix| {
                self.0.contains_key(&folded(prefix)) && is_listed_otherwise(&root.join(prefix))
            })
    }
}

/// Tells whether the path exists although its folder does not list that exact name.
fn is_listed_otherwise(path: &Path) -> bool {
    let (Some(folder), Some(name), Ok(_)) =
        (path.parent(), path.file_name(), path.symlink_metadata())
    else {
        return false;
    };
    // A folder that cannot be listed is reported as unreadable, and nothing in it is touched.
    let Ok(mut entries) = fs::read_dir(folder) else {
        return false;
    };
    entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() != name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_normal_forms_collide_and_other_letters_do_not() {
        for (one, other, groups) in [
            ("m/Plan.md", "m/plan.md", 1),
            ("m/caf\u{e9}.md", "m/CAFE\u{301}.md", 1),
            ("p/Shop/a.md", "p/shop/b.md", 1),
            ("m/caf\u{e9}.md", "m/cafe.md", 0),
            ("p/a/plan.md", "p/b/Plan.md", 0),
        ] {
            assert_eq!(
                Collisions::among(&[one.to_owned(), other.to_owned()])
                    .groups()
                    .count(),
                groups,
                "{one}"
            );
        }
    }
}
