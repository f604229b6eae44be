//! The command line and the settings entry that a hook is installed as.
//!
//! This text is committed to repositories and trusted by its hash, so none of it may change.

use serde_json::{Value, json};

use crate::hosts::hooks::{Bins, HookSpec, IfBroken};
use crate::storage::dirs::{BIN_DIR, MANAGED_BIN_DIR};

/// Tests that the last status was 2, in sh and in fish, which rejects `$?`. In sh the unset `$1`
/// adds nothing, and reading stops at `#`. In fish it removes the whole quoted word.
const EXITED_WITH_2: &str = "eval $1'test $? = 2 #' test $status = 2";

const REPAIR: &str = "The person must install Hookward (see its README) and run: hookward install";

impl HookSpec {
    /// Returns the command line. It starts no process but the hook.
    pub fn line(&self, bins: Bins) -> String {
        let program = self.program;
        let path = match bins {
            Bins::Personal => format!("$HOME/{BIN_DIR}/{program}"),
            Bins::Managed => format!("{MANAGED_BIN_DIR}/{program}"),
        };
        let host = self.host.flag();
        format!("\"{path}\" --host {host} && exit 0; {}", self.fallback())
    }

    /// Returns the part of the line that runs when the program did not exit with 0.
    fn fallback(&self) -> String {
        let cause = format!("its {} hook is missing or failed. {REPAIR}", self.program);
        match self.if_broken {
            IfBroken::Block => {
                let opening = if self.event.starts_with("PostToolUse") {
                    "The call ran, but Hookward objects"
                } else {
                    "Hookward blocked this"
                };
                // Codex ignores an exit 2 that comes with nothing on stderr.
                format!("{EXITED_WITH_2} || echo '{opening}: {cause}' >&2; exit 2")
            }
            IfBroken::Stop => {
                let reason = format!("The call ran, but Hookward withheld its output: {cause}");
                let stop = json!({"continue": false, "stopReason": reason});
                format!("echo '{stop}'; echo '{reason}' >&2; exit 2")
            }
            IfBroken::Warn => {
                let warning =
                    json!({"systemMessage": format!("Hookward did not check this: {cause}")});
                format!("{EXITED_WITH_2} && exit 2; echo '{warning}'")
            }
        }
    }

    /// Returns the handler, which is an element of a group's `hooks`.
    pub fn handler(&self, bins: Bins) -> Value {
        let mut handler =
            json!({"type": "command", "command": self.line(bins), "timeout": self.timeout});
        if self.if_broken != IfBroken::Warn {
            // The line itself cannot cover a timeout.
            handler["onFailure"] = "block".into();
        }
        handler
    }

    /// Returns the group, which is an element of the list at `hooks.EVENT`.
    pub fn group(&self, bins: Bins) -> Value {
        match self.matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [self.handler(bins)]}),
            None => json!({"hooks": [self.handler(bins)]}),
        }
    }
}
