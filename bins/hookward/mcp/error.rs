//! The error that a client gets, as the result of a tool or as a JSON-RPC error.

use hookward_store::ErrorKind;
use hookward_support::text::printable;
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

use super::schemas;

/// A failed call.
pub struct CallError {
    pub kind: ErrorKind,
    /// The tool or method that was called. It is empty if the message could not be read.
    tool: String,
    message: String,
}

impl CallError {
    /// Returns an error with a fixed message.
    pub fn new(tool: &str, kind: ErrorKind, message: &str) -> Self {
        Self {
            kind,
            tool: tool.to_owned(),
            message: message.to_owned(),
        }
    }

    /// Classifies an error from the store.
    pub fn from_error(tool: &str, error: &anyhow::Error) -> Self {
        Self::new(
            tool,
            ErrorKind::of(error),
            &printable(&format!("{error:#}")),
        )
    }

    /// Returns the JSON-RPC error code.
    fn code(&self) -> i32 {
        match self.kind {
            ErrorKind::InvalidParams | ErrorKind::UnknownTool => -32602,
            ErrorKind::UnknownMethod => -32601,
            ErrorKind::ParseError => -32700,
            _ => -32000,
        }
    }

    /// Tells whether another call may succeed without the person's help.
    fn is_recoverable(&self) -> bool {
        !matches!(
            self.kind,
            ErrorKind::OpenFailed | ErrorKind::Locked | ErrorKind::AuthFailed | ErrorKind::Other
        )
    }

    /// Returns the error as structured data.
    pub fn to_json(&self) -> Value {
        json!({
            "kind": self.kind.name(),
            "code": self.code(),
            "message": self.message,
            "tool": self.tool,
            "recoverable": self.is_recoverable(),
            "schema_version": schemas::VERSION,
        })
    }

    /// Returns the error as a JSON-RPC error, with the structured form as its data.
    pub fn into_protocol_error(self) -> ErrorData {
        let data = self.to_json();
        ErrorData::new(ErrorCode(self.code()), self.message, Some(data))
    }
}
