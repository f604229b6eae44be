//! What `install` or `uninstall` did or, in a dry run, would do.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Remove,
}

pub struct Step {
    pub action: Action,
    pub path: PathBuf,
    /// For a settings file: a unified diff, fit for a terminal, with the person's own values hidden.
    pub diff: Option<String>,
}

#[derive(Default)]
pub struct Outcome {
    pub steps: Vec<Step>,
    /// What the person should know or do next, fit for a terminal.
    pub notes: Vec<String>,
}

impl Outcome {
    pub(crate) fn step(&mut self, action: Action, path: PathBuf) {
        self.steps.push(Step {
            action,
            path,
            diff: None,
        });
    }

    pub(crate) fn note(&mut self, note: impl AsRef<str>) {
        self.notes
            .push(hookward_support::text::printable(note.as_ref()));
    }
}
