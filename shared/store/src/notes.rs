//! Records that are copies of synced notes. A copy is recalled only while its note says the same.

use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::note::Note;
use hookward_core::notes::source::NoteSource;
use hookward_support::text::printable;

use crate::record::{Kind, Record, Source, Trust};

const SOURCE_KIND: &str = "note";

/// Whether a record may be recalled, as far as its note is concerned.
pub(super) enum Freshness {
    /// It matches its note, or is no copy of one.
    Current,
    /// Its note was deleted or quarantined, or fails its checks.
    Withdrawn,
    /// Its note was edited, or is not verified any more.
    Outdated,
    /// Its note cannot be looked at, for this reason.
    Unknown(String),
}

impl Freshness {
    /// Returns what to tell the reader when a copy is left out for this reason.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Current | Self::Withdrawn => None,
            Self::Outdated => Some(
                "copies of notes that have changed are left out; `hookward store import --notes` \
                 adds the new versions"
                    .into(),
            ),
            Self::Unknown(reason) => Some(format!(
                "copies of notes are left out: {}",
                printable(reason)
            )),
        }
    }
}

/// Compares a record with the note that it was copied from, if it has one.
pub(super) fn freshness(notes: &dyn NoteSource, record: &Record) -> Freshness {
    let Some(path) = synced_path(record) else {
        return Freshness::Current;
    };
    let synced = match notes.note(path) {
        Ok(Some(synced)) => synced,
        Ok(None) => return Freshness::Withdrawn,
        Err(error) => return Freshness::Unknown(format!("{error:#}")),
    };
    let current = record_of(&synced.note, path);
    // An import merges texts that differ only in their spacing.
    let says_the_same = current.subject == record.subject
        && current
            .text
            .split_whitespace()
            .eq(record.text.split_whitespace());
    let claims_too_much = record.trust == Trust::UserConfirmed && !synced.is_verified;
    if says_the_same && !claims_too_much {
        Freshness::Current
    } else {
        Freshness::Outdated
    }
}

/// Returns the path in the memory repository of the note that a record was copied from.
pub(super) fn synced_path(record: &Record) -> Option<&str> {
    let Source { kind, reference } = record.source.as_ref()?;
    (kind == SOURCE_KIND && layout::class(reference) == Class::Note).then_some(reference)
}

/// Returns a copy of a note. Its trust is `agent_inferred`, whatever the note says of itself.
pub(super) fn record_of(note: &Note, path: &str) -> Record {
    let kind = match note.get("type") {
        Some("user") => Kind::UserPreference,
        Some("feedback") => Kind::Procedure,
        _ => Kind::ProjectFact,
    };
    let text = format!(
        "{}\n\n{}",
        note.get("description").unwrap_or_default(),
        note.body.trim()
    );
    let source = Some(Source {
        kind: SOURCE_KIND.into(),
        reference: path.to_owned(),
    });
    Record {
        text,
        kind,
        source,
        subject: note.get("name").map(str::to_owned),
        ..Record::default()
    }
}
