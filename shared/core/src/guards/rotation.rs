//! Tells the person of each known value that a call's output held, and whether to rotate it.

use std::collections::BTreeSet;
use std::io;

use hookward_analysis::content::known;

use super::describe;
use crate::hosts::{Event, ToolCall};
use crate::journal::alerts::{self, Severity};
use crate::policy::context::Context;
use crate::sources::Secrets;

/// A dump of every setting must not push the other alerts out, or hold up the hook.
const MAX_ALERTS_PER_CALL: usize = 32;

/// What became of a value in a call's output.
#[derive(Clone, Copy)]
pub enum Fate {
    Redacted,
    /// It is in the conversation.
    Exposed,
}

/// Returns those of the descriptions of secrets that are of known values.
pub fn known_among(secrets: &Secrets, found: &BTreeSet<String>) -> BTreeSet<String> {
    let all = secrets
        .labels()
        .map(|(name, origin)| known::description(name, origin));
    all.filter(|description| found.contains(description))
        .take(MAX_ALERTS_PER_CALL)
        .collect()
}

/// Describes the known values that placeholders with these names stand for. A placeholder does not
/// say which of two files' values it hides.
pub fn known_by_name<'a>(
    secrets: &Secrets,
    names: impl Iterator<Item = &'a str>,
) -> BTreeSet<String> {
    let describe = |name: &str| {
        let labels = secrets.labels().filter(|(known, _)| *known == name);
        let origins: BTreeSet<_> = labels.map(|(_, origin)| origin).collect();
        (!origins.is_empty())
            .then(|| known::description(name, &Vec::from_iter(origins).join(" or ")))
    };
    names
        .filter_map(describe)
        .take(MAX_ALERTS_PER_CALL)
        .collect()
}

/// Raises the one alert for each of these known values.
pub fn alert(
    context: &Context,
    event: &Event,
    call: &ToolCall,
    values: &BTreeSet<String>,
    fate: Fate,
) -> io::Result<()> {
    if values.is_empty() || event.is_made_up() {
        return Ok(());
    }
    let host = context.host.title();
    let call = describe::call(context, call, &event.folder(context));
    let (severity, advice) = match fate {
        Fate::Redacted => (
            Severity::Info,
            "It was redacted before the model saw it, so there is no need to rotate it.",
        ),
        Fate::Exposed => (
            Severity::Critical,
            "It could not be redacted, so the model may have seen it: rotate it.",
        ),
    };
    values.iter().try_for_each(|value| {
        let message = format!("In {host}, {value} was in the output of {call}. {advice}");
        alerts::raise_on(
            &context.dirs,
            context.project.main_root(),
            value,
            severity,
            &message,
        )
    })
}

/// Raises the alerts for values that were redacted. The journal has that too, so the output is not
/// withheld for an alert that cannot be stored.
pub fn note_redaction(
    context: &Context,
    event: &Event,
    call: &ToolCall,
    values: &BTreeSet<String>,
) {
    let _ = alert(context, event, call, values, Fate::Redacted);
}
