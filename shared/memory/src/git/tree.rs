//! Reads and writes the files of a commit, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use hookward_core::notes::layout::FILE_BYTES;

use super::Git;

const REGULAR: u32 = 0o100644;
const FILE_TYPE_BITS: u32 = 0o170000;
/// The ref that `git fast-import` needs for the commit in which a tree is written.
const SCRATCH: &str = "refs/hookward/scratch";

/// One file of a commit.
#[derive(Debug)]
pub struct Blob {
    mode: u32,
    /// Git's id of the content. It is empty for a blob that was made here and not yet written.
    pub id: String,
    /// The content. A link, a submodule and a file past the size limit have none.
    pub bytes: Option<Vec<u8>>,
}

impl Blob {
    /// Returns a regular file with this content.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Rc<Self> {
        Rc::new(Self {
            mode: REGULAR,
            id: String::new(),
            bytes: Some(bytes.into()),
        })
    }

    /// Returns the content, which is empty if it was not read.
    pub fn content(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or_default()
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode
            && self.bytes == other.bytes
            && (self.bytes.is_some() || self.id == other.id)
    }
}

/// The files of a commit, by path.
pub type Tree = BTreeMap<String, Rc<Blob>>;

/// Returns the paths that differ between two trees, or that only one of them has.
pub fn changed(one: &Tree, other: &Tree) -> BTreeSet<String> {
    one.keys()
        .chain(other.keys())
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

/// Tells whether git accepts the path in its index. Other paths are left out of every tree that is
/// read, and so of every tree that is written.
fn is_safe_path(path: &str) -> bool {
    let is_special = |part: &str| {
        let part = part.trim_end_matches(['.', ' ']).to_lowercase();
        part.is_empty() || part == ".git" || part == "git~1" || part.starts_with(".git:")
    };
    path.len() < 1024 && !path.split(['/', '\\']).any(is_special)
}

/// Quotes a path for `git fast-import`.
fn quoted(path: &str) -> String {
    let byte = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{}\"", path.bytes().map(byte).collect::<String>())
}

/// One line of `git ls-tree -l`.
struct TreeEntry<'a> {
    path: &'a str,
    id: &'a str,
    mode: u32,
    /// Whether it is a regular file within the size limit.
    is_readable: bool,
}

impl<'a> TreeEntry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (details, path) = line.split_once('\t')?;
        let [mode, _, id, size] = details.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let Ok(mode) = u32::from_str_radix(mode, 8) else {
            return None;
        };
        let is_regular = mode & FILE_TYPE_BITS == REGULAR & FILE_TYPE_BITS;
        let is_readable = is_regular && size.parse().is_ok_and(|size: u64| size <= FILE_BYTES);
        Some(Self {
            path,
            id,
            mode,
            is_readable,
        })
    }

    fn cache_key(&self) -> (String, u32) {
        (self.id.to_owned(), self.mode)
    }
}

impl Git {
    /// Returns the files of a commit. Without a commit there are none.
    pub fn tree(&self, commit: Option<&str>) -> Result<Tree> {
        let Some(commit) = commit else {
            return Ok(Tree::new());
        };
        let known = self.latest.take().filter(|(id, _)| id == commit);
        let tree = known.map_or_else(|| self.read_tree(commit), |(_, tree)| Ok(tree))?;
        self.latest.replace(Some((commit.to_owned(), tree.clone())));
        Ok(tree)
    }

    fn read_tree(&self, commit: &str) -> Result<Tree> {
        let listing = self.run(&["ls-tree", "-r", "-l", "-z", "--full-tree", commit])?;
        let entries: Option<Vec<_>> = listing
            .split_terminator('\0')
            .map(TreeEntry::parse)
            .collect();
        let entries = entries.context("git lists a tree in an unknown form")?;
        self.cache_blobs(&entries)?;
        let cache = self.blobs.borrow();
        let mut tree = Tree::new();
        for entry in entries.iter().filter(|entry| is_safe_path(entry.path)) {
            let blob = match cache.get(&entry.cache_key()) {
                Some(blob) => blob.clone(),
                None => Rc::new(Blob {
                    mode: entry.mode,
                    id: entry.id.to_owned(),
                    bytes: None,
                }),
            };
            tree.insert(entry.path.to_owned(), blob);
        }
        Ok(tree)
    }

