//! write-guard: decides what text a call may write, send or publish.

mod publish;
mod secrets;

use std::collections::HashSet;
use std::path::Path;

use hookward_analysis::content::redact;
use hookward_analysis::effect::Effect;
use hookward_analysis::limits::Result;

use self::secrets::SecretCheck;
use super::drafts::{self, Draft, Extent};
use super::steering;
use crate::decision::{Block, Verdict, Warning};
use crate::hosts::{Event, Payload, ToolCall};
use crate::notes::locations::Locations;
use crate::policy::context::Context;
use crate::sources::{self, Gap};

/// How a call writes and sends text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Channel {
    /// Through a shell command, whose files are on this machine.
    Shell,
    /// Through the arguments of any other tool.
    Tool,
}

/// Decides on the text that a tool call would write to files or send elsewhere.
pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let Payload::Call(call) = &event.payload else {
        return Ok(Verdict::Pass);
    };
    let mut gaps = Vec::new();
    let verdict = evaluate_noting_gaps(context, call, &event.folder(context), &mut gaps)?;
    // The warning is given once, so a made-up event must not use it up.
    if event.is_made_up() {
        gaps.clear();
    }
    let on_gaps = sources::warning(context, &gaps).map_or(Verdict::Pass, Verdict::Warn);
    Ok(verdict
        .stricter(on_gaps)
        .stricter(warn_of_missing_text(call)))
}

/// Warns of a call that writes a file but lacks the field for its text.
fn warn_of_missing_text(call: &ToolCall) -> Verdict {
    let Some(field) = call.missing_text_field() else {
        return Verdict::Pass;
    };
    let text = format!(
        "the {} call has no `{field}`, so what it writes was not checked.",
        call.name
    );
    Verdict::Warn(Warning::for_person("bad-input", text))
}

/// Decides on a call. When a write passes, `gaps` gets the sources of values that it could not be
/// checked against.
fn evaluate_noting_gaps(
    context: &Context,
    call: &ToolCall,
    cwd: &Path,
    gaps: &mut Vec<Gap>,
) -> Result<Verdict> {
    let locations = Locations::new(context);
    let effects = effects_of(context, &locations, call, cwd)?;
    let sent = call.sent_text()?;
    if let Some(block) = steering::quarantine(context, &locations, &effects)? {
        return Ok(Verdict::Block(block));
    }
    let drafts = drafts::of(context, &locations, &effects)?;
    if drafts.is_empty() && sent.is_empty() {
        return Ok(Verdict::Pass);
    }
    let channel = if call.is_shell() {
        Channel::Shell
    } else {
        Channel::Tool
    };
    let check = SecretCheck::new(context, cwd);
    let mut verdict = Verdict::Pass;
    for draft in &drafts {
        let block = written_placeholder(context, draft, &sent)
            .or_else(|| check.added_secret(draft, &draft.after));
        verdict = verdict.stricter(match block {
            Some(block) => Verdict::Block(block),
            None => steering::evaluate(context, draft, &sent, channel),
        });
        if matches!(verdict, Verdict::Block(_)) {
            return Ok(verdict);
        }
    }
    let block = check.sent_secret(&sent, &drafts, &effects, channel);
    let block = block.or_else(|| check.copied_secret(&drafts, &effects));
    if let Some(block) = block.or_else(|| publish::published_secret(&check, &effects, cwd)) {
        return Ok(Verdict::Block(block));
    }
    if !drafts.is_empty() {
        *gaps = check.into_gaps();
    }
    Ok(verdict)
}

/// Returns the call's effects. A large tree is walked to its end only if its names could matter.
fn effects_of(
    context: &Context,
    locations: &Locations,
    call: &ToolCall,
    cwd: &Path,
) -> Result<Vec<Effect>> {
    let (limited, was_cut) = context.disk.with_entry_limit(|| call.effects(context, cwd));
    let changes = |effect: &Effect| match effect {
        Effect::File(file) => file.access.changes(),
        Effect::Run(command) if publish::is_publishing(command) => true,
        // Its name may be what was cut.
        Effect::Run(command) => command.program.as_str().is_none_or(|name| {
            hookward_policy::program(name).is_none() && !hookward_policy::has_subcommands(name)
        }),
        Effect::Refused { .. } | Effect::Send(_) | Effect::Setting(_) => false,
    };
    match limited? {
        effects if was_cut && (effects.iter().any(changes) || locations.holds_quarantined()) => {
            call.effects(context, cwd)
        }
        effects => Ok(effects),
    }
}

/// Blocks a write of a redaction placeholder, which would stand where the real value was.
fn written_placeholder(context: &Context, draft: &Draft, sent: &[(&str, &str)]) -> Option<Block> {
    // `sed -i` and inline code get their text from the command.
    let in_call = sent
        .iter()
        .filter(|_| draft.extent == Extent::Unknown)
        .map(|(_, text)| *text);
    let mut written = [draft.after.as_str()]
        .into_iter()
        .chain(in_call)
        .flat_map(redact::placeholders)
        .peekable();
    written.peek()?;
    let before = draft.before();
    let earlier: HashSet<_> = redact::placeholders(&before).collect();
    let placeholder = written.find(|placeholder| !earlier.contains(placeholder))?;
    Some(Block {
        rule: "redaction-placeholder".into(),
        reason: format!(
            "it would write the placeholder {placeholder} to {}, in place of a real value",
            context.display(&draft.path)
        ),
        next: "Edit around that line and leave it as it is, or read the value from the \
               environment."
            .into(),
    })
}
