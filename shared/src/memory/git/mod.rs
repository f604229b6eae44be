//! The real git, through its plumbing. Nothing is ever checked out, so no hook, filter or link from a remote takes effect.

mod commit;
mod tree;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use commit::Commit;
pub use tree::{Blob, Tree, changed};

use crate::content::detect::Detector;
use crate::content::redact;
use crate::process;
use crate::text::{printable, shortened};

pub const BRANCH: &str = "refs/heads/main";
pub const TRACKING: &str = "refs/remotes/origin/main";
pub const BRANCHES: &str = "+refs/heads/*:refs/remotes/origin/*";
const NETWORK_PATIENCE: Duration = Duration::from_secs(300);
/// Set by a git that runs us from a hook, these would point at another repository.
const REDIRECTIONS: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE";

pub struct Git {
    root: PathBuf,
    blobs: RefCell<HashMap<(String, u32), Rc<Blob>>>,
    /// The commit that was read last.
    latest: RefCell<Option<(String, Tree)>>,
}

fn complaint(verb: &str, stderr: &str) -> anyhow::Error {
    let said = stderr.lines().filter(|line| !line.starts_with("hint:")).map(str::trim).collect::<Vec<_>>().join(" ");
    let said = redact::replaced_text(&said, &Detector::default().find(said.as_bytes()));
    anyhow!("git {verb} failed: {}", printable(&shortened(&said, 400)))
}

impl Git {
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), blobs: RefCell::default(), latest: RefCell::default() }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = process::git(&self.root);
        for name in REDIRECTIONS.split(' ') {
            command.env_remove(name);
        }
        command
            .args(["--no-replace-objects", "-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false"])
            .args(args);
        command
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let output = self.command(args).stdin(stdin).output().context("cannot run git")?;
        ensure!(output.status.success(), complaint(args[0], &String::from_utf8_lossy(&output.stderr)));
        Ok(output.stdout)
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.feed(args, b"")?).trim_end().to_owned())
    }

    /// At a terminal git may ask for a password. Elsewhere it may not, nor wait for ever.
    pub fn run_remote(&self, args: &[&str]) -> Result<()> {
        if std::io::stdin().is_terminal() {
            return self.run(args).map(drop);
        }
        let ended = process::run(self.command(args).env("GIT_TERMINAL_PROMPT", "0"), b"", NETWORK_PATIENCE)?;
        ensure!(ended.status.is_some(), "git {} ran out of time", args[0]);
        ensure!(ended.code() == Some(0), complaint(args[0], &ended.stderr));
        Ok(())
    }

    pub fn fetch(&self) -> Result<()> {
        self.run_remote(&["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "origin", BRANCHES])
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        self.run(&["config", "--get", name]).ok().filter(|value| !value.is_empty())
    }

    pub fn resolve(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).ok()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        if one == other { Some(one.to_owned()) } else { self.run(&["merge-base", one, other]).ok() }
    }

    /// The commits that `tip` has and `base` lacks, the oldest first.
    pub fn commits(&self, base: Option<&str>, tip: &str) -> Result<Vec<String>> {
        let listed = self.run(&["rev-list", "--reverse", "--topo-order", &range(base, tip)])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    pub fn ahead_and_behind(&self, ours: Option<&str>, theirs: Option<&str>) -> Result<(usize, usize)> {
        let only_in = |one: Option<&str>, other| one.map_or(Ok(0), |one| self.commits(other, one).map(|all| all.len()));
        Ok((only_in(ours, theirs)?, only_in(theirs, ours)?))
    }

    /// The contents of each object, in order.
    fn objects(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.feed(&["cat-file", "--batch"], (ids.join("\n") + "\n").as_bytes())?;
        let mut rest = &output[..];
        let mut next = || {
            let (header, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            let size = str::from_utf8(header).ok()?.split_whitespace().nth(2)?.parse().ok()?;
            let (object, after) = after.split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(object.to_vec())
        };
        ids.iter().map(|id| next().with_context(|| format!("the repository lacks the object {id}"))).collect()
    }

    /// Git's own merge of three versions, if it has no conflict.
    pub fn merge_text(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let folder = tempfile::tempdir_in(self.root.join(".git"))?;
        let mut command = self.command(&["merge-file", "--stdout", "--quiet"]);
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            std::fs::write(folder.path().join(name), bytes)?;
            command.arg(folder.path().join(name));
        }
        let output = command.output()?;
        Ok(output.status.success().then_some(output.stdout))
    }
}

fn range(base: Option<&str>, tip: &str) -> String {
    base.map_or_else(|| tip.to_owned(), |base| format!("{base}..{tip}"))
}