    /// Reads with one git process all the readable blobs that the cache lacks.
    fn cache_blobs(&self, entries: &[TreeEntry]) -> Result<()> {
        let mut cache = self.blobs.borrow_mut();
        let missing: BTreeSet<_> = entries
            .iter()
            .filter(|entry| entry.is_readable)
            .map(TreeEntry::cache_key)
            .filter(|key| !cache.contains_key(key))
            .collect();
        let ids: Vec<_> = missing.iter().map(|(id, _)| id.as_str()).collect();
        let contents = self.objects(&ids)?;
        for ((id, mode), bytes) in missing.into_iter().zip(contents) {
            let blob = Blob {
                mode,
                id: id.clone(),
                bytes: Some(bytes),
            };
            cache.insert((id, mode), Rc::new(blob));
        }
        Ok(())
    }

    /// Returns the regular file that has this blob id.
    #[expect(
        clippy::disallowed_methods,
        reason = "a blob without bytes fails every check, and is never written to the disk"
    )]
    pub fn blob(&self, id: &str) -> Option<Rc<Blob>> {
        let known = self.blobs.borrow().get(&(id.to_owned(), REGULAR)).cloned();
        known.or_else(|| {
            Some(Rc::new(Blob {
                mode: REGULAR,
                id: id.into(),
                bytes: self.objects(&[id]).ok()?.pop(),
            }))
        })
    }

    /// Writes a tree with its new blobs, and returns its id.
    pub(super) fn write_tree(&self, tree: &Tree) -> Result<String> {
        let mut stream =
            format!("commit {SCRATCH}\nmark :1\ncommitter - <-> 0 +0000\ndata 0\n").into_bytes();
        for (path, blob) in tree {
            let source = if blob.id.is_empty() {
                "inline"
            } else {
                &blob.id
            };
            stream.extend(format!("M {:o} {source} {}\n", blob.mode, quoted(path)).bytes());
            if blob.id.is_empty() {
                stream.extend(
                    [
                        format!("data {}\n", blob.content().len()).as_bytes(),
                        blob.content(),
                        b"\n",
                    ]
                    .concat(),
                );
            }
        }
        // A reset with no source leaves no ref behind.
        stream.extend(format!("\nls :1 \"\"\nreset {SCRATCH}\n").bytes());
        let answer = String::from_utf8(self.run_with_input(&["fast-import", "--quiet"], &stream)?)?;
        match answer.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "tree", id, ..] => Ok(id.to_owned()),
            _ => self.run(&["mktree"]),
        }
    }

    /// Returns the id of a tree of what is staged. It heeds `GIT_INDEX_FILE`, since in a pre-commit
    /// hook git may be using another index than its usual one.
    pub fn staged_tree(&self) -> Result<String> {
        let index = std::env::var_os("GIT_INDEX_FILE").map(|index| ("GIT_INDEX_FILE", index));
        let output = super::output_within(
            self.command(&["write-tree"]).envs(index),
            b"",
            super::LOCAL_TIMEOUT,
        )?;
        Ok(
            String::from_utf8(super::stdout_or_error("write-tree", output)?)?
                .trim()
                .to_owned(),
        )
    }

    /// Makes git's index match a commit. `git status` then ignores the `skipped` paths.
    pub fn reset_index(&self, commit: &str, skipped: &[&str]) -> Result<()> {
        self.run(&["read-tree", commit])?;
        if !skipped.is_empty() {
            self.run_with_input(
                &["update-index", "--skip-worktree", "-z", "--stdin"],
                (skipped.join("\0") + "\0").as_bytes(),
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_regular_files_are_readable() {
        let is_readable = |line| TreeEntry::parse(line).map(|entry| entry.is_readable);
        assert_eq!(is_readable("100755 blob 1a  12\ta b"), Some(true));
        assert_eq!(is_readable("100644 blob 1a 99999999\ta"), Some(false));
        assert_eq!(is_readable("120000 blob 1a 12\ta"), Some(false));
        assert_eq!(is_readable("160000 commit 1a -\ta"), Some(false));
        assert_eq!(is_readable("100644 blob 1a\ta"), None);
    }

    #[test]
    fn no_spelling_of_the_git_folder_or_a_parent_is_safe() {
        for path in [
            ".git/config",
            "a/.GIT. /b",
            "git~1/a",
            "a\\.git",
            "../a",
            "/a",
        ] {
            assert!(!is_safe_path(path), "{path}");
        }
        assert!(is_safe_path(".github/workflows/memory.yml"));
    }
}
