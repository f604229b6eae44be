//! A record as one line.

use std::path::Path;

use hookward_core::journal::{Entry, Record};
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::{printable, short_path};
use serde_json::{Value, json};

use crate::time;

const PATHS_SHOWN: usize = 4;

/// Every key is there for every record.
pub fn json(Record { seq, entry, .. }: Record) -> String {
    let text = |text: String| {
        if text.is_empty() {
            Value::Null
        } else {
            text.into()
        }
    };
    let Entry {
        time,
        verdict,
        hook,
        host,
        session,
        agent,
        project,
        tool,
        call,
        command,
        paths,
        more_paths,
        rule,
        message,
        ..
    } = entry;
    json!({
        "seq": seq, "time": time::stamp(time).to_string(), "verdict": verdict, "hook": hook, "host": host,
        "session": text(session), "agent": text(agent), "project": text(project), "tool": text(tool), "call": text(call),
        "command": text(command), "paths": paths, "more_paths": more_paths, "rule": text(rule), "message": text(message),
    })
    .to_string()
}

pub fn path(dirs: &Dirs, entry: &Entry, path: &str) -> String {
    short_path(Path::new(path), Path::new(&entry.project), &dirs.home)
}

/// What happened, fit for a terminal.
pub fn detail(dirs: &Dirs, entry: &Entry) -> String {
    let shown = entry.paths.iter().take(PATHS_SHOWN);
    let mut paths: Vec<_> = shown
        .map(|each| format!("{} {}", each.effect, path(dirs, entry, &each.path)))
        .collect();
    paths.extend(
        (entry.paths.len() > PATHS_SHOWN)
            .then(|| format!("and {} more", entry.paths.len() - PATHS_SHOWN)),
    );
    let command = if entry.command.is_empty() {
        String::new()
    } else {
        format!("$ {}", entry.command)
    };
    let ruling = if entry.rule.is_empty() {
        String::new()
    } else {
        format!("[{}] {}", entry.rule, entry.message)
    };
    let parts = [command, paths.join(", "), ruling]
        .into_iter()
        .filter(|part| !part.is_empty());
    printable(&parts.collect::<Vec<_>>().join("  "))
}

pub fn text(dirs: &Dirs, entry: &Entry, with_project: bool) -> String {
    let host = entry.host.map_or("person", |host| host.flag());
    let project = with_project
        .then(|| short_path(Path::new(&entry.project), Path::new(""), &dirs.home) + "  ");
    let agent = if entry.agent.is_empty() {
        String::new()
    } else {
        format!("({:.12}) ", entry.agent)
    };
    let (session, tool) = (printable(&entry.session), printable(&(agent + &entry.tool)));
    let (when, verdict) = (time::local(entry.time), printable(&entry.verdict));
    format!(
        "{when}  {verdict:8} {host:6} {session:8.8}  {}{tool:5} {}",
        project.unwrap_or_default(),
        detail(dirs, entry)
    )
}
