//! Reads the tracked paths from git's index, so that a hook need not start git. See git's
//! `gitformat-index`.

use hookward_analysis::disk::Tracking;

use crate::repo::config::{GitConfig, Setting};
use crate::repo::project::GitDirs;
use crate::storage;

const MAX_INDEX_BYTES: u64 = 1 << 30;
const MAX_PATH_BYTES: usize = 4096;

/// The paths in one work tree's index, relative to the top of the work tree.
pub struct Index {
    /// The paths in order, or `None` if the index cannot be read. A sparse folder's ends in `/`.
    paths: Option<Vec<Vec<u8>>>,
}

impl Index {
    /// Reads the index. A missing one is empty, and a damaged one makes every answer unknown.
    pub fn read(git: &GitDirs) -> Self {
        Self {
            paths: read_paths(git),
        }
    }

    /// Tells whether git tracks the file.
    pub fn tracking(&self, file: &[u8]) -> Tracking {
        let Some(paths) = &self.paths else {
            return Tracking::Unknown;
        };
        let is_listed = |wanted: &[u8]| {
            paths
                .binary_search_by(|path| path.as_slice().cmp(wanted))
                .is_ok()
        };
        if is_listed(file) {
            Tracking::Tracked
        } else if memchr::memchr_iter(b'/', file).any(|slash| is_listed(&file[..=slash])) {
            Tracking::Unknown
        } else {
            Tracking::Untracked
        }
    }

    /// Tells whether the folder may be a submodule, or have a tracked file below it.
    pub fn may_track_below(&self, folder: &[u8]) -> bool {
        let Some(paths) = &self.paths else {
            return true;
        };
        let prefix = [folder, b"/"].concat();
        let next = paths.get(paths.partition_point(|path| *path < prefix));
        next.is_some_and(|path| path.starts_with(&prefix))
            || self.tracking(folder) != Tracking::Untracked
    }
}

/// Returns the sorted paths, or `None` if the index cannot be read.
fn read_paths(git: &GitDirs) -> Option<Vec<Vec<u8>>> {
    let bytes = match storage::if_present(storage::read(&git.own.join("index"), MAX_INDEX_BYTES)) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Some(Vec::new()),
        Err(_) => return None,
    };
    let hash_length = match GitConfig::repository_format(git).get("extensions.objectformat") {
        Setting::Unset | Setting::Value(b"sha1") => 20,
        Setting::Value(b"sha256") => 32,
        Setting::Value(_) | Setting::Unknown => return None,
    };
    let file = parse(&bytes, hash_length)?;
    let paths = match file.link {
        Some(link) => with_shared_index(git, file.paths, link, hash_length)?,
        None => file.paths,
    };
    paths.is_sorted().then_some(paths)
}

/// Completes the paths of a split index, which holds only its differences from a shared one.
fn with_shared_index(
    git: &GitDirs,
    mut paths: Vec<Vec<u8>>,
    link: &[u8],
    hash_length: usize,
) -> Option<Vec<Vec<u8>>> {
    let (hash, bitmaps) = link.split_at_checked(hash_length)?;
    if hash.iter().all(|byte| *byte == 0) {
        return Some(paths);
    }
    let name = format!("sharedindex.{}", base16ct::lower::encode_string(hash));
    let Ok(bytes) = storage::read(&git.own.join(name), MAX_INDEX_BYTES) else {
        return None;
    };
    let shared = parse(&bytes, hash_length)
        .filter(|_| bytes.ends_with(hash))?
        .paths;
    let deleted = if bitmaps.is_empty() {
        vec![false; shared.len()]
    } else {
        expand_bitmap(bitmaps, shared.len())?
    };
    // An entry without a name only updates one of the shared entries.
    paths.retain(|path| !path.is_empty());
    paths.extend(
        shared
            .into_iter()
            .zip(deleted)
            .filter(|(_, is_deleted)| !is_deleted)
            .map(|(path, _)| path),
    );
    paths.sort();
    Some(paths)
}

struct IndexFile<'a> {
    paths: Vec<Vec<u8>>,
    /// The extension that makes an index a split one.
    link: Option<&'a [u8]>,
}

