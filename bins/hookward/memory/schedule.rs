//! `hookward memory schedule`: installs or removes the timers for sync, audit and review.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use hookward_installer::Mode;
use hookward_installer::schedule::{self, Scheduler};

use crate::{Health, install, person};

const DEFAULT_SCHEDULER: &str = if cfg!(target_os = "macos") {
    "launchd"
} else {
    "systemd"
};

/// The arguments of `hookward memory schedule`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory schedule install --semantic-review")]
pub struct Schedule {
    #[arg(value_parser = ["install", "remove"], default_value = "install")]
    action: String,
    /// The same as `remove`
    #[arg(long)]
    remove: bool,
    /// Also ask a model each month
    #[arg(long)]
    semantic_review: bool,
    #[arg(long, value_parser = ["systemd", "launchd"], default_value = DEFAULT_SCHEDULER)]
    scheduler: String,
    /// Stage the units under this folder, and activate none
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Say what would change
    #[arg(long)]
    dry_run: bool,
}

impl Schedule {
    /// Installs or removes the scheduler's units, and prints what changed.
    pub fn run(self, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory schedule")?;
        let mode = Mode::from_flag(self.dry_run);
        let staged_for_launchd = std::env::var_os("LAUNCHD_TARGET_DIR").is_some()
            && std::env::var_os("SYSTEMD_USER_DIR").is_none();
        let scheduler = if self.scheduler == "launchd" || staged_for_launchd {
            Scheduler::Launchd
        } else {
            Scheduler::Systemd
        };
        let options = schedule::Options {
            scheduler,
            remove: self.remove || self.action == "remove",
            semantic_review: self.semantic_review,
            mode,
        };
        let host_paths = crate::host_paths(self.prefix.as_deref())?;
        install::print(
            &schedule::schedule(&host_paths, &options)?,
            &host_paths,
            mode,
            out,
        )
        .map(|()| Health::Good)
    }
}
