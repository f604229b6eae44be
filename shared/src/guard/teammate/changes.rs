//! Which files a teammate changed: by the journal, else by git.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use memchr::memmem;

use crate::context::Context;
use crate::host::Event;
use crate::journal::{Entry, Record, segments};
use crate::limits::JUDGED_FILE_BYTES;
use crate::project::work_tree_of;
use crate::{digest, process, storage};

/// A session is looked for in this many of the journal's newest files.
const SEGMENTS_READ: usize = 3;
/// By how much the disk's clock can lag.
const TICK: Duration = Duration::from_millis(10);

pub struct Work {
    /// The work tree that it is in.
    pub root: PathBuf,
    pub files: BTreeSet<PathBuf>,
    /// When its session was first seen, in seconds since 1970.
    began: Option<u64>,
}

pub fn of(context: &Context, event: &Event, is_teammate: bool) -> io::Result<Work> {
    let project = &context.project;
    let is_ours = |common: &Path| project.git.as_ref().is_some_and(|git| git.common == common);
    let tree = work_tree_of(&context.disk.real(&event.folder(context), true)).filter(|(_, git)| is_ours(&git.common));
    let root = tree.map_or_else(|| project.root.clone(), |(root, _)| root);
    let mut work = Work { root, files: BTreeSet::new(), began: None };
    let (mut is_complete, mut started, mut others) = (true, None, BTreeSet::new());
    each_record(context, &event.session, &mut |call| {
        if call.rule == "session-start" {
            started.get_or_insert(UNIX_EPOCH + Duration::from_millis(call.time));
        } else if matches!(&*call.verdict, "pass" | "failed") {
            work.began.get_or_insert(call.time / 1000);
            let is_own = !is_teammate || call.agent == event.agent;
            is_complete &= !(is_own && (call.more_paths || call.unseen_writes));
            let changed = call.paths.into_iter().filter(|each| matches!(&*each.effect, "write" | "create" | "delete"));
            if is_own { &mut work.files } else { &mut others }.extend(changed.map(|each| PathBuf::from(each.path)));
        }
    })?;
    // A folder, or a path that could not be worked out, stands for whatever git sees there.
    let is_vague = |path: &PathBuf| path.is_dir() || path.to_string_lossy().contains('…');
    if work.began.is_none() || !is_complete {
        // What changed during the session, and is on nobody else's record, may be its doing.
        let is_older = |file: &Path| {
            file.metadata().and_then(|found| found.modified()).is_ok_and(|time| Some(time + TICK) < started)
        };
        let unclaimed =
            work.uncommitted().unwrap_or_default().into_iter().filter(|file| !others.contains(file) && !is_older(file));
        work.files.retain(|path| !is_vague(path));
        work.files.extend(unclaimed);
    } else if work.files.iter().any(is_vague) {
        let vague: Vec<_> = work.files.extract_if(.., is_vague).collect();
        let below = |file: &PathBuf| vague.iter().any(|path| file.starts_with(path) || !path.is_dir());
        work.files.extend(work.uncommitted().unwrap_or_default().into_iter().filter(below));
    }
    Ok(work)
}

fn each_record(context: &Context, session: &str, visit: &mut dyn FnMut(Entry)) -> io::Result<()> {
    context.journal().settle()?;
    let (firsts, finder) = (segments::list(&context.places)?, memmem::Finder::new(session));
    for first in &firsts[firsts.len().saturating_sub(SEGMENTS_READ)..] {
        segments::each_line(&File::open(segments::path(&context.places, *first))?, 0, &mut |_, line| {
            let entry = finder.find(line).and_then(|_| Record::parse(line)).map(|record| record.entry);
            entry.filter(|entry| entry.session == session).into_iter().for_each(&mut *visit);
            Ok(())
        })?;
    }
    Ok(())
}

impl Work {
    fn git(&self, arguments: &[&OsStr]) -> Option<Vec<u8>> {
        let output = process::git(&self.root).arg("--no-optional-locks").args(arguments).output().ok()?;
        output.status.success().then_some(output.stdout)
    }

    /// `None` outside git.
    fn uncommitted(&self) -> Option<Vec<PathBuf>> {
        let status =
            self.git(&["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"].map(OsStr::new))?;
        Some(
            status
                .split(|byte| *byte == 0)
                .filter_map(|line| Some(self.root.join(OsStr::from_bytes(line.get(3..)?))))
                .collect(),
        )
    }

    /// The file as it was committed when the session began.
    pub fn earlier_text(&self, file: &Path) -> Option<Vec<u8>> {
        let before = format!("--before={} +0000", self.began.unwrap_or_else(crate::clock::now));
        let commit = self.git(&["rev-list", "-1", &before, "HEAD"].map(OsStr::new)).filter(|hash| !hash.is_empty())?;
        let name = [commit.trim_ascii(), b":", file.strip_prefix(&self.root).ok()?.as_os_str().as_bytes()].concat();
        self.git(&[OsStr::new("cat-file"), OsStr::new("blob"), OsStr::from_bytes(&name)])
    }

    /// The same for as long as the work tree's content is, and whether git vouches that it covers all of it.
    pub fn state(&self) -> (String, bool) {
        let uncommitted = self.uncommitted();
        let mut state = self.git(&["rev-parse", "HEAD^{tree}"].map(OsStr::new)).unwrap_or_default();
        let files: BTreeSet<_> =
            uncommitted.iter().flatten().chain(self.files.iter().filter(|_| uncommitted.is_none())).collect();
        for file in files {
            let stamp = || format!("{:?}", file.metadata().ok().map(|found| (found.len(), found.modified().ok())));
            let content =
                storage::read(file, JUDGED_FILE_BYTES).map_or_else(|_| stamp(), |bytes| digest::sha256_hex(&bytes));
            state.extend([file.as_os_str().as_bytes(), b"\0", content.as_bytes()].concat());
        }
        (digest::sha256_hex(&state), uncommitted.is_some())
    }
}
