//! One file on its way to having, or losing, our entries.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hookward_core::hosts::Host;
use serde_json::Value;

use super::document::{Document, Edit, Format, Key, is_empty, read_if_present};
use super::record::{Addition, Purpose, Record};
use super::undo::Undo;
use super::untouched;
use crate::compare::{self, Presence};
use crate::hooks::{Bins, Revision, hooks_in};

pub struct Draft {
    pub path: PathBuf,
    /// `path` with its links followed.
    pub(super) target: PathBuf,
    pub(super) before: Option<String>,
    /// The file as it would be without Hookward.
    original: Option<String>,
    document: Document,
    record: Record,
}

impl Draft {
    pub(super) fn open(path: &Path, target: PathBuf, record: Option<Record>) -> Result<Self> {
        let before = read_if_present(&target)?;
        let text = before.as_deref().unwrap_or_default();
        let document = Document::parse(Format::of(path), text)?;

        let mut stripped = document.clone();
        remove_hooks(&mut stripped)?;
        for (_, addition) in record.iter().flat_map(|record| &record.added) {
            retract(&mut stripped, addition)?;
        }
        // With no record, as in a colleague's clone, a file that holds only our entries is taken to be ours.
        let is_blank = is_empty(stripped.tree()) && !stripped.text().contains('#');
        let only_ours = is_blank && !is_empty(document.tree());
        let mut record = record.unwrap_or_else(|| Record::new(&target, !only_ours));
        record.existed &= before.is_some();
        let original =
            (record.existed || !is_blank || path.is_symlink() && before.is_some()).then(|| {
                record
                    .undo
                    .as_ref()
                    .and_then(|undo| undo.restore(text))
                    .unwrap_or_else(|| stripped.text())
            });
        Ok(Self {
            path: path.to_owned(),
            target,
            before,
            original,
            document,
            record,
        })
    }

    pub fn tree(&self) -> &Value {
        self.document.tree()
    }

    pub(super) fn new_folders(&self) -> usize {
        self.record.new_folders
    }

    /// Whether the installer made this file, and it has since been given other content.
    pub fn was_adopted(&self) -> bool {
        !self.record.existed && self.original.is_some()
    }

    /// Appends the missing entries and mends the changed ones, moving no other.
    pub fn add_hooks(&mut self, host: Host, bins: Bins, revision: Revision) -> Result<()> {
        self.try_add_hooks(host, bins, revision)
            .with_context(|| untouched(&self.path))
    }

    fn try_add_hooks(&mut self, host: Host, bins: Bins, revision: Revision) -> Result<()> {
        if Format::of(&self.path) == Format::Json
            && let Some(cause) = compare::rejection(&self.document.text(), self.tree(), host)
        {
            bail!(
                "{} would ignore the whole file, because {cause}",
                host.title()
            );
        }
        for hook in hooks_in(host, revision) {
            let (groups, group) = (
                [Key::Name("hooks"), Key::Name(hook.event)],
                hook.group(bins),
            );
            match compare::presence(self.tree(), hook, bins) {
                Presence::Intact(_) => {}
                Presence::Changed(at)
                    if self.document.get(&groups)[at.group]["hooks"]
                        .get(1)
                        .is_none() =>
                {
                    self.document.edit(
                        &[groups[0], groups[1], Key::Index(at.group)],
                        Edit::Set(&group),
                    )?;
                }
                // A changed entry that shares its group stays: the group's matcher is not ours to reset.
                Presence::Changed(_) | Presence::Missing => {
                    self.document.edit(&groups, Edit::Append(&group))?
                }
            }
        }
        Ok(())
    }

    /// Returns whether an entry of someone else's moved up.
    pub fn remove_hooks(&mut self) -> Result<bool> {
        remove_hooks(&mut self.document).with_context(|| untouched(&self.path))
    }

    /// Makes `wanted` our additions for this purpose. Returns the settings that gave way to the person's own.
    pub fn set(&mut self, purpose: Purpose, wanted: Vec<Addition>) -> Result<Vec<String>> {
        self.try_set(purpose, wanted)
            .with_context(|| untouched(&self.path))
    }

    fn try_set(&mut self, purpose: Purpose, wanted: Vec<Addition>) -> Result<Vec<String>> {
        let outdated = self.record.added.extract_if(.., |(of, addition)| {
            *of == purpose && !wanted.contains(addition)
        });
        for (_, addition) in outdated {
            retract(&mut self.document, &addition)?;
        }
        let mut overruled = Vec::new();
        for addition in wanted {
            let (path, value) = parts(&addition);
            let present = self.document.get(&path);
            match &addition {
                Addition::Item(..) if index_in(present, value).is_some() => continue,
                Addition::Item(..) => self.document.edit(&path, Edit::Append(value))?,
                _ if present == value => continue,
                Addition::Default(keys, _) if !present.is_null() => {
                    overruled.push(keys.join("."));
                    continue;
                }
                _ => self.document.edit(&path, Edit::Set(value))?,
            }
            let entry = (purpose.clone(), addition);
            if !self.record.added.contains(&entry) {
                self.record.added.push(entry);
            }
        }
        Ok(overruled)
    }

    /// The file's new text and its record; `None` for either that should not exist.
    pub(super) fn finish(&self) -> (Option<String>, Option<Record>) {
        let has_hooks = !compare::our_handlers(self.tree()).is_empty();
        if !has_hooks && self.record.added.is_empty() {
            return (self.original.clone(), None);
        }
        let text = self.document.text();
        let undo = self
            .original
            .as_ref()
            .and_then(|original| Undo::between(original, &text));
        (
            Some(text),
            Some(Record {
                has_hooks,
                undo,
                ..self.record.clone()
            }),
        )
    }
}

fn remove_hooks(document: &mut Document) -> Result<bool> {
    let tree = document.tree().clone();
    let mut moved = false;
    for (event, at) in compare::our_handlers(&tree).into_iter().rev() {
        let group = [Key::Name("hooks"), Key::Name(event), Key::Index(at.group)];
        let path = match document.get(&group)["hooks"].get(1) {
            None => group.to_vec(),
            Some(_) => [&group[..], &[Key::Name("hooks"), Key::Index(at.handler)]].concat(),
        };
        document.remove(&path)?;
        moved |= !document.get(&path).is_null();
    }
    Ok(moved)
}

fn parts(addition: &Addition) -> (Vec<Key<'_>>, &Value) {
    let (Addition::Item(keys, value)
    | Addition::Default(keys, value)
    | Addition::Forced(keys, value)) = addition;
    (keys.iter().map(|key| Key::Name(key)).collect(), value)
}

fn index_in(list: &Value, value: &Value) -> Option<usize> {
    list.as_array()?.iter().rposition(|item| item == value)
}

/// A value that the person has changed since is theirs, and stays.
fn retract(document: &mut Document, addition: &Addition) -> Result<()> {
    let (mut path, value) = parts(addition);
    if let Addition::Item(..) = addition {
        path.extend(index_in(document.get(&path), value).map(Key::Index));
    }
    if document.get(&path) == value {
        document.remove(&path)
    } else {
        Ok(())
    }
}
