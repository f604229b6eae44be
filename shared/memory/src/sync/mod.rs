//! `hookward memory sync`: commits the local notes, exchanges commits with the remote, and updates
//! the working tree.
//!
//! Commits are built in memory and checked there. The working tree changes only after the branch
//! has, so a file from the remote is never active before it has passed its checks.
//!
//! One sync takes these steps, each in its own module:
//!
//! 1. `recovery` repairs the clone, and `obstacles` lists what cannot be read.
//! 2. `local` commits the changes in the working tree.
//! 3. `exchange` fetches. `attribution` records which key signed each incoming file, and
//!    `incoming` quarantines those that fail their checks.
//! 4. `outgoing` rebases the local commits on the result, with the help of `merge`.
//! 5. `checkout` updates the working tree. `held` keeps out the notes of unapproved signers.
//! 6. `exchange` pushes, and returns to step 3 if another machine pushed first.

mod attribution;
mod checkout;
mod dry_run;
mod exchange;
mod held;
mod incoming;
mod local;
mod lock;
mod machine;
mod merge;
mod obstacles;
mod outgoing;
mod recovery;
mod report;
mod run;
mod state;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_core::journal::alerts::{self, Severity};
use hookward_core::policy::context::Context;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::printable;
use lock::Lock;
pub(super) use lock::check_file as check_lock_file;
use report::Failure;
pub use report::{Level, Report};
use run::{Revision, SyncRun};
pub use state::State;

use crate::git::Git;
use crate::transport;

const MAX_ALERTS: usize = 10;

/// Which way commits travel between the clone and the remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Fetches, and then pushes.
    Both,
    /// Fetches, and does not push.
    Pull,
    /// Pushes, and fetches only if the push is refused.
    Push,
    /// Commits and updates the working tree, without contacting the remote.
    Neither,
}

/// The settings of one sync.
pub struct Options {
    /// The top folder of the clone.
    pub root: PathBuf,
    pub direction: Direction,
    /// Whether to report what would be done, and not do it.
    pub dry_run: bool,
    pub lock_file: PathBuf,
    /// How long to wait for another sync to end.
    pub lock_timeout: Duration,
    pub log_file: PathBuf,
    /// Where to write a git bundle of the branch, if one is wanted.
    pub bundle: Option<PathBuf>,
}

impl Options {
    /// Returns the default options for the clone at `root`.
    pub fn new(dirs: &Dirs, root: PathBuf, direction: Direction) -> Self {
        Self {
            root,
            direction,
            dry_run: false,
            lock_file: dirs.claude_dir.join(".memory-sync.lock"),
            lock_timeout: Duration::from_secs(30),
            log_file: dirs.claude_dir.join("logs/memory-sync.log"),
            bundle: None,
        }
    }
}

/// Runs one sync. Every error ends up in the report, which also has the exit code.
pub fn sync(context: &Context, options: &Options) -> Report {
    let started = Instant::now();
    let mut report = Report::default();
    match lock::open_for_append(&options.log_file) {
        Ok(log) => report.log = Some(log),
        Err(error) => report.warn("log", format!("the log cannot be written: {error}")),
    }
    match Lock::take(&options.lock_file, options.lock_timeout, &options.root) {
        Ok(_lock) => {
            let result =
                SyncRun::open(context, options, &mut report).and_then(|mut run| run.run(options));
            if let Err(error) = result {
                report.fail(
                    Failure::Repository,
                    "sync",
                    printable(&format!("{error:#}")),
                );
            }
        }
        Err(error) => report.fail(Failure::Lock, "lock", error.to_string()),
    }
    if !options.dry_run
        && let Err(error) = raise_alerts(context, options, &mut report)
    {
        report.warn("alert", format!("no alert can be raised: {error}"));
    }
    report.log_totals(started.elapsed());
    report
}

/// Raises the report's first alerts, and one more that counts the rest.
fn raise_alerts(context: &Context, options: &Options, report: &mut Report) -> Result<()> {
    let mut pending = std::mem::take(&mut report.alerts);
    if pending.len() > MAX_ALERTS {
        let more = pending.drain(MAX_ALERTS..).count();
        let log = context.display(&options.log_file);
        pending.push((
            Severity::Critical,
            format!("Memory sync: {more} more findings are in {log}"),
        ));
    }
    for (severity, message) in pending {
        alerts::raise(&context.dirs, &options.root, severity, &message)?;
    }
    Ok(())
}

/// Records that the person accepts the programs which the clone names for its remote.
pub(super) fn accept_programs(dirs: &Dirs, root: &Path) -> Result<()> {
    let options = Options::new(dirs, root.to_owned(), Direction::Neither);
    let _lock = Lock::take(&options.lock_file, options.lock_timeout, root)?;
    let mut state = State::load(root)?;
    transport::accept(&Git::at(root), &mut state)?;
    Ok(state.save(root)?)
}
