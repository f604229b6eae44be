//! `hookward memory index` and `backfill`: regenerate the indexes, and complete notes' headers.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_memory::Memory;
use hookward_memory::backfill::{self, Backup};
use hookward_support::text::printable;

use crate::Health;

/// The arguments of `hookward memory index`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory index --check")]
pub struct Index {
    /// Change nothing: show what is out of date, and exit 1 if anything is
    #[arg(long)]
    check: bool,
}

/// Prints each line of `text` that `other` lacks, after `sign`.
fn print_extra_lines(sign: char, text: &str, other: &str, out: &mut dyn Write) -> Result<()> {
    let other: HashSet<_> = other.lines().collect();
    for line in text.lines().filter(|line| !other.contains(line)) {
        writeln!(out, "{sign}{}", printable(line))?;
    }
    Ok(())
}

impl Index {
    /// Regenerates the indexes, or with `--check` shows how they would change.
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let scan = memory.scan();
        let mut is_good = scan.failing.is_empty() && scan.unreadable.is_empty();
        for (file, new) in memory.indexes(&scan)? {
            let old = file.bytes.unwrap_or_default();
            if old == new.as_bytes() {
                continue;
            }
            let path = memory.checker.display(&file.path);
            if self.check {
                is_good = false;
                writeln!(out, "Out of date: {path}")?;
                let [old, new] = [&old, new.as_bytes()].map(|text| memory.checker.redacted(text));
                print_extra_lines('-', &old, &new, out)?;
                print_extra_lines('+', &new, &old, out)?;
            } else {
                writeln!(out, "Updated {path}")?;
            }
        }
        if !self.check {
            memory.write_indexes(&scan)?;
        }
        for failing in &scan.failing {
            let path = memory.checker.display(&failing.path);
            writeln!(out, "{path} fails its checks: {}", failing.reason)?;
        }
        for unreadable in &scan.unreadable {
            writeln!(out, "{}", memory.describe(unreadable))?;
        }
        Ok(Health::good_if(is_good))
    }
}

/// The arguments of `hookward memory backfill`.
#[derive(clap::Args)]
#[command(
    after_help = "Exit: 1 if a note could not be done, 2 if there are none.\n\n\
    Example:\n  hookward memory backfill --execute"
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
    /// Adds the missing keys to each note, or without `--execute` says which it would add.
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let folders = self.folders(context)?;
        let mut files = Vec::new();
        for folder in &folders {
            let notes = storage::if_present(super::notes_in(folder))
                .with_context(|| format!("cannot read {}", context.display(folder)))?;
            files.extend(notes.unwrap_or_default());
        }
        if files.is_empty() {
            writeln!(
                out,
                "There are no notes in {}.",
                context.display(&folders[0])
            )?;
            return Ok(Health::Code(2));
        }
        let (added, changed) = if self.execute {
            ("added", "changed")
        } else {
            ("would add", "would change with --execute")
        };
        let (mut changes, mut failures) = (0, 0);
        for file in &files {
            let name = context.display(file);
            match self.add_keys(file) {
                Ok(keys) if keys.is_empty() => {}
                Ok(keys) => {
                    changes += 1;
                    writeln!(out, "{name}: {added} {}", keys.join(", "))?;
                }
                Err(error) => {
                    failures += 1;
                    writeln!(out, "{name}: left as it is, because {error}")?;
                }
            }
        }
        writeln!(out, "{changes} of {} notes {changed}.", files.len())?;
        Ok(Health::good_if(failures == 0))
    }

    /// Returns the folders to work on. There is always at least one.
    fn folders(&self, context: &Context) -> Result<Vec<PathBuf>> {
        if let Some(folder) = &self.target_dir {
            return Ok(vec![folder.clone()]);
        }
        if !super::root(context).exists() {
            return Ok(vec![context.project.start.clone()]);
        }
        let memory = super::open(context)?;
        let folders = memory.note_folders();
        Ok(folders.iter().map(|name| memory.root.join(name)).collect())
    }

    /// Returns the keys that a note lacks, and with `--execute` adds them.
    fn add_keys(&self, file: &Path) -> Result<Vec<&'static str>> {
        let plan = backfill::Backfill::plan(file)?;
        if self.execute && !plan.keys.is_empty() {
            let backup = if self.no_backup {
                Backup::Skip
            } else {
                Backup::Keep
            };
            plan.apply(file, backup)?;
        }
        Ok(plan.keys)
    }
}
