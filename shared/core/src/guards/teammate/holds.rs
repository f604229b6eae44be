//! Counting holds, so that no teammate is held for ever. Not every host has a cap of its own.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use hookward_support::text::{printable, printable_path, shortened};
use serde::{Deserialize, Serialize};

use super::Objection;
use crate::decision::{Block, Verdict, Warning};
use crate::hosts::Event;
use crate::journal::alerts;
use crate::journal::alerts::Severity;
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

const MAX_HOLDS: u32 = 3;
const MAX_SHOWN: usize = 20;

/// The stored count of one agent's holds.
#[derive(Default, Serialize, Deserialize)]
struct Count {
    /// How many times in a row it has been held.
    running: u32,
    /// The fingerprints of the findings that it was last held for.
    held_for: BTreeSet<String>,
}

/// What happens to an agent whose work has objections.
#[derive(Debug, PartialEq, Eq)]
enum Outcome {
    Hold,
    /// It is let go, with the cause as part of a sentence.
    Release(&'static str),
}

/// Holds an agent for these objections, unless it has been held enough. `event` is `None` when the
/// input could not be read.
pub fn decide(
    dirs: &Dirs,
    project: &Project,
    event: Option<&Event>,
    objections: &[Objection],
) -> Verdict {
    let file = count_file(dirs, project, event);
    let Some(first) = objections.first() else {
        // A count that stays can only let this agent go sooner.
        let _ = storage::remove_if_present(&file);
        return Verdict::Pass;
    };
    let summary = summary(objections);
    let cause = match update_count(dirs, project, &file, objections) {
        // The details hold a program's output, so they go in the part that is never recorded.
        Ok(Outcome::Hold) => {
            return Verdict::Block(Block::new(first.rule, summary, details(objections)));
        }
        Ok(Outcome::Release(cause)) => cause.to_owned(),
        Err(error) => format!("since its holds cannot be counted ({error})"),
    };
    let text = format!("{} was let go {cause}, although {summary}.", name(event));
    // The warning says the same, so a failure to keep the alert loses little.
    let _ = alerts::raise(dirs, project.main_root(), Severity::Warn, &text);
    Verdict::Warn(Warning::for_person("let-go", text))
}

fn summary(objections: &[Objection]) -> String {
    let shown = objections.iter().take(MAX_SHOWN);
    let mut lines: Vec<_> = shown.map(|objection| objection.summary.clone()).collect();
    if objections.len() > MAX_SHOWN {
        lines.push(format!("and {} more", objections.len() - MAX_SHOWN));
    }
    lines.join("; ")
}

fn details(objections: &[Objection]) -> String {
    let shown = objections.iter().take(MAX_SHOWN);
    shown
        .map(|objection| format!("\n- {}{}", objection.summary, objection.detail))
        .collect()
}

fn name(event: Option<&Event>) -> String {
    match event.map(|event| event.agent_name.as_str()) {
        None | Some("") => "an agent".to_owned(),
        Some(name) => format!("the teammate {:?}", printable(&shortened(name, 40))),
    }
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("holds")
}

fn count_file(dirs: &Dirs, project: &Project, event: Option<&Event>) -> PathBuf {
    let agent = match event {
        Some(event) => format!("{}\0{}", event.session, event.agent),
        None => String::new(),
    };
    folder(dirs).join(storage::name_for(&project.main_root().join(agent)) + ".json")
}

fn update_count(
    dirs: &Dirs,
    project: &Project,
    file: &Path,
    objections: &[Objection],
) -> io::Result<Outcome> {
    let _lock = storage::lock(&folder(dirs))?;
    let mut count = read_count(dirs, project, file)?;
    let outcome = count.advance(objections);
    storage::write_json(file, &count)?;
    Ok(outcome)
}

impl Count {
    /// Counts one more attempt to stop.
    fn advance(&mut self, objections: &[Objection]) -> Outcome {
        let is_new = |objection: &Objection| match &objection.fingerprint {
            Some(fingerprint) => !self.held_for.contains(fingerprint),
            None => true,
        };
        let outcome = if !objections.iter().any(is_new) {
            Outcome::Release("with no new finding")
        } else if self.running >= MAX_HOLDS {
            Outcome::Release("after three holds")
        } else {
            Outcome::Hold
        };
        self.running = match outcome {
            Outcome::Hold => self.running + 1,
            Outcome::Release(_) => 0,
        };
        self.held_for = objections
            .iter()
            .filter_map(|objection| objection.fingerprint.clone())
            .collect();
        outcome
    }
}

/// Reads a count. A damaged one is set aside and starts again, which costs at most three more holds.
fn read_count(dirs: &Dirs, project: &Project, file: &Path) -> io::Result<Count> {
    if let Ok(count) = storage::read_json(file) {
        return Ok(count);
    }
    let aside = storage::set_aside(file)?;
    let text = format!(
        "a count of an agent's holds was damaged and starts again. It is kept as {}.",
        printable_path(&aside)
    );
    // The hold matters more than this note of it.
    let _ = alerts::raise(dirs, project.main_root(), Severity::Warn, &text);
    Ok(Count::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(fingerprint: Option<&str>) -> [Objection; 1] {
        [Objection {
            rule: "test",
            fingerprint: fingerprint.map(str::to_owned),
            summary: String::new(),
            detail: String::new(),
        }]
    }

    #[test]
    fn one_finding_holds_once() {
        let mut count = Count::default();
        assert_eq!(count.advance(&finding(Some("a"))), Outcome::Hold);
        assert_eq!(count.advance(&finding(Some("b"))), Outcome::Hold);
        assert_ne!(count.advance(&finding(Some("b"))), Outcome::Hold);
    }

    #[test]
    fn no_agent_is_held_more_than_three_times_in_a_row() {
        let mut count = Count::default();
        let held = [(); 5].map(|()| count.advance(&finding(None)) == Outcome::Hold);
        assert_eq!(held, [true, true, true, false, true]);
    }
}
