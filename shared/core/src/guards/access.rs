//! access-logger: a record of each finished call.

use crate::decision::{Action, Decision, Verdict};
use crate::hosts::{Event, EventKind};
use crate::journal::Entry;
use crate::policy::context::Context;

/// Passes a finished call once it is recorded.
pub fn evaluate(context: &Context, event: &Event) -> Decision {
    let outcome = match event.kind {
        EventKind::AfterTool => "pass",
        EventKind::AfterFailure => "failed",
        _ => return Verdict::Pass.into(),
    };
    let entry = Entry {
        verdict: outcome.into(),
        hook: super::ACCESS_LOGGER.program.name().into(),
        ..Entry::note("", String::new())
    };
    let entry = entry
        .in_project(context.project.main_root())
        .by(context.host, Some(event))
        .about(context, event);
    Decision::pass_after(if event.is_made_up() {
        Action::ProbeJournal
    } else {
        Action::Record(Box::new(entry))
    })
}
