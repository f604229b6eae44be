//! Chooses which custom secret files are read for values. A custom file is one that only a policy's
//! pattern makes secret.
//!
//! A pattern may cover a few settings or gigabytes of data. Each group of files gets a fixed share,
//! so that a call's cost does not grow with the data, and one large folder cannot crowd out the
//! others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A group is read whole if it is within this limit and [`MAX_GROUP_FILES`].
pub const MAX_GROUP_BYTES: u64 = 256 << 10;
const MAX_GROUP_FILES: usize = 256;
/// From a larger group, the smallest files are read up to this many bytes.
const MAX_SAMPLE_BYTES: u64 = 64 << 10;
const MAX_FILES: usize = 512;
/// The most files of one group whose size is looked up.
pub const MAX_CANDIDATES: usize = 2048;

/// A custom secret file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct File {
    /// The file's size.
    pub bytes: u64,
    /// The file's encoded path, relative to the project's root.
    pub name: String,
    /// The topmost folder that is secret as a whole, or else the file's own folder.
    pub group: String,
}

/// Returns the files to read. `truncated` names the groups of which some files are left out, and
/// gains those that are truncated here.
pub fn choose(files: Vec<File>, truncated: &mut BTreeSet<String>) -> Vec<File> {
    let mut by_group: BTreeMap<String, Vec<File>> = BTreeMap::new();
    for file in files {
        by_group.entry(file.group.clone()).or_default().push(file);
    }
    let mut groups: Vec<_> = by_group.into_iter().collect();
    groups.sort_by_key(|(name, files)| (truncated.contains(name), total_bytes(files)));
    let mut chosen = Vec::new();
    for (name, mut files) in groups {
        let is_small = !truncated.contains(&name)
            && files.len() <= MAX_GROUP_FILES
            && total_bytes(&files) <= MAX_GROUP_BYTES;
        let mut bytes_left = if is_small {
            MAX_GROUP_BYTES
        } else {
            MAX_SAMPLE_BYTES
        };
        files.sort();
        for (count, file) in files.into_iter().enumerate() {
            if file.bytes > bytes_left || count == MAX_GROUP_FILES || chosen.len() == MAX_FILES {
                truncated.insert(name);
                break;
            }
            bytes_left -= file.bytes;
            chosen.push(file);
        }
    }
    chosen
}

fn total_bytes(files: &[File]) -> u64 {
    files
        .iter()
        .fold(0, |sum, file| sum.saturating_add(file.bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_group_is_sampled_and_does_not_crowd_out_a_small_one() {
        let file = |group: &str, name: &str, bytes| File {
            bytes,
            name: name.into(),
            group: group.into(),
        };
        let files = vec![
            file("data", "dump", 1 << 30),
            file("data", "key", 40),
            file("settings", "a", 100 << 10),
        ];
        let mut truncated = BTreeSet::new();
        let chosen = choose(files, &mut truncated);
        assert!(chosen.iter().map(|file| &file.name).eq(["a", "key"]));
        assert!(truncated.iter().eq(["data"]));
    }
}
