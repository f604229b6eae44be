//! One policy file: its keys, and what is said when it is wrong.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use hookward_analysis::limits::POLICY_BYTES;
use hookward_support::text::{printable, printable_path, shortened};
use serde::{Deserialize, Deserializer, de};

use super::Gate;
use crate::{VERSION, storage};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PolicyFile {
    min_version: Option<MinVersion>,
    pub paths: Paths,
    #[serde(rename = "gate")]
    pub gates: Vec<Gate>,
    /// These two count in a project's file alone.
    pub secrets: BTreeMap<String, Declared>,
    pub vault: VaultKeys,
    /// These three are not a project's to set, and are ignored there.
    pub journal: Option<JournalKeys>,
    pub trust: Option<TrustKeys>,
    pub memory: Option<MemoryKeys>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Paths {
    pub secret: Vec<PathPattern>,
    pub read_only: Vec<PathPattern>,
    pub except: Vec<PathPattern>,
    pub strict: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct JournalKeys {
    pub max_megabytes: Option<NonZeroU64>,
    pub keep_days: Option<NonZeroU64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrustKeys {
    #[serde(deserialize_with = "public_keys")]
    pub team_keys: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MemoryKeys {
    pub require_signers: bool,
    pub owner_emails: Vec<String>,
    /// Findings that do not count, as globs over the text that was found.
    pub allow: Vec<String>,
    pub review_command: Vec<String>,
}

/// A secret that the project needs. Never its value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declared {
    /// True unless it says otherwise.
    pub required: Option<bool>,
    pub description: String,
    /// The variable that a program gets it in, if not its own name.
    pub env: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VaultKeys {
    /// The environment that is meant when none is named.
    pub env: Option<String>,
    /// False keeps the global vault out of this project.
    pub global: Option<bool>,
}

fn public_keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let keys: Vec<_> = Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(|key| key.trim().to_lowercase())
        .collect();
    let are_valid = keys
        .iter()
        .all(|key| crate::storage::keys::parse_public(key).is_some());
    are_valid.then_some(keys).ok_or_else(|| {
        de::Error::custom(
            "a key is `ed25519:` and 64 hex digits, as `hookward trust keys` shows it",
        )
    })
}

/// As in `.gitignore`. A form that would silently match nothing there is an error here.
#[derive(Clone, Debug)]
pub struct PathPattern(pub String);

impl<'de> Deserialize<'de> for PathPattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let text = text.trim();
        let before_letter =
            |(at, _): (usize, &str)| text[at + 1..].starts_with(char::is_alphanumeric);
        let problem = match text.trim_start_matches('!') {
            "" | "/" | "." | "./" => "a pattern is empty; write `**` for everything",
            body if body.split('/').any(|part| part == "..") => {
                "a pattern cannot hold `..`; write it from the root or from `~/`"
            }
            body if body.starts_with('#') => {
                r"a pattern that starts with `#` is a comment; write `\#`"
            }
            _ if text.match_indices('\\').any(before_letter) => {
                r"a pattern has `\` between folders; write `/`"
            }
            body if body.contains('{') && body.contains(',') => {
                "`{a,b}` is not expanded; write one pattern for each"
            }
            _ => {
                return Ok(Self(
                    text.strip_prefix("./")
                        .map_or_else(|| text.to_owned(), |rest| format!("/{rest}")),
                ));
            }
        };
        Err(de::Error::custom(problem))
    }
}

#[derive(Debug)]
struct MinVersion;

impl<'de> Deserialize<'de> for MinVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbers = |version: &str| -> Option<[u64; 3]> {
            let mut parts = version.split('.').map(str::parse);
            let mut next = || parts.next().unwrap_or(Ok(0));
            let (Ok(major), Ok(minor), Ok(patch)) = (next(), next(), next()) else {
                return None;
            };
            Some([major, minor, patch])
        };
        let wanted = String::deserialize(deserializer)?;
        match numbers(&wanted) {
            None => Err(de::Error::custom("min-version is written like \"0.1.0\"")),
            needed if needed > numbers(VERSION) => Err(de::Error::custom(format!(
                "this policy needs Hookward {wanted} and {VERSION} is installed; please upgrade"
            ))),
            _ => Ok(Self),
        }
    }
}

/// Read before the rest, so that a key from a later version leads to a request to upgrade.
#[derive(Deserialize)]
struct VersionOnly {
    #[serde(rename = "min-version")]
    _min_version: Option<MinVersion>,
}

#[derive(Debug, serde::Serialize)]
pub struct PolicyError {
    #[serde(serialize_with = "path_as_text")]
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    pub suggestion: Option<String>,
}

fn path_as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl PolicyFile {
    /// The file's text, or `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<String>, PolicyError> {
        match storage::read_text(path, POLICY_BYTES) {
            Ok(text) => Ok(Some(text)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(PolicyError {
                file: path.into(),
                line: None,
                message: error.to_string(),
                suggestion: None,
            }),
        }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, PolicyError> {
        toml::from_str(text).map_err(|error| {
            let error = toml::from_str::<VersionOnly>(text).err().unwrap_or(error);
            let marker = text
                .lines()
                .position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>"));
            let line_of = |offset| {
                text.bytes()
                    .take(offset)
                    .filter(|byte| *byte == b'\n')
                    .count()
            };
            let message = if marker.is_some() {
                "a merge conflict is not resolved"
            } else {
                error.message()
            };
            PolicyError {
                file: path.into(),
                line: marker
                    .or(error.span().map(|span| line_of(span.start)))
                    .map(|index| index + 1),
                message: printable(&shortened(
                    &message.replace("unknown field", "unknown key"),
                    300,
                )),
                suggestion: suggestion(message),
            }
        })
    }
}

fn suggestion(message: &str) -> Option<String> {
    if message.contains("expected a sequence") {
        return Some("write a list, as in [\"a\", \"b\"]".to_owned());
    }
    let mut keys = message
        .strip_prefix("unknown field")?
        .split('`')
        .skip(1)
        .step_by(2);
    let written = shortened(keys.next()?, 64).to_lowercase();
    let (distance, nearest) = keys
        .map(|key| (strsim::levenshtein(&written, key), key))
        .min()?;
    (distance <= 3).then(|| format!("did you mean `{nearest}`?"))
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let suggestion = self
            .suggestion
            .as_ref()
            .map(|text| format!(" ({text})"))
            .unwrap_or_default();
        write!(
            f,
            "{}{line}: {}{suggestion}",
            printable_path(&self.file),
            self.message
        )
    }
}

impl std::error::Error for PolicyError {}
