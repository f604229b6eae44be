//! A record and the types of its fields.
//!
//! Pages hold records in postcard's encoding, so the order of fields and of variants is part of the
//! stored format.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::choice::named_enum;
use crate::{ErrorKind, fail};

named_enum! {
    /// What sort of knowledge a record holds.
    pub enum Kind {
        UserPreference = "user_preference",
        ProjectFact = "project_fact",
        TaskState = "task_state",
        Decision = "decision",
        Procedure = "procedure",
        ToolResult = "tool_result",
        Evidence = "evidence",
        Hypothesis = "hypothesis",
        #[default]
        TemporaryNote = "temporary_note",
        DeprecatedFact = "deprecated_fact",
    }
}

named_enum! {
    /// Whether a record still holds.
    pub enum Status {
        #[default]
        Active = "active",
        Verified = "verified",
        Temporary = "temporary",
        Unverified = "unverified",
        Deprecated = "deprecated",
        Superseded = "superseded",
        Rejected = "rejected",
    }
}

named_enum! {
    /// How reliable a record's origin is, from least to most.
    pub enum Trust {
        ExternalUntrusted = "external_untrusted",
        #[default]
        AgentInferred = "agent_inferred",
        SystemGenerated = "system_generated",
        ToolObserved = "tool_observed",
        UserConfirmed = "user_confirmed",
    }
}

named_enum! {
    /// How private a record is, from least to most.
    pub enum Sensitivity {
        Public = "public",
        #[default]
        Private = "private",
        Confidential = "confidential",
        /// The record says where a secret is kept. An agent never sees it.
        SecretReference = "secret_reference",
    }
}

named_enum! {
    /// The form that a record's text must have.
    pub enum ValueType {
        #[default]
        Text = "text",
        Symbol = "symbol",
        Number = "number",
        Boolean = "boolean",
        Timestamp = "timestamp",
        Reference = "reference",
        Json = "json",
    }
}

impl Status {
    /// Tells whether recall hides a record with this status by default.
    pub fn is_obsolete(self) -> bool {
        matches!(self, Self::Deprecated | Self::Superseded | Self::Rejected)
    }
}

/// Where a record came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with `type` and `reference`")]
pub struct Source {
    #[serde(rename = "type")]
    pub kind: String,
    pub reference: String,
}

/// One remembered text with its labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The number that the store gave it, from 1. It is 0 before the record is stored.
    pub id: u64,
    pub text: String,
    /// The caller's own name for the record.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// What the record is about. A query that names the subject ranks the record higher.
    pub subject: Option<String>,
    pub value_type: ValueType,
    pub kind: Kind,
    /// A label to filter by, such as a project's name.
    pub scope: String,
    /// The conversation that it belongs to. Records of one session are consecutive turns.
    pub session: Option<String>,
    pub status: Status,
    /// The status that `mark active` restores.
    pub status_before_mark: Option<Status>,
    pub trust: Trust,
    pub sensitivity: Sensitivity,
    /// Labels of the form `category:value`.
    pub markers: BTreeSet<String>,
    pub source: Option<Source>,
    /// The ids of related records.
    pub links: BTreeSet<u64>,
    /// The ids of the records that this one replaces.
    pub supersedes: BTreeSet<u64>,
    pub superseded_by: Option<u64>,
    /// The signs of prompt injection that the record shows.
    pub flags: BTreeSet<String>,
    /// When it was first stored, in seconds since 1970.
    pub created: u64,
    /// When it last changed, in seconds since 1970.
    pub updated: u64,
}

impl Record {
    /// Tells whether this is a turn without a reference. Only its position tells such a turn from
    /// another with the same words.
    pub fn is_unnamed_turn(&self) -> bool {
        self.session.is_some() && self.reference.is_none()
    }

    /// Tells whether only the person may change or replace this record.
    pub fn is_protected(&self) -> bool {
        let was_reviewed = matches!(
            self.status,
            Status::Verified | Status::Rejected | Status::Deprecated
        );
        was_reviewed
            || self.trust == Trust::UserConfirmed
            || self.sensitivity == Sensitivity::SecretReference
    }

    /// Sets the status. `Active` restores the status that the record had before its first mark.
    pub fn mark(&mut self, status: Status) {
        if status == Status::Active {
            self.status = self.status_before_mark.take().unwrap_or(status);
            self.superseded_by = None;
        } else {
            let before = self.status_before_mark.unwrap_or(self.status);
            self.status_before_mark = (!before.is_obsolete()).then_some(before);
            self.status = status;
        }
    }

    /// Removes the status `Verified`, also from what `mark active` would restore.
    pub(crate) fn clear_verified(&mut self) {
        if self.status == Status::Verified {
            self.status = Status::Active;
        }
        if self.status_before_mark == Some(Status::Verified) {
            self.status_before_mark = None;
        }
    }
}

/// Returns a marker in its stored form: `category:value` in lower case, with `_` for each run of
/// characters other than letters and digits. A single word gets the category `tag`.
pub fn normalize_marker(text: &str) -> Result<String> {
    let (category, value) = text.split_once(':').unwrap_or(("tag", text));
    let (category, value) = (snake_case(category), snake_case(value));
    ensure!(
        !category.is_empty() && !value.is_empty(),
        fail(
            ErrorKind::InvalidParams,
            "a marker is `category:value` or a word, with a letter or digit in each half",
        )
    );
    Ok(format!("{category}:{value}"))
}

fn snake_case(text: &str) -> String {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_normalized() {
        assert_eq!(normalize_marker("C++").unwrap(), "tag:c");
        assert_eq!(normalize_marker("Team: Web-UI").unwrap(), "team:web_ui");
        assert!(normalize_marker("team:").is_err());
        assert!(normalize_marker("++").is_err());
    }

    #[test]
    fn marking_active_restores_the_first_status() {
        let mut record = Record {
            status: Status::Verified,
            ..Record::default()
        };
        for status in [Status::Deprecated, Status::Rejected, Status::Active] {
            record.mark(status);
        }
        assert_eq!(record.status, Status::Verified);
    }
}
