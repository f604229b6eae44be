//! An event as a journal entry, with nothing in it that is secret or a file's content.

use std::collections::HashSet;

use hookward_analysis::content::detect::{Confidence, Detector, Finding};
use hookward_analysis::content::redact;
use hookward_analysis::effect::{Access, Effect};
use hookward_analysis::shell;
use hookward_support::text::shortened;
use path_clean::PathClean;

use crate::hosts::{Event, Payload, attached_files};
use crate::journal::{AccessedPath, Entry};
use crate::policy::context::Context;
use crate::{hosts, sources};

const MAX_PATHS: usize = 256;
/// Any other program may change files that its command does not name.
const ONLY_LOOKING: &str = "cat, head, tail, ls, tree, find, fd, grep, rg, wc, sort, uniq, cut, \
    tr, sed, awk, jq, diff, stat, file, echo, test, [, true, which, nl, git status, git log, \
    git diff, git show, git grep, git blame, git ls-files";
const COMMAND_CHARS: usize = 300;

impl Entry {
    /// Adds who made the call.
    pub fn by(self, host: hosts::Host, event: Option<&Event>) -> Self {
        let short = |text: fn(&Event) -> &String| {
            event.map_or_else(String::new, |event| shortened(text(event), 128))
        };
        let (session, agent, call) = (
            short(|e| &e.session),
            short(|e| &e.agent),
            short(|e| &e.call_id),
        );
        Self {
            host: Some(host),
            session,
            agent,
            call,
            ..self
        }
    }

    /// Adds what the call touches, and takes the secrets out of all its text.
    pub fn about(mut self, context: &Context, event: &Event) -> Self {
        let cwd = event.folder(context);
        #[expect(
            clippy::disallowed_methods,
            reason = "a call with no known effects is recorded as `unseen_writes`"
        )]
        // A record holds only so many paths.
        let ((call, effects), was_cut) = context.disk.with_entry_limit(|| match &event.payload {
            Payload::Call(call) => (Some(call), call.effects(context, &cwd).ok()),
            Payload::Result(call, _) => (
                Some(call),
                call.effects(context, &call.started_in(&cwd)).ok(),
            ),
            _ if let Some(prompt) = event.prompt() => {
                (None, Some(attached_files(context, prompt, &cwd)))
            }
            _ => (None, None),
        });
        let detector = Detector::new(sources::gather(context, &cwd));
        let cleaned = |text: &str, limit| {
            let surely = |finding| Finding {
                confidence: Confidence::Certain,
                ..finding
            };
            let found: Vec<_> = detector
                .find(text.as_bytes())
                .into_iter()
                .map(surely)
                .collect();
            shortened(&redact::replaced_text(text, &found), limit)
        };
        let mut seen = HashSet::new();
        let mut touched = effects
            .iter()
            .flatten()
            .filter_map(touched)
            .filter(|each| seen.insert(each.clone()));
        let first = touched.by_ref().take(MAX_PATHS);
        self.paths = first
            .map(|each| AccessedPath {
                path: cleaned(&each.path, 1024),
                ..each
            })
            .collect();
        self.more_paths = was_cut || touched.next().is_some();

        self.unseen_writes = call.is_some()
            && effects
                .as_ref()
                .is_none_or(|effects| effects.iter().any(may_write_unseen));
        self.tool = call.map_or_else(String::new, |call| cleaned(&call.name, 128));
        if let Some((command, effects)) = call.and_then(|call| call.command()).zip(effects.as_ref())
        {
            self.command = shortened(
                &outline(&cleaned(command, 8 * COMMAND_CHARS), effects),
                COMMAND_CHARS,
            );
        }
        self.message = cleaned(&self.message, 2000);
        self
    }
}

/// Tells whether the effect is a program that may change files which its command does not name.
fn may_write_unseen(effect: &Effect) -> bool {
    let Effect::Run(command) = effect else {
        return false;
    };
    let program = command.program.as_str();
    !ONLY_LOOKING
        .split(',')
        .any(|name| Some(name.trim()) == program)
}

fn touched(effect: &Effect) -> Option<AccessedPath> {
    let Effect::File(file) = effect else {
        return None;
    };
    // An unknown program's operand can be any text.
    let is_path =
        !matches!(file.access, Access::Guess) || file.path.stand_in().symlink_metadata().is_ok();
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
    let files = effects.iter().filter_map(touched);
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
