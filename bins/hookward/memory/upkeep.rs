//! `hookward memory index` and `backfill`.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_memory::{Memory, backfill};
use hookward_support::text::printable;

use crate::Health;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory index --check")]
pub struct Index {
    /// Change nothing: show what is out of date, and exit 1 if anything is
    #[arg(long)]
    check: bool,
}

impl Index {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let survey = memory.survey();
        let mut is_current = true;
        for (file, text) in memory.indexes(&survey)? {
            let (path, old) = (file.path, file.bytes.unwrap_or_default());
            if old == text.as_bytes() {
                continue;
            }
            is_current = false;
            writeln!(
                out,
                "{} {}",
                if self.check {
                    "Out of date:"
                } else {
                    "Updated"
                },
                memory.checker.display(&path)
            )?;
            let [old, new] = [&old, text.as_bytes()].map(|bytes| memory.checker.cleaned(bytes));
            for (sign, one, other) in [('-', &old, &new), ('+', &new, &old)]
                .into_iter()
                .filter(|_| self.check)
            {
                let other: HashSet<_> = other.lines().collect();
                one.lines()
                    .filter(|line| !other.contains(line))
                    .try_for_each(|line| writeln!(out, "{sign}{}", printable(line)))?;
            }
        }
        if !self.check {
            memory.write_indexes(&survey)?;
        }
        for failing in &survey.failing {
            writeln!(
                out,
                "{} fails its checks: {}",
                memory.checker.display(&failing.path),
                failing.reason
            )?;
        }
        for unreadable in &survey.unreadable {
            writeln!(out, "{}", memory.describe(unreadable))?;
        }
        Ok(Health::good_if(
            survey.failing.is_empty()
                && survey.unreadable.is_empty()
                && (is_current || !self.check),
        ))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 1 if a note could not be done, 2 if there are none.\n\nExample:\n  hookward memory backfill --execute"
)]
pub struct Backfill {
    /// Change the notes (default: only say what would change)
    #[arg(long)]
    execute: bool,
    /// A folder of notes (default: all in the memory repository, else this folder)
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Keep no copy of each note as it was
    #[arg(long)]
    no_backup: bool,
}

impl Backfill {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let folders = match (self.target_dir, super::open(context)) {
            (Some(folder), _) => vec![folder],
            (None, Ok(memory)) => memory
                .note_folders()
                .iter()
                .map(|folder| memory.root.join(folder))
                .collect(),
            (None, Err(error)) if super::root(context).exists() => return Err(error),
            (None, Err(_)) => vec![context.project.start.clone()],
        };
        let mut files = Vec::new();
        for folder in &folders {
            let listed = storage::if_present(super::notes_in(folder));
            files.extend(
                listed
                    .with_context(|| format!("cannot read {}", context.display(folder)))?
                    .unwrap_or_default(),
            );
        }
        if files.is_empty() {
            writeln!(
                out,
                "There are no notes in {}.",
                context.display(&folders[0])
            )?;
            return Ok(Health::Code(2));
        }
        let (mut changed, mut failed) = (0, 0);
        for file in &files {
            let fill = |plan: backfill::Backfill| match self.execute && !plan.keys.is_empty() {
                true => plan.carry_out(file, !self.no_backup).map(|()| plan.keys),
                false => Ok(plan.keys),
            };
            match backfill::Backfill::plan(file).and_then(fill) {
                Ok(keys) if keys.is_empty() => {}
                Ok(keys) => {
                    changed += 1;
                    writeln!(
                        out,
                        "{}: {} {}",
                        context.display(file),
                        if self.execute { "added" } else { "would add" },
                        keys.join(", ")
                    )?;
                }
                Err(error) => {
                    failed += 1;
                    writeln!(
                        out,
                        "{}: left as it is, because {error}",
                        context.display(file)
                    )?;
                }
            }
        }
        let verb = if self.execute {
            "changed"
        } else {
            "would change with --execute"
        };
        writeln!(out, "{changed} of {} notes {verb}.", files.len())?;
        Ok(Health::good_if(failed == 0))
    }
}
