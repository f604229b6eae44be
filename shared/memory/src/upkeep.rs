//! Brings the disk into line, however a file got there: failing notes aside, false claims withdrawn, indexes fresh.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use hookward_core::notes::layout;
use hookward_core::notes::layout::{Class, SHARED};
use hookward_core::storage;
use hookward_support::text;

use crate::index::Own;
use crate::quarantine::Reach;
use crate::set_aside::SetAside;
use crate::tier::Tier;
use crate::unreadable::{Unreadable, is_read_failure};
use crate::{Active, IndexFile, Memory, index, tier, unreadable};

pub struct Failing {
    pub path: String,
    pub reason: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Survey {
    pub notes: Vec<Active>,
    pub failing: Vec<Failing>,
    /// These stay where they are: nothing is known of what they hold.
    pub unreadable: Vec<Unreadable>,
}

impl Memory<'_> {
    /// Changes nothing.
    pub fn survey(&self) -> Survey {
        let mut survey = Survey {
            unreadable: unreadable::folders(&self.root),
            ..Survey::default()
        };
        for path in [self.paths(Class::Note), self.paths(Class::Index)].concat() {
            let (failure, bytes) = match self.read(&path) {
                Ok(bytes) => (self.checker.failure(&path, &bytes), bytes),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) if is_read_failure(&error) => {
                    if !survey.unreadable.iter().any(|folder| folder.covers(&path)) {
                        survey
                            .unreadable
                            .push(Unreadable::new(&self.root, &path, &error));
                    }
                    continue;
                }
                Err(error) => (Some(error.to_string()), Vec::new()),
            };
            match failure {
                Some(reason) => survey.failing.push(Failing {
                    path,
                    reason,
                    bytes,
                }),
                None if layout::class(&path) == Class::Note => {
                    survey.notes.extend(self.evaluate(&path, &bytes))
                }
                None => {}
            }
        }
        survey
    }

    /// Sets aside what fails, and says what it found.
    pub fn tidy(&self) -> Result<Survey> {
        let mut survey = self.survey();
        for Failing {
            path,
            reason,
            bytes,
        } in &survey.failing
        {
            if layout::class(path) == Class::Index && bytes.is_empty() {
                // It could not be read. The mark makes the next sync bring the committed lines back.
                SetAside::mark(&self.root, path)?;
                self.quarantine_unread(path, Some(reason))?;
            } else if layout::class(path) == Class::Index {
                self.keep_in_quarantine(path, bytes, Some(reason), Reach::Local)?;
                self.write(path, self.checker.cleaned(bytes).as_bytes())?;
            } else {
                SetAside::mark(&self.root, path)?;
                self.quarantine(path, Some(reason), Reach::Local)?;
            }
        }
        for marked in survey
            .notes
            .extract_if(.., |active| active.tier == Tier::Quarantined)
        {
            self.quarantine(
                &marked.path,
                marked.note.get("quarantine-reason"),
                Reach::Synced,
            )?;
        }
        for active in survey
            .notes
            .iter()
            .filter(|active| active.tier == Tier::Inferred && active.note.claims_verified())
        {
            tier::demoted(&self.read(&active.path)?)
                .map_or(Ok(()), |demoted| self.write(&active.path, &demoted))?;
        }
        self.write_indexes(&survey)?;
        self.is_tidy.set(true);
        Ok(survey)
    }

    /// Each folder's index as it is, and as it should be. One that cannot be read is left out.
    pub fn indexes(&self, survey: &Survey) -> Result<Vec<(IndexFile, String)>> {
        let mut indexes = Vec::new();
        for folder in self.note_folders() {
            let (path, notes) = (layout::index_of(&folder), in_folder(&survey.notes, &folder));
            let is_used = folder == SHARED || self.exists(&path) || !notes.is_empty();
            if is_used && self.can_read_index(survey, &path) {
                let old = self.read_index(&path, &notes)?;
                let text = index::render(&old.own, &notes);
                indexes.push((old, text));
            }
        }
        Ok(indexes)
    }

    fn can_read_index(&self, survey: &Survey, path: &str) -> bool {
        let has_failed = survey.failing.iter().any(|failing| failing.path == path);
        !survey
            .unreadable
            .iter()
            .any(|unreadable| unreadable.covers(path))
            && (!has_failed
                || self
                    .read_if_present(path)
                    .is_ok_and(|bytes| bytes.is_none_or(|bytes| !text::decode(&bytes).is_lossy)))
    }

    pub fn write_indexes(&self, survey: &Survey) -> Result<()> {
        for (old, text) in self.indexes(survey)? {
            self.write_index(&old, &text)?;
        }
        let rule = self.context.dirs.shared_memory_rule();
        if self.root != self.context.dirs.synced_memory()
            || !rule.exists()
            || !self.can_read_index(survey, &layout::index_of(SHARED))
        {
            return Ok(());
        }
        let folder = format!("{}/", self.root.join(SHARED).display());
        // In a rule, `@path` would load that file.
        let own = self
            .checker
            .cleaned(&self.read(&layout::index_of(SHARED))?)
            .replace('@', "＠");
        let title = format!(
            "# Memory shared by all projects\n\nIts notes are in {folder}. Write there only what holds in every project.\n\n"
        );
        let text = index::render(
            &Own::of((title + &own).as_bytes()),
            &in_folder(&survey.notes, SHARED),
        );
        storage::write_if_other(&rule, text.as_bytes())
            .context("cannot write the rule that loads the shared notes")
    }

    pub fn refresh_indexes(&self) -> Result<()> {
        self.write_indexes(&self.survey())
    }
}

fn in_folder<'a>(notes: &'a [Active], folder: &str) -> Vec<&'a Active> {
    notes
        .iter()
        .filter(|active| layout::split(&active.path).0 == folder)
        .collect()
}
