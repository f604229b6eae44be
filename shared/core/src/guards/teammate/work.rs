//! An agent's work: the files that it changed, and what git knows of them.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use hookward_analysis::disk::LastLink;
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_support::digest::sha256_hex;
use hookward_support::text::{self, printable, shortened};
use hookward_sys::{clock, path, process};

use crate::policy::context::Context;
use crate::repo::git::IsolatedGit;
use crate::repo::project::{GitDirs, work_tree_of};
use crate::storage;

const GIT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_GIT_ERROR_CHARS: usize = 200;

/// The files that an agent changed in one work tree.
pub struct Work<'a> {
    context: &'a Context,
    /// The top of the work tree.
    pub root: PathBuf,
    pub files: BTreeSet<PathBuf>,
    /// When the session made its first call, in seconds since 1970.
    pub first_call: Option<u64>,
    /// This is `None` outside git.
    git_dirs: Option<GitDirs>,
    git: OnceCell<io::Result<IsolatedGit>>,
}

/// A digest that stays the same for as long as a work tree's content does.
pub struct TreeState {
    pub digest: String,
    /// Git listed the changes, so the digest covers the whole tree and not only the agent's files.
    pub is_complete: bool,
}

impl<'a> Work<'a> {
    /// Creates work with no files, in the project's work tree that holds `folder`, or else in the
    /// one where the host was started.
    pub fn new(context: &'a Context, folder: &Path) -> Self {
        let project = &context.project;
        let is_of_project = |dirs: &GitDirs| {
            let own = project.git.as_ref();
            own.is_some_and(|own| own.common == dirs.common)
        };
        let (root, git_dirs) = match work_tree_of(&context.disk.resolve(folder, LastLink::Follow)) {
            Some((root, dirs)) if is_of_project(&dirs) => (root, Some(dirs)),
            _ => (project.root.clone(), project.git.clone()),
        };
        Self {
            context,
            root,
            files: BTreeSet::new(),
            first_call: None,
            git_dirs,
            git: OnceCell::new(),
        }
    }

    /// Returns the files that `git status` lists. Outside git there are none.
    pub fn uncommitted(&self) -> io::Result<Vec<PathBuf>> {
        if self.git_dirs.is_none() {
            return Ok(Vec::new());
        }
        let options = [
            "--porcelain",
            "-z",
            "-uall",
            "--no-renames",
            "--ignore-submodules",
        ];
        let status = self.git("status", &options)?;
        // Each entry is two letters of status, a space and the name.
        let names = status
            .split(|byte| *byte == 0)
            .filter_map(|entry| entry.get(3..));
        Ok(names
            .map(|name| self.root.join(path::from_bytes(name)))
            .collect())
    }

    /// Returns the file as it was committed when the session began. If git cannot give that
    /// version the result is empty, so that all of the file counts as new.
    pub fn earlier_content(&self, file: &Path) -> Vec<u8> {
        let Ok(relative) = file.strip_prefix(&self.root) else {
            return Vec::new();
        };
        let before = format!(
            "--before={} +0000",
            self.first_call.unwrap_or_else(clock::now)
        );
        let commit = match self.git("rev-list", &["-1", &before, "HEAD", "--"]) {
            Ok(commit) if !commit.is_empty() => commit,
            _ => return Vec::new(),
        };
        let object = [commit.trim_ascii(), b":", path::as_bytes(relative)].concat();
        self.git("cat-file", &[Path::new("blob"), path::from_bytes(&object)])
            .unwrap_or_else(|_| Vec::new())
    }

    /// Returns a digest of the last commit's tree and of the files that differ from it.
    pub fn tree_state(&self) -> TreeState {
        let (files, is_complete) = match self.uncommitted() {
            Ok(files) if self.git_dirs.is_some() => (BTreeSet::from_iter(files), true),
            _ => (self.files.clone(), false),
        };
        // Before the first commit there is no tree, and every file is uncommitted.
        let mut state = self
            .git("rev-parse", &["HEAD^{tree}"])
            .unwrap_or_else(|_| Vec::new());
        for file in files {
            state.extend(path::as_bytes(&file));
            state.push(0);
            state.extend(content_digest(&file).as_bytes());
        }
        TreeState {
            digest: sha256_hex(&state),
            is_complete,
        }
    }

    /// Runs a git command that none of the repository's settings can steer, and returns its output.
    fn git(&self, subcommand: &str, arguments: &[impl AsRef<OsStr>]) -> io::Result<Vec<u8>> {
        let Some(git_dirs) = &self.git_dirs else {
            return Err(git_error(subcommand, "this is no repository"));
        };
        let dirs = &self.context.dirs;
        let git = self
            .git
            .get_or_init(|| IsolatedGit::new(&self.root, git_dirs, &dirs.home, &dirs.state_dir()))
            .as_ref()
            .map_err(|error| git_error(subcommand, &error.to_string()))?;
        match process::output(git.command().arg(subcommand).args(arguments), GIT_TIMEOUT) {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => Err(git_error(subcommand, &text::decode(&output.stderr).text)),
            Err(error) => Err(git_error(subcommand, &error.to_string())),
        }
    }
}

/// Returns a hash of the file, or its size and time if it is too large or cannot be read.
fn content_digest(file: &Path) -> String {
    match storage::read(file, JUDGED_FILE_BYTES) {
        Ok(bytes) => sha256_hex(&bytes),
        Err(_) => {
            let stamp = file.metadata().map(|found| (found.len(), found.modified()));
            format!("{stamp:?}")
        }
    }
}

/// Git's message is redacted, since it can quote a remote's URL with a password in it.
fn git_error(subcommand: &str, cause: &str) -> io::Error {
    let cause = redact::replaced_text(cause, &Detector::default().find(cause.as_bytes()));
    let cause = printable(&shortened(cause.trim(), MAX_GIT_ERROR_CHARS));
    io::Error::other(format!("`git {subcommand}` failed: {cause}"))
}
