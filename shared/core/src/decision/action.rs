//! What a hook must do before it answers. `pipeline::act` does it; `explain` never does.

use std::path::PathBuf;

use crate::journal::Entry;

/// A change to a file that a verdict depends on.
#[derive(Debug)]
pub enum Action {
    /// Appends an entry to the journal.
    Record(Box<Entry>),
    /// Checks that the journal can be written, and writes nothing.
    ProbeJournal,
    /// Adds a line to a file, unless it is there.
    AppendLine { file: PathBuf, line: String },
}
