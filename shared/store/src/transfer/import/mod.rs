//! Importing JSON Lines, Markdown, exports and the synced notes, all in one transaction.

mod files;
mod renumber;
mod synced_notes;

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use hookward_core::notes::source::NoteSource;
use hookward_core::policy::context::Context;
use hookward_core::storage::cipher::Secret;
use serde::Serialize;

use crate::record::{Record, Trust};
use crate::{Author, ErrorKind, Intake, Writer};

const MAX_REASONS: usize = 100;

/// The outcome of an import.
#[derive(Default, Serialize)]
pub struct Imported {
    pub added: u64,
    /// The number of records that were there already.
    pub merged: u64,
    /// The number of records that show a sign of prompt injection.
    pub flagged: u64,
    /// The number of records that hold a secret, and of notes that fail their checks.
    pub refused: u64,
    /// Where the first of the refused ones are, and why they were refused.
    pub reasons: Vec<String>,
    /// The keys in JSON Lines that name no field of a record.
    pub ignored_keys: BTreeSet<String>,
}

/// An import in progress.
pub struct Import<'a, 'w> {
    pub context: &'a Context,
    pub synced_notes: &'a dyn NoteSource,
    pub intake: &'a Intake,
    pub writer: &'a mut Writer<'w>,
    /// The scope, kind and trust for records that give none, and markers for all records.
    pub defaults: Record,
    /// The highest trust that a record gets, whatever it says of itself.
    pub max_trust: Trust,
    /// Called when a file turns out to be an encrypted export.
    pub passphrase: &'a dyn Fn() -> Result<Secret>,
    /// Called after each record.
    pub progress: &'a dyn Fn(&Imported),
    pub outcome: Imported,
}

/// Describes where a record came from. It is called only when a message needs that.
type Origin<'a> = &'a dyn Fn() -> String;

impl Import<'_, '_> {
    fn refuse(&mut self, reason: String) {
        self.outcome.refused += 1;
        if self.outcome.reasons.len() < MAX_REASONS {
            self.outcome.reasons.push(reason);
        }
    }

    /// Stores a record and returns its id, or `None` if it is refused because it holds a secret.
    fn add(&mut self, mut record: Record, origin: Origin) -> Result<Option<u64>> {
        record.markers.extend(self.defaults.markers.iter().cloned());
        if record.scope.is_empty() {
            record.scope.clone_from(&self.defaults.scope);
        }
        let mut author = self.intake.author;
        if self.max_trust < Trust::UserConfirmed {
            // A file that is not the person's own gets no more rights than an agent.
            author = Author::Agent;
            record.trust = record.trust.min(self.max_trust);
            record.clear_verified();
        }
        let record = match self.intake.prepare(record) {
            Err(error) if ErrorKind::of(&error) == ErrorKind::SecretRefused => {
                self.refuse(format!("{}: {error}", origin()));
                return Ok(None);
            }
            validated => validated.with_context(origin)?,
        };
        let remembered = self.writer.remember(record, author).with_context(origin)?;
        if remembered.merged {
            self.outcome.merged += 1;
        } else {
            self.outcome.added += 1;
        }
        self.outcome.flagged += u64::from(!remembered.flags.is_empty());
        (self.progress)(&self.outcome);
        Ok(Some(remembered.id))
    }
}
