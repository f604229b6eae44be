//! A commit's files, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use hookward_core::notes::layout::FILE_BYTES;

use super::Git;

const REGULAR: u32 = 0o100644;
const SCRATCH: &str = "refs/hookward/scratch";

#[derive(Debug)]
pub struct Blob {
    mode: u32,
    /// Empty until git has it.
    pub id: String,
    /// `None` for a link, a submodule, or a file past the limit.
    pub bytes: Option<Vec<u8>>,
}

impl Blob {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Rc<Self> {
        Rc::new(Self {
            mode: REGULAR,
            id: String::new(),
            bytes: Some(bytes.into()),
        })
    }

    pub fn text(&self) -> &[u8] {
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

pub type Tree = BTreeMap<String, Rc<Blob>>;

pub fn changed(one: &Tree, other: &Tree) -> BTreeSet<String> {
    one.keys()
        .chain(other.keys())
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

/// Git refuses others in its index, so they are left out of every tree that is read or written.
fn is_safe(path: &str) -> bool {
    let is_special = |part: &str| {
        let part = part.trim_end_matches(['.', ' ']).to_lowercase();
        part.is_empty() || part == ".git" || part == "git~1" || part.starts_with(".git:")
    };
    path.len() < 1024 && !path.split(['/', '\\']).any(is_special)
}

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

impl Git {
    /// Empty for no commit.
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
        let entry = |line| {
            let (details, path) = str::split_once(line, '\t')?;
            let [mode, _, id, size] = details.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            #[expect(clippy::disallowed_methods, reason = "the listing is refused below")]
            let mode = u32::from_str_radix(mode, 8).ok()?;
            let is_read = mode >> 12 == REGULAR >> 12
                && size.parse().is_ok_and(|size: u64| size <= FILE_BYTES);
            Some((path, (id.to_owned(), mode), is_read))
        };
        let entries: Option<Vec<_>> = listing.split_terminator('\0').map(entry).collect();
        let entries = entries.context("git lists a tree in an unknown form")?;
        let mut blobs = self.blobs.borrow_mut();
        let new: BTreeSet<_> = entries
            .iter()
            .filter(|(_, key, is_read)| *is_read && !blobs.contains_key(key))
            .map(|(_, key, _)| key)
            .collect();
        let contents = self.objects(&new.iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>())?;
        for ((id, mode), bytes) in new.into_iter().zip(contents) {
            blobs.insert(
                (id.clone(), *mode),
                Rc::new(Blob {
                    mode: *mode,
                    id: id.clone(),
                    bytes: Some(bytes),
                }),
            );
        }
        let file = |(path, key, _): (&str, (String, u32), bool)| {
            let blob = blobs.get(&key).cloned().unwrap_or_else(|| {
                Rc::new(Blob {
                    mode: key.1,
                    id: key.0,
                    bytes: None,
                })
            });
            (path.to_owned(), blob)
        };
        Ok(entries
            .into_iter()
            .filter(|(path, ..)| is_safe(path))
            .map(file)
            .collect())
    }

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
                        format!("data {}\n", blob.text().len()).as_bytes(),
                        blob.text(),
                        b"\n",
                    ]
                    .concat(),
                );
            }
        }
        // A reset with no source leaves no ref behind.
        stream.extend(format!("\nls :1 \"\"\nreset {SCRATCH}\n").bytes());
        let answer = String::from_utf8(self.feed(&["fast-import", "--quiet"], &stream)?)?;
        match answer.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "tree", id, ..] => Ok(id.to_owned()),
            _ => self.run(&["mktree"]),
        }
    }

    /// In a pre-commit hook git may be using another index than its usual one.
    pub fn staged_tree(&self) -> Result<String> {
        let index = std::env::var_os("GIT_INDEX_FILE").map(|index| ("GIT_INDEX_FILE", index));
        let output = super::output_within(
            self.command(&["write-tree"]).envs(index),
            b"",
            super::LOCAL_TIMEOUT,
        )?;
        Ok(String::from_utf8(super::succeeded("write-tree", output)?)?
            .trim()
            .to_owned())
    }

    /// Makes git's own index match a commit. The `unseen` files are knowingly other on the disk.
    pub fn stage(&self, commit: &str, unseen: &[&str]) -> Result<()> {
        self.run(&["read-tree", commit])?;
        if !unseen.is_empty() {
            self.feed(
                &["update-index", "--skip-worktree", "-z", "--stdin"],
                (unseen.join("\0") + "\0").as_bytes(),
            )?;
        }
        Ok(())
    }
}
