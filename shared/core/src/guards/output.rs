//! output-guard: secrets out of what a tool gave back, before the model sees it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::redact;
use hookward_analysis::disk::LastLink;
use hookward_analysis::effect::Effect;
use hookward_analysis::limits::{Error, ErrorKind, JUDGED_FILE_BYTES, Result, SAVED_OUTPUT_BYTES};
use hookward_policy::Class;
use hookward_support::text;
use hookward_sys::fs::FileStatus;

use super::prompts::EXPOSED;
use crate::decision::{Block, Rewrite, Verdict, Warning};
use crate::guards::exposure::Exposure;
use crate::hosts::{Event, EventKind, Output, Payload, ToolCall};
use crate::policy::context::Context;
use crate::policy::{Location, pause};
use crate::sources::{self, Secrets};
use crate::storage;

const MAX_NAMED: usize = 12;
/// An error that shares this many bytes in a row with a secret file has quoted it.
const MIN_QUOTED_BYTES: usize = 16;

/// Redacts the secrets in a finished call's output, or withholds output that cannot be changed.
pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    match &event.payload {
        Payload::Result(call, error) if event.kind == EventKind::AfterFailure => {
            evaluate_failure(context, event, call, error)
        }
        Payload::Result(call, output) => evaluate_result(context, event, call, output),
        Payload::Results(results) => evaluate_batch(context, event, results),
        _ => Ok(Verdict::Pass),
    }
}

fn evaluate_result(
    context: &Context,
    event: &Event,
    call: &ToolCall,
    output: &Output,
) -> Result<Verdict> {
    let inspector = Inspector::new(context, event);
    let (secrets, output) = inspector.redact(call, output)?;
    if secrets.is_empty() {
        // The warning is given once, so `doctor` must not use it up.
        let left_out = if event.is_made_up() {
            None
        } else {
            sources::warning(context, &inspector.secrets.gaps)
        };
        return Ok(left_out.map_or(Verdict::Pass, Verdict::Warn));
    }
    Ok(if is_paused(context) {
        Verdict::Pass
    } else {
        Verdict::Rewrite(Rewrite::Output {
            secrets: named(secrets),
            output,
        })
    })
}

/// Claude Code lets a hook neither change a failed call's output nor end the turn there. The batch's hook ends it.
fn evaluate_failure(
    context: &Context,
    event: &Event,
    call: &ToolCall,
    output: &Output,
) -> Result<Verdict> {
    let (secrets, _) = Inspector::new(context, event).redact(call, output)?;
    if secrets.is_empty() || is_paused(context) {
        return Ok(Verdict::Pass);
    }
    let secrets = named(secrets);
    let text = format!(
        "a failed call put {} in the conversation, since {} lets no hook redact a failure. If the turn goes \
         on, the model has seen it: the person should rotate it, and the agent must not use or repeat it.{}",
        secrets.join("; "),
        context.host.title(),
        report_exposure(context, event, &secrets)
    );
    Ok(Verdict::Warn(Warning::for_both(EXPOSED, text)))
}

/// The results as the model is about to get them, with the failures and the errors that no other event shows.
fn evaluate_batch(
    context: &Context,
    event: &Event,
    results: &[(ToolCall, Output)],
) -> Result<Verdict> {
    let inspector = Inspector::new(context, event);
    let mut secrets = BTreeSet::new();
    for (call, output) in results {
        let (found, _) = inspector.redact(call, output)?;
        if found.is_empty() {
            secrets.extend(inspector.quoted_script(call, output)?);
        }
        secrets.extend(found);
    }
    if secrets.is_empty() || is_paused(context) {
        return Ok(Verdict::Pass);
    }
    let secrets = named(secrets);
    Ok(Verdict::Block(Block {
        rule: EXPOSED.into(),
        reason: format!(
            "it holds {}, which {} lets no hook redact here",
            secrets.join("; "),
            context.host.title()
        ),
        next: format!(
            "It stays in this conversation: type /clear to keep it from the model.{}",
            report_exposure(context, event, &secrets)
        ),
    }))
}

fn is_paused(context: &Context) -> bool {
    pause::until(&context.dirs, &context.project).is_some()
}

fn report_exposure(context: &Context, event: &Event, secrets: &[String]) -> String {
    if event.is_made_up() {
        return String::new();
    }
    Exposure::of(&context.dirs, &event.session).report(context.host, &context.project, secrets)
}

/// The first few for a message, and a count of the rest.
pub(super) fn named(secrets: BTreeSet<String>) -> Vec<String> {
    let mut named = Vec::from_iter(secrets);
    if named.len() > MAX_NAMED {
        let more = named.split_off(MAX_NAMED).len();
        named.push(format!("{more} more"));
    }
    named
}

enum Reading {
    Bytes,
    Decoded,
}

struct Inspector<'a> {
    context: &'a Context,
    cwd: PathBuf,
    secrets: Secrets,
    detector: Detector,
}

impl<'a> Inspector<'a> {
    fn new(context: &'a Context, event: &Event) -> Self {
        let cwd = event.folder(context);
        let secrets = Secrets::read(context, &cwd);
        Self {
            context,
            cwd,
            detector: secrets.detector(),
            secrets,
        }
    }

