//! Which files a teammate changed: by the journal, else by git.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_support::text::{printable, shortened};
use hookward_support::{digest, text};
use hookward_sys::process;
use memchr::memmem;

use crate::hosts::Event;
use crate::journal::{Entry, Record, segments};
use crate::policy::context::Context;
use crate::repo::git::IsolatedGit;
use crate::repo::project::{GitDirs, work_tree_of};
use crate::storage;

/// A session is looked for in this many of the journal's newest files, and then as far back as it goes.
const MIN_SEGMENTS_READ: usize = 3;
/// By how much the disk's clock can lag.
const TICK: Duration = Duration::from_millis(10);
const GIT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Work<'a> {
    context: &'a Context,
    /// The work tree that it is in.
    pub root: PathBuf,
    pub files: BTreeSet<PathBuf>,
    /// When its session was first seen, in seconds since 1970.
    began: Option<u64>,
    /// `None` outside git.
    git_dirs: Option<GitDirs>,
    git: OnceCell<io::Result<IsolatedGit>>,
}

pub fn of<'a>(context: &'a Context, event: &Event, is_teammate: bool) -> io::Result<Work<'a>> {
    let project = &context.project;
    let is_ours = |common: &Path| project.git.as_ref().is_some_and(|git| git.common == common);
    let tree = work_tree_of(&context.disk.real(&event.folder(context), true))
        .filter(|(_, git)| is_ours(&git.common));
    let (root, git_dirs) = match tree {
        Some((root, git_dirs)) => (root, Some(git_dirs)),
        None => (project.root.clone(), project.git.clone()),
    };
    let mut work = Work {
        context,
        root,
        files: BTreeSet::new(),
        began: None,
        git_dirs,
        git: OnceCell::new(),
    };
    let (mut is_complete, mut started, mut others) = (true, None, BTreeSet::new());
    each_record(context, &event.session, &mut |call| {
        if call.rule == "session-start" {
            started.get_or_insert(UNIX_EPOCH + Duration::from_millis(call.time));
        } else if matches!(&*call.verdict, "pass" | "failed") {
            work.began.get_or_insert(call.time / 1000);
            let is_own = !is_teammate || call.agent == event.agent;
            is_complete &= !(is_own && (call.more_paths || call.unseen_writes));
            let changed = call
                .paths
                .into_iter()
                .filter(|each| matches!(&*each.effect, "write" | "create" | "delete"));
            if is_own { &mut work.files } else { &mut others }
                .extend(changed.map(|each| PathBuf::from(each.path)));
        }
    })?;
    // A folder, or a path that could not be worked out, stands for whatever git sees there.
    let is_vague = |path: &PathBuf| {
        path.is_dir()
            || path
                .to_string_lossy()
                .contains(['…', char::REPLACEMENT_CHARACTER])
    };
    if work.began.is_none() || !is_complete {
        // What changed during the session, and is on nobody else's record, may be its doing.
        let is_older = |file: &Path| {
            file.metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| Some(time + TICK) < started)
        };
        let unclaimed = work
            .uncommitted()?
            .into_iter()
            .filter(|file| !others.contains(file) && !is_older(file));
        work.files.retain(|path| !is_vague(path));
        work.files.extend(unclaimed);
    } else if work.files.iter().any(is_vague) {
        let vague: Vec<_> = work.files.extract_if(.., is_vague).collect();
        let below = |file: &PathBuf| {
            vague
                .iter()
                .any(|path| file.starts_with(path) || !path.is_dir())
        };
        work.files
            .extend(work.uncommitted()?.into_iter().filter(below));
    }
    Ok(work)
}

