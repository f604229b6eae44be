//! `hookward memory sync`: commits, pulls and pushes the notes.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hookward_core::policy::context::Context;
use hookward_memory::sync::{Direction, Level, Options, sync};

use super::from_env;
use crate::Health;

/// The arguments of `hookward memory sync`.
#[derive(clap::Args)]
#[command(
    after_help = "Exit: 0 done; done, but 1 a local note was set aside, 2 an incoming one was \
    quarantined, 3 there was a conflict; 4 push refused, 5 locked, 6 no clone or no remote; \
    64 bad usage.\n\n\
    Example:\n  hookward memory sync --bundle ~/memory.bundle"
)]
pub struct Sync {
    /// Say what would be done
    #[arg(long)]
    dry_run: bool,
    /// Do not push
    #[arg(long, conflicts_with = "push_only")]
    pull_only: bool,
    /// Fetch only if the push is refused
    #[arg(long)]
    push_only: bool,
    /// How long to wait for another sync
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    lock_timeout: u64,
    /// The clone [env: MEMORY_SYNC_CLONE]
    #[arg(long, value_name = "DIR")]
    clone_dir: Option<PathBuf>,
    /// The log [env: MEMORY_SYNC_LOG]
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// The lock [env: MEMORY_SYNC_LOCK]
    #[arg(long, value_name = "FILE")]
    lock_file: Option<PathBuf>,
    /// Also write an offline backup, from which git can clone
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Returns the default options, with the paths that the environment overrides.
fn options(context: &Context, direction: Direction) -> Options {
    let defaults = Options::new(&context.dirs, super::root(context), direction);
    Options {
        log_file: from_env("MEMORY_SYNC_LOG").unwrap_or(defaults.log_file),
        lock_file: from_env("MEMORY_SYNC_LOCK").unwrap_or(defaults.lock_file),
        ..defaults
    }
}

/// Syncs as a step of another command, and prints only what went wrong. Tells whether the sync got
/// to its end.
pub fn quietly(context: &Context, direction: Direction, out: &mut dyn Write) -> Result<bool> {
    let report = sync(context, &options(context, direction));
    for line in report.lines.iter().filter(|line| line.level != Level::Info) {
        writeln!(out, "{line}")?;
    }
    Ok(report.has_finished())
}

impl Sync {
    /// Syncs, and prints the report.
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let direction = match (self.pull_only, self.push_only) {
            (true, _) => Direction::Pull,
            (_, true) => Direction::Push,
            _ => Direction::Both,
        };
        let defaults = options(context, direction);
        let options = Options {
            root: self
                .clone_dir
                .map_or(Ok(defaults.root), std::path::absolute)?,
            log_file: self.log_file.unwrap_or(defaults.log_file),
            lock_file: self.lock_file.unwrap_or(defaults.lock_file),
            lock_timeout: Duration::from_secs(self.lock_timeout),
            dry_run: self.dry_run,
            bundle: self.bundle,
            direction,
        };
        let report = sync(context, &options);
        if self.json {
            writeln!(out, "{}", hookward_support::text::json(&report)?)?;
        } else {
            for line in &report.lines {
                writeln!(out, "{line}")?;
            }
        }
        Ok(Health::Code(report.exit_code))
    }
}
