//! Works out, for each file that a call writes, the text before and the text after.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::disk::LastLink;
use hookward_analysis::effect::change::{self, Change, Part};
use hookward_analysis::effect::{Access, Effect, FileEffect, Reach, patch};
use hookward_analysis::limits::{Budget, JUDGED_FILE_BYTES, Result};
use hookward_analysis::word::Word;
use hookward_support::text;
use serde_json::Value;

use crate::notes::locations::{Kind, Locations};
use crate::policy::context::Context;
use crate::storage;

/// One file as a call would leave it.
pub struct Draft {
    pub path: PathBuf,
    pub kind: Kind,
    /// What the edit says that it takes away, or a moved file held.
    removed: String,
    /// The new text, or as much of it as `extent` says.
    pub after: String,
    pub extent: Extent,
    /// The files whose text goes into it.
    pub copied: Vec<PathBuf>,
    /// A later command of the same call writes the file again.
    pub superseded: bool,
}

/// How much of the new file a draft holds, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// `after` is the whole file.
    Whole,
    /// `after` is all that the call adds, but not the whole file.
    Added,
    /// Some of the new text cannot be worked out.
    Unknown,
}

/// Returns a file's text, which is empty if the file is absent. Returns `None` if it cannot be
/// read, so that only what a call adds can be judged.
fn on_disk(path: &Path) -> Option<String> {
    match storage::if_present(storage::read(path, JUDGED_FILE_BYTES)) {
        Ok(Some(bytes)) => Some(text::decode(&bytes).text.into_owned()),
        Ok(None) => Some(String::new()),
        Err(_) => None,
    }
}

impl Draft {
    fn empty(path: &Path, kind: Kind) -> Self {
        Self {
            path: path.into(),
            kind,
            removed: String::new(),
            after: String::new(),
            extent: Extent::Whole,
            copied: Vec::new(),
            superseded: false,
        }
    }

    /// Puts the file's present text before what is appended. Only files that steer an agent are
    /// judged as a whole, so no other file is read.
    fn prepend_existing_text(&mut self) {
        if self.kind > Kind::Ordinary
            && let Some(start) = on_disk(&self.path)
        {
            self.after.insert_str(0, &start);
        } else {
            self.extent = self.extent.max(Extent::Added);
        }
    }

    /// Returns the file's present text. One that cannot be read counts as empty, so that all that
    /// is found in the draft counts as the call's doing.
    pub fn on_disk(&self) -> String {
        on_disk(&self.path).unwrap_or_default()
    }

    /// Returns the text that is not the call's doing. It reads the file, so call it only after
    /// something was found.
    pub fn before(&self) -> String {
        let mut text = self.on_disk() + "\n" + &self.removed;
        if self
            .path
            .extension()
            .is_some_and(|extension| extension == "ipynb")
        {
            text += &notebook_sources(&self.on_disk());
        }
        text
    }
}

/// Returns the text of a notebook's cells without JSON's escapes, each cell after a line break.
fn notebook_sources(json: &str) -> String {
    let mut text = String::new();
    let Ok(notebook) = serde_json::from_str::<Value>(json) else {
        return text;
    };
    for cell in notebook["cells"].as_array().into_iter().flatten() {
        text.push('\n');
        match &cell["source"] {
            Value::String(source) => text += source,
            Value::Array(lines) => text.extend(lines.iter().filter_map(Value::as_str)),
            _ => {}
        }
    }
    text
}

/// The drafts of a call, while its effects are being read.
struct DraftBuilder<'a> {
    context: &'a Context,
    drafts: Vec<Draft>,
    /// The index of each file's latest draft, by its resolved path.
    latest: HashMap<PathBuf, usize>,
    bytes: Budget,
}

/// Returns the drafts in the order of the call. Appending to a file continues its latest draft.
pub fn of(context: &Context, locations: &Locations, effects: &[Effect]) -> Result<Vec<Draft>> {
    let mut builder = DraftBuilder {
        context,
        drafts: Vec::new(),
        latest: HashMap::new(),
        bytes: Budget::written_bytes(),
    };
    for effect in effects {
        let Effect::File(FileEffect {
            access,
            path,
            reach,
            change,
            ..
        }) = effect
        else {
            continue;
        };
        let writes = matches!(access, Access::Write | Access::Replace)
            || (matches!(access, Access::Create) && change.is_some());
        if writes {
            let path = path.with_placeholders();
            context
                .disk
                .entries
                .spend(4 + path.as_os_str().len() / 16)?;
            let kind = match reach {
                Reach::Mirror { source, .. } => {
                    locations.kind_of_copy(source.with_placeholders(), path)
                }
                _ => locations.kind(path),
            };
            builder.add(path, kind, change.clone())?;
        }
    }
    Ok(builder.drafts)
}

