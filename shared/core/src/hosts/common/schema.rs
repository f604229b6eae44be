//! Finds the mistakes for which a host ignores a whole JSON file of settings.

use serde_json::Value;

use crate::hosts::format::items;
use crate::hosts::hooks::hooks_in;
use crate::hosts::{Host, compare};

/// The type of value that a field must have.
#[derive(Clone, Copy)]
pub struct Type {
    matches: fn(&Value) -> bool,
    /// The words that complete "is not".
    name: &'static str,
}

pub const OBJECT: Type = Type {
    matches: Value::is_object,
    name: "an object",
};
pub const STRING: Type = Type {
    matches: Value::is_string,
    name: "a string",
};
pub const BOOLEAN: Type = Type {
    matches: Value::is_boolean,
    name: "true or false",
};
const LIST: Type = Type {
    matches: Value::is_array,
    name: "a list",
};
const NUMBER: Type = Type {
    matches: Value::is_number,
    name: "a number",
};
const ON_FAILURE: Type = Type {
    matches: |value| value == "block" || value == "continue",
    name: "\"block\" or \"continue\"",
};

const GROUP_FIELDS: &[(&str, Type)] = &[("matcher", STRING), ("hooks", LIST)];
const HANDLER_FIELDS: &[(&str, Type)] = &[
    ("timeout", NUMBER),
    ("async", BOOLEAN),
    ("onFailure", ON_FAILURE),
];

/// What one host demands of a file, beyond what the common format does.
pub struct Schema {
    pub host: Host,
    /// Returns what is wrong with the file's top-level keys, if anything.
    pub check_top_level: fn(&Value) -> Option<String>,
    /// A group must have its list of handlers.
    pub requires_handlers: bool,
    /// The types of handler that the host refuses.
    pub refused_handlers: &'static [&'static str],
}

impl Schema {
    /// Returns the first mistake in the settings. Only events that Hookward uses are checked.
    pub fn mistake(&self, settings: &Value) -> Option<String> {
        if !settings.is_object() {
            return Some("its top level is not an object".into());
        }
        let revision = compare::revision(settings, self.host).unwrap_or_default();
        let mut hooks = hooks_in(self.host, revision);
        (self.check_top_level)(settings)
            .or_else(|| mistyped_field(settings, &[("hooks", OBJECT)]))
            .or_else(|| {
                hooks.find_map(|hook| self.mistake_in_event(&settings["hooks"], hook.event))
            })
    }

    fn mistake_in_event(&self, events: &Value, event: &str) -> Option<String> {
        if let Some(mistake) = mistyped_field(events, &[(event, LIST)]) {
            return Some(format!("hooks.{mistake}"));
        }
        for (index, group) in items(&events[event]).iter().enumerate() {
            if let Some(mistake) = self.mistake_in_group(group) {
                return Some(format!("hooks.{event}[{index}].{mistake}"));
            }
        }
        None
    }

    fn mistake_in_group(&self, group: &Value) -> Option<String> {
        if !group.is_object() || (self.requires_handlers && group["hooks"].is_null()) {
            return Some("hooks is missing".into());
        }
        if let Some(mistake) = mistyped_field(group, GROUP_FIELDS) {
            return Some(mistake);
        }
        for (index, handler) in items(&group["hooks"]).iter().enumerate() {
            if let Some(mistake) = self.mistake_in_handler(handler) {
                return Some(format!("hooks[{index}].{mistake}"));
            }
        }
        None
    }

    fn mistake_in_handler(&self, handler: &Value) -> Option<String> {
        match handler["type"].as_str() {
            None => Some("type is missing".into()),
            Some(kind) if self.refused_handlers.contains(&kind) => {
                Some(format!("type is {kind:?}"))
            }
            Some("command") if !handler["command"].is_string() => {
                Some("command is not a string".into())
            }
            Some(_) => mistyped_field(handler, HANDLER_FIELDS),
        }
    }
}

/// Describes the first of these fields that is present with a value of another type.
pub fn mistyped_field(object: &Value, fields: &[(&str, Type)]) -> Option<String> {
    let (key, expected) = fields
        .iter()
        .find(|(key, expected)| !object[key].is_null() && !(expected.matches)(&object[key]))?;
    Some(format!("{key} is not {}", expected.name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rejections(group: Value) -> [Option<String>; 2] {
        let settings = json!({"hooks": {"PreToolUse": [group]}});
        [Host::CLAUDE, Host::CODEX].map(|host| host.setup().rejection("", &settings))
    }

    #[test]
    fn each_host_rejects_its_own_mistakes_and_names_the_place() {
        let at = |rest| Some(format!("hooks.PreToolUse[0].{rest}"));
        assert_eq!(rejections(json!({})), [at("hooks is missing"), None]);
        let http = json!({"hooks": [{"type": "http"}]});
        assert_eq!(rejections(http), [None, at("hooks[0].type is \"http\"")]);
        let late = json!({"hooks": [{"type": "command", "command": "", "timeout": "1"}]});
        let mistake = at("hooks[0].timeout is not a number");
        assert_eq!(rejections(late), [mistake.clone(), mistake]);
    }
}
