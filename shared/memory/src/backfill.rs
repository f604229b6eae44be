//! Adds the advised keys that a note lacks. The tier that it adds is always `inferred`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookward_core::notes::layout::NOTE_BYTES;
use hookward_core::notes::note::Note;
use hookward_core::notes::structure::TYPES;
use hookward_core::notes::{dates, signers};
use hookward_core::storage;
use hookward_policy::listed;
use hookward_sys::fs::FileStatus;

use crate::{header, tier};

/// Whether a note's earlier text is kept in a file beside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    Keep,
    Skip,
}

/// The planned change to one note.
pub struct Backfill {
    /// The keys that would be added.
    pub keys: Vec<&'static str>,
    before: String,
    after: String,
    mode: u32,
}

impl Backfill {
    /// Reads a note, and works out which keys it lacks.
    pub fn plan(file: &Path) -> Result<Self> {
        ensure!(!file.is_symlink(), "it is a link");
        let before =
            String::from_utf8(storage::read(file, NOTE_BYTES)?).context("it is not UTF-8 text")?;
        let (note, metadata) = (
            Note::of(before.as_bytes()).context("it has no header")?,
            fs::metadata(file)?,
        );
        ensure!(
            note.get("type").is_some_and(|kind| listed(TYPES, kind)),
            "its type is unknown"
        );
        let (machine, created) = (
            signers::machine_name(),
            dates::stamp(metadata.modified_at().seconds.max(0) as u64),
        );
        let wanted = [
            ("source-machine", &*machine),
            ("created-at", &created),
            ("trust-level", "inferred"),
        ];
        // A new key would void a signature.
        let lacks = |(key, _): &(&str, &str)| {
            note.get(key).is_none() && tier::claimed_signature(&note).is_none()
        };
        let changes: Vec<_> = wanted
            .into_iter()
            .filter(lacks)
            .map(|(key, value)| (key, Some(value)))
            .collect();
        let after = header::edit(&before, &changes).context("it has no header")?;
        Ok(Self {
            keys: changes.iter().map(|(key, _)| *key).collect(),
            before,
            after,
            mode: metadata.permission_bits() & 0o777,
        })
    }

    /// Writes the note with the new keys.
    pub fn apply(&self, file: &Path, backup: Backup) -> Result<()> {
        if backup == Backup::Keep {
            let copy = file
                .with_added_extension(format!("bak.{}", dates::now().replace(['-', ':', 'Z'], "")));
            storage::write_atomic(&copy, self.before.as_bytes(), self.mode)?;
        }
        Ok(storage::write_atomic(
            file,
            self.after.as_bytes(),
            self.mode,
        )?)
    }
}
