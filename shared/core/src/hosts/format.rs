//! Reads a settings file of any format into one kind of tree.
//!
//! An error gives a place and never quotes the text, which may hold a secret.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::storage;

/// The byte order mark, with which some editors start a file.
pub const BOM: &str = "\u{feff}";
const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// The syntax of a settings file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    /// One item on each line, as in git's exclude file. Its tree is `{"lines": [...]}`.
    Lines,
}

impl Format {
    /// Returns the format that the file's extension stands for.
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => Self::Json,
            Some("toml") => Self::Toml,
            _ => Self::Lines,
        }
    }

    /// Parses a file's text, which may be blank or start with a byte order mark.
    pub fn parse(self, text: &str) -> io::Result<Value> {
        let text = text.strip_prefix(BOM).unwrap_or(text);
        match self {
            Self::Json if text.trim().is_empty() => Ok(json!({})),
            Self::Json => serde_json::from_str(text)
                .map_err(|error| io::Error::other(format!("it is not valid JSON: {error}"))),
            Self::Toml => toml::from_str(text).map_err(|error| describe_toml_error(text, &error)),
            Self::Lines if text.is_empty() => Ok(json!({})),
            Self::Lines => Ok(json!({"lines": text.lines().collect::<Vec<_>>()})),
        }
    }
}

fn describe_toml_error(text: &str, error: &toml::de::Error) -> io::Error {
    let before = error.span().and_then(|span| text.get(..span.start));
    let line = before.unwrap_or_default().matches('\n').count() + 1;
    let message = error.message();
    io::Error::other(format!("it is not valid TOML: {message} at line {line}"))
}

/// Returns a file's exact text, with any byte order mark, or `None` if the file is absent.
pub fn read_if_present(path: &Path) -> io::Result<Option<String>> {
    let Some(bytes) = storage::if_present(storage::read(path, MAX_SETTINGS_BYTES))? else {
        return Ok(None);
    };
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    Ok(Some(text))
}

/// Returns the elements of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the keys and values of an object. Any other value has none.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_same_kind_of_tree() {
        assert_eq!(
            Format::Json.parse("\u{feff}{\"a\": 1}").unwrap(),
            json!({"a": 1})
        );
        assert_eq!(Format::Toml.parse("a = 1").unwrap(), json!({"a": 1}));
        assert_eq!(Format::Lines.parse("a\n").unwrap(), json!({"lines": ["a"]}));
        assert_eq!(Format::Json.parse(" \n").unwrap(), json!({}));
    }

    #[test]
    fn an_error_gives_the_line_and_quotes_nothing() {
        for (format, text) in [
            (Format::Json, "{\n\"a\": hunter2}"),
            (Format::Toml, "\na = hunter2"),
        ] {
            let error = format.parse(text).unwrap_err().to_string();
            assert!(
                error.contains("line 2") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
