//! The real git, through its plumbing. Nothing is ever checked out, so no hook, filter or link from a remote takes effect.

mod commit;
mod tree;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use commit::Commit;
use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use hookward_support::text;
use hookward_support::text::{printable, shortened};
use hookward_sys::process;
use rustix::process::{Pid, Signal, kill_process};
pub use tree::{Blob, Tree, changed};

pub const BRANCH: &str = "refs/heads/main";
pub const TRACKING: &str = "refs/remotes/origin/main";
pub const BRANCHES: &str = "+refs/heads/*:refs/remotes/origin/*";
const NETWORK_TIMEOUT: Duration = Duration::from_secs(300);
const LOCAL_TIMEOUT: Duration = Duration::from_secs(300);
/// Long enough to type a password, or to watch a large first fetch.
const TERMINAL_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// Set by a git that runs us from a hook, these would point at another repository.
const REDIRECTIONS: &str =
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE";

pub struct Git {
    root: PathBuf,
    blobs: RefCell<HashMap<(String, u32), Rc<Blob>>>,
    /// The commit that was read last.
    latest: RefCell<Option<(String, Tree)>>,
}

fn complaint(verb: &str, stderr: &str) -> anyhow::Error {
    let said = stderr
        .lines()
        .filter(|line| !line.starts_with("hint:"))
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ");
    let said = redact::replaced_text(&said, &Detector::default().find(said.as_bytes()));
    anyhow!("git {verb} failed: {}", printable(&shortened(&said, 400)))
}

impl Git {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            blobs: RefCell::default(),
            latest: RefCell::default(),
        }
    }

    pub fn command(&self, args: &[&str]) -> Command {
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

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        succeeded(
            args[0],
            output_within(&mut self.command(args), input, LOCAL_TIMEOUT)?,
        )
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(text::decode(&self.feed(args, b"")?)
            .text
            .trim_end()
            .to_owned())
    }

    /// For a command that exits 1 when there is no answer. Any other failure is an error.
    pub(super) fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = output_within(&mut self.command(args), b"", LOCAL_TIMEOUT)?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(
            text::decode(&succeeded(args[0], output)?)
                .text
                .trim_end()
                .to_owned(),
        ))
    }

    /// At a terminal git may ask for a password. Elsewhere it may not.
    pub fn run_remote(&self, args: &[&str]) -> Result<()> {
        if std::io::stdin().is_terminal() {
            return succeeded(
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
        ensure!(ended.code() == Some(0), complaint(args[0], &ended.stderr));
        Ok(())
    }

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

    #[expect(
        clippy::disallowed_methods,
        reason = "a broken configuration fails the next git command that matters"
    )]
    pub fn setting(&self, name: &str) -> Option<String> {
        self.run(&["config", "--get", name])
            .ok()
            .filter(|value| !value.is_empty())
    }

    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// The id of a file in a commit.
    pub fn blob_at(&self, commit: &str, path: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{commit}:{path}"),
        ])
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        if one == other {
            Ok(Some(one.to_owned()))
        } else {
            self.ask(&["merge-base", one, other])
        }
    }

    /// The commits that `tip` has and `base` lacks, the oldest first.
    pub fn commits(&self, base: Option<&str>, tip: &str) -> Result<Vec<String>> {
        let listed = self.run(&["rev-list", "--reverse", "--topo-order", &range(base, tip)])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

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

    /// The contents of each object, in order.
    fn objects(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.feed(&["cat-file", "--batch"], (ids.join("\n") + "\n").as_bytes())?;
        let mut rest = &output[..];
        #[expect(
            clippy::disallowed_methods,
            reason = "the error below names the object whose header has no size"
        )]
        let mut next = || {
            let (header, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            let size = str::from_utf8(header)
                .ok()?
                .split_whitespace()
                .nth(2)?
                .parse()
                .ok()?;
            let (object, after) = after.split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(object.to_vec())
        };
        ids.iter()
            .map(|id| next().with_context(|| format!("the repository lacks the object {id}")))
            .collect()
    }

    /// Git's own merge of three versions, if it has no conflict.
    pub fn merge_text(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let output = self.merge_file(&["merge-file"], [ours, base, theirs])?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// As [`Git::merge_text`], but a conflict keeps both sides' lines, those of `first` first.
    pub fn merge_union(
        &self,
        base: &[u8],
        first: &[u8],
        second: &[u8],
        overlap: Overlap,
    ) -> Result<Vec<u8>> {
        let style = match overlap {
            Overlap::Shared => "merge.conflictStyle=merge",
            Overlap::Repeated => "merge.conflictStyle=diff3",
        };
        let mut args = vec!["-c", style, "merge-file", "--union"];
        // Outside a repository git does not read the setting.
        args.extend(matches!(overlap, Overlap::Repeated).then_some("--diff3"));
        succeeded("merge-file", self.merge_file(&args, [first, base, second])?)
    }

    fn merge_file(&self, args: &[&str], versions: [&[u8]; 3]) -> Result<Output> {
        let folder = tempfile::tempdir_in(self.root.join(".git"))?;
        let mut command = self.command(args);
        command.args(["--stdout", "--quiet"]);
        for (name, bytes) in ["ours", "base", "theirs"].into_iter().zip(versions) {
            std::fs::write(folder.path().join(name), bytes)?;
            command.arg(folder.path().join(name));
        }
        output_within(&mut command, b"", LOCAL_TIMEOUT)
    }
}

/// What a union does with a line that both sides added at one place.
#[derive(Clone, Copy)]
pub enum Overlap {
    Shared,
    Repeated,
}

/// Git stays in this process's group, so that it can ask for a password and gets the person's Ctrl-C.
fn output_within(command: &mut Command, input: &[u8], timeout: Duration) -> Result<Output> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run git")?;
    let (id, (sender, receiver)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    let Ok(output) = receiver.recv_timeout(timeout) else {
        // On this signal git removes its lock files.
        let ended = kill_process(id, Signal::TERM);
        bail!(
            "git did not finish within {} s{}",
            timeout.as_secs(),
            if ended.is_ok() { ", and was ended" } else { "" }
        );
    };
    Ok(output?)
}

fn succeeded(verb: &str, output: Output) -> Result<Vec<u8>> {
    ensure!(
        output.status.success(),
        complaint(verb, &text::decode(&output.stderr).text)
    );
    Ok(output.stdout)
}

fn range(base: Option<&str>, tip: &str) -> String {
    base.map_or_else(|| tip.to_owned(), |base| format!("{base}..{tip}"))
}

#[cfg(test)]
mod tests {
    use super::*;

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
