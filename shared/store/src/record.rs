//! A record. Pages hold it in postcard's form, so the order of fields and variants is part of the stored format.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::fail;

macro_rules! choices {
    ($name:ident, default $default:ident: $($variant:ident $text:literal),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const NAMES: &[&str] = &[$($text),+];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::$default
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let text = text.to_lowercase().replace('-', "_");
                Self::ALL.iter().copied().find(|it| it.name() == text).ok_or_else(|| format!("it is one of {}", Self::NAMES.join(", ")))
            }
        }
    };
}
pub(super) use choices;

choices!(Kind, default TemporaryNote:
    UserPreference "user_preference", ProjectFact "project_fact", TaskState "task_state", Decision "decision",
    Procedure "procedure", ToolResult "tool_result", Evidence "evidence", Hypothesis "hypothesis",
    TemporaryNote "temporary_note", DeprecatedFact "deprecated_fact");
choices!(Status, default Active:
    Active "active", Verified "verified", Temporary "temporary", Unverified "unverified", Deprecated "deprecated",
    Superseded "superseded", Rejected "rejected");
choices!(Trust, default AgentInferred:
    ExternalUntrusted "external_untrusted", AgentInferred "agent_inferred", SystemGenerated "system_generated",
    ToolObserved "tool_observed", UserConfirmed "user_confirmed");
choices!(Sensitivity, default Private:
    Public "public", Private "private", Confidential "confidential", SecretReference "secret_reference");
choices!(ValueType, default Text:
    Text "text", Symbol "symbol", Number "number", Boolean "boolean", Timestamp "timestamp", Reference "reference",
    Json "json");

impl Status {
    pub fn is_obsolete(self) -> bool {
        self >= Status::Deprecated
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with `type` and `reference`")]
pub struct Source {
    #[serde(rename = "type")]
    pub kind: String,
    pub reference: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: u64,
    pub text: String,
    /// The caller's own name for it.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub subject: Option<String>,
    pub value_type: ValueType,
    pub kind: Kind,
    pub scope: String,
    /// Records of one session are consecutive turns.
    pub session: Option<String>,
    pub status: Status,
    /// What `mark active` brings back.
    pub status_before_mark: Option<Status>,
    pub trust: Trust,
    pub sensitivity: Sensitivity,
    pub markers: BTreeSet<String>,
    pub source: Option<Source>,
    pub links: BTreeSet<u64>,
    pub supersedes: BTreeSet<u64>,
    pub superseded_by: Option<u64>,
    /// The signs of injection that it shows.
    pub flags: BTreeSet<String>,
    /// Seconds since 1970.
    pub created: u64,
    pub updated: u64,
}

impl Record {
    /// Only its place tells it from another turn with the same words.
    pub fn is_bare_turn(&self) -> bool {
        self.session.is_some() && self.reference.is_none()
    }

    /// Only the person may replace it.
    pub fn is_the_persons(&self) -> bool {
        let is_judged = matches!(
            self.status,
            Status::Verified | Status::Rejected | Status::Deprecated
        );
        is_judged
            || self.trust == Trust::UserConfirmed
            || self.sensitivity == Sensitivity::SecretReference
    }

    pub fn mark(&mut self, status: Status) {
        if status == Status::Active {
            self.status = self.status_before_mark.take().unwrap_or(status);
            self.superseded_by = None;
        } else {
            self.status_before_mark = self
                .status_before_mark
                .or(Some(self.status))
                .filter(|before| !before.is_obsolete());
            self.status = status;
        }
    }
}

/// `category:value`, with each run of other characters than letters and digits as `_`.
pub fn marker(text: &str) -> Result<String> {
    let (category, value) = text.split_once(':').unwrap_or(("tag", text));
    let fold = |half: &str| {
        half.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_")
    };
    match [category, value].map(fold) {
        halves if halves.iter().any(String::is_empty) => Err(fail(
            "invalid_params",
            "a marker is `category:value` or a word, with a letter or digit in each half",
        )),
        halves => Ok(halves.join(":")),
    }
}
