//! `hookward memory review`: the audit's findings, one note at a time.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_memory::Memory;
use hookward_memory::audit::{Category, Limits};
use hookward_memory::quarantine::Reach;
use hookward_memory::sync::{Direction, State};
use hookward_memory::tier::Tier;
use hookward_support::text::printable;
use hookward_sys::terminal::Terminal;

use crate::{Health, person};

const MAX_FAILURES: u32 = 3;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory review --category stale --limit 10")]
pub struct Review {
    #[arg(long, default_value = "all", value_parser = ["flagged", "stale", "duplicate", "broken-ref", "unused", "inferred", "all"])]
    category: String,
    /// At most this many notes
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

enum Step {
    Done(&'static str),
    Again,
    Quit,
}

fn edit(memory: &Memory, path: &str) -> Result<()> {
    ensure!(
        memory.read(path).is_ok(),
        "it is no file that can be edited"
    );
    // The variable may hold flags, so a shell reads it. The path stays an argument.
    let status = Command::new("sh")
        .args(["-c", "${VISUAL:-${EDITOR:-vi}} \"$1\"", "sh"])
        .arg(memory.root.join(path))
        .status()?;
    ensure!(status.success(), "the editor ended with {status}");
    Ok(())
}

fn step(memory: &Memory, path: &str, reasons: &[String], out: &mut dyn Write) -> Result<Step> {
    #[expect(
        clippy::disallowed_methods,
        reason = "the reasons say why it cannot be read, and it cannot be promoted"
    )]
    let text = memory.read(path).unwrap_or_default();
    let is_quarantined = layout::class(path) == Class::Quarantined;
    let is_verified = memory
        .evaluate(path, &text)
        .is_some_and(|active| active.tier == Tier::Verified);
    let tier = if is_quarantined {
        "quarantined"
    } else if is_verified {
        "verified"
    } else {
        "inferred"
    };
    writeln!(out, "\n{} ({tier})", memory.checker.display(path))?;
    reasons.iter().try_for_each(|reason| {
        writeln!(
            out,
            "  ! {}",
            printable(&memory.checker.cleaned(reason.as_bytes()))
        )
    })?;
    memory
        .checker
        .cleaned(&text)
        .lines()
        .try_for_each(|line| writeln!(out, "  | {}", printable(line)))?;
    let choices = if is_quarantined {
        "[k]eep there, [r]estore"
    } else {
        "[k]eep, [p]romote, [n] quarantine"
    };
    let question = format!("{choices}, [e]dit, [s]kip, [q]uit");
    let Some(answer) = Terminal::open()?.choice(&question, Duration::MAX, &|| true)? else {
        return Ok(Step::Quit);
    };
    let vouches = matches!(&*answer, "p" | "promote" | "r" | "restore")
        || is_verified && matches!(&*answer, "k" | "keep" | "y");
    ensure!(
        !vouches || memory.read(path)? == text,
        "it changed while it was shown"
    );
    Ok(match (&*answer, is_quarantined) {
        ("k" | "keep" | "y", _) if is_verified => {
            memory.promote(path, &text).map(|()| Step::Done("kept"))?
        }
        ("k" | "keep" | "y", _) => Step::Done("kept"),
        ("p" | "promote", false) => memory
            .promote(path, &text)
            .map(|()| Step::Done("promoted"))?,
        ("n" | "quarantine", false) => memory
            .quarantine(path, Some("in review"), Reach::Synced)
            .map(|_| Step::Done("quarantined"))?,
        ("r" | "restore", true) => memory
            .restore(path, State::load(&memory.root)?.holds(path))
            .map(|_| Step::Done("restored"))?,
        ("e" | "edit", _) => {
            edit(memory, path)?;
            if let Some(failure) = memory.checker.failure(path, &memory.read(path)?) {
                bail!("it fails its checks now: {failure}");
            }
            Step::Again
        }
        ("s" | "skip", _) => Step::Done("skipped"),
        ("q" | "quit", _) => Step::Quit,
        _ => Step::Again,
    })
}

impl Review {
    fn queue(&self, memory: &Memory) -> Result<BTreeMap<String, Vec<String>>> {
        if self.category == "inferred" {
            return Ok(memory
                .notes()
                .into_iter()
                .filter(|it| it.tier == Tier::Inferred)
                .map(|it| (it.path, Vec::new()))
                .collect());
        }
        let is_wanted = |category: Category| {
            self.category == "all" || serde_json::json!(category) == *self.category
        };
        let mut queue: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in memory
            .audit(&Limits::default())?
            .findings
            .into_iter()
            .filter(|finding| is_wanted(finding.category))
        {
            queue.entry(finding.path).or_default().push(finding.reason);
        }
        Ok(queue)
    }

    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::require_terminal("memory review")?;
        let mut totals: BTreeMap<&str, usize> = BTreeMap::new();
        'notes: for (path, reasons) in self
            .queue(memory)?
            .iter()
            .take(self.limit.unwrap_or(usize::MAX))
        {
            let mut failures = 0;
            while failures < MAX_FAILURES {
                match step(memory, path, reasons, out) {
                    Ok(Step::Done(what)) => {
                        *totals.entry(what).or_default() += 1;
                        continue 'notes;
                    }
                    Ok(Step::Again) => {}
                    Ok(Step::Quit) => break,
                    Err(error) => {
                        failures += 1;
                        writeln!(out, "Not done: {}", printable(&format!("{error:#}")))?;
                    }
                }
            }
            break;
        }
        // An edit may have left a note that fails, or a signature that no longer fits.
        memory.tidy()?;
        let done: Vec<_> = totals
            .iter()
            .map(|(what, count)| format!("{count} {what}"))
            .collect();
        writeln!(
            out,
            "\n{}.",
            if done.is_empty() {
                "Nothing was reviewed".into()
            } else {
                done.join(", ")
            }
        )?;
        if totals.keys().any(|what| *what != "skipped") && person::confirms("Sync now?")? {
            return super::sync::quietly(memory.context, Direction::Both, out).map(Health::good_if);
        }
        Ok(Health::Good)
    }
}
