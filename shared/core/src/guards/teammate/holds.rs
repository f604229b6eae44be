//! Counting holds, so that no teammate is held for ever. Codex has no cap of its own.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use hookward_support::text::{printable, printable_path, shortened};
use serde::{Deserialize, Serialize};

use super::Objection;
use crate::decision::verdict::{Verdict, Warning};
use crate::hosts::Event;
use crate::journal::alerts;
use crate::journal::alerts::Severity;
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

const MAX_HOLDS: u32 = 3;
const MAX_SHOWN: usize = 20;

#[derive(Default, Serialize, Deserialize)]
struct Count {
    running: u32,
    /// The findings that it has already been held for.
    held_for: BTreeSet<String>,
}

/// `event` is `None` when the input could not be read.
pub fn settle(
    dirs: &Dirs,
    project: &Project,
    event: Option<&Event>,
    objections: Vec<Objection>,
) -> Verdict {
    let who = event.map_or_else(String::new, |event| {
        format!("{}\0{}", event.session, event.agent)
    });
    let shown = || objections.iter().take(MAX_SHOWN);
    let mut summary = shown()
        .map(|objection| objection.summary.as_str())
        .collect::<Vec<_>>()
        .join("; ");
    if objections.len() > MAX_SHOWN {
        summary += &format!("; and {} more", objections.len() - MAX_SHOWN);
    }
    let why = match count(dirs, project, &who, &objections) {
        _ if objections.is_empty() => return Verdict::Pass,
        Ok(None) => {
            let detail = shown()
                .map(|each| format!("\n- {}{}", each.summary, each.detail))
                .collect();
            return Verdict::Hold {
                rule: objections[0].rule,
                summary,
                detail,
            };
        }
        Ok(Some(why)) => why.to_owned(),
        Err(error) => format!("since its holds cannot be counted ({error})"),
    };
    let name = event
        .map(|event| &event.agent_name)
        .filter(|name| !name.is_empty());
    let name = name.map_or_else(
        || "an agent".to_owned(),
        |name| format!("the teammate {:?}", printable(&shortened(name, 40))),
    );
    let text = format!("{name} was let go {why}, although {summary}.");
    // The warning says the same, so a failure to keep the alert loses little.
    let _ = alerts::raise(dirs, project.main_root(), Severity::Warn, &text);
    Verdict::Warn(Warning::for_person("let-go", text))
}

/// `None` to hold, else why not.
fn count(
    dirs: &Dirs,
    project: &Project,
    who: &str,
    objections: &[Objection],
) -> io::Result<Option<&'static str>> {
    let folder = dirs.state_dir().join("holds");
    let file = folder.join(storage::name_for(&project.main_root().join(who)) + ".json");
    if objections.is_empty() {
        return storage::remove_if_present(&file).map(|()| None);
    }
    let _lock = storage::lock(&folder)?;
    let mut count = read_count(dirs, project, &file)?;
    let is_new = |each: &Objection| {
        each.fingerprint
            .as_ref()
            .is_none_or(|print| !count.held_for.contains(print))
    };
    let why = match () {
        () if !objections.iter().any(is_new) => Some("with no new finding"),
        () if count.running >= MAX_HOLDS => Some("after three holds"),
        () => None,
    };
    count.running = if why.is_none() { count.running + 1 } else { 0 };
    count.held_for = objections
        .iter()
        .filter_map(|each| each.fingerprint.clone())
        .collect();
    storage::write_json(&file, &count).map(|()| why)
}

/// A damaged count is set aside and starts again, which costs at most three more holds.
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
