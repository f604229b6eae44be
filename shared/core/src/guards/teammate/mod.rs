//! teammate-idle: makes an agent go on working until what it changed passes the checks.

mod changes;
mod checks;
mod conflicts;
mod gates;
pub mod holds;
mod work;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::limits::{Error, Result};

use crate::decision::{Verdict, Warning};
use crate::hosts::{Event, EventKind};
use crate::journal::alerts;
use crate::journal::alerts::Severity;
use crate::policy::context::Context;
use crate::sources;

const MAX_UNCHECKED_NAMED: usize = 5;

/// A reason to hold a teammate.
pub struct Objection {
    pub rule: &'static str,
    /// Stays the same while the finding does. Without one, the objection is new each time.
    pub fingerprint: Option<String>,
    /// One line for the journal and alerts.
    pub summary: String,
    /// More text, which only the teammate is shown.
    pub detail: String,
}

/// Checks the work of an agent that wants to stop. The main agent meets only the gates.
pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let is_teammate = match event.kind {
        EventKind::TeammateIdle => true,
        EventKind::Stop => false,
        _ => return Ok(Verdict::Pass),
    };
    let gates = context
        .policy
        .gates_for(is_teammate.then_some(&event.agent_name));
    if event.is_made_up() || (!is_teammate && gates.is_empty()) {
        return Ok(Verdict::Pass);
    }
    let failed = |error| {
        Error::setup(
            "teammate-check",
            format!("the changed files cannot be found: {error}"),
        )
    };
    let work = changes::find(context, event).map_err(failed)?;
    let mut report = checks::Report::default();
    if !work.files.is_empty() {
        let detector = Detector::new(sources::gather(context, &work.root));
        if is_teammate {
            report = checks::run(context, &detector, &work);
        }
        report
            .objections
            .extend(gates::run(context, &detector, &work, &gates));
    }
    let verdict = holds::decide(
        &context.dirs,
        &context.project,
        Some(event),
        &report.objections,
    );
    Ok(verdict.stricter(warn_of_unchecked(context, &report.unchecked)))
}

/// A teammate can seldom make such a file checkable, so the person is told and the teammate is not held.
fn warn_of_unchecked(context: &Context, files: &[String]) -> Verdict {
    if files.is_empty() {
        return Verdict::Pass;
    }
    let mut named = files[..files.len().min(MAX_UNCHECKED_NAMED)].join(", ");
    if files.len() > MAX_UNCHECKED_NAMED {
        named += &format!(" and {} more", files.len() - MAX_UNCHECKED_NAMED);
    }
    let text = format!(
        "an agent changed files that could not be checked: {named}. Look at them before you commit."
    );
    // The warning says the same, so a failure to keep the alert loses little.
    let _ = alerts::raise(
        &context.dirs,
        context.project.main_root(),
        Severity::Warn,
        &text,
    );
    Verdict::Warn(Warning::for_person("unchecked-files", text))
}
