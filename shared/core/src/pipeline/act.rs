//! The third stage: doing what a verdict depends on.

use hookward_analysis::limits::{Error, Result};

use crate::decision::{Action, Decision, Verdict};
use crate::policy::context::Context;

/// Does a decision's actions, and returns its verdict if all of them succeed.
pub(super) fn perform(context: &Context, decision: Decision) -> Result<Verdict> {
    for action in decision.actions {
        match action {
            Action::Record(entry) => context.journal().append(*entry).map_err(journal_error)?,
            Action::ProbeJournal => context.journal().probe().map_err(journal_error)?,
        }
    }
    Ok(decision.verdict)
}

fn journal_error(error: std::io::Error) -> Error {
    Error::setup("journal", format!("the journal cannot be written: {error}"))
}
