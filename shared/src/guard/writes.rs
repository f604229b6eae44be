//! write-guard: what text a call may write or send.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use hookward_policy::Class;

use super::drafts::{self, Draft, Extent};
use super::steering;
use crate::content::detect::{Detector, Finding};
use crate::content::redact;
use crate::context::Context;
use crate::effect::Effect;
use crate::host::{Event, EventKind, ToolCall};
use crate::limits::Result;
use crate::memory::locations::{Kind, Locations};
use crate::sources;
use crate::verdict::{Block, Verdict};

const INSTEAD: &str = "Have the program read it from the environment or from a secret file, or write an obvious \
    placeholder. If it is no secret, ask the person to run `hookward allow PATH --for 10m`.";

pub fn judge(context: &Context, event: &Event) -> Result<Verdict> {
    match &event.kind {
        EventKind::BeforeTool(call) => judge_call(context, call, &event.folder(context)),
        _ => Ok(Verdict::Pass),
    }
}

pub fn judge_call(context: &Context, call: &ToolCall, cwd: &Path) -> Result<Verdict> {
    let locations = Locations::new(context);
    let (effects, sent) = (effects_of(context, &locations, call, cwd)?, call.sent_text()?);
    if let Some(block) = steering::quarantine(context, &locations, &effects)? {
        return Ok(Verdict::Block(block));
    }
    let drafts = drafts::of(context, &locations, &effects)?;
    if drafts.is_empty() && sent.is_empty() {
        return Ok(Verdict::Pass);
    }
    let detector = Detector::new(sources::gather(context, cwd));
    let mut verdict = Verdict::Pass;
    for draft in &drafts {
        let block = lost_value(context, draft, &sent).or_else(|| added_secret(context, &detector, draft));
        verdict =
            verdict.or(block.map_or_else(|| steering::judge(context, draft, &sent, call.is_shell()), Verdict::Block));
        if matches!(verdict, Verdict::Block(_)) {
            return Ok(verdict);
        }
    }
    let block = sent_secret(context, &detector, &sent, &drafts, &effects, call.is_shell());
    Ok(verdict.or(block.map_or(Verdict::Pass, Verdict::Block)))
}

/// A large tree is walked to its end only if the names in it could matter here.
fn effects_of(context: &Context, locations: &Locations, call: &ToolCall, cwd: &Path) -> Result<Vec<Effect>> {
    let (glimpsed, was_cut) = context.disk.at_a_glance(|| call.effects(context, cwd));
    let changes = |effect: &Effect| match effect {
        Effect::File(file) => file.access.changes(),
        // Its name may be what was cut.
        Effect::Run { program } => {
            hookward_policy::program(program).is_none() && !hookward_policy::has_subcommands(program)
        }
        Effect::Refused { .. } => false,
    };
    match glimpsed? {
        effects if was_cut && (effects.iter().any(changes) || locations.holds_quarantined()) => {
            call.effects(context, cwd)
        }
        effects => Ok(effects),
    }
}

/// A placeholder in a file would stand where the real value was.
fn lost_value(context: &Context, draft: &Draft, sent: &[(&str, &str)]) -> Option<Block> {
    // `sed -i` and inline code get their text from the command.
    let in_call = sent.iter().filter(|_| draft.extent == Extent::Unknown).map(|(_, text)| *text);
    let mut written = [draft.after.as_str()].into_iter().chain(in_call).flat_map(redact::placeholders).peekable();
    written.peek()?;
    let before = draft.before();
    let earlier: HashSet<_> = redact::placeholders(&before).collect();
    let placeholder = written.find(|placeholder| !earlier.contains(placeholder))?;
    Some(Block {
        rule: "redaction-placeholder".into(),
        reason: format!(
            "it would write the placeholder {placeholder} to {}, in place of a real value",
            context.shown(&draft.path)
        ),
        next: "Edit around that line and leave it as it is, or read the value from the environment.".into(),
    })
}

/// Whether secrets may be written there: what goes into a secret file is protect-files' business.
fn takes_secrets(context: &Context, draft: &Draft) -> bool {
    let real = context.disk.real(&draft.path, true);
    let is_secret = || context.policy.protection(&context.disk, &real, Class::Secret, false).is_some();
    draft.kind == Kind::Ordinary && is_secret() || context.policy.is_excepted(&real)
}

fn identities(detector: &Detector, text: &str) -> impl Iterator<Item = Vec<u8>> {
    detector.find(text.as_bytes()).into_iter().map(|finding| finding.identity(text.as_bytes()))
}

fn added_secret(context: &Context, detector: &Detector, draft: &Draft) -> Option<Block> {
    let text = draft.after.as_bytes();
    let mut found = detector.find(text).into_iter().filter(|finding| finding.counts_in(&draft.path)).peekable();
    found.peek().filter(|_| !takes_secrets(context, draft))?;
    let earlier: HashSet<_> = identities(detector, &draft.before()).collect();
    let finding = found.find(|finding| !earlier.contains(&finding.identity(text)))?;
    let line = match draft.extent {
        Extent::Whole => format!(", line {}", memchr::memchr_iter(b'\n', &text[..finding.span.start]).count() + 1),
        _ => String::new(),
    };
    let reason = format!("it would write {} to {}{line}", finding.what, context.shown(&draft.path));
    Some(Block { rule: finding.rule.into(), reason, next: INSTEAD.into() })
}

/// A secret in a command or an argument, unless it is only there on its way into a file that may have it.
fn sent_secret(
    context: &Context,
    detector: &Detector,
    sent: &[(&str, &str)],
    drafts: &[Draft],
    effects: &[Effect],
    is_shell: bool,
) -> Option<Block> {
    let in_field = |(name, text): &(&str, &str)| {
        let found = detector.find_under(name, text).into_iter().filter(Finding::counts);
        found.map(|finding| (finding.identity(text.as_bytes()), finding)).collect::<Vec<_>>()
    };
    let found: Vec<_> = sent.iter().flat_map(in_field).collect();
    found.first()?;
    let only_edits = effects.iter().all(|effect| !matches!(effect, Effect::Run { program } if !is_editor(program)));
    let mut excuses: HashMap<Vec<u8>, usize> = HashMap::new();
    // An MCP tool's path may be on another machine, so only a shell's files excuse anything.
    for draft in drafts.iter().filter(|_| is_shell) {
        // The drafts have been judged. An editor may also name a secret in order to take it out.
        let before = if only_edits { draft.before() } else { String::new() };
        if only_edits && draft.extent == Extent::Unknown && drafts.iter().all(|draft| takes_secrets(context, draft)) {
            return None;
        }
        let written = identities(detector, &draft.after).map(|identity| (identity, 1));
        for (identity, count) in written.chain(identities(detector, &before).map(|identity| (identity, found.len()))) {
            *excuses.entry(identity).or_default() += count;
        }
    }
    let mut excused =
        |identity| excuses.get_mut(identity).and_then(|left| left.checked_sub(1).map(|less| *left = less));
    let (_, finding) = found.iter().find(|(identity, _)| excused(identity).is_none())?;
    let reason = format!("{} {}", if is_shell { "the command holds" } else { "it would send" }, finding.what);
    let next = "Refer to it by a variable, as in \"$NAME\", or ask the person to do this step.".into();
    Some(Block { rule: finding.rule.into(), reason, next })
}

fn is_editor(program: &str) -> bool {
    hookward_policy::listed("sed perl apply_patch applypatch patch cat tee echo printf grep chmod mkdir", program)
}
