//! Runs the real git, through its plumbing commands. Git itself never checks anything out, so no
//! hook, filter or link from a remote takes effect.

mod commit;
mod merge;
mod tree;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use commit::{Change, Commit};
use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use hookward_support::text;
use hookward_support::text::{printable, shortened};
use hookward_sys::child::{self, Waited};
use hookward_sys::process;
pub use merge::Overlap;
pub use tree::{Blob, Tree, changed};

/// The only branch that is synced.
pub const BRANCH: &str = "refs/heads/main";
/// The clone's copy of the remote's branch.
pub const TRACKING: &str = "refs/remotes/origin/main";
/// The refspec that fetches all of the remote's branches.
pub const BRANCHES: &str = "+refs/heads/*:refs/remotes/origin/*";
const NETWORK_TIMEOUT: Duration = Duration::from_secs(300);
const LOCAL_TIMEOUT: Duration = Duration::from_secs(300);
/// This is long enough to type a password, or to watch a large first fetch.
const TERMINAL_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// A git that runs Hookward from a hook sets these, and they would point at another repository.
const REDIRECTIONS: &str =
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE";

/// A git repository, with a cache of what was read from it.
pub struct Git {
    root: PathBuf,
    /// The blobs that were read, by id and mode.
    blobs: RefCell<HashMap<(String, u32), Rc<Blob>>>,
    /// The commit that was read last.
    latest: RefCell<Option<(String, Tree)>>,
}

/// Turns git's error output into one short line, without hints and secrets.
fn git_error(subcommand: &str, stderr: &str) -> anyhow::Error {
    let lines = stderr.lines().filter(|line| !line.starts_with("hint:"));
    let message = lines.map(str::trim).collect::<Vec<_>>().join(" ");
    let message = redact::replaced_text(&message, &Detector::default().find(message.as_bytes()));
    anyhow!(
        "git {subcommand} failed: {}",
        printable(&shortened(&message, 400))
    )
}

impl Git {
    /// Returns the repository whose top folder is `root`, without looking at it.
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            blobs: RefCell::default(),
            latest: RefCell::default(),
        }
    }

    /// Returns a git command that runs in this repository, with hooks turned off.
    fn command(&self, args: &[&str]) -> Command {
        let mut command = hookward_core::repo::git::git_command(&self.root);
        for name in REDIRECTIONS.split(' ') {
            command.env_remove(name);
        }
        command
            .args([
                "--no-replace-objects",
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "gc.autoDetach=false",
            ])
            .args(args);
        command
    }

    /// Runs a local git command with `input` on its standard input, and returns its output.
    pub fn run_with_input(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        stdout_or_error(
            args[0],
            output_within(&mut self.command(args), input, LOCAL_TIMEOUT)?,
        )
    }

    /// Runs a local git command, and returns its output as text without the last line break.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(text::decode(&self.run_with_input(args, b"")?)
            .text
            .trim_end()
            .to_owned())
    }

    /// Runs a command that exits 1 when it has no answer. Any other failure is an error.
    pub(super) fn query(&self, args: &[&str]) -> Result<Option<String>> {
        let output = output_within(&mut self.command(args), b"", LOCAL_TIMEOUT)?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(
            text::decode(&stdout_or_error(args[0], output)?)
                .text
                .trim_end()
                .to_owned(),
        ))
    }

    /// Runs a command that contacts the remote. Git may ask for a password only at a terminal.
    pub fn run_remote(&self, args: &[&str]) -> Result<()> {
        if std::io::stdin().is_terminal() {
            return stdout_or_error(
                args[0],
                output_within(&mut self.command(args), b"", TERMINAL_TIMEOUT)?,
            )
            .map(drop);
        }
        let ended = process::run(
            self.command(args).env("GIT_TERMINAL_PROMPT", "0"),
            b"",
            NETWORK_TIMEOUT,
        )?;
        ensure!(ended.status.is_some(), "git {} ran out of time", args[0]);
        ensure!(ended.code() == Some(0), git_error(args[0], &ended.stderr));
        Ok(())
    }

    /// Fetches all of the remote's branches.
    pub fn fetch(&self) -> Result<()> {
        self.run_remote(&[
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-recurse-submodules",
            "origin",
            BRANCHES,
        ])
    }

    /// Pushes a commit to the remote's `main`. The remote refuses all but a fast-forward.
    pub fn push(&self, commit: &str) -> Result<()> {
        let refspec = format!("{commit}:{BRANCH}");
        self.run_remote(&[
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--no-recurse-submodules",
            "origin",
            &refspec,
        ])
    }

    /// Sets a value in the clone's own configuration.
    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        self.run(&["config", "--local", "--", name, value])?;
        Ok(())
    }

    /// Tells whether the clone has the remote `origin`.
    pub fn has_remote(&self) -> bool {
        self.setting("remote.origin.url").is_some()
    }

    /// Returns a value of git's configuration, if it is set and not empty.
    #[expect(
        clippy::disallowed_methods,
        reason = "a broken configuration fails the next git command that matters"
    )]
    pub fn setting(&self, name: &str) -> Option<String> {
        self.run(&["config", "--get", name])
            .ok()
            .filter(|value| !value.is_empty())
    }

    /// Returns the id of the commit that `name` refers to, if there is one.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.query(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// Returns the blob id of a file in a commit, if the commit has that file.
    pub fn blob_at(&self, commit: &str, path: &str) -> Result<Option<String>> {
        self.query(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{commit}:{path}"),
        ])
    }

    /// Returns the best common ancestor of two commits, if they have one.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        if one == other {
            Ok(Some(one.to_owned()))
        } else {
            self.query(&["merge-base", one, other])
        }
    }

    /// Returns the ids of the commits that `tip` has and `base` lacks, the oldest first.
    pub fn commits(&self, base: Option<&str>, tip: &str) -> Result<Vec<String>> {
        let listed = self.run(&["rev-list", "--reverse", "--topo-order", &range(base, tip)])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// Counts the commits that only `ours` has, and those that only `theirs` has.
    pub fn ahead_and_behind(
        &self,
        ours: Option<&str>,
        theirs: Option<&str>,
    ) -> Result<(usize, usize)> {
        let only_in = |one: Option<&str>, other| {
            one.map_or(Ok(0), |one| self.commits(other, one).map(|all| all.len()))
        };
        Ok((only_in(ours, theirs)?, only_in(theirs, ours)?))
    }

    /// Returns the content of each object, in order.
    fn objects(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output =
            self.run_with_input(&["cat-file", "--batch"], (ids.join("\n") + "\n").as_bytes())?;
        let mut rest = &output[..];
        let mut objects = Vec::new();
        for id in ids {
            let (content, after) = split_first_object(rest)
                .with_context(|| format!("the repository lacks the object {id}"))?;
            objects.push(content.to_vec());
            rest = after;
        }
        Ok(objects)
    }
}

