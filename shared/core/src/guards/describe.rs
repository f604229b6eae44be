//! Describes an event as a journal entry, which holds neither a secret nor a file's content.

use std::collections::HashSet;
use std::path::Path;

use hookward_analysis::content::detect::{Confidence, Detector};
use hookward_analysis::content::redact;
use hookward_analysis::effect::{Access, Effect};
use hookward_analysis::shell;
use hookward_support::text::shortened;
use path_clean::PathClean;

use crate::hosts::{Event, Payload, ToolCall, attached_files};
use crate::journal::{AccessedPath, Entry};
use crate::policy::context::Context;
use crate::{hosts, sources};

const MAX_PATHS: usize = 256;
/// Any other program may change files that its command does not name.
const READ_ONLY_PROGRAMS: &str = "cat, head, tail, ls, tree, find, fd, grep, rg, wc, sort, uniq, \
    cut, tr, sed, awk, jq, diff, stat, file, echo, test, [, true, which, nl, git status, \
    git log, git diff, git show, git grep, git blame, git ls-files";
const COMMAND_CHARS: usize = 300;
const NAME_CHARS: usize = 128;
const PATH_CHARS: usize = 1024;
const MESSAGE_CHARS: usize = 2000;

impl Entry {
    /// Adds who made the call.
    pub fn by(mut self, host: hosts::Host, event: Option<&Event>) -> Self {
        self.host = Some(host);
        [self.session, self.agent, self.call] = match event {
            Some(event) => {
                [&event.session, &event.agent, &event.call_id].map(|id| shortened(id, NAME_CHARS))
            }
            None => Default::default(),
        };
        self
    }

    /// Adds what the call touches, and takes the secrets out of all its text.
    pub fn about(mut self, context: &Context, event: &Event) -> Self {
        let cwd = event.folder(context);
        let call = match &event.payload {
            Payload::Call(call) | Payload::Result(call, _) => Some(call),
            _ => None,
        };
        // A record holds only so many paths.
        let (effects, was_cut) = context
            .disk
            .with_entry_limit(|| known_effects(context, event, &cwd));
        let detector = Detector::new(sources::gather(context, &cwd));
        let cleaned = |text: &str, limit| shortened(&redacted(&detector, text), limit);

        let mut seen = HashSet::new();
        let mut paths = effects
            .iter()
            .flatten()
            .filter_map(accessed_path)
            .filter(|accessed| seen.insert(accessed.clone()));
        self.paths = paths.by_ref().take(MAX_PATHS).collect();
        self.more_paths = was_cut || paths.next().is_some();
        for accessed in &mut self.paths {
            accessed.path = cleaned(&accessed.path, PATH_CHARS);
        }
        self.unseen_writes = call.is_some()
            && effects
                .as_ref()
                .is_none_or(|effects| effects.iter().any(may_write_unseen));
        self.tool = call.map_or_else(String::new, |call| cleaned(&call.name, NAME_CHARS));
        if let Some(command) = call.and_then(|call| call.command())
            && let Some(effects) = &effects
        {
            let command = cleaned(command, 8 * COMMAND_CHARS);
            self.command = shortened(&outline(&command, effects), COMMAND_CHARS);
        }
        self.message = cleaned(&self.message, MESSAGE_CHARS);
        self
    }
}

/// Names a finished call for an alert: its tool, and its command's outline or its first file.
pub(super) fn call(context: &Context, call: &ToolCall, cwd: &Path) -> String {
    let detector = Detector::new(sources::gather(context, cwd));
    let cleaned = |text: &str, limit| shortened(&redacted(&detector, text), limit);
    let tool = cleaned(&call.name, NAME_CHARS);
    let effects = || call.effects(context, &call.started_in(cwd));
    let detail = match (context.disk.with_entry_limit(effects).0, call.command()) {
        (Ok(effects), Some(command)) => {
            Some(outline(&cleaned(command, 8 * COMMAND_CHARS), &effects))
        }
        (Ok(effects), None) => {
            let file = effects.iter().find_map(accessed_path);
            file.map(|file| cleaned(&context.display(Path::new(&file.path)), PATH_CHARS))
        }
        (Err(_), _) => None,
    };
    match detail {
        Some(detail) => format!("{tool} (`{}`)", shortened(&detail, COMMAND_CHARS)),
        None => tool,
    }
}

/// Returns the effects of the event's call or prompt, if they can be worked out.
#[expect(
    clippy::disallowed_methods,
    reason = "a call with no known effects is recorded as `unseen_writes`"
)]
fn known_effects(context: &Context, event: &Event, cwd: &Path) -> Option<Vec<Effect>> {
    match &event.payload {
        Payload::Call(call) => call.effects(context, cwd).ok(),
        Payload::Result(call, _) => call.effects(context, &call.started_in(cwd)).ok(),
        _ => Some(attached_files(context, event.prompt()?, cwd)),
    }
}

/// Replaces everything that may be a secret, however doubtful the finding.
fn redacted(detector: &Detector, text: &str) -> String {
    let mut found = detector.find(text.as_bytes());
    for finding in &mut found {
        finding.confidence = Confidence::Certain;
    }
    redact::replaced_text(text, &found)
}

/// Tells whether the effect is a program that may change files which its command does not name.
fn may_write_unseen(effect: &Effect) -> bool {
    let Effect::Run(command) = effect else {
        return false;
    };
    let program = command.program.as_str();
    !READ_ONLY_PROGRAMS
        .split(',')
        .any(|name| Some(name.trim()) == program)
}

/// Returns the file access to record. Devices, wholly unknown paths, and operands of unknown
/// programs that name no file are left out.
fn accessed_path(effect: &Effect) -> Option<AccessedPath> {
    let Effect::File(file) = effect else {
        return None;
    };
    // An unknown program's operand can be any text.
    let is_path = !matches!(file.access, Access::PossibleRead)
        || file.path.with_placeholders().symlink_metadata().is_ok();
    let path = file.path.map(|path| path.clean()).with_ellipses();
    (is_path && !path.starts_with("/dev/") && path != "/…").then(|| AccessedPath {
        effect: file.access.name().into(),
        path,
    })
}

/// Returns the command as the journal records it. Of one that spells out a file's text, that is
/// only the programs.
fn outline(command: &str, effects: &[Effect]) -> String {
    if effects.iter().any(spells_text) {
        let programs = effects.iter().filter_map(|effect| match effect {
            Effect::Run(command) => Some(command.program.to_string()),
            _ => None,
        });
        let programs = programs
            .take(20)
            .map(|program| format!("{} …; ", shortened(&program, 32)));
        return programs.collect::<String>() + "> …";
    }
    let files = effects.iter().filter_map(accessed_path);
    let names = files.filter_map(|file| Some(file.path.rsplit('/').next()?.to_owned()));
    shell::outline(command, &names.take(MAX_PATHS).collect())
}

fn spells_text(effect: &Effect) -> bool {
    let Effect::File(file) = effect else {
        return false;
    };
    file.change
        .as_ref()
        .is_some_and(|change| change.spells_text())
}
