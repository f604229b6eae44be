//! `hookward pause`, `allow` and `resume`: the guards lifted for a time.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};
use hookward_analysis::disk::LastLink;
use hookward_core::journal::{AccessedPath, Entry};
use hookward_core::policy::allowance::Allowances;
use hookward_core::policy::pause;
use hookward_core::repo::project::Project;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::{printable, printable_path};
use jiff::SignedDuration;

use crate::{Health, person, time};

/// The arguments of `hookward pause`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward pause --for 10m")]
pub struct Pause {
    /// How long, such as 90s, 10m or 2h; at most 24h
    #[arg(long = "for", value_name = "TIME", value_parser = time::parse_duration)]
    length: Duration,
}

/// The arguments of `hookward allow`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward allow .env.test --for 10m")]
pub struct Allow {
    /// A file, or a folder for all below it
    path: PathBuf,
    /// How long, such as 90s, 10m or 2h; at most 24h
    #[arg(long = "for", value_name = "TIME", value_parser = time::parse_duration)]
    length: Duration,
}

/// Writes to the journal, and only warns if that fails: pausing and resuming must still work.
fn record_if_possible(dirs: &Dirs, project: &Project, entry: Entry) {
    if let Err(error) = person::record(dirs, project, entry) {
        eprintln!("hookward: {}", printable(&format!("{error:#}")));
    }
}

impl Pause {
    /// Turns the guards off in this repository until the time is up.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        person::require_terminal("pause")?;
        let (dirs, project) = crate::dirs_and_project()?;
        let length = SignedDuration::try_from(self.length)?;
        pause::start(&dirs, &project, self.length)?;
        record_if_possible(
            &dirs,
            &project,
            Entry::note("pause", format!("The guards were paused for {length:#}.")),
        );
        let root = printable_path(project.main_root());
        writeln!(
            out,
            "The guards are off in {root} for {length:#}. `hookward resume` ends this early."
        )?;
        Ok(Health::Good)
    }
}

impl Allow {
    /// Lets agents access one path until the time is up.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        person::require_terminal("allow")?;
        let context = crate::context()?;
        let path = context
            .disk
            .resolve(&context.project.start.join(&self.path), LastLink::Follow);
        let shown = context.display(&path);
        let length = SignedDuration::try_from(self.length)?;
        if let Some(protection) = context.policy.fixed_protection(&context.disk, &path) {
            bail!("{shown} is {}, which no exception lifts", protection.reason);
        }
        ensure!(
            !context.dirs.home.starts_with(&path),
            "{shown} holds your whole home; name less, or use `hookward pause`"
        );
        let paths = vec![AccessedPath {
            effect: "allow".into(),
            path: path.to_string_lossy().into_owned(),
        }];
        let entry = Entry {
            paths,
            ..Entry::note("allow", format!("An exception was made for {length:#}."))
        };
        person::record(&context.dirs, &context.project, entry)?;
        Allowances::grant(
            &context.dirs,
            context.project.main_root(),
            &path,
            self.length,
        )?;
        writeln!(
            out,
            "An agent in this repository may read and write {shown} for {length:#}. \
             `hookward resume` ends this early."
        )?;
        Ok(Health::Good)
    }
}

/// Ends this repository's pause and its timed exceptions.
pub fn resume(out: &mut dyn Write) -> anyhow::Result<Health> {
    let (dirs, project) = crate::dirs_and_project()?;
    let lifted =
        usize::from(pause::end(&dirs, &project)?) + Allowances::end(&dirs, project.main_root())?;
    if lifted > 0 {
        record_if_possible(
            &dirs,
            &project,
            Entry::note(
                "resume",
                "The pause and the timed exceptions were ended.".into(),
            ),
        );
    }
    let state = if lifted > 0 {
        "are on again"
    } else {
        "were not paused"
    };
    writeln!(
        out,
        "The guards {state} in {}.",
        printable_path(project.main_root())
    )?;
    Ok(Health::Good)
}
