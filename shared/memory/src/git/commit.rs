//! Reads and writes commits, which are signed and verified as git does with an SSH key.

use anyhow::Result;
use hookward_core::storage::keys::Signer;
use hookward_core::storage::ssh;
use hookward_support::text;
use hookward_sys::clock;

use super::{Git, Tree, range};

/// The parts of a commit that a sync needs.
#[derive(Default)]
pub struct Commit {
    pub parents: Vec<String>,
    /// The author's name and address, followed by the time.
    pub author: String,
    pub message: String,
    /// The key that signed the commit, if the signature is valid.
    pub signer: Option<String>,
}

/// One commit's change to one file.
pub struct Change {
    pub commit: String,
    pub path: String,
    /// The id of the new content, which is all zeros for a deletion.
    pub blob: String,
}

impl Commit {
    /// Parses a commit object, and verifies its signature.
    fn parse(object: &[u8]) -> Self {
        let header_end = memchr::memmem::find(object, b"\n\n").map_or(object.len(), |at| at + 1);
        let (header, message) = object.split_at(header_end);
        let mut commit = Self::default();
        // The signature covers the whole object, apart from the `gpgsig` field that holds it.
        let (mut signed, mut signature) = (Vec::new(), Vec::new());
        let mut is_in_signature = false;
        for line in header.split_inclusive(|byte| *byte == b'\n') {
            let continuation = line.strip_prefix(b" ").filter(|_| is_in_signature);
            let signature_line = line.strip_prefix(b"gpgsig ").or(continuation);
            is_in_signature = signature_line.is_some();
            match signature_line {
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
    /// Reads the commits with these ids, in order.
    pub fn read_commits(&self, ids: &[&str]) -> Result<Vec<Commit>> {
        Ok(self
            .objects(ids)?
            .iter()
            .map(|object| Commit::parse(object))
            .collect())
    }

    /// Writes a commit and returns its id. It moves no branch. `identity` is the committer as `Name
    /// <address>`, and also the author if `commit` has none.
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
        let id = self.run_with_input(
            &["hash-object", "-t", "commit", "-w", "--stdin"],
            object.as_bytes(),
        )?;
        Ok(String::from_utf8(id)?.trim().to_owned())
    }

    /// Returns the changes made by the commits that `tip` has and `base` lacks, the newest first. A
    /// merge counts only for content that none of its parents had.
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
        Ok(parse_raw_log(&log))
    }
}

/// Parses the output of `git log --raw -z --format=%H`.
fn parse_raw_log(log: &str) -> Vec<Change> {
    let mut fields = log.split('\0');
    let mut commit = "";
    let mut changes = Vec::new();
    while let Some(field) = fields.next().map(str::trim) {
        if field.starts_with(':') {
            // The field ends with the new blob's id and a status. The next one is the path.
            changes.push(Change {
                commit: commit.into(),
                blob: field.rsplit(' ').nth(1).unwrap_or_default().into(),
                path: fields.next().unwrap_or_default().into(),
            });
        } else if !field.is_empty() {
            commit = field;
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_that_is_not_valid_names_no_signer() {
        let object = b"tree 1\nparent 2\nauthor A <a> 3\ngpgsig x\n parent 4\n\nparent 5\n";
        let commit = Commit::parse(object);
        assert_eq!(commit.parents, ["2"]);
        assert_eq!((&*commit.author, &*commit.message), ("A <a> 3", "parent 5"));
        assert_eq!(commit.signer, None);
    }

    #[test]
    fn a_path_is_never_taken_for_a_commit_or_a_change() {
        let log = "c1\0\n:0 1 b0 b1 A\0:a b\0c2\0\n::1 1 1 b1 b2 b3 MM\0c3\0";
        let changes = parse_raw_log(log);
        let read: Vec<_> = changes
            .iter()
            .map(|change| [&*change.commit, &change.blob, &change.path])
            .collect();
        assert_eq!(read, [["c1", "b1", ":a b"], ["c2", "b3", "c3"]]);
    }
}
