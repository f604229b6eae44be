//! Describes what is wrong with a policy file, and how to mend it.

use std::fmt;
use std::path::{Path, PathBuf};

use hookward_support::text::{printable, printable_path, shortened};
use serde::{Serialize, Serializer};

/// An unknown key gets a suggestion if a known one is within this edit distance.
const MAX_TYPO_DISTANCE: usize = 3;

/// The reason why a policy file cannot be used, or does not count in full.
#[derive(Debug, Serialize)]
pub struct PolicyError {
    /// The policy file.
    #[serde(serialize_with = "path_as_text")]
    pub file: PathBuf,
    /// The line at fault, counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub suggestion: Option<String>,
}

fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl PolicyError {
    /// Describes the parser's error for `text`, or the merge conflict that is its likely cause.
    pub(super) fn from_toml(path: &Path, text: &str, error: &toml::de::Error) -> Self {
        let is_conflict_marker =
            |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
        let (message, line_index) = match text.lines().position(is_conflict_marker) {
            Some(index) => ("a merge conflict is not resolved", Some(index)),
            None => (
                error.message(),
                error.span().map(|span| line_index(text, span.start)),
            ),
        };
        let reworded = message.replace("unknown field", "unknown key");
        Self {
            file: path.into(),
            line: line_index.map(|index| index + 1),
            message: printable(&shortened(&reworded, 300)),
            suggestion: suggestion(message),
        }
    }
}

fn line_index(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Returns advice for one of serde's messages.
fn suggestion(message: &str) -> Option<String> {
    if message.contains("expected a sequence") {
        return Some("write a list, as in [\"a\", \"b\"]".to_owned());
    }
    // The message quotes the unknown key, and then each key that was expected.
    let mut keys = message
        .strip_prefix("unknown field")?
        .split('`')
        .skip(1)
        .step_by(2);
    let written = shortened(keys.next()?, 64).to_lowercase();
    let (distance, nearest) = keys
        .map(|key| (strsim::levenshtein(&written, key), key))
        .min()?;
    (distance <= MAX_TYPO_DISTANCE).then(|| format!("did you mean `{nearest}`?"))
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable_path(&self.file))?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)?;
        if let Some(suggestion) = &self.suggestion {
            write!(f, " ({suggestion})")?;
        }
        Ok(())
    }
}

impl std::error::Error for PolicyError {}
