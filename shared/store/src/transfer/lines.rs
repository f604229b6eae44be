//! A record as one line of JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::record::Record;
use crate::{expectation, fail};

const MAX_NAMED: usize = 20;
static FIELDS: LazyLock<Value> = LazyLock::new(|| json!(Record::default()));

/// Also without the controls that JSON allows and a terminal acts on.
pub fn write(record: &Record) -> Result<String> {
    Ok(hookward_support::text::json(record)?)
}

/// Slower than serde's own way: it folds the keys' case, and names the field that does not fit.
fn field_by_field(line: &str, ignored: &mut BTreeSet<String>) -> Result<Record> {
    let mut fields = Map::new();
    for (key, value) in serde_json::from_str::<Map<_, _>>(line).map_err(no_object)? {
        let key = key.to_ascii_lowercase();
        if FIELDS.get(&key).is_none() {
            // Any other may be a secret.
            let is_name = key.len() <= 24
                && key
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte));
            ignored.extend(
                (ignored.len() < MAX_NAMED).then(|| if is_name { key } else { "others".into() }),
            );
        } else if !value.is_null() {
            ensure!(
                !fields.contains_key(&key),
                fail("invalid_params", format!("`{key}` is given twice"))
            );
            let misfit = |error| {
                fail(
                    "invalid_params",
                    format!("`{key}` does not fit{}", expectation(&error)),
                )
            };
            serde_json::from_value::<Record>(json!({&key: value})).map_err(misfit)?;
            fields.insert(key, value);
        }
    }
    Ok(serde_json::from_value(fields.into())?)
}

fn no_object(error: serde_json::Error) -> anyhow::Error {
    fail(
        "invalid_params",
        format!(
            "it is not one JSON object on one line, at column {}",
            error.column()
        ),
    )
}

/// `usual` gives the kind and trust that it lacks. Keys that are no field's go into `ignored`.
pub fn parse(line: &str, usual: &Record, ignored: &mut BTreeSet<String>) -> Result<Record> {
    let keys: BTreeMap<Cow<str>, IgnoredAny> = serde_json::from_str(line).map_err(no_object)?;
    #[expect(
        clippy::disallowed_methods,
        reason = "the slower reading names what does not fit"
    )]
    let exact = keys
        .keys()
        .all(|key| FIELDS.get(&**key).is_some())
        .then(|| serde_json::from_str(line).ok());
    let mut record = exact
        .flatten()
        .map_or_else(|| field_by_field(line, ignored), Ok)?;
    let has = |field: &str| keys.keys().any(|key| key.eq_ignore_ascii_case(field));
    record.kind = if has("kind") { record.kind } else { usual.kind };
    record.trust = if has("trust") {
        record.trust
    } else {
        usual.trust
    };
    Ok(record)
}
