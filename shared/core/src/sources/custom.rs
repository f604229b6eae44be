//! Which of the files that only a policy's pattern makes secret are read for values.
//!
//! A pattern may cover a few settings or gigabytes of data. Each group of files gets a fixed share, so that a call's
//! cost does not grow with the data, and one large folder cannot crowd out the others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A group within both of these limits is read whole.
pub const MAX_GROUP_BYTES: u64 = 256 << 10;
const MAX_GROUP_FILES: usize = 256;
/// From a larger group, the smallest files are read up to this many bytes.
const MAX_SAMPLE_BYTES: u64 = 64 << 10;
const MAX_FILES: usize = 512;
/// No more files of one group are even measured.
pub const MAX_CANDIDATES: usize = 2048;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct File {
    pub bytes: u64,
    pub name: String,
    /// The topmost folder that is secret as a whole, or else the file's own folder.
    pub group: String,
}

/// Keeps the files to read. `cut` has the groups of which some files are left out, and gains those that are cut here.
pub fn choose(files: Vec<File>, cut: &mut BTreeSet<String>) -> Vec<File> {
    let mut by_group: BTreeMap<String, Vec<File>> = BTreeMap::new();
    for file in files {
        by_group.entry(file.group.clone()).or_default().push(file);
    }
    let mut groups: Vec<_> = by_group.into_iter().collect();
    groups.sort_by_key(|(name, files)| (cut.contains(name), total_bytes(files)));
    let mut chosen = Vec::new();
    for (name, mut files) in groups {
        let is_small = !cut.contains(&name)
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
                cut.insert(name);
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
