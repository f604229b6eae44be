//! A record as one line of JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::store::record::Record;
use crate::store::{expectation, fail};

const MOST_NAMED: usize = 20;
static FIELDS: LazyLock<Value> = LazyLock::new(|| json!(Record::default()));

/// Also without the controls that JSON allows and a terminal acts on.
pub fn write(record: &Record) -> Result<String> {
    let mut line = String::new();
    for c in serde_json::to_string(record)?.chars() {
        if c.is_control() { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    Ok(line)
}

fn unreadable(error: serde_json::Error) -> anyhow::Error {
    let what = if error.is_data() { "a field does not fit" } else { "it is not one JSON object on one line" };
    let place = if error.column() > 0 { format!(", at column {}", error.column()) } else { String::new() };
    fail("invalid_params", format!("{what}{place}{}", expectation(&error)))
}

/// `usual` gives the kind and trust that it lacks. Keys that are no field's go into `ignored`.
pub fn parse(line: &str, usual: &Record, ignored: &mut BTreeSet<String>) -> Result<Record> {
    ensure!(line.trim_start().starts_with('{'), fail("invalid_params", "it is not one JSON object on one line"));
    let keys: BTreeMap<Cow<str>, IgnoredAny> = serde_json::from_str(line).map_err(unreadable)?;
    let mut record: Record = if keys.keys().all(|key| FIELDS.get(&**key).is_some()) {
        serde_json::from_str(line).map_err(unreadable)?
    } else {
        let mut fields = Map::new();
        for (key, value) in serde_json::from_str::<Map<_, _>>(line).map_err(unreadable)? {
            let key = key.to_ascii_lowercase();
            if FIELDS.get(&key).is_some() {
                ensure!(!fields.contains_key(&key), fail("invalid_params", format!("`{key}` is given twice")));
                fields.insert(key, value);
            } else if ignored.len() < MOST_NAMED {
                // Any other may be a secret.
                let is_name =
                    key.len() <= 24 && key.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte));
                ignored.insert(if is_name { key } else { "others".into() });
            }
        }
        serde_json::from_value(fields.into()).map_err(unreadable)?
    };
    let has = |field: &str| keys.keys().any(|key| key.eq_ignore_ascii_case(field));
    record.kind = if has("kind") { record.kind } else { usual.kind };
    record.trust = if has("trust") { record.trust } else { usual.trust };
    Ok(record)
}
