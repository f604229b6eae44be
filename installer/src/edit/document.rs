//! A file's text, edited as a tree with its layout kept.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hookward_core::storage;
use serde_json::{Value, json};

use super::{json, toml};

const BOM: &str = "\u{feff}";
const SIZE_LIMIT: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    /// Git's exclude file, seen as `{"lines": [...]}`.
    Lines,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => Format::Json,
            Some("toml") => Format::Toml,
            _ => Format::Lines,
        }
    }

    /// Errors give a place and never quote the text, which may hold a secret.
    fn parse(self, text: &str) -> Result<Value> {
        match self {
            Format::Json if text.trim().is_empty() => Ok(json!({})),
            Format::Json => serde_json::from_str(text).context("it is not valid JSON"),
            Format::Toml => ::toml::from_str(text).map_err(|error| {
                let before = error
                    .span()
                    .and_then(|span| text.get(..span.start))
                    .unwrap_or_default();
                anyhow!(
                    "it is not valid TOML: {} at line {}",
                    error.message(),
                    before.matches('\n').count() + 1
                )
            }),
            Format::Lines if text.is_empty() => Ok(json!({})),
            Format::Lines => Ok(json!({"lines": text.lines().collect::<Vec<_>>()})),
        }
    }
}

/// One step down the tree.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

/// What to do at the end of a path.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Set(&'a Value),
    Append(&'a Value),
    Remove,
}

/// The exact text, byte order mark included.
pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    match storage::read(path, SIZE_LIMIT) {
        Ok(bytes) => Ok(Some(
            String::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8 text"))?,
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub fn parse_settings(path: &Path, text: &str) -> Result<Value> {
    Ok(Document::parse(Format::of(path), text)?.tree)
}

#[derive(Clone)]
pub struct Document {
    format: Format,
    bom: bool,
    body: String,
    tree: Value,
}

impl Document {
    pub fn parse(format: Format, text: &str) -> Result<Self> {
        let body = text.strip_prefix(BOM).unwrap_or(text);
        Ok(Self {
            format,
            bom: body.len() < text.len(),
            body: body.to_owned(),
            tree: format.parse(body)?,
        })
    }

    pub fn tree(&self) -> &Value {
        &self.tree
    }

    pub fn text(&self) -> String {
        [if self.bom { BOM } else { "" }, &self.body].concat()
    }

    pub fn get(&self, path: &[Key]) -> &Value {
        path.iter().fold(&self.tree, |value, key| match *key {
            Key::Name(name) => &value[name],
            Key::Index(index) => &value[index],
        })
    }

    /// Setting and appending make the objects on the way.
    pub fn edit(&mut self, path: &[Key], edit: Edit) -> Result<()> {
        let body = match self.format {
            Format::Json => json::edit(&self.body, path, edit),
            Format::Toml => toml::edit(&self.body, path, edit),
            Format::Lines => edit_lines(&self.body, path, edit),
        };
        let body = body.with_context(|| {
            format!("{} is not of the kind that the host expects", dotted(path))
        })?;
        self.tree = self.format.parse(&body)?;
        self.body = body;
        Ok(())
    }

    /// Removes a value, and the containers that this leaves empty.
    pub fn remove(&mut self, mut path: &[Key]) -> Result<()> {
        self.edit(path, Edit::Remove)?;
        while let [parent @ .., _] = path
            && !parent.is_empty()
            && is_empty(self.get(parent))
        {
            self.edit(parent, Edit::Remove)?;
            path = parent;
        }
        Ok(())
    }
}

pub fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|object| object.is_empty())
}

fn dotted(path: &[Key]) -> String {
    let parts = path.iter().map(|key| match key {
        Key::Name(name) => name.to_string(),
        Key::Index(index) => index.to_string(),
    });
    parts.collect::<Vec<_>>().join(".")
}

fn edit_lines(text: &str, path: &[Key], edit: Edit) -> Option<String> {
    match (edit, path.last()?) {
        (Edit::Append(line), _) => {
            let gap = if text.is_empty() || text.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            Some(format!("{text}{gap}{}\n", line.as_str()?))
        }
        (Edit::Remove, Key::Index(gone)) => Some(
            text.split_inclusive('\n')
                .enumerate()
                .filter(|(index, _)| index != gone)
                .map(|(_, line)| line)
                .collect(),
        ),
        _ => None,
    }
}
