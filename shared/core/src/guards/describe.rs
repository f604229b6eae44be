//! An event as a journal entry, with nothing in it that is secret or a file's content.

use std::collections::HashSet;

use hookward_analysis::content::detect::{Confidence, Detector, Finding};
use hookward_analysis::content::{mask, redact, values};
use hookward_policy::listed;
use hookward_support::text::shortened;
use path_clean::PathClean;

use crate::effect::{Access, Effect, UNKNOWN};
use crate::hosts::{Event, Payload, attached_files};
use crate::journal::{Entry, Touched};
use crate::policy::context::Context;
use crate::{hosts, sources};

const MAX_PATHS: usize = 256;
/// Any other program may change files that its command does not name.
const ONLY_LOOKING: &str = "cat, head, tail, ls, tree, find, fd, grep, rg, wc, sort, uniq, cut, tr, sed, awk, jq, diff, stat, file, echo, \
    test, [, true, which, nl, git status, git log, git diff, git show, git grep, git blame, git ls-files";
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
                grade: Confidence::Certain,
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
            .map(|each| Touched {
                path: cleaned(&each.path, 1024),
                ..each
            })
            .collect();
        self.more_paths = was_cut || touched.next().is_some();
        let may_write = |effect: &Effect| matches!(effect, Effect::Run { program } if !ONLY_LOOKING.split(',').any(|name| name.trim() == program));
        self.unseen_writes = call.is_some()
            && effects
                .as_ref()
                .is_none_or(|effects| effects.iter().any(may_write));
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

fn touched(effect: &Effect) -> Option<Touched> {
    let Effect::File(file) = effect else {
        return None;
    };
    // An unknown program's operand can be any text.
    let is_path = !matches!(file.access, Access::Guess) || file.path.symlink_metadata().is_ok();
    let path = file.path.clean().to_string_lossy().replace(UNKNOWN, "…");
    (is_path && !path.starts_with("/dev/") && path != "/…").then(|| Touched {
        effect: file.access.name().into(),
        path,
    })
}

/// The command's first line without its text and values; only its programs, if it spells out a file's text.
fn outline(command: &str, effects: &[Effect]) -> String {
    let spells_text = |effect: &Effect| matches!(effect, Effect::File(file) if file.change.as_ref().is_some_and(|change| change.spells_text()));
    if effects.iter().any(spells_text) {
        let programs = effects.iter().filter_map(|effect| {
            if let Effect::Run { program } = effect {
                Some(program)
            } else {
                None
            }
        });
        return programs
            .take(20)
            .map(|program| format!("{} …; ", shortened(program, 32)))
            .collect::<String>()
            + "> …";
    }
    let (line, rest) = command
        .trim()
        .split_once('\n')
        .unwrap_or((command.trim(), ""));
    let (mut unquoted, mut quote, mut chars) = (String::new(), None, line.chars());
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => drop(chars.next()),
            ('\'' | '"', None) => (quote, _) = (Some(c), unquoted.push('…')),
            (_, None) => unquoted.push(c),
            (_, open) => quote = open.filter(|open| *open != c),
        }
    }
    let files = effects
        .iter()
        .filter_map(touched)
        .filter_map(|each| Some(each.path.rsplit('/').next()?.to_owned()));
    let files: HashSet<_> = files.take(MAX_PATHS).collect();
    let (mut shown, mut start) = (Vec::new(), 0);
    let words: Vec<_> = unquoted.split_whitespace().collect();
    for (index, word) in words.iter().enumerate() {
        let ends_command = word.ends_with([';', '|', '&']);
        let (text, ending) = word.split_at(word.trim_end_matches([';', '|', '&']).len());
        let is_file = files.contains(
            text.trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or(text),
        );
        shown.push(format!(
            "{}{ending}",
            if is_file {
                text.to_owned()
            } else {
                plain_part(text, &words[start..index])
            }
        ));
        start = if ends_command { index + 1 } else { start };
    }
    shown.extend((!rest.is_empty()).then(|| "…".to_owned()));
    shown.dedup_by(|word, earlier| word == "…" && earlier == "…");
    shown.join(" ")
}

/// A short password is nothing that the detector could know, so only names, options and plain words are kept.
fn plain_part(word: &str, before: &[&str]) -> String {
    let is_plain = |text: &str| {
        text.len() <= 32
            && text
                .chars()
                .all(|c| c.is_ascii_lowercase() || "-_.<>&…".contains(c))
    };
    let previous = before.last().copied().unwrap_or_default();
    let takes_text = before
        .iter()
        .any(|program| listed("echo printf sed awk perl htpasswd sshpass login", program));
    let is_value = takes_text
        || listed("-p -P -a -u", previous)
        || (!previous.contains('=') && values::is_secret_name(previous));
    match word.split_once('=') {
        Some((name, _))
            if !takes_text && mask::is_made_of_words(name, false) && name.len() <= 32 =>
        {
            format!("{name}=…")
        }
        None if word.starts_with("--") && is_plain(word) => word.to_owned(),
        // A value can be joined to a short option.
        None if word.starts_with('-') && word.len() > 4 => {
            word.chars().take(2).chain(['…']).collect()
        }
        None if word.len() <= 4 && word.starts_with(['-', '>', '<']) || word.starts_with("2>") => {
            word.to_owned()
        }
        None if before.is_empty() || (is_plain(word) && !is_value) => word.to_owned(),
        _ => "…".to_owned(),
    }
}
