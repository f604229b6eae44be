//! What a guard concludes.

use std::fmt;

use hookward_analysis::limits::Error;
use serde::Serialize;

/// Once joined warnings are this long, further ones are only said to exist.
const MAX_WARNING_BYTES: usize = 4000;
const MORE_WARNINGS: &str = " There are more warnings than can be shown here.";

/// A finished call's output. Only `host` looks inside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output(pub(crate) serde_json::Value);

/// From the mildest to the strictest. There is no default.
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Warn(Warning),
    /// A finished call's output with placeholders, and what each stands for.
    Redact {
        secrets: Vec<String>,
        output: Output,
    },
    /// A finished call's output must not be shown.
    Withhold(Block),
    /// An agent must go on working. Only the summary may be recorded: the detail holds a program's output.
    Hold {
        rule: &'static str,
        summary: String,
        detail: String,
    },
    Block(Block),
}

impl Verdict {
    /// The stricter of the two. Two warnings are both given.
    pub fn or(self, other: Verdict) -> Verdict {
        match (self, other) {
            (Verdict::Warn(first), Verdict::Warn(second)) => Verdict::Warn(first.and(second)),
            (first, second) if second.strictness() > first.strictness() => second,
            (first, _) => first,
        }
    }

    /// Whether it is something that a pause lifts.
    pub fn refuses(&self) -> bool {
        self.strictness() >= 3
    }

    /// Its name in the journal, its rule and its reason. `None` for a pass.
    pub fn summary(&self) -> Option<(&'static str, &str, String)> {
        Some(match self {
            Verdict::Pass => return None,
            Verdict::Warn(warning) => ("warn", warning.rule, warning.text.clone()),
            Verdict::Redact { secrets, .. } => ("redact", "secret-in-output", secrets.join("; ")),
            Verdict::Withhold(block) => ("withhold", &block.rule, block.reason.clone()),
            Verdict::Hold { rule, summary, .. } => ("hold", rule, summary.clone()),
            Verdict::Block(block) => ("block", &block.rule, block.reason.clone()),
        })
    }

    fn strictness(&self) -> u8 {
        match self {
            Verdict::Pass => 0,
            Verdict::Warn(_) => 1,
            Verdict::Redact { .. } => 2,
            Verdict::Withhold(_) | Verdict::Hold { .. } => 3,
            Verdict::Block(_) => 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub rule: &'static str,
    /// Never holds a secret.
    pub text: String,
    /// The person always gets it.
    pub for_agent: bool,
}

impl Warning {
    pub fn for_person(rule: &'static str, text: String) -> Self {
        Self {
            rule,
            text,
            for_agent: false,
        }
    }

    pub fn for_both(rule: &'static str, text: String) -> Self {
        Self {
            rule,
            text,
            for_agent: true,
        }
    }

    fn and(mut self, other: Self) -> Self {
        self.for_agent |= other.for_agent;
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Block {
    pub rule: String,
    /// What was stopped. Never holds a secret.
    pub reason: String,
    /// What to do instead.
    pub next: String,
}

impl From<Error> for Block {
    fn from(fault: Error) -> Self {
        let reason = format!("it could not be checked, because {}", fault.cause);
        Block {
            rule: fault.rule.to_owned(),
            reason,
            next: fault.instead.to_owned(),
        }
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

    #[test]
    fn no_warning_is_dropped_in_silence() {
        let warn = |text: &str| Verdict::Warn(Warning::for_person("test", text.to_owned()));
        assert_eq!(
            warn("a.").or(warn("b.")).or(warn("b.")),
            warn("a. Also, b.")
        );
        let long = "a".repeat(MAX_WARNING_BYTES);
        assert_eq!(
            warn(&long).or(warn("x.")).or(warn("y.")),
            warn(&format!("{long}{MORE_WARNINGS}"))
        );
    }
}
