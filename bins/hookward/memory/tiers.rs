//! `hookward memory promote`, `quarantine` and `restore`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hookward_core::notes::dates;
use hookward_core::notes::layout::Class;
use hookward_memory::Memory;
use hookward_memory::quarantine::Reach;
use hookward_memory::sync::State;
use hookward_memory::tier::{Tier, WAITING_DAYS};

use crate::{Health, person};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory promote user_editor.md")]
pub struct Promote {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also a note that is under seven days old, or shows signs of injection
    #[arg(long, short, alias = "force")]
    yes: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward memory quarantine project_deploy.md --reason 'I never said this'"
)]
pub struct Quarantine {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Kept in the note's header
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 2 if it fails the checks.\n\nExample:\n  hookward memory restore project_deploy.md"
)]
pub struct Restore {
    file: PathBuf,
    /// Only printed
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Overwrite the active note of that name, such as the last good version
    #[arg(long)]
    replace: bool,
    /// Also a note that shows signs of injection
    #[arg(long, short)]
    yes: bool,
}

impl Promote {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory promote")?;
        let mut promote = |file: &PathBuf| -> Result<bool> {
            let path = memory.locate(file, Class::Note)?;
            let shown = memory.checker.display(&path);
            let text = memory
                .read(&path)
                .with_context(|| format!("cannot read {shown}"))?;
            let doubt = memory
                .evaluate(&path, &text)
                .filter(|active| active.tier != Tier::Verified)
                .and_then(|active| {
                    let is_young = active
                        .date("created-at")
                        .is_some_and(|created| dates::days_since(created) < WAITING_DAYS);
                    active
                        .flagged
                        .then_some("shows signs of prompt injection")
                        .or(is_young.then_some("is under seven days old"))
                });
            if let Some(doubt) = doubt.filter(|_| !self.yes) {
                writeln!(out, "{shown} {doubt}.")?;
                if !person::confirms("Promote it all the same?")? {
                    return Ok(false);
                }
            }
            memory.promote(&path, &text)?;
            writeln!(out, "{shown} is verified.")?;
            Ok(true)
        };
        let done = self.files.iter().try_fold(true, |all, file| {
            Ok::<_, anyhow::Error>(promote(file)? && all)
        });
        memory.refresh_indexes().and(done).map(Health::good_if)
    }
}

impl Quarantine {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let done = self.files.iter().try_for_each(|file| {
            let moved = || {
                memory.locate(
                    file.file_name().map_or(file.as_path(), AsRef::as_ref),
                    Class::Quarantined,
                )
            };
            let path = memory
                .locate(file, Class::Note)
                .or_else(|error| moved().map_err(|_| error))?;
            let place = memory.quarantine(&path, self.reason.as_deref(), Reach::Synced)?;
            Ok(writeln!(
                out,
                "{} is in quarantine.",
                memory.checker.display(&place)
            )?)
        });
        memory.refresh_indexes().and(done).map(|()| Health::Good)
    }
}

impl Restore {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory restore")?;
        let entry = memory.locate(&self.file, Class::Quarantined)?;
        let (path, text) = memory.restorable(&entry)?;
        if let Some(failure) = memory.checker.failure(&path, &text) {
            writeln!(
                out,
                "{} stays in quarantine: {failure}. Edit it there, and try again.",
                memory.checker.display(&entry)
            )?;
            return Ok(Health::Code(2));
        }
        if !self.yes
            && memory
                .evaluate(&path, &text)
                .is_some_and(|active| active.flagged)
        {
            writeln!(
                out,
                "{} shows signs of prompt injection.",
                memory.checker.display(&entry)
            )?;
            if !person::confirms("Restore it as verified all the same?")? {
                return Ok(Health::Findings);
            }
        }
        // The version that stood in for a held one is in the history.
        memory.restore(
            &entry,
            self.replace || State::load(&memory.root)?.holds(&entry),
        )?;
        memory.refresh_indexes()?;
        let reason = self
            .reason
            .map(|reason| format!(" ({})", memory.checker.display(&reason)))
            .unwrap_or_default();
        writeln!(
            out,
            "{} is back, and verified{reason}.",
            memory.checker.display(&path)
        )?;
        Ok(Health::Good)
    }
}
