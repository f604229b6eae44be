//! Verdicts in the form that Codex obeys.

use serde_json::json;

use crate::decision::{Audience, Rewrite, Verdict};
use crate::hosts::common::{answers, events};
use crate::hosts::{Answer, EventKind, Subject};

/// Returns the answer for a verdict.
pub fn answer(event: EventKind, subject: Subject, verdict: &Verdict) -> Answer {
    match verdict {
        Verdict::Pass => Answer::default(),
        // In a headless run Codex shows nobody a system message, so the agent must pass it on.
        Verdict::Warn(warning) => answers::warning(event, warning, Audience::PersonAndAgent),
        // Codex has no field for new output. It shows the model a refusal's text in its place.
        Verdict::Rewrite(Rewrite::Output { secrets, output }) => {
            let message = answers::redaction_message(secrets);
            answers::refusal(format!("{message} The output:\n{}", output.text()))
        }
        // Codex takes new input only with `allow`, which skips none of its approvals.
        Verdict::Rewrite(Rewrite::Command(command)) => answers::json(json!({
            "hookSpecificOutput": {
                "hookEventName": events::name_of(event),
                "permissionDecision": "allow",
                "updatedInput": {"command": command},
            }
        })),
        Verdict::Ask(block) | Verdict::Block(block) => match subject {
            Subject::Work => answers::hold(block),
            _ => answers::refusal(answers::block_message(subject, block)),
        },
    }
}

/// Returns the answer of a copy of a hook whose message another copy has given.
pub fn answer_again(event: EventKind, subject: Subject, verdict: &Verdict) -> Answer {
    // Codex joins the texts of these refusals, and takes one with no text for a pass.
    let short_refusal = |text: &str| answers::refusal(text.to_owned());
    let withheld = "(The original is withheld.)";
    match verdict {
        Verdict::Pass | Verdict::Warn(_) => Answer::default(),
        Verdict::Rewrite(Rewrite::Output { .. }) => short_refusal(withheld),
        Verdict::Rewrite(Rewrite::Command(_)) => answer(event, subject, verdict),
        Verdict::Ask(_) | Verdict::Block(_) => match subject {
            Subject::Output => short_refusal(withheld),
            Subject::Work => short_refusal("(The hold applies until that is mended.)"),
            // It shows only one reason for a blocked call, which may be this one.
            _ => answer(event, subject, verdict),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decision::Block;

    #[test]
    fn every_refusal_has_exit_2_and_a_text() {
        let block = Block::new("test", "it is a test", "Go on.");
        for verdict in [Verdict::Ask(block.clone()), Verdict::Block(block)] {
            for subject in [Subject::Call, Subject::Output, Subject::Work] {
                for answer in [answer, answer_again] {
                    let answer = answer(EventKind::BeforeTool, subject, &verdict);
                    assert_eq!(answer.code, 2);
                    assert!(!answer.stderr.trim().is_empty());
                }
            }
        }
    }
}
