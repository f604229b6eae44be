//! Errors that a calling program can tell apart.

use std::fmt;

use rusqlite::ErrorCode;

/// The class of an error, as the command line and the MCP server report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The store is missing, damaged or of a newer format.
    OpenFailed,
    /// The store is encrypted, and no passphrase is available.
    Locked,
    /// The passphrase is wrong.
    AuthFailed,
    /// Another process held the store for too long.
    Busy,
    /// An argument is malformed or over a limit.
    InvalidParams,
    /// The arguments are well formed, but the request is not allowed.
    InvalidRequest,
    /// The record holds a secret.
    SecretRefused,
    /// An MCP message is not JSON.
    ParseError,
    /// An MCP client named a tool that does not exist.
    UnknownTool,
    /// An MCP client named a method that does not exist.
    UnknownMethod,
    /// Any other failure.
    Other,
}

impl ErrorKind {
    /// Returns the kind of any error.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(classified) = error.downcast_ref::<ClassifiedError>() {
            classified.kind
        } else if sqlite_code(error) == Some(ErrorCode::DatabaseBusy) {
            Self::Busy
        } else {
            Self::Other
        }
    }

    /// Returns the name that JSON output and the SDKs use.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenFailed => "store_open_failed",
            Self::Locked => "store_locked",
            Self::AuthFailed => "auth_failed",
            Self::Busy => "store_busy",
            Self::InvalidParams => "invalid_params",
            Self::InvalidRequest => "invalid_request",
            Self::SecretRefused => "secret_refused",
            Self::ParseError => "parse_error",
            Self::UnknownTool => "unknown_tool",
            Self::UnknownMethod => "unknown_method",
            Self::Other => "tool_error",
        }
    }
}

#[derive(Debug)]
struct ClassifiedError {
    kind: ErrorKind,
    message: String,
}

impl fmt::Display for ClassifiedError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ClassifiedError {}

/// Returns an error whose kind [`ErrorKind::of`] can recover.
pub fn fail(kind: ErrorKind, message: impl ToString) -> anyhow::Error {
    let message = message.to_string();
    ClassifiedError { kind, message }.into()
}

/// Returns SQLite's code, if the error came from SQLite.
pub(crate) fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// Adds the command that repairs the store to an error that shows it to be damaged.
pub(crate) fn with_remedy(error: anyhow::Error) -> anyhow::Error {
    if sqlite_code(&error) == Some(ErrorCode::DatabaseCorrupt) {
        error.context("the store is damaged; `hookward store rebuild-indexes` salvages it")
    } else {
        error
    }
}

/// Returns what the JSON parser expected, after a colon, or nothing if it does not say. The
/// parser's whole message is not shown, because it could quote a secret.
pub fn expectation(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if message.starts_with("missing field")
        && let Some(field) = message.split('`').nth(1)
    {
        return format!(": `{field}` is missing");
    }
    let Some((_, rest)) = message.rsplit_once(", expected ") else {
        return String::new();
    };
    let (expected, _) = rest.split_once(" at line").unwrap_or((rest, ""));
    format!(": expected {expected}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Turn;

    #[test]
    fn the_kind_survives_added_context() {
        let error = fail(ErrorKind::Locked, "inner").context("outer");
        assert_eq!(ErrorKind::of(&error), ErrorKind::Locked);
        assert_eq!(ErrorKind::of(&anyhow::anyhow!("plain")), ErrorKind::Other);
    }

    #[test]
    fn an_expectation_does_not_quote_the_input() {
        let wrong_type = serde_json::from_str::<u64>("\"hunter2\"").unwrap_err();
        assert_eq!(expectation(&wrong_type), ": expected u64");
        let missing = serde_json::from_str::<Turn>(r#"{"role": "user"}"#).err();
        assert_eq!(expectation(&missing.unwrap()), ": `text` is missing");
    }
}
