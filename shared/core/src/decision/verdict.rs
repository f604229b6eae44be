//! The verdict on one event.

use std::fmt;

use hookward_analysis::limits::Error;
use serde::Serialize;

use crate::hosts::Output;

/// Once joined warnings are this long, further ones are only said to exist.
const MAX_WARNING_BYTES: usize = 4000;
const MORE_WARNINGS: &str = " There are more warnings than can be shown here.";

/// A guard's answer to an event, from the mildest to the strictest. There is no default, so that
/// a pass is always written out.
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The host goes on as if there were no hook.
    Pass,
    /// The host goes on, and shows a message.
    Warn(Warning),
    /// The host goes on with something else in the original's place.
    Rewrite(Rewrite),
    /// The person decides. Where the host cannot ask, this is a block.
    Ask(Block),
    /// The host does not go on. [`crate::hosts::Subject`] says what that means for each event.
    Block(Block),
}

/// What takes the original's place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rewrite {
    /// A finished call's output with placeholders, and a description of each secret that it held.
    Output {
        secrets: Vec<String>,
        output: Output,
    },
    /// The shell command that runs in place of the one that was asked for.
    Command(String),
}

impl Verdict {
    /// Returns the stricter of two verdicts, or the first in a tie. Two warnings are joined.
    pub fn stricter(self, other: Verdict) -> Verdict {
        match (self, other) {
            (Verdict::Warn(first), Verdict::Warn(second)) => Verdict::Warn(first.join(second)),
            (first, second) if second.strictness() > first.strictness() => second,
            (first, _) => first,
        }
    }

    /// Returns the reason for a verdict that stops the host or makes it ask.
    pub fn refusal(&self) -> Option<&Block> {
        match self {
            Verdict::Ask(block) | Verdict::Block(block) => Some(block),
            Verdict::Pass | Verdict::Warn(_) | Verdict::Rewrite(_) => None,
        }
    }

    /// Tells whether the verdict stops the host or makes it ask.
    pub fn refuses(&self) -> bool {
        self.refusal().is_some()
    }

    fn strictness(&self) -> u8 {
        match self {
            Verdict::Pass => 0,
            Verdict::Warn(_) => 1,
            Verdict::Rewrite(_) => 2,
            Verdict::Ask(_) => 3,
            Verdict::Block(_) => 4,
        }
    }
}

/// A message that stops nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The id under which the journal records it.
    pub rule: &'static str,
    /// The message. It never holds a secret.
    pub text: String,
    pub audience: Audience,
}

/// Who is shown a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    Person,
    PersonAndAgent,
}

impl Warning {
    /// Creates a warning that only the person needs.
    pub fn for_person(rule: &'static str, text: String) -> Self {
        Self {
            rule,
            text,
            audience: Audience::Person,
        }
    }

    /// Creates a warning for both the person and the agent.
    pub fn for_both(rule: &'static str, text: String) -> Self {
        Self {
            rule,
            text,
            audience: Audience::PersonAndAgent,
        }
    }

    fn join(mut self, other: Self) -> Self {
        self.audience = self.audience.max(other.audience);
        if self.text.ends_with(MORE_WARNINGS) || self.text.contains(&other.text) {
            return self;
        }
        if self.text.len() < MAX_WARNING_BYTES {
            self.text += &format!(" Also, {}", other.text);
        } else {
            self.text += MORE_WARNINGS;
        }
        self
    }
}

/// Why something is stopped, and the way on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Block {
    /// The id of the rule, for messages and the journal. No decision depends on it.
    pub rule: String,
    /// What was stopped. The journal records it, so it never holds a secret.
    pub reason: String,
    /// What to do instead. The journal does not record it.
    pub next: String,
}

impl Block {
    /// Creates a block from its three texts.
    pub fn new(
        rule: impl Into<String>,
        reason: impl Into<String>,
        next: impl Into<String>,
    ) -> Self {
        Self {
            rule: rule.into(),
            reason: reason.into(),
            next: next.into(),
        }
    }
}

impl From<Error> for Block {
    fn from(error: Error) -> Self {
        let reason = format!("it could not be checked, because {}", error.cause);
        Block::new(error.rule, reason, error.instead)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (rule {}). {}", self.reason, self.rule, self.next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warn(text: &str) -> Verdict {
        Verdict::Warn(Warning::for_person("test", text.to_owned()))
    }

    #[test]
    fn the_strictest_verdict_wins_in_either_order() {
        let block = Block::new("test", "it is a test", "Go on.");
        let ascending = [
            Verdict::Pass,
            warn("a."),
            Verdict::Ask(block.clone()),
            Verdict::Block(block),
        ];
        for (index, stricter) in ascending.iter().enumerate() {
            for milder in &ascending[..index] {
                assert_eq!(&milder.clone().stricter(stricter.clone()), stricter);
                assert_eq!(&stricter.clone().stricter(milder.clone()), stricter);
            }
        }
    }

    #[test]
    fn no_warning_is_dropped_in_silence() {
        assert_eq!(
            warn("a.").stricter(warn("b.")).stricter(warn("b.")),
            warn("a. Also, b.")
        );
        let long = "a".repeat(MAX_WARNING_BYTES);
        assert_eq!(
            warn(&long).stricter(warn("x.")).stricter(warn("y.")),
            warn(&format!("{long}{MORE_WARNINGS}"))
        );
    }
}