/// Parses an index of version 2, 3 or 4. Returns `None` unless every byte is accounted for.
fn parse(index: &[u8], hash_length: usize) -> Option<IndexFile<'_>> {
    let mut rest = index
        .get(..index.len().checked_sub(hash_length)?)?
        .strip_prefix(b"DIRC")?;
    let version = take_u32(&mut rest).filter(|version| (2..=4).contains(version))?;
    let mut file = IndexFile {
        paths: Vec::new(),
        link: None,
    };
    for _ in 0..take_u32(&mut rest)? {
        let previous = file.paths.last().map_or(&[][..], Vec::as_slice);
        let path = take_entry(&mut rest, version, hash_length, previous)?;
        file.paths.push(path);
    }
    while !rest.is_empty() {
        let name = rest.split_off(..4)?;
        let length = take_u32(&mut rest)? as usize;
        let content = rest.split_off(..length)?;
        match name {
            b"link" => file.link = Some(content),
            // An extension that starts with a capital is optional.
            b"sdir" | [b'A'..=b'Z', ..] => {}
            _ => return None,
        }
    }
    Some(file)
}

/// Consumes one entry and returns its path. `previous` is the path of the entry before it.
fn take_entry(
    rest: &mut &[u8],
    version: u32,
    hash_length: usize,
    previous: &[u8],
) -> Option<Vec<u8>> {
    const STAT_BYTES: usize = 40;
    const EXTENDED_FLAG: u16 = 0x4000;
    const LENGTH_MASK: u16 = 0xfff;
    let length_before = rest.len();
    rest.split_off(..STAT_BYTES + hash_length)?;
    let flags = u16::from_be_bytes(take_array(rest)?);
    if flags & EXTENDED_FLAG != 0 {
        rest.split_off(..2)?;
    }
    // Version 4 gives a path as a change to the one before it, and has no padding.
    let kept = if version == 4 {
        previous.len().checked_sub(take_varint(rest)?)?
    } else {
        0
    };
    let path = [
        &previous[..kept],
        rest.split_off(..memchr::memchr(0, rest)?)?,
    ]
    .concat();
    let zeros = if version == 4 {
        1
    } else {
        8 - (length_before - rest.len()) % 8
    };
    rest.split_off(..zeros)?;
    let has_stated_length = usize::from(flags & LENGTH_MASK) == path.len().min(LENGTH_MASK.into());
    (has_stated_length && path.len() <= MAX_PATH_BYTES).then_some(path)
}

/// Expands an EWAH bitmap to `length` bits. Each header word gives a run of equal words, then a
/// count of literal ones.
fn expand_bitmap(mut bytes: &[u8], length: usize) -> Option<Vec<bool>> {
    let _bit_count = take_u32(&mut bytes)?;
    let word_count = take_u32(&mut bytes)? as usize;
    let mut words = bytes.get(..word_count.checked_mul(8)?)?;
    let mut bits = Vec::new();
    while !words.is_empty() && bits.len() < length {
        let header = u64::from_be_bytes(take_array(&mut words)?);
        let run = (((header >> 1) & 0xffff_ffff) * 64).min(length as u64) as usize;
        bits.resize(bits.len() + run, header & 1 == 1);
        for _ in 0..header >> 33 {
            let word = u64::from_be_bytes(take_array(&mut words)?);
            bits.extend((0..64).map(|bit| (word >> bit) & 1 == 1));
        }
    }
    bits.resize(length, false);
    Some(bits)
}

fn take_array<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.first_chunk().copied()
}

fn take_u32(rest: &mut &[u8]) -> Option<u32> {
    take_array(rest).map(u32::from_be_bytes)
}

/// Consumes one of git's variable-length integers.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_mul(128)? | usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version_2_index(paths: &[&str]) -> Vec<u8> {
        let mut index = b"DIRC\0\0\0\x02".to_vec();
        index.extend((paths.len() as u32).to_be_bytes());
        for path in paths {
            let mut entry = vec![0; 60];
            entry.extend((path.len() as u16).to_be_bytes());
            entry.extend(path.bytes());
            entry.resize((entry.len() + 1).next_multiple_of(8), 0);
            index.extend(entry);
        }
        index.extend([0; 20]);
        index
    }

    #[test]
    fn an_index_that_is_cut_short_anywhere_does_not_parse() {
        let index = version_2_index(&["a", "bc", "src/main.rs"]);
        assert_eq!(parse(&index, 20).unwrap().paths[2], b"src/main.rs");
        for length in 0..index.len() {
            assert!(parse(&index[..length], 20).is_none(), "{length}");
        }
    }

    #[test]
    fn a_file_in_a_sparse_folder_may_be_tracked() {
        let index = Index {
            paths: Some(vec![b"docs/".to_vec(), b"src/a".to_vec()]),
        };
        assert_eq!(index.tracking(b"src/a"), Tracking::Tracked);
        assert_eq!(index.tracking(b"src/b"), Tracking::Untracked);
        assert_eq!(index.tracking(b"docs/a"), Tracking::Unknown);
        assert!(index.may_track_below(b"src") && !index.may_track_below(b"sr"));
    }
}
