//! Finds the files that an agent changed: by the journal where that is complete, else by git.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use memchr::memmem;

use super::work::Work;
use crate::hosts::{Event, EventKind};
use crate::journal::{Entry, Record, segments};
use crate::policy::context::Context;
use crate::storage;

/// A session is looked for in this many of the journal's newest files, and then as far back as its
/// records go.
const MIN_SEGMENTS_READ: usize = 3;
/// A file's time can lag behind the clock by this much.
const FILE_TIME_LAG: Duration = Duration::from_millis(10);

/// What the journal says of one session.
#[derive(Default)]
struct History {
    started: Option<SystemTime>,
    /// When the first call was made, in seconds since 1970.
    first_call: Option<u64>,
    /// The paths that this agent changed.
    own: BTreeSet<PathBuf>,
    /// The paths that other agents of the session changed.
    others: BTreeSet<PathBuf>,
    /// One of this agent's calls may have changed files that its record does not list.
    has_gaps: bool,
}

/// Returns the work of the agent that wants to stop. The main agent answers for the whole session.
pub fn find<'a>(context: &'a Context, event: &Event) -> io::Result<Work<'a>> {
    let mut history = History::default();
    for entry in session_entries(context, &event.session)? {
        history.add(entry, event);
    }
    let mut work = Work::new(context, &event.folder(context));
    let (vague, exact): (Vec<_>, Vec<_>) = history.own.iter().partition(|path| is_vague(path));
    let mut from_git = Vec::new();
    if history.first_call.is_none() || history.has_gaps {
        // What changed during the session, and is on nobody else's record, may be this agent's.
        from_git = work.uncommitted()?;
        from_git.retain(|file| !history.others.contains(file) && !history.predates_session(file));
    } else if !vague.is_empty() {
        from_git = work.uncommitted()?;
        from_git.retain(|file| {
            vague
                .iter()
                .any(|path| file.starts_with(path) || !path.is_dir())
        });
    }
    work.files = exact.into_iter().cloned().chain(from_git).collect();
    work.first_call = history.first_call;
    Ok(work)
}

/// Tells whether a recorded path is a folder or could not be worked out. It then stands for
/// whatever git sees there.
fn is_vague(path: &Path) -> bool {
    // The journal writes an unknown part as an ellipsis, and a byte that is no text as U+FFFD.
    let marks = ['…', char::REPLACEMENT_CHARACTER];
    path.is_dir() || path.to_string_lossy().contains(marks)
}

impl History {
    fn add(&mut self, entry: Entry, event: &Event) {
        if entry.is_session_start() {
            self.started
                .get_or_insert(UNIX_EPOCH + Duration::from_millis(entry.time));
            return;
        }
        let has_run = matches!(&*entry.verdict, "pass" | "failed");
        if !has_run {
            return;
        }
        self.first_call.get_or_insert(entry.time / 1000);
        let changed = entry
            .paths
            .into_iter()
            .filter(|touched| matches!(&*touched.effect, "write" | "create" | "delete"))
            .map(|touched| PathBuf::from(touched.path));
        if event.kind == EventKind::Stop || entry.agent == event.agent {
            self.has_gaps |= entry.more_paths || entry.unseen_writes;
            self.own.extend(changed);
        } else {
            self.others.extend(changed);
        }
    }

    /// Tells whether the file is known to have been last written before the session began.
    fn predates_session(&self, file: &Path) -> bool {
        match (
            file.metadata().and_then(|found| found.modified()),
            self.started,
        ) {
            (Ok(modified), Some(started)) => modified + FILE_TIME_LAG < started,
            _ => false,
        }
    }
}

/// Returns the journal's entries of one session, oldest first.
fn session_entries(context: &Context, session: &str) -> io::Result<Vec<Entry>> {
    context.journal().flush()?;
    // Searching a line for the id is far cheaper than parsing it.
    let finder = memmem::Finder::new(session);
    let mut newest_first = Vec::new();
    for segment in segments::list(&context.dirs)?.into_iter().rev() {
        let (file, _) = storage::open_regular(&segments::path(&context.dirs, segment))?;
        let mut entries = Vec::new();
        segments::each_line(&file, 0, &mut |_, line| {
            if finder.find(line).is_some()
                && let Some(record) = Record::parse(line)
                && record.entry.session == session
            {
                entries.push(record.entry);
            }
            Ok(())
        })?;
        if entries.is_empty() && newest_first.len() + 1 >= MIN_SEGMENTS_READ {
            break;
        }
        newest_first.push(entries);
    }
    Ok(newest_first.into_iter().rev().flatten().collect())
}
