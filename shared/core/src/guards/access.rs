//! access-logger: a record of each finished call.

use hookward_analysis::limits::{Error, Result};

use crate::decision::verdict::Verdict;
use crate::hosts::{Event, EventKind};
use crate::journal::Entry;
use crate::policy::context::Context;

pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let EventKind::AfterTool { failed, .. } = event.kind else {
        return Ok(Verdict::Pass);
    };
    let verdict = if failed { "failed" } else { "pass" }.into();
    let entry = Entry {
        verdict,
        hook: "access-logger".into(),
        ..Entry::note("", String::new())
    };
    let entry = entry
        .in_project(context.project.main_root())
        .by(context.host, Some(event))
        .about(context, event);
    let written = if event.is_canary() {
        context.journal().probe()
    } else {
        context.journal().append(entry)
    };
    written.map_err(|error| {
        Error::setup("journal", format!("the journal cannot be written: {error}"))
    })?;
    Ok(Verdict::Pass)
}
