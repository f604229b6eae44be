//! `hookward memory sync`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hookward_core::policy::context::Context;
use hookward_memory::sync::{Direction, Options, Report, sync};

use super::from_env;
use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 0 done; done, but 1 a local note was set aside, 2 an incoming one was quarantined, 3 there was a \
    conflict; 4 push refused, 5 locked, 6 no clone or no remote; 64 bad usage.\n\n\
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

fn options(context: &Context, direction: Direction) -> Options {
    let usual = Options::new(&context.dirs, super::root(context), direction);
    Options {
        log_file: from_env("MEMORY_SYNC_LOG").unwrap_or(usual.log_file),
        lock_file: from_env("MEMORY_SYNC_LOCK").unwrap_or(usual.lock_file),
        ..usual
    }
}

fn print(report: &Report, with_info: bool, out: &mut dyn Write) -> Result<()> {
    for line in report
        .lines
        .iter()
        .filter(|line| with_info || line.level != "INFO")
    {
        writeln!(out, "{} {}: {}", line.level, line.stage, line.message)?;
    }
    Ok(())
}

/// As a step of another command: says only what went wrong. Whether it got to its end.
pub fn quietly(context: &Context, direction: Direction, out: &mut dyn Write) -> Result<bool> {
    let report = sync(context, &options(context, direction));
    print(&report, false, out).map(|()| report.exit_code <= 3)
}

impl Sync {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let direction = match (self.pull_only, self.push_only) {
            (true, _) => Direction::Pull,
            (_, true) => Direction::Push,
            _ => Direction::Both,
        };
        let usual = options(context, direction);
        let options = Options {
            root: self.clone_dir.map_or(Ok(usual.root), std::path::absolute)?,
            log_file: self.log_file.unwrap_or(usual.log_file),
            lock_file: self.lock_file.unwrap_or(usual.lock_file),
            lock_timeout: Duration::from_secs(self.lock_timeout),
            dry_run: self.dry_run,
            bundle: self.bundle,
            direction,
        };
        let report = sync(context, &options);
        if self.json {
            writeln!(out, "{}", hookward_support::text::json(&report)?)?;
        } else {
            print(&report, true, out)?;
        }
        Ok(Health::Code(report.exit_code))
    }
}
