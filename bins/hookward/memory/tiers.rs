//! `hookward memory promote`, `quarantine` and `restore`: move notes between the trust tiers.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookward_core::notes::dates;
use hookward_core::notes::layout::Class;
use hookward_memory::quarantine::{IfExists, Reach};
use hookward_memory::tier::{Tier, WAITING_DAYS};
use hookward_memory::{ActiveNote, Memory};

use crate::{Health, person};

/// The arguments of `hookward memory promote`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory promote user_editor.md")]
pub struct Promote {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also a note that is under seven days old, or shows signs of injection
    #[arg(long, short, alias = "force")]
    yes: bool,
}

/// The arguments of `hookward memory quarantine`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward memory quarantine project_deploy.md \
    --reason 'I never said this'"
)]
pub struct Quarantine {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Kept in the note's header
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

/// The arguments of `hookward memory restore`.
#[derive(clap::Args)]
#[command(after_help = "Exit: 2 if it fails the checks.\n\n\
    Example:\n  hookward memory restore project_deploy.md")]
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

/// Returns the reason why promoting this note needs a confirmation, if there is one.
fn reason_to_confirm(active: &ActiveNote) -> Option<&'static str> {
    let age = active.date("created-at").map(dates::days_since);
    if active.tier == Tier::Verified {
        None
    } else if active.flagged {
        Some("shows signs of prompt injection")
    } else if age.is_some_and(|days| days < WAITING_DAYS) {
        Some("is under seven days old")
    } else {
        None
    }
}

impl Promote {
    /// Promotes the files, and regenerates the indexes even if one of them fails.
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory promote")?;
        let result = self.promote_all(memory, out);
        memory.refresh_indexes()?;
        result
    }

    fn promote_all(&self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let mut all_promoted = true;
        for file in &self.files {
            let path = memory.locate(file, Class::Note)?;
            let name = memory.checker.display(&path);
            let text = memory
                .read(&path)
                .with_context(|| format!("cannot read {name}"))?;
            if !self.yes
                && let Some(active) = memory.load_note(&path, &text)
                && let Some(reason) = reason_to_confirm(&active)
            {
                writeln!(out, "{name} {reason}.")?;
                if !person::confirms("Promote it all the same?")? {
                    all_promoted = false;
                    continue;
                }
            }
            memory.promote(&path, &text)?;
            writeln!(out, "{name} is verified.")?;
        }
        Ok(Health::good_if(all_promoted))
    }
}

/// Finds a note, or else the quarantine entry of that name, so that the command can be repeated.
fn locate_note_or_entry(memory: &Memory, file: &Path) -> Result<String> {
    let name = file.file_name().map_or(file, Path::new);
    memory
        .locate(file, Class::Note)
        .or_else(|error| memory.locate(name, Class::Quarantined).map_err(|_| error))
}

impl Quarantine {
    /// Quarantines the files, and regenerates the indexes even if one of them fails.
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let result = self.quarantine_all(memory, out);
        memory.refresh_indexes()?;
        result
    }

    fn quarantine_all(&self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        for file in &self.files {
            let path = locate_note_or_entry(memory, file)?;
            let entry = memory.quarantine(&path, self.reason.as_deref(), Reach::Synced)?;
            writeln!(out, "{} is in quarantine.", memory.checker.display(&entry))?;
        }
        Ok(Health::Good)
    }
}

impl Restore {
    /// Restores the entry as a verified note, if it passes the checks.
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory restore")?;
        let entry = memory.locate(&self.file, Class::Quarantined)?;
        let name = memory.checker.display(&entry);
        let (path, text) = memory.restored_path_and_text(&entry)?;
        if let Some(failure) = memory.checker.failure(&path, &text) {
            writeln!(
                out,
                "{name} stays in quarantine: {failure}. Edit it there, and try again."
            )?;
            return Ok(Health::Code(2));
        }
        let note = memory.load_note(&path, &text);
        if !self.yes && note.is_some_and(|active| active.flagged) {
            writeln!(out, "{name} shows signs of prompt injection.")?;
            if !person::confirms("Restore it as verified all the same?")? {
                return Ok(Health::Findings);
            }
        }
        let if_exists = if self.replace {
            IfExists::Replace
        } else {
            IfExists::Fail
        };
        memory.restore(&entry, if_exists)?;
        memory.refresh_indexes()?;
        let reason = match &self.reason {
            Some(reason) => format!(" ({})", memory.checker.display(reason)),
            None => String::new(),
        };
        writeln!(
            out,
            "{} is back, and verified{reason}.",
            memory.checker.display(&path)
        )?;
        Ok(Health::Good)
    }
}
