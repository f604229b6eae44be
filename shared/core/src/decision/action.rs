//! What a hook must do before it answers. `pipeline::act` does it; `explain` never does.

use crate::journal::Entry;

/// A change to Hookward's files that a verdict depends on.
#[derive(Debug)]
pub enum Action {
    /// Appends an entry to the journal.
    Record(Box<Entry>),
    /// Checks that the journal can be written, and writes nothing.
    ProbeJournal,
}
