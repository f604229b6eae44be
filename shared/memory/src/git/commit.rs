//! Commits, signed and verified as git does with an SSH key.

use anyhow::Result;
use hookward_core::storage::keys::Signer;
use hookward_core::storage::ssh;
use hookward_support::text;
use hookward_sys::clock;

use super::{Git, Tree, range};

#[derive(Default)]
pub struct Commit {
    pub parents: Vec<String>,
    /// With its time.
    pub author: String,
    pub message: String,
    /// The key whose signature fits.
    pub signer: Option<String>,
}

/// A file's new content in a commit.
pub struct Change {
    pub commit: String,
    pub path: String,
    pub blob: String,
}

impl Commit {
    fn parse(object: &[u8]) -> Self {
        let (header, message) = object
            .split_at(memchr::memmem::find(object, b"\n\n").map_or(object.len(), |at| at + 1));
        let (mut commit, mut signed, mut signature, mut in_signature) =
            (Self::default(), Vec::new(), Vec::new(), false);
        for line in header.split_inclusive(|byte| *byte == b'\n') {
            let part = line
                .strip_prefix(b"gpgsig ")
                .or_else(|| line.strip_prefix(b" ").filter(|_| in_signature));
            in_signature = part.is_some();
            match part {
                Some(part) => signature.extend(part),
                None => signed.extend(line),
            }
            match text::decode(line).text.trim_end().split_once(' ') {
                Some(("parent", id)) => commit.parents.push(id.to_owned()),
                Some(("author", author)) => commit.author = author.to_owned(),
                _ => {}
            }
        }
        signed.extend(message);
        commit.signer = ssh::commit_signer(&signed, &signature);
        commit.message = text::decode(message).text.trim().to_owned();
        commit
    }
}

impl Git {
    pub fn read_commits(&self, ids: &[&str]) -> Result<Vec<Commit>> {
        Ok(self
            .objects(ids)?
            .iter()
            .map(|object| Commit::parse(object))
            .collect())
    }

    /// `identity` is `Name <address>`. Moves no branch.
    pub fn write_commit(
        &self,
        tree: &Tree,
        commit: &Commit,
        identity: &str,
        signer: Option<&Signer>,
    ) -> Result<String> {
        let committer = format!("{identity} {} +0000", clock::now());
        let author = if commit.author.is_empty() {
            &committer
        } else {
            &commit.author
        };
        let parents: String = commit
            .parents
            .iter()
            .map(|parent| format!("parent {parent}\n"))
            .collect();
        let header = format!(
            "tree {}\n{parents}author {author}\ncommitter {committer}\n",
            self.write_tree(tree)?
        );
        let message = format!("\n{}\n", commit.message);
        let signature = signer
            .map(|signer| signer.sign_commit([&*header, &message].concat().as_bytes()))
            .transpose()?;
        let field = signature
            .map(|signature| format!("gpgsig {}\n", signature.trim_end().replace('\n', "\n ")));
        let object = [header, field.unwrap_or_default(), message].concat();
        let id = self.feed(
            &["hash-object", "-t", "commit", "-w", "--stdin"],
            object.as_bytes(),
        )?;
        Ok(String::from_utf8(id)?.trim().to_owned())
    }

    /// The newest first. A merge answers only for what none of its parents had.
    pub fn changes(&self, base: Option<&str>, tip: &str) -> Result<Vec<Change>> {
        let flags = [
            "log",
            "--topo-order",
            "--root",
            "-c",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--format=%H",
        ];
        let log = self.run(&[&flags[..], &[&range(base, tip)]].concat())?;
        let (mut words, mut commit, mut changes) = (log.split('\0'), "", Vec::new());
        while let Some(word) = words.next().map(str::trim) {
            if word.starts_with(':') {
                let (blob, path) = (
                    word.rsplit(' ').nth(1).unwrap_or_default(),
                    words.next().unwrap_or_default(),
                );
                changes.push(Change {
                    commit: commit.into(),
                    path: path.into(),
                    blob: blob.into(),
                });
            } else if !word.is_empty() {
                commit = word;
            }
        }
        Ok(changes)
    }
}
