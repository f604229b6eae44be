//! The hook set, and the settings entry that each hook is installed as.
//!
//! Codex trusts an entry by its position and by a hash of its text, and the entries are committed to
//! repositories. So rows are only ever added at the end, and nothing that shapes an entry may change.
//! A new row gets a new [`Revision`], and is expected only where that revision was installed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::compare::Position;
use super::{EventKind, Host};
use crate::storage::dirs::{BIN_DIR, MANAGED_BIN_DIR};

#[derive(Debug, PartialEq, Eq)]
pub struct Hook {
    pub program: &'static str,
    pub host: Host,
    pub event: &'static str,
    pub matcher: Option<&'static str>,
    /// Seconds. Generous, so that a busy machine causes no refusals.
    pub timeout: u32,
    pub if_broken: IfBroken,
    pub since: Revision,
}

/// A release of the hook set. Each one has all the rows of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(u32);

impl Revision {
    pub const LATEST: Self = HOOKS[HOOKS.len() - 1].since;
}

/// What the line does when its program is missing, crashes or is killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfBroken {
    Block,
    /// For Claude Code's PostToolUse, where a block hides nothing: the turn ends before the output is sent.
    Stop,
    /// For prompt, start and stop events, where a block would drop every prompt or loop for ever.
    Warn,
}

#[rustfmt::skip]
pub const HOOKS: &[Hook] = &[
    Hook { program: "protect-files", host: Host::Claude, event: "PreToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "protect-files", host: Host::Codex, event: "PreToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "protect-files", host: Host::Claude, event: "UserPromptSubmit", matcher: None, timeout: 30, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "write-guard", host: Host::Claude, event: "PreToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "write-guard", host: Host::Codex, event: "PreToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "output-guard", host: Host::Claude, event: "PostToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Stop, since: Revision(0) },
    Hook { program: "output-guard", host: Host::Codex, event: "PostToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "output-guard", host: Host::Claude, event: "PostToolUseFailure", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "access-logger", host: Host::Claude, event: "PostToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "access-logger", host: Host::Codex, event: "PostToolUse", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "access-logger", host: Host::Claude, event: "PostToolUseFailure", matcher: Some("*"), timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "integrity-check", host: Host::Claude, event: "SessionStart", matcher: None, timeout: 60, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "integrity-check", host: Host::Codex, event: "SessionStart", matcher: None, timeout: 60, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "integrity-check", host: Host::Claude, event: "ConfigChange", matcher: None, timeout: 60, if_broken: IfBroken::Block, since: Revision(0) },
    Hook { program: "teammate-idle", host: Host::Claude, event: "TeammateIdle", matcher: None, timeout: 1800, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "teammate-idle", host: Host::Codex, event: "SubagentStop", matcher: None, timeout: 1800, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "teammate-idle", host: Host::Claude, event: "Stop", matcher: None, timeout: 1800, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "teammate-idle", host: Host::Codex, event: "Stop", matcher: None, timeout: 1800, if_broken: IfBroken::Warn, since: Revision(0) },
    Hook { program: "output-guard", host: Host::Claude, event: "PostToolBatch", matcher: None, timeout: 60, if_broken: IfBroken::Warn, since: Revision(1) },
];

pub fn hooks_of(host: Host) -> impl Iterator<Item = &'static Hook> {
    HOOKS.iter().filter(move |hook| hook.host == host)
}

pub fn row(host: Host, program: &str, event: &str) -> Option<&'static Hook> {
    hooks_of(host).find(|hook| hook.program == program && hook.event == event)
}

/// Tells whether the host starts `program` on this kind of event.
pub fn receives(host: Host, program: &str, event: EventKind) -> bool {
    row(host, program, super::common::events::name_of(event)).is_some()
}

/// The rows that an install of this revision has.
pub fn hooks_in(host: Host, revision: Revision) -> impl Iterator<Item = &'static Hook> {
    hooks_of(host).filter(move |hook| hook.since <= revision)
}

/// Each hook program once.
pub fn programs() -> Vec<&'static str> {
    let mut programs: Vec<_> = HOOKS.iter().map(|hook| hook.program).collect();
    programs.sort_unstable();
    programs.dedup();
    programs
}

/// Which copy of the programs an entry runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bins {
    Personal,
    Managed,
}

/// The hook program that a command line runs, however the rest of the line was edited.
pub fn program_in(line: &str) -> Option<&'static str> {
    let (_, rest) = line
        .split_once(BIN_DIR)
        .or_else(|| line.split_once(MANAGED_BIN_DIR))?;
    let name = rest.strip_prefix('/')?.split(['"', '\'', ' ']).next()?;
    HOOKS
        .iter()
        .map(|hook| hook.program)
        .find(|program| *program == name)
}

/// "The last status was 2" for both kinds of shell, since Codex uses the person's own and fish rejects `$?`.
/// The unset `$1` adds nothing in sh, which stops reading at `#`; in fish it removes the whole quoted word.
const EXITED_WITH_2: &str = "eval $1'test $? = 2 #' test $status = 2";

const REPAIR: &str = "The person must install Hookward (see its README) and run: hookward install";

impl Hook {
    /// The command line. It starts no process but the hook.
    pub fn line(&self, bins: Bins) -> String {
        let Hook { program, host, .. } = self;
        let run = match bins {
            Bins::Personal => format!(
                "\"$HOME/{BIN_DIR}/{program}\" --host {} && exit 0",
                host.flag()
            ),
            Bins::Managed => format!(
                "\"{MANAGED_BIN_DIR}/{program}\" --host {} && exit 0",
                host.flag()
            ),
        };
        let cause = format!("its {program} hook is missing or failed. {REPAIR}");
        match self.if_broken {
            // Codex ignores an exit 2 that comes with nothing on stderr.
            IfBroken::Block => {
                let opening = if self.event.starts_with("PostToolUse") {
                    "The call ran, but Hookward objects"
                } else {
                    "Hookward blocked this"
                };
                format!("{run}; {EXITED_WITH_2} || echo '{opening}: {cause}' >&2; exit 2")
            }
            IfBroken::Stop => {
                let reason = format!("The call ran, but Hookward withheld its output: {cause}");
                let stop = json!({"continue": false, "stopReason": reason});
                format!("{run}; echo '{stop}'; echo '{reason}' >&2; exit 2")
            }
            IfBroken::Warn => {
                let warning =
                    json!({"systemMessage": format!("Hookward did not check this: {cause}")});
                format!("{run}; {EXITED_WITH_2} && exit 2; echo '{warning}'")
            }
        }
    }

    pub fn handler(&self, bins: Bins) -> Value {
        let mut handler =
            json!({"type": "command", "command": self.line(bins), "timeout": self.timeout});
        if self.if_broken != IfBroken::Warn {
            // The line itself cannot cover a timeout.
            handler["onFailure"] = "block".into();
        }
        handler
    }

    /// How the key of its trust ends, after the file's path.
    pub fn codex_place(&self, Position { group, handler }: Position) -> String {
        format!(":{}:{group}:{handler}", self.codex_event())
    }

    pub fn codex_event(&self) -> String {
        let marked: String = self
            .event
            .chars()
            .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]))
            .collect();
        marked.trim_start_matches('_').to_lowercase()
    }

    /// The element of the list at `hooks.EVENT`.
    pub fn group(&self, bins: Bins) -> Value {
        match self.matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [self.handler(bins)]}),
            None => json!({"hooks": [self.handler(bins)]}),
        }
    }
}