impl DraftBuilder<'_> {
    fn add(&mut self, path: &Path, kind: Kind, change: Option<Rc<Change>>) -> Result<()> {
        let real = self.context.disk.resolve(path, LastLink::Follow);
        let unknown = Change::Text {
            parts: vec![Part::unknown()],
            appends: false,
        };
        let mut draft = Draft::empty(path, kind);
        match change.as_deref().unwrap_or(&unknown) {
            Change::Text { parts, appends } => {
                let (text, extent) = self.text_of(parts, kind)?;
                for part in parts {
                    if let Part::File(source) = part {
                        draft.copied.push(source.with_placeholders().to_owned());
                    }
                }
                if *appends && let Some(&index) = self.latest.get(&real) {
                    let earlier = &mut self.drafts[index];
                    earlier.after += &text;
                    earlier.copied.append(&mut draft.copied);
                    earlier.extent = earlier.extent.max(extent);
                    return Ok(());
                }
                (draft.after, draft.extent) = (text, extent);
                if *appends {
                    draft.prepend_existing_text();
                }
            }
            edit => self.apply_edit(&mut draft, edit)?,
        }
        if let Some(earlier) = self.latest.insert(real, self.drafts.len()) {
            self.drafts[earlier].superseded = true;
        }
        self.drafts.push(draft);
        Ok(())
    }

    fn apply_edit(&self, draft: &mut Draft, change: &Change) -> Result<()> {
        let source = if let Change::Patch { from, .. } = change {
            from
        } else {
            &draft.path
        };
        draft.copied.push(source.clone());
        let current = self.current(source);
        self.bytes
            .spend(current.as_ref().map_or(0, |(text, _)| text.len()))?;
        let applied = match (change, &current) {
            (Change::Replacements(all), Some((text, _))) => {
                change::replaced(text, all, &self.bytes)?
            }
            (Change::Patch { chunks, .. }, Some((text, _))) => {
                patch::apply(text, chunks, &self.bytes)?
            }
            _ => None,
        };
        match (applied, current) {
            (Some(after), Some((text, extent))) => {
                // What a move brings into a memory is new there.
                draft.removed = if *source != draft.path && draft.kind == Kind::Ordinary {
                    text
                } else {
                    String::new()
                };
                (draft.after, draft.extent) = (after, extent);
            }
            (_, current) => {
                let (removed, added) = change::removed_and_added(change);
                // An edit cannot excuse itself by naming text that the file does not hold.
                draft.removed = if current.is_none() {
                    removed
                } else {
                    String::new()
                };
                (draft.after, draft.extent) = (added, Extent::Added);
            }
        }
        Ok(())
    }

    /// Returns a file's text at this point of the call.
    fn current(&self, path: &Path) -> Option<(String, Extent)> {
        match self
            .latest
            .get(&self.context.disk.resolve(path, LastLink::Follow))
            .map(|index| &self.drafts[*index])
        {
            Some(draft) => Some((draft.after.clone(), draft.extent)),
            None => Some((on_disk(path)?, Extent::Whole)),
        }
    }

    /// Joins the parts of a text. A copied file is read only if its text will steer an agent.
    fn text_of(&self, parts: &[Part], kind: Kind) -> Result<(String, Extent)> {
        let (mut text, mut extent) = (String::new(), Extent::Whole);
        for part in parts {
            let copied = match part {
                Part::Text(more) => {
                    text += more;
                    continue;
                }
                Part::Partial(word) => {
                    text += &word.to_string();
                    extent = Extent::Unknown;
                    continue;
                }
                Part::File(path) if kind > Kind::Ordinary && path.with_placeholders().is_file() => {
                    self.current(path.with_placeholders())
                }
                Part::File(_) => None,
            };
            let (more, known) =
                copied.unwrap_or_else(|| (Word::unknown().to_string(), Extent::Unknown));
            self.bytes.spend(more.len())?;
            text += &more;
            extent = extent.max(known);
        }
        Ok((text, extent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notebook_cell_is_a_string_or_a_list_of_lines() {
        let json = r#"{"cells": [{"source": "a"}, {"source": ["b\n", "c"]}, {}]}"#;
        assert_eq!(notebook_sources(json), "\na\nb\nc\n");
        assert_eq!(notebook_sources("not JSON"), "");
    }
}
