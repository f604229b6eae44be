//! A record as one line of JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::record::Record;
use crate::{ErrorKind, expectation, fail};

const MAX_REPORTED_KEYS: usize = 20;
const MAX_REPORTED_KEY_BYTES: usize = 24;

/// Returns a record as JSON, with the control characters that a terminal acts on escaped.
pub fn to_line(record: &Record) -> Result<String> {
    Ok(hookward_support::text::json(record)?)
}

/// Parses a record, with the kind and trust of `defaults` if it gives none. Keys that name no field
/// are added to `ignored_keys`.
pub fn parse(line: &str, defaults: &Record, ignored_keys: &mut BTreeSet<String>) -> Result<Record> {
    let keys: BTreeMap<Cow<str>, IgnoredAny> = serde_json::from_str(line).map_err(not_an_object)?;
    let mut record = if keys.keys().all(|key| is_field(key))
        && let Ok(record) = serde_json::from_str(line)
    {
        record
    } else {
        parse_field_by_field(line, ignored_keys)?
    };
    let gives = |field: &str| keys.keys().any(|key| key.eq_ignore_ascii_case(field));
    if !gives("kind") {
        record.kind = defaults.kind;
    }
    if !gives("trust") {
        record.trust = defaults.trust;
    }
    Ok(record)
}

fn is_field(key: &str) -> bool {
    static EMPTY_RECORD: LazyLock<Value> = LazyLock::new(|| json!(Record::default()));
    EMPTY_RECORD.get(key).is_some()
}

/// Parses more slowly than serde, but ignores the case of keys and names the field that is wrong.
fn parse_field_by_field(line: &str, ignored_keys: &mut BTreeSet<String>) -> Result<Record> {
    let mut fields = Map::new();
    for (key, value) in serde_json::from_str::<Map<_, _>>(line).map_err(not_an_object)? {
        let key = key.to_ascii_lowercase();
        if !is_field(&key) {
            report_key(key, ignored_keys);
        } else if !value.is_null() {
            ensure!(
                !fields.contains_key(&key),
                fail(ErrorKind::InvalidParams, format!("`{key}` is given twice"))
            );
            if let Err(error) = serde_json::from_value::<Record>(json!({&key: value})) {
                let message = format!("`{key}` does not fit{}", expectation(&error));
                return Err(fail(ErrorKind::InvalidParams, message));
            }
            fields.insert(key, value);
        }
    }
    Ok(serde_json::from_value(fields.into())?)
}

/// Adds an ignored key to the report. One that does not look like a name may be a secret, and is
/// reported as "others".
fn report_key(key: String, ignored_keys: &mut BTreeSet<String>) {
    let is_name_byte = |byte: u8| byte.is_ascii_lowercase() || b"_-".contains(&byte);
    let is_name = key.len() <= MAX_REPORTED_KEY_BYTES && key.bytes().all(is_name_byte);
    if ignored_keys.len() < MAX_REPORTED_KEYS {
        ignored_keys.insert(if is_name { key } else { "others".into() });
    }
}

fn not_an_object(error: serde_json::Error) -> anyhow::Error {
    let column = error.column();
    let message = format!("it is not one JSON object on one line, at column {column}");
    fail(ErrorKind::InvalidParams, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Turn;
    use crate::record::{Kind, Trust};

    #[test]
    fn keys_match_in_any_case_and_unknown_ones_are_reported_safely() {
        let line = r#"{"Text": "a", "KIND": "decision", "colour": 1, "x9Z1": 2}"#;
        let mut ignored = BTreeSet::new();
        let record = parse(line, &Turn::defaults(), &mut ignored).unwrap();
        assert_eq!(record.text, "a");
        assert_eq!(record.kind, Kind::Decision);
        assert_eq!(record.trust, Trust::ToolObserved);
        assert_eq!(Vec::from_iter(ignored), ["colour", "others"]);
    }
}
