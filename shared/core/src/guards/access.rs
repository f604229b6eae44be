//! access-logger: a record of each finished call.

use std::collections::BTreeSet;

use hookward_analysis::content::redact;

use super::output::names_for_message;
use crate::decision::{Action, Decision, Verdict};
use crate::hosts::hooks::Program;
use crate::hosts::{Event, EventKind, Payload};
use crate::journal::Entry;
use crate::policy::context::Context;

/// Passes a finished call once it is recorded.
pub fn evaluate(context: &Context, event: &Event) -> Decision {
    let outcome = match event.kind {
        EventKind::AfterTool => "pass",
        EventKind::AfterFailure => "failed",
        _ => return Verdict::Pass.into(),
    };
    let call = Entry {
        verdict: outcome.into(),
        hook: Program::AccessLogger.name().into(),
        ..Entry::note("", String::new())
    };
    let record = |entry: Entry| {
        let entry = entry
            .in_project(context.project.main_root())
            .by(context.host, Some(event))
            .about(context, event);
        if event.is_made_up() {
            Action::ProbeJournal
        } else {
            Action::Record(Box::new(entry))
        }
    };
    Decision {
        verdict: Verdict::Pass,
        actions: redaction(event)
            .into_iter()
            .chain([call])
            .map(record)
            .collect(),
    }
}

/// Returns an entry for the placeholders in a command's output. The wrapper that put them there
/// cannot write the journal from inside a host's sandbox.
fn redaction(event: &Event) -> Option<Entry> {
    let Payload::Result(call, output) = &event.payload else {
        return None;
    };
    let text = call.is_shell().then(|| output.text())?;
    let found: BTreeSet<_> = redact::placeholders(&text).map(str::to_owned).collect();
    (!found.is_empty()).then(|| Entry {
        verdict: "redact".into(),
        hook: Program::ShellGuard.name().into(),
        ..Entry::note("secret-in-output", names_for_message(found).join("; "))
    })
}
