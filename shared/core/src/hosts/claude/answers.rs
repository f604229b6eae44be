//! Verdicts in the form that Claude Code obeys.

use serde_json::{Value, json};

use crate::decision::{Block, Rewrite, Verdict};
use crate::hosts::common::{answers, events};
use crate::hosts::{Answer, EventKind, Output, Subject};

/// Returns the answer for a verdict.
pub fn answer(event: EventKind, subject: Subject, verdict: &Verdict) -> Answer {
    match verdict {
        // A pass says nothing, since `allow` would skip the person's own permission prompts.
        Verdict::Pass => Answer::default(),
        Verdict::Warn(warning) => answers::warning(event, warning, warning.audience),
        Verdict::Rewrite(Rewrite::Output { secrets, output }) => redaction(event, secrets, output),
        // The person's rules would judge the new text, and no longer the agent's command.
        Verdict::Rewrite(Rewrite::Command(_)) => {
            answers::refusal("Hookward cannot rewrite a command under Claude Code.".into())
        }
        Verdict::Ask(question) if event == EventKind::BeforeTool => {
            answers::json(permission("ask", &format!("Hookward asks: {question}")))
        }
        Verdict::Ask(block) | Verdict::Block(block) => refusal(event, subject, block),
    }
}

fn redaction(event: EventKind, secrets: &[String], output: &Output) -> Answer {
    let mut specific = answers::added_context(event, &answers::redaction_message(secrets));
    specific["updatedToolOutput"] = output.0.clone();
    answers::json(json!({
        "systemMessage": format!("Hookward redacted {}.", secrets.join("; ")),
        "hookSpecificOutput": specific,
    }))
}

fn refusal(event: EventKind, subject: Subject, block: &Block) -> Answer {
    let reason = answers::block_message(subject, block);
    match subject {
        // Exit 2 would show the model both the reason and the output.
        Subject::Output => answers::json(json!({"continue": false, "stopReason": reason})),
        Subject::Work => answers::hold(block),
        _ if event == EventKind::BeforeTool => {
            let denial = permission("deny", &reason);
            answers::refusal_with_json(reason, denial)
        }
        _ => answers::refusal(reason),
    }
}

fn permission(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": events::name_of(EventKind::BeforeTool),
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block() -> Block {
        Block::new("test", "it is a test", "Go on.")
    }

    #[test]
    fn a_question_before_a_call_goes_to_the_person() {
        let asked = answer(EventKind::BeforeTool, Subject::Call, &Verdict::Ask(block()));
        assert_eq!(asked.code, 0);
        assert!(asked.stdout.contains(r#""permissionDecision":"ask""#));
    }

    #[test]
    fn a_question_at_any_other_moment_is_a_refusal() {
        let asked = answer(EventKind::Prompt, Subject::Prompt, &Verdict::Ask(block()));
        assert_eq!(asked.code, 2);
    }

    #[test]
    fn withheld_output_ends_the_turn_without_exit_2() {
        let verdict = Verdict::Block(block());
        let withheld = answer(EventKind::AfterTool, Subject::Output, &verdict);
        assert_eq!(withheld.code, 0);
        assert!(withheld.stdout.contains(r#""continue":false"#));
    }
}
