//! Errors that a program can tell apart.

use std::fmt;

use rusqlite::ErrorCode;

#[derive(Debug)]
pub struct Failure {
    /// `store_open_failed`, `store_locked`, `auth_failed`, `store_busy`, `invalid_params`, `invalid_request` or
    /// `secret_refused`.
    pub kind: &'static str,
    message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

pub fn fail(kind: &'static str, message: impl ToString) -> anyhow::Error {
    Failure {
        kind,
        message: message.to_string(),
    }
    .into()
}

pub(super) fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

pub(super) fn with_remedy(error: anyhow::Error) -> anyhow::Error {
    match sqlite_code(&error) {
        Some(ErrorCode::DatabaseCorrupt) => {
            error.context("the store is damaged; `hookward store rebuild-indexes` salvages it")
        }
        _ => error,
    }
}

/// `tool_error` for any other.
pub fn kind_of(error: &anyhow::Error) -> &'static str {
    let other = if sqlite_code(error) == Some(ErrorCode::DatabaseBusy) {
        "store_busy"
    } else {
        "tool_error"
    };
    error
        .downcast_ref::<Failure>()
        .map_or(other, |failure| failure.kind)
}

/// What the parser expected, after a colon. Its whole message could quote a secret.
pub fn expectation(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let expected = message
        .rsplit_once(", expected ")
        .and_then(|(_, rest)| rest.split(" at line").next());
    let missing = message
        .starts_with("missing field")
        .then(|| message.split('`').nth(1))
        .flatten();
    missing
        .map(|field| format!(": `{field}` is missing"))
        .or(expected.map(|what| format!(": expected {what}")))
        .unwrap_or_default()
}
