//! Running git, and reading its lists of changed files and its blobs.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use hookward_support::text;

use super::git::git_command;

/// The options that make `git diff` and `git log` print what [`Changes`] reads.
pub const RAW_FORMAT: [&str; 7] = [
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
];

/// Starts git in a folder, and returns the process with its output.
pub fn spawn_git(
    folder: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> io::Result<(Child, BufReader<ChildStdout>)> {
    // A replacement would hide the object that gets pushed.
    let mut child = git_command(folder)
        .arg("--no-replace-objects")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| io::Error::other(format!("git cannot be started: {error}")))?;
    let output = child.stdout.take();
    let output = output.ok_or_else(|| io::Error::other("git has no output"))?;
    Ok((child, BufReader::new(output)))
}

/// A change to a regular file. A blob of zeros stands for no file.
#[derive(Debug, PartialEq)]
pub struct Change {
    /// The commit that made it. A staged change has none.
    pub commit: Option<String>,
    pub path: PathBuf,
    /// Its version in each parent.
    pub old_blobs: Vec<String>,
    pub new_blob: String,
}

/// The changes in git's `--raw -z` output, in which a commit's hash may stand before its files.
pub struct Changes<R> {
    fields: io::Split<R>,
    commit: Option<String>,
}

impl<R: BufRead> Changes<R> {
    /// Starts reading the output.
    pub fn new(output: R) -> Self {
        Self {
            fields: output.split(0),
            commit: None,
        }
    }

    fn read_change(&mut self) -> io::Result<Option<Change>> {
        while let Some(field) = self.fields.next().transpose()? {
            let field = text::decode(&field).text.trim().to_owned();
            // There is a colon for each parent, then the modes, the blobs and a status.
            let parents = field.bytes().take_while(|byte| *byte == b':').count();
            let words: Vec<_> = field[parents..].split(' ').collect();
            let mut groups = words.chunks_exact(parents + 1);
            let (1.., Some([old_mode, .., new_mode]), Some([old_blobs @ .., new_blob])) =
                (parents, groups.next(), groups.next())
            else {
                if !field.is_empty() {
                    self.commit = Some(field);
                }
                continue;
            };
            let Some(path) = self.fields.next().transpose()? else {
                break;
            };
            let mode = if *new_mode == "000000" {
                old_mode
            } else {
                new_mode
            };
            let is_regular_file = mode.starts_with("100");
            if is_regular_file {
                return Ok(Some(Change {
                    commit: self.commit.clone(),
                    path: hookward_sys::path::from_vec(path),
                    old_blobs: old_blobs.iter().map(ToString::to_string).collect(),
                    new_blob: new_blob.to_string(),
                }));
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for Changes<R> {
    type Item = io::Result<Change>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_change().transpose()
    }
}

/// A running `git cat-file --batch`.
pub struct BlobReader {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    /// Starts the process in a repository.
    pub fn start(root: &Path) -> io::Result<Self> {
        let (mut process, output) = spawn_git(root, ["cat-file", "--batch"])?;
        let input = process.stdin.take();
        Ok(Self {
            input: input.ok_or_else(|| io::Error::other("git has no input"))?,
            process,
            output,
        })
    }

    /// Gives a blob's bytes to `consume`, and returns its result. Returns `None` for the hash of
    /// zeros, which stands for no file.
    pub fn read<T>(
        &mut self,
        blob: &str,
        consume: impl FnOnce(&mut dyn Read) -> T,
    ) -> io::Result<Option<T>> {
        if blob.bytes().all(|digit| digit == b'0') {
            return Ok(None);
        }
        let result = self.read_if_present(blob, consume)?;
        result.map(Some).ok_or_else(|| {
            io::Error::other(format!(
                "git has no object {blob}; a partial clone must be made again without `--filter`"
            ))
        })
    }

    /// Does as [`BlobReader::read`] for a name such as `HEAD:README.md`, and returns `None` if there
    /// is no such object.
    pub fn read_if_present<T>(
        &mut self,
        blob: &str,
        consume: impl FnOnce(&mut dyn Read) -> T,
    ) -> io::Result<Option<T>> {
        // Git takes one name to a line.
        if blob.contains(['\n', '\r']) {
            return Ok(None);
        }
        self.input.write_all(format!("{blob}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let Some(Ok(size)) = header.trim().rsplit(' ').next().map(str::parse::<u64>) else {
            return Ok(None);
        };
        let mut bytes = self.output.by_ref().take(size);
        let result = consume(&mut bytes);
        // The next header comes after what was left unread, and after a line break.
        bytes.set_limit(bytes.limit() + 1);
        io::copy(&mut bytes, &mut io::sink())?;
        if bytes.limit() > 0 {
            let message = format!("git ended in the middle of the object {blob}");
            return Err(io::Error::other(message));
        }
        Ok(Some(result))
    }

    /// Closes the pipes, and waits for the process to end.
    pub fn finish(mut self) -> io::Result<()> {
        drop(self.input);
        drop(self.output);
        self.process.wait()?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_regular_files_are_listed_each_with_its_commit() {
        let output = "c1\0\n:000000 120000 00 aa A\0link\0:160000 000000 bb 00 D\0gone\0\
                      c2\0\n::100644 100644 100755 cc ee dd MM\0a b\0";
        let changes: io::Result<Vec<_>> = Changes::new(output.as_bytes()).collect();
        let expected = Change {
            commit: Some("c2".into()),
            path: "a b".into(),
            old_blobs: vec!["cc".into(), "ee".into()],
            new_blob: "dd".into(),
        };
        assert_eq!(changes.unwrap(), [expected]);
    }
}
