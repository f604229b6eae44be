//! Effects as drafts: for each file that a call writes, the text before and the text after.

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

pub struct Draft {
    pub path: PathBuf,
    pub kind: Kind,
    /// What the edit says that it takes away, or a moved file held.
    removed: String,
    pub after: String,
    pub extent: Extent,
    /// The files whose text goes into it.
    pub copied: Vec<PathBuf>,
    /// A later command of the same call writes the file again.
    pub superseded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Whole,
    /// `after` is all that the call adds, but not the whole file.
    Added,
    /// Some of the new text cannot be worked out.
    Unknown,
}

/// A file that is not there is empty. `None` if it cannot be read, so that only what a call adds can be judged.
fn on_disk(path: &Path) -> Option<String> {
    match storage::if_present(storage::read(path, JUDGED_FILE_BYTES)) {
        Ok(Some(bytes)) => Some(text::decode(&bytes).text.into_owned()),
        Ok(None) => Some(String::new()),
        Err(_) => None,
    }
}

impl Draft {
    /// A file that cannot be read counts as empty, so all that is found in the draft is the call's doing.
    pub fn on_disk(&self) -> String {
        on_disk(&self.path).unwrap_or_default()
    }

    /// Whatever is in here is not the call's doing. Read only when something was found.
    pub fn before(&self) -> String {
        let mut text = self.on_disk() + "\n" + &self.removed;
        if self
            .path
            .extension()
            .is_some_and(|extension| extension == "ipynb")
        {
            let Ok(notebook) = serde_json::from_str::<Value>(&self.on_disk()) else {
                return text;
            };
            for source in notebook["cells"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|cell| &cell["source"])
            {
                text.push('\n');
                text.extend(
                    source
                        .as_array()
                        .map_or(std::slice::from_ref(source), Vec::as_slice)
                        .iter()
                        .filter_map(Value::as_str),
                );
            }
        }
        text
    }
}

struct Drafting<'a> {
    context: &'a Context,
    drafts: Vec<Draft>,
    latest: HashMap<PathBuf, usize>,
    bytes: Budget,
}

/// In the order of the call. Appending to a file goes on with its latest draft.
pub fn of(context: &Context, locations: &Locations, effects: &[Effect]) -> Result<Vec<Draft>> {
    let mut drafting = Drafting {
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
        }) = effect
        else {
            continue;
        };
        let writes = matches!(access, Access::Write | Access::Replace)
            || (matches!(access, Access::Create) && change.is_some());
        if writes {
            let path = path.stand_in();
            context
                .disk
                .entries
                .spend(4 + path.as_os_str().len() / 16)?;
            let kind = match reach {
                Reach::Mirror { source, .. } => locations.kind_of_copy(source.stand_in(), path),
                _ => locations.kind(path),
            };
            drafting.add(path, kind, change.clone())?;
        }
    }
    Ok(drafting.drafts)
}

impl Drafting<'_> {
    fn add(&mut self, path: &Path, kind: Kind, change: Option<Rc<Change>>) -> Result<()> {
        let real = self.context.disk.resolve(path, LastLink::Follow);
        let unknown = Change::Text {
            parts: vec![Part::unknown()],
            appends: false,
        };
        let mut draft = Draft {
            path: path.into(),
            kind,
            removed: String::new(),
            after: String::new(),
            extent: Extent::Whole,
            copied: Vec::new(),
            superseded: false,
        };
        match change.as_deref().unwrap_or(&unknown) {
            Change::Text { parts, appends } => {
                let (text, extent) = self.spelled(parts, kind)?;
                for part in parts {
                    if let Part::File(source) = part {
                        draft.copied.push(source.stand_in().to_owned());
                    }
                }
                if let Some(earlier) = self
                    .latest
                    .get(&real)
                    .filter(|_| *appends)
                    .map(|index| &mut self.drafts[*index])
                {
                    earlier.after += &text;
                    earlier.copied.append(&mut draft.copied);
                    earlier.extent = earlier.extent.max(extent);
                    return Ok(());
                }
                // Only a note is judged as a whole, so only there is the start of the file worth reading.
                let start = if *appends {
                    on_disk(path).filter(|_| kind > Kind::Ordinary)
                } else {
                    Some(String::new())
                };
                draft.extent = extent.max(if start.is_some() {
                    Extent::Whole
                } else {
                    Extent::Added
                });
                draft.after = text;
                draft.after.insert_str(0, &start.unwrap_or_default());
            }
            edit => self.edit(&mut draft, edit)?,
        }
        if let Some(earlier) = self.latest.insert(real, self.drafts.len()) {
            self.drafts[earlier].superseded = true;
        }
        self.drafts.push(draft);
        Ok(())
    }

    fn edit(&self, draft: &mut Draft, change: &Change) -> Result<()> {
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

    /// A file's text at this point of the call.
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

    /// Text that is only copied from another file matters when it goes where it will steer an agent.
    fn spelled(&self, parts: &[Part], kind: Kind) -> Result<(String, Extent)> {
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
                Part::File(path) if kind > Kind::Ordinary && path.stand_in().is_file() => {
                    self.current(path.stand_in())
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
