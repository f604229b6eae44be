//! Makes one edit to TOML text, and keeps the rest of its layout.

#![expect(
    clippy::disallowed_methods,
    reason = "the caller reports a failed edit, without quoting the settings"
)]

use serde_json::Value;
use similar::TextDiff;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table};

use super::document::{Edit, Key};

/// Returns the edited text, or `None` if the path runs into a value of another kind.
pub fn edit(text: &str, path: &[Key], edit: Edit) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let (last, parents) = path.split_last()?;
    // An implicit table gets no header of its own.
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let parent = parents.iter().try_fold(document.as_item_mut(), |at, key| {
        child(at, *key, implicit.clone().into())
    })?;
    apply(parent, *last, edit)?;
    Some(with_layout_of(text, &document.to_string()))
}

fn apply(parent: &mut Item, key: Key, edit: Edit) -> Option<()> {
    match (edit, key) {
        (Edit::Append(value), key) => {
            let empty = if value.is_object() {
                ArrayOfTables::new().into()
            } else {
                Array::new().into()
            };
            match child(parent, key, empty)? {
                Item::ArrayOfTables(tables) => tables.push(item(value)?.into_table().ok()?),
                list => list.as_array_mut()?.push(item(value)?.into_value().ok()?),
            }
        }
        (Edit::Set(value), Key::Name(name)) => {
            drop(parent.as_table_like_mut()?.insert(name, item(value)?))
        }
        (Edit::Set(value), Key::Index(index)) => match parent {
            Item::ArrayOfTables(tables) => {
                *tables.get_mut(index)? = item(value)?.into_table().ok()?
            }
            list => *list.as_array_mut()?.get_mut(index)? = item(value)?.into_value().ok()?,
        },
        (Edit::Remove, Key::Name(name)) => drop(parent.as_table_like_mut()?.remove(name)),
        (Edit::Remove, Key::Index(index)) => match parent {
            Item::ArrayOfTables(tables) => drop(tables.remove(index)),
            list => drop(list.as_array_mut()?.remove(index)),
        },
    }
    Some(())
}

/// Gives the edited text the original's line endings and comments. toml_edit writes bare line feeds
/// whatever it read, and removes the comments above an item with the item.
fn with_layout_of(original: &str, edited: &str) -> String {
    let old: Vec<_> = original.lines().collect();
    let new: Vec<_> = edited.lines().collect();
    let endings: Vec<_> = original
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| if line.ends_with("\r\n") { "\r\n" } else { "\n" })
        .collect();
    let mut text = String::new();
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        let line = change.value();
        let is_lost_comment = || line.trim_start().starts_with('#') && !new.contains(&line);
        if change.new_index().is_some() || is_lost_comment() {
            // A new line, and a last one that had no ending, take the first line's.
            let own_ending = change.old_index().and_then(|index| endings.get(index));
            text += line;
            text += own_ending.or(endings.first()).unwrap_or(&"\n");
        }
    }
    text
}

/// Returns the item at `key`, after setting a missing name to `default`.
fn child<'a>(parent: &'a mut Item, key: Key, default: Item) -> Option<&'a mut Item> {
    match key {
        Key::Index(index) => parent.get_mut(index),
        Key::Name(name) => {
            let table = parent.as_table_like_mut()?;
            if !table.contains_key(name) {
                table.insert(name, default);
            }
            table.get_mut(name)
        }
    }
}

/// Converts the values that the installer writes: scalars, tables and lists of tables.
fn item(value: &Value) -> Option<Item> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) if items.first().is_some_and(Value::is_string) => toml_edit::value(
            items
                .iter()
                .map(Value::as_str)
                .collect::<Option<toml_edit::Array>>()?,
        ),
        Value::Array(items) => items
            .iter()
            .map(|table| item(table)?.into_table().ok())
            .collect::<Option<ArrayOfTables>>()?
            .into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| Some((name, item(value)?)))
            .collect::<Option<Table>>()?
            .into(),
    })
}
