//! The interface through which other crates read the synced notes, without knowing the repository.

use std::path::Path;

use anyhow::Result;

use super::note::Note;

/// A note that passes its checks and is not quarantined.
pub struct SyncedNote {
    /// Its path in the memory repository.
    pub path: String,
    /// Its path as a message may show it.
    pub display_path: String,
    pub note: Note,
    pub is_verified: bool,
}

/// The notes at or under one path.
#[derive(Default)]
pub struct NoteListing {
    pub notes: Vec<SyncedNote>,
    /// For each note that fails its checks or cannot be read, its path and the reason.
    pub refusals: Vec<String>,
}

/// Gives the notes that are active now.
pub trait NoteSource {
    /// Returns the note at this path, or `None` if it is gone, quarantined or fails its checks.
    fn note(&self, path: &str) -> Result<Option<SyncedNote>>;

    /// Returns the notes at or under a path in the repository.
    fn notes_under(&self, path: &Path) -> Result<NoteListing>;
}

/// The source for a caller that has no memory repository.
pub struct NoNotes;

impl NoteSource for NoNotes {
    fn note(&self, _path: &str) -> Result<Option<SyncedNote>> {
        anyhow::bail!("there is no memory repository")
    }

    fn notes_under(&self, _path: &Path) -> Result<NoteListing> {
        anyhow::bail!("there is no memory repository")
    }
}
