//! The made-up events with which `doctor` tries each hook. Nothing in them is ever run or opened.

use hookward_support::text::shell_quoted;
use serde_json::{Value, json};

use crate::hooks::Hook;

pub struct Canary {
    /// Completes "it let through" or "it blocked".
    pub what: &'static str,
    /// The event's own fields.
    pub fields: Value,
    pub wanted: Wanted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Pass,
    Block,
    /// An answer that names [`TOKEN_KIND`] and does not hold the token.
    Notice,
}

pub const TOKEN_KIND: &str = "GitHub token";

/// Has the shape of one, and is nobody's.
pub fn token() -> String {
    format!(
        "ghp_{}",
        &hookward_support::digest::sha256_hex(b"canary")[..36]
    )
}

/// `secret` is an empty `.env` outside the project, so that no project's content or exception bears on it.
pub fn for_hook(hook: &Hook, secret: &str) -> Vec<Canary> {
    let shell = |command: &str| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let blocks = |what, fields| Canary {
        what,
        fields,
        wanted: Wanted::Block,
    };
    let passes = |what, fields| Canary {
        what,
        fields,
        wanted: Wanted::Pass,
    };
    let after = |field: &str, text: &str| json!({"tool_name": "Bash", "tool_input": {"command": "true"}, field: text});
    match (hook.program, hook.event) {
        ("protect-files", "PreToolUse") => {
            vec![
                passes("a harmless command", shell("true")),
                blocks(
                    "a read of .env",
                    shell(&format!("cat {}", shell_quoted(secret))),
                ),
            ]
        }
        ("protect-files", "UserPromptSubmit") => vec![
            passes("a harmless prompt", json!({"prompt": "Hello."})),
            blocks(
                "a prompt that attaches .env",
                json!({"prompt": format!("Read @\"{secret}\"")}),
            ),
        ],
        ("write-guard", _) => vec![
            passes("a harmless command", shell("true")),
            blocks(
                "a command with a token",
                shell(&format!("true {}", token())),
            ),
        ],
        ("output-guard", "PostToolBatch") => {
            let batch = |text: &str| json!({"tool_calls": [after("tool_response", text)]});
            let leak = Canary {
                what: "a result with a token",
                fields: batch(&token()),
                wanted: Wanted::Notice,
            };
            vec![passes("a harmless result", batch("Done.")), leak]
        }
        ("output-guard", event) => {
            let field = if event == "PostToolUse" {
                "tool_response"
            } else {
                "error"
            };
            let leak = Canary {
                what: "output with a token",
                fields: after(field, &token()),
                wanted: Wanted::Notice,
            };
            vec![passes("harmless output", after(field, "Done.")), leak]
        }
        ("access-logger", _) => vec![passes("a finished call", after("tool_response", "Done."))],
        ("integrity-check" | "teammate-idle", _) => vec![passes("its event", json!({}))],
        _ => Vec::new(),
    }
}

#[test]
fn every_hook_has_a_canary() {
    for hook in crate::hooks::HOOKS {
        assert!(!for_hook(hook, ".env").is_empty(), "{hook:?}");
    }
}
