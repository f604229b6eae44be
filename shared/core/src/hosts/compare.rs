//! What a parsed settings file means for our hooks. No I/O; a TOML file is given as the same tree.

use serde_json::Value;

use super::hooks::{Bins, Hook, Revision, hooks_in, hooks_of, program_in};
use crate::hosts::Host;

/// A handler's place: `hooks.EVENT[group].hooks[handler]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub group: usize,
    pub handler: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Intact(Position),
    /// Runs our program, but with another line, matcher or option.
    Changed(Position),
    Missing,
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The handlers of one event that run a hook program of ours.
fn ours<'a>(
    settings: &'a Value,
    event: &str,
) -> impl Iterator<Item = (Position, &'static str)> + use<'a> {
    items(&settings["hooks"][event])
        .iter()
        .enumerate()
        .flat_map(|(group, entry)| {
            items(&entry["hooks"])
                .iter()
                .enumerate()
                .filter_map(move |(handler, entry)| {
                    Some((
                        Position { group, handler },
                        program_in(entry["command"].as_str()?)?,
                    ))
                })
        })
}

pub fn presence(settings: &Value, hook: &Hook, bins: Bins) -> Presence {
    let expected = hook.handler(bins);
    let mut found = Presence::Missing;
    for (at, _) in ours(settings, hook.event).filter(|(_, program)| *program == hook.program) {
        let group = &settings["hooks"][hook.event][at.group];
        if group["matcher"].as_str() == hook.matcher && group["hooks"][at.handler] == expected {
            return Presence::Intact(at);
        }
        found = Presence::Changed(at);
    }
    found
}

/// The revision of the newest row that the settings have, intact or changed. `None` if they have no row.
pub fn revision(settings: &Value, host: Host) -> Option<Revision> {
    let is_present =
        |hook: &&Hook| ours(settings, hook.event).any(|(_, program)| program == hook.program);
    hooks_of(host)
        .filter(is_present)
        .map(|hook| hook.since)
        .max()
}

/// Every handler of ours with its event, in file order.
pub fn our_handlers(settings: &Value) -> Vec<(&str, Position)> {
    let events = settings["hooks"]
        .as_object()
        .into_iter()
        .flat_map(|events| events.keys());
    events
        .flat_map(|event| ours(settings, event).map(move |(at, _)| (event.as_str(), at)))
        .collect()
}

/// Why the host would drop this whole JSON file, our entries with it. Knows the common causes, not all.
pub fn rejection(text: &str, settings: &Value, host: Host) -> Option<String> {
    if host == Host::Codex && text.starts_with('\u{feff}') {
        return Some("it starts with a byte order mark".into());
    }
    let Some(top) = settings.as_object() else {
        return Some("its top level is not an object".into());
    };
    let own_fault = match host {
        Host::Claude => mistyped(settings, "", CLAUDE_SETTINGS),
        Host::Codex => {
            let stranger = top
                .keys()
                .find(|key| !matches!(key.as_str(), "hooks" | "description"));
            stranger.map(|key| {
                format!("it has the top-level key {key:?}, where only hooks and description may be")
            })
        }
    };
    let mut used = hooks_in(host, revision(settings, host).unwrap_or_default());
    own_fault
        .or_else(|| mistyped(settings, "", &[("hooks", OBJECT)]))
        .or_else(|| used.find_map(|hook| malformed_event(&settings["hooks"], hook.event, host)))
}

type Kind = (fn(&Value) -> bool, &'static str);
const OBJECT: Kind = (Value::is_object, "an object");
const LIST: Kind = (Value::is_array, "a list");
const TEXT: Kind = (Value::is_string, "a string");
const FLAG: Kind = (Value::is_boolean, "true or false");
const NUMBER: Kind = (Value::is_number, "a number");
const ON_FAILURE: Kind = (
    |value| value == "block" || value == "continue",
    "\"block\" or \"continue\"",
);

const CLAUDE_SETTINGS: &[(&str, Kind)] = &[
    ("env", OBJECT),
    ("permissions", OBJECT),
    ("sandbox", OBJECT),
    ("model", TEXT),
    ("disableAllHooks", FLAG),
];

fn mistyped(object: &Value, place: &str, fields: &[(&str, Kind)]) -> Option<String> {
    let wrong = fields
        .iter()
        .find(|(key, (fits, _))| !object[key].is_null() && !fits(&object[key]));
    wrong.map(|(key, (_, kind))| format!("{place}{key} is not {kind}"))
}

fn malformed_event(hooks: &Value, event: &str, host: Host) -> Option<String> {
    mistyped(hooks, "hooks.", &[(event, LIST)]).or_else(|| {
        items(&hooks[event])
            .iter()
            .enumerate()
            .find_map(|(index, group)| {
                let place = format!("hooks.{event}[{index}].");
                if !group.is_object() || (host == Host::Claude && group["hooks"].is_null()) {
                    return Some(format!("{place}hooks is missing"));
                }
                mistyped(group, &place, &[("matcher", TEXT), ("hooks", LIST)]).or_else(|| {
                    let mut handlers = items(&group["hooks"]).iter().enumerate();
                    handlers.find_map(|(index, handler)| {
                        malformed_handler(handler, &format!("{place}hooks[{index}]."), host)
                    })
                })
            })
    })
}

fn malformed_handler(handler: &Value, place: &str, host: Host) -> Option<String> {
    match handler["type"].as_str() {
        None => Some(format!("{place}type is missing")),
        Some("http") if host == Host::Codex => Some(format!("{place}type is \"http\"")),
        Some("command") if !handler["command"].is_string() => {
            Some(format!("{place}command is not a string"))
        }
        _ => mistyped(
            handler,
            place,
            &[
                ("timeout", NUMBER),
                ("async", FLAG),
                ("onFailure", ON_FAILURE),
            ],
        ),
    }
}