/// Runs git under a time limit. It stays in this process's group, so that it can ask for a
/// password and gets the person's Ctrl-C.
fn output_within(command: &mut Command, input: &[u8], timeout: Duration) -> Result<Output> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let git = command.spawn().context("cannot run git")?;
    let seconds = timeout.as_secs();
    match child::wait_or_terminate(git, timeout)? {
        Waited::Finished(output) => Ok(output),
        Waited::Terminated => bail!("git did not finish within {seconds} s, and was ended"),
        Waited::StillRunning => bail!("git did not finish within {seconds} s"),
    }
}

/// Splits the output of `git cat-file --batch` into its first object's content, and the rest.
#[expect(
    clippy::disallowed_methods,
    reason = "the caller's error names the object whose header has no size"
)]
fn split_first_object(batch: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, rest) = batch.split_at(memchr::memchr(b'\n', batch)? + 1);
    let size = str::from_utf8(header).ok()?.split_whitespace().nth(2)?;
    let (content, rest) = rest.split_at_checked(size.parse().ok()?)?;
    Some((content, rest.get(1..)?))
}

fn stdout_or_error(subcommand: &str, output: Output) -> Result<Vec<u8>> {
    ensure!(
        output.status.success(),
        git_error(subcommand, &text::decode(&output.stderr).text)
    );
    Ok(output.stdout)
}

/// Returns git's notation for the commits that `tip` has and `base` lacks.
fn range(base: Option<&str>, tip: &str) -> String {
    base.map_or_else(|| tip.to_owned(), |base| format!("{base}..{tip}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_truncated_object_is_not_read_as_empty() {
        let object = split_first_object(b"1a blob 2\nab\nrest");
        assert_eq!(object, Some((&b"ab"[..], &b"rest"[..])));
        assert_eq!(split_first_object(b"1a missing\n"), None);
        assert_eq!(split_first_object(b"1a blob 9\nab\n"), None);
    }

    #[test]
    fn a_program_that_never_ends_is_ended() {
        let error = output_within(
            Command::new("sleep").arg("600"),
            b"",
            Duration::from_millis(10),
        )
        .unwrap_err();
        assert!(error.to_string().contains("was ended"), "{error}");
    }
}
