//! One line of the journal.

use std::path::Path;

use hookward_support::digest::sha256_hex;
use hookward_sys::clock;
use serde::{Deserialize, Serialize};

use super::head::SignedHead;
use crate::hosts::Host;

const FORMAT: u32 = 1;
/// Ends each line: `,"hash":"…"}`. The hash is of all that comes before it.
const HASH_OPENING: &str = ",\"hash\":\"";
const HASH_FIELD: usize = HASH_OPENING.len() + 64 + 2;

/// The rules of the notes with which the journal records its own damage.
pub const TORN_RECORD: &str = "torn-record";
pub const LOST_RECORD: &str = "lost-record";
pub const LOST_HEAD: &str = "lost-head";

/// What happened. Never file content, never a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// Milliseconds since 1970.
    pub time: u64,
    /// `pass`, `failed`, `warn`, `redact`, `withhold`, `block`, `hold`, or `note` for what is not about a call.
    pub verdict: String,
    /// The hook, or `hookward` for the person's own act.
    pub hook: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Host>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub session: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub agent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub project: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tool: String,
    /// The host's id for the call.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub call: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Touched>,
    /// There were more paths than a record holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more_paths: bool,
    /// It ran a program that may have changed files which are not among the paths.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unseen_writes: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal: Option<SignedHead>,
    /// The file in which it waited while the journal was busy.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub waited: String,
}

impl Entry {
    /// For what is not about a call.
    pub fn note(rule: &str, message: String) -> Self {
        let (verdict, hook) = ("note".into(), "hookward".into());
        Self {
            time: clock::now_millis(),
            verdict,
            hook,
            rule: rule.into(),
            message,
            ..Self::default()
        }
    }

    pub fn in_project(self, project: &Path) -> Self {
        Self {
            project: project.to_string_lossy().into_owned(),
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Touched {
    pub effect: String,
    pub path: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub seq: u64,
    /// The hash of the record before.
    pub prev: String,
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(skip_serializing)]
    pub hash: String,
}

impl Record {
    /// The record that follows another, and its line.
    pub fn after(seq: u64, hash: &str, entry: Entry) -> serde_json::Result<(Self, String)> {
        let record = Self {
            format: FORMAT,
            seq: seq + 1,
            prev: hash.to_owned(),
            entry,
            hash: String::new(),
        };
        let mut line = serde_json::to_string(&record)?;
        line.pop();
        let hash = sha256_hex(line.as_bytes());
        line += &format!("{HASH_OPENING}{hash}\"}}\n");
        Ok((Self { hash, ..record }, line))
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "`log verify` reports each line that is no record"
    )]
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line)
            .ok()
            .filter(|record: &Self| record.seq < 1 << 60)
    }

    /// Whether the line that this was read from still has the text that was hashed.
    pub fn is_intact(&self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let (hashed, field) = line.split_at(line.len().saturating_sub(HASH_FIELD));
        field.starts_with(HASH_OPENING.as_bytes()) && sha256_hex(hashed) == self.hash
    }
}