    /// Returns what the output holds, and the output without it. A saved copy is redacted in place.
    fn redact(&self, call: &ToolCall, output: &Output) -> Result<(BTreeSet<String>, Output)> {
        let (mut secrets, mut redacted) = redact_output(&self.detector, output);
        let saved = self
            .context
            .host
            .protocol()
            .saved_output(call, output)
            .filter(|_| !is_paused(self.context));
        if secrets.is_empty() && saved.is_none() {
            return Ok((secrets, redacted));
        }
        let lifted = self.detector_for_lifted(call);
        if let Some(detector) = &lifted {
            (secrets, redacted) = redact_output(detector, output);
        }
        if let Some(file) = saved {
            let found = self
                .redact_file(lifted.as_ref().unwrap_or(&self.detector), file)
                .map_err(|error| Error {
                    kind: ErrorKind::Disk,
                    rule: "saved-output",
                    cause: format!(
                        "the saved output {} cannot be redacted: {error}",
                        self.context.display(file)
                    ),
                    instead: "Delete that file, and run the command so that it prints less.",
                })?;
            secrets.extend(found);
        }
        Ok((secrets, redacted))
    }

    /// If the call only shows files that the person has lifted, a detector of all that is not those files' own.
    fn detector_for_lifted(&self, call: &ToolCall) -> Option<Detector> {
        let Context { policy, disk, .. } = self.context;
        // A call that cannot be analysed is not known to show only those.
        let Ok(effects) = call.effects(self.context, &call.started_in(&self.cwd)) else {
            return None;
        };
        let mut shown = Vec::new();
        for effect in effects {
            match effect {
                Effect::File(file) => {
                    shown.push(disk.resolve(file.path.stand_in(), LastLink::Follow))
                }
                Effect::Run(command) if command.is_one_of("cat head tail grep rg sed nl cut") => {}
                _ => return None,
            }
        }
        if shown.is_empty() || !shown.iter().all(|path| policy.is_excepted(path)) {
            return None;
        }
        let is_lifted = |file: &Path| {
            policy.is_excepted(file) && shown.iter().any(|path| file.starts_with(path))
        };
        Some(self.secrets.detector_for_lifted(is_lifted))
    }

    fn redact_file(&self, detector: &Detector, file: &Path) -> io::Result<BTreeSet<String>> {
        let mut secrets = BTreeSet::new();
        let Some(metadata) = storage::if_present(file.symlink_metadata())? else {
            return Ok(secrets);
        };
        // The path comes from the input. Rewriting what a link leads to, or a secret file, would destroy its values.
        let Context { policy, disk, .. } = self.context;
        if metadata.is_symlink() || policy.names_secret(&disk.resolve(file, LastLink::Follow)) {
            return Err(io::Error::other(
                "it is a link or a secret file, which the host never saves to",
            ));
        }
        let mut bytes = storage::read(file, SAVED_OUTPUT_BYTES)?;
        // Text in UTF-16 is scanned as text, and then saved as UTF-8. Decoding would bend a file with invalid bytes,
        // so that one is scanned as it is first.
        let order = match text::decode(&bytes).is_lossy {
            true => [Reading::Bytes, Reading::Decoded],
            false => [Reading::Decoded, Reading::Bytes],
        };
        for reading in order {
            let scanned = match (reading, text::decode(&bytes).text) {
                (Reading::Bytes, _) => Cow::Borrowed(&bytes[..]),
                (Reading::Decoded, Cow::Owned(decoded)) => Cow::Owned(decoded.into_bytes()),
                (Reading::Decoded, Cow::Borrowed(_)) => continue,
            };
            let found = detector.find(&scanned);
            if note(&mut secrets, &found) {
                bytes = redact::replaced(&scanned, &found);
            }
        }
        if !secrets.is_empty() {
            storage::write_atomic(file, &bytes, metadata.permission_bits())?;
        }
        Ok(secrets)
    }

    /// Workflow parses its script before any hook is called, and its error quotes part of a line. A value that is cut
    /// short is not recognised, so the error is compared with the file.
    fn quoted_script(&self, call: &ToolCall, output: &Output) -> Result<Option<String>> {
        let Context { policy, disk, .. } = self.context;
        let Some(script) = call.script_file(self.context, &self.cwd) else {
            return Ok(None);
        };
        let script = disk.resolve(&script, LastLink::Follow);
        if !script.is_file()
            || policy
                .protection(disk, &script, Class::Secret, Location::OnDisk)
                .is_none()
        {
            return Ok(None);
        }
        let shown = self.context.display(&script);
        let content = storage::read(&script, JUDGED_FILE_BYTES).map_err(|error| {
            Error::input(format!(
                "the secret file {shown} was named as a script: {error}"
            ))
        })?;
        let error = output.text();
        let pieces: HashSet<_> = error.as_bytes().windows(MIN_QUOTED_BYTES).collect();
        let is_quoted = content
            .windows(MIN_QUOTED_BYTES)
            .any(|piece| pieces.contains(piece));
        Ok(is_quoted.then(|| format!("a line of {shown}")))
    }
}

fn redact_output(detector: &Detector, output: &Output) -> (BTreeSet<String>, Output) {
    let mut secrets = BTreeSet::new();
    let redacted = output.with_strings_replaced(&mut |name, text| {
        let found = detector.find_under(name, text);
        note(&mut secrets, &found).then(|| redact::replaced_text(text, &found))
    });
    (secrets, redacted)
}

/// Adds the findings that count, and says whether there is one.
fn note(secrets: &mut BTreeSet<String>, found: &[Finding]) -> bool {
    secrets.extend(
        found
            .iter()
            .filter(|finding| finding.counts())
            .map(|finding| finding.what.clone()),
    );
    found.iter().any(Finding::counts)
}
