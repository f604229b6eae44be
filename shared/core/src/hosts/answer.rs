//! An outcome in the form that each host obeys.

use hookward_support::text::printable_json;
use serde_json::{Value, json};

use super::Host;
use crate::decision::verdict::{Block, Verdict};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

impl Answer {
    /// A pass says nothing: `allow` would skip the person's own prompts.
    pub fn new(host: Host, event: &str, verdict: &Verdict) -> Self {
        let context = |text: &str| json!({"hookEventName": event, "additionalContext": text});
        match verdict {
            Verdict::Pass => Self::default(),
            Verdict::Warn(warning) => {
                let text = format!("Hookward: {}", warning.text);
                let mut answer = json!({"systemMessage": text});
                // Codex shows nobody a system message in a headless run, so its agent passes the word on.
                // Neither host takes context on the other events.
                let takes_context = hookward_policy::listed(
                    "PreToolUse PostToolUse PostToolUseFailure SessionStart UserPromptSubmit",
                    event,
                );
                if takes_context && (host == Host::Codex || warning.for_agent) {
                    answer["hookSpecificOutput"] = context(&text);
                }
                Self::json(answer)
            }
            Verdict::Redact { secrets, output } => {
                let secrets = secrets.join("; ");
                let notice = format!(
                    "The call ran. Hookward put placeholders in its output for {secrets}. The real values are unchanged; \
                     never write a placeholder to a file."
                );
                if host == Host::Codex {
                    return Self::refusal(format!("{notice} The output:\n{}", output.text()));
                }
                let mut specific = context(&notice);
                specific["updatedToolOutput"] = output.0.clone();
                Self::json(
                    json!({"systemMessage": format!("Hookward redacted {secrets}."), "hookSpecificOutput": specific}),
                )
            }
            Verdict::Withhold(block) => {
                let reason = format!("The call ran, but Hookward withheld its output: {block}");
                match host {
                    // Exit 2 would show the model both the reason and the output.
                    Host::Claude => Self::json(json!({"continue": false, "stopReason": reason})),
                    Host::Codex => Self::refusal(reason),
                }
            }
            Verdict::Hold { detail, .. } => {
                let reason =
                    format!("Hookward: the work is not done. Mend this before you stop:{detail}");
                // Without the JSON, Claude Code puts the hook's whole command line before the reason.
                Self {
                    stdout: Self::json(json!({"decision": "block", "reason": reason})).stdout,
                    ..Self::refusal(reason)
                }
            }
            Verdict::Block(block) => Self::block(host, event, block),
        }
    }

    /// The answer of a copy of a hook whose twin has given the message. A refusal stays one.
    pub fn repeated(host: Host, event: &str, verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Pass | Verdict::Warn(_) => Self::default(),
            // Codex joins the texts of these, and takes a refusal with no text for a pass.
            Verdict::Redact { .. } | Verdict::Withhold(_) => {
                Self::refusal("(The original is withheld.)".into())
            }
            Verdict::Hold { .. } => {
                Self::refusal("(The hold applies until that is mended.)".into())
            }
            // It shows only one reason for a block, which may be this one.
            Verdict::Block(_) => Self::new(host, event, verdict),
        }
    }

    fn block(host: Host, event: &str, block: &Block) -> Self {
        let opening = match event {
            "UserPromptSubmit" => "Hookward blocked this prompt",
            "ConfigChange" => "Hookward refused this change of settings",
            "PostToolUse" | "PostToolUseFailure" => {
                "The call ran, but Hookward has no record of it"
            }
            _ => "Hookward blocked this call",
        };
        let reason = format!("{opening}: {block}");
        let deny = json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason});
        let stdout = (host == Host::Claude && event == "PreToolUse")
            .then(|| Self::json(json!({"hookSpecificOutput": deny})).stdout);
        Self {
            stdout: stdout.unwrap_or_default(),
            ..Self::refusal(reason)
        }
    }

    fn json(answer: Value) -> Self {
        Self {
            stdout: printable_json(&answer.to_string()) + "\n",
            ..Self::default()
        }
    }

    fn refusal(reason: String) -> Self {
        Self {
            stdout: String::new(),
            stderr: reason + "\n",
            code: 2,
        }
    }
}
