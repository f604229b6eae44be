//! Parses a `[[gate]]` table.

use std::time::Duration;

use hookward_support::glob;
use hookward_support::text::shell_quoted;
use serde::{Deserialize, Deserializer, de};

use super::PathPattern;

/// The longest that one gate, and all gates together, may run. The installed hook waits a little
/// longer.
pub const MAX_GATE_TIMEOUT: Duration = Duration::from_secs(1700);

/// A command that must pass before a teammate stops.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Gate {
    /// The name by which messages refer to it.
    pub name: String,
    /// The program and its arguments.
    #[serde(deserialize_with = "command")]
    pub run: Vec<String>,
    /// How long it may run.
    #[serde(default)]
    pub timeout: Timeout,
    /// Globs over the names of the teammates that it applies to. If empty, it applies to all.
    #[serde(default)]
    pub teammates: Vec<String>,
    /// It runs only if a changed file matches one of these. If empty, it runs after any change.
    #[serde(default)]
    pub paths: Vec<PathPattern>,
    /// Whether it also runs when the main agent stops.
    #[serde(default)]
    pub on_stop: bool,
}

impl Gate {
    /// Tells whether the gate applies to a teammate of this name.
    pub(super) fn applies_to_teammate(&self, name: &str) -> bool {
        let mut patterns = self.teammates.iter();
        self.teammates.is_empty() || patterns.any(|pattern| glob::matches(pattern, name))
    }

    /// Returns the command, quoted as it would be typed in a shell.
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

/// A gate's time limit, written as a number of seconds.
#[derive(Debug)]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(300))
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let max = MAX_GATE_TIMEOUT.as_secs();
        match u64::deserialize(deserializer) {
            Ok(seconds) if (1..=max).contains(&seconds) => Ok(Self(Duration::from_secs(seconds))),
            _ => Err(de::Error::custom(format!(
                "`timeout` is a number of seconds, from 1 to {max}"
            ))),
        }
    }
}