fn each_record(context: &Context, session: &str, visit: &mut dyn FnMut(Entry)) -> io::Result<()> {
    context.journal().settle()?;
    let finder = memmem::Finder::new(session);
    let mut newest_first = Vec::new();
    for first in segments::list(&context.dirs)?.into_iter().rev() {
        let (file, _) = storage::open_regular(&segments::path(&context.dirs, first))?;
        let mut entries = Vec::new();
        segments::each_line(&file, 0, &mut |_, line| {
            let entry = finder
                .find(line)
                .and_then(|_| Record::parse(line))
                .map(|record| record.entry);
            entries.extend(entry.filter(|entry| entry.session == session));
            Ok(())
        })?;
        if entries.is_empty() && newest_first.len() + 1 >= MIN_SEGMENTS_READ {
            break;
        }
        newest_first.push(entries);
    }
    newest_first.into_iter().rev().flatten().for_each(visit);
    Ok(())
}

impl Work<'_> {
    fn git(&self, arguments: &[&OsStr]) -> io::Result<Vec<u8>> {
        let failed = |cause: &str| {
            let cause = redact::replaced_text(cause, &Detector::default().find(cause.as_bytes()));
            let cause = printable(&shortened(cause.trim(), 200));
            io::Error::other(format!("`git {}` failed: {cause}", arguments[0].display()))
        };
        let git_dirs = self
            .git_dirs
            .as_ref()
            .ok_or_else(|| failed("this is no repository"))?;
        let dirs = &self.context.dirs;
        let git = self
            .git
            .get_or_init(|| IsolatedGit::new(&self.root, git_dirs, &dirs.home, &dirs.state_dir()));
        let git = git.as_ref().map_err(|error| failed(&error.to_string()))?;
        match process::output(git.command().args(arguments), GIT_TIMEOUT) {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => Err(failed(&text::decode(&output.stderr).text)),
            Err(error) => Err(failed(&error.to_string())),
        }
    }

    /// Outside git there are none.
    fn uncommitted(&self) -> io::Result<Vec<PathBuf>> {
        if self.git_dirs.is_none() {
            return Ok(Vec::new());
        }
        let status = self.git(
            &[
                "status",
                "--porcelain",
                "-z",
                "-uall",
                "--no-renames",
                "--ignore-submodules",
            ]
            .map(OsStr::new),
        )?;
        let names = status
            .split(|byte| *byte == 0)
            .filter_map(|line| line.get(3..));
        Ok(names
            .map(|name| self.root.join(OsStr::from_bytes(name)))
            .collect())
    }

    /// The file as it was committed when the session began. If git has no such version, all of the file is new.
    pub fn earlier_text(&self, file: &Path) -> Vec<u8> {
        let Ok(relative) = file.strip_prefix(&self.root) else {
            return Vec::new();
        };
        let before = format!(
            "--before={} +0000",
            self.began.unwrap_or_else(hookward_sys::clock::now)
        );
        let commit = match self.git(&["rev-list", "-1", &before, "HEAD", "--"].map(OsStr::new)) {
            Ok(commit) if !commit.is_empty() => commit,
            _ => return Vec::new(),
        };
        let name = [commit.trim_ascii(), b":", relative.as_os_str().as_bytes()].concat();
        self.git(&[
            OsStr::new("cat-file"),
            OsStr::new("blob"),
            OsStr::from_bytes(&name),
        ])
        .unwrap_or_else(|_| Vec::new())
    }

    /// The same for as long as the work tree's content is, and whether git vouches that it covers all of it.
    pub fn state(&self) -> (String, bool) {
        let (files, is_whole) = match self.uncommitted() {
            Ok(files) if self.git_dirs.is_some() => (BTreeSet::from_iter(files), true),
            _ => (self.files.clone(), false),
        };
        // Before the first commit there is no tree, and every file is uncommitted.
        let mut state = self
            .git(&["rev-parse", "HEAD^{tree}"].map(OsStr::new))
            .unwrap_or_else(|_| Vec::new());
        for file in files {
            let stamp = || {
                format!(
                    "{:?}",
                    file.metadata().map(|found| (found.len(), found.modified()))
                )
            };
            let content = storage::read(&file, JUDGED_FILE_BYTES)
                .map_or_else(|_| stamp(), |bytes| digest::sha256_hex(&bytes));
            state.extend([file.as_os_str().as_bytes(), b"\0", content.as_bytes()].concat());
        }
        (digest::sha256_hex(&state), is_whole)
    }
}
