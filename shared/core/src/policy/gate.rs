//! A `[[gate]]`: a command that must pass before a teammate stops.

use std::time::Duration;

use hookward_support::text::shell_quoted;
use serde::{Deserialize, Deserializer, de};

use super::PathPattern;

/// For one gate, and for all of them together. The installed hook waits a little longer.
pub const MAX_GATE_TIMEOUT: Duration = Duration::from_secs(1700);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Gate {
    pub name: String,
    #[serde(deserialize_with = "command")]
    pub run: Vec<String>,
    #[serde(default)]
    pub timeout: Timeout,
    /// Globs over a teammate's name; all teammates if there are none.
    #[serde(default)]
    pub teammates: Vec<String>,
    /// It runs only if a changed file matches; for any change if there are none.
    #[serde(default)]
    pub paths: Vec<PathPattern>,
    /// It also runs when the main agent stops.
    #[serde(default)]
    pub on_stop: bool,
}

impl Gate {
    pub fn command_line(&self) -> String {
        self.run
            .iter()
            .map(|word| shell_quoted(word))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(deserializer)?;
    let has_program = words.first().is_some_and(|program| !program.is_empty());
    has_program
        .then_some(words)
        .ok_or_else(|| de::Error::custom("`run` needs a program, as in [\"cargo\", \"test\"]"))
}

#[derive(Debug)]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(300))
    }
}

impl<'de> Deserialize<'de> for Timeout {
    #[expect(
        clippy::disallowed_methods,
        reason = "the caller names the form that is expected"
    )]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let length = u64::deserialize(deserializer).ok().map(Duration::from_secs);
        let problem = || {
            de::Error::custom(format!(
                "`timeout` is a number of seconds, from 1 to {}",
                MAX_GATE_TIMEOUT.as_secs()
            ))
        };
        length
            .filter(|length| !length.is_zero() && *length <= MAX_GATE_TIMEOUT)
            .map(Self)
            .ok_or_else(problem)
    }
}
