//! A finished call's output.

use std::path::Path;

use serde_json::Value;

use super::{Host, Output, ToolCall};

impl Output {
    /// The same shape with some of its strings replaced, since Claude Code lets the original through for any other.
    /// `replace` gets each string and the name of the field that holds it.
    pub fn mapped(&self, replace: &mut dyn FnMut(&str, &str) -> Option<String>) -> Self {
        Self(mapped("", &self.0, replace))
    }

    /// Where Claude Code has saved the whole of a long output. An MCP server's word on that is not taken.
    pub fn saved_file(&self, host: Host, call: &ToolCall) -> Option<&Path> {
        let path = self.0.get("persistedOutputPath")?.as_str()?;
        let is_hosts_word = host == Host::Claude && !call.tool.to_ascii_lowercase().contains("mcp");
        is_hosts_word.then(|| Path::new(path))
    }

    /// As plain text, which is all that Codex takes in its place.
    pub(crate) fn text(&self) -> String {
        self.0
            .as_str()
            .map_or_else(|| self.0.to_string(), str::to_owned)
    }
}

fn mapped(
    name: &str,
    value: &Value,
    replace: &mut dyn FnMut(&str, &str) -> Option<String>,
) -> Value {
    match value {
        Value::String(text) => replace(name, text).unwrap_or_else(|| text.clone()).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| mapped(name, item, replace))
            .collect(),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                (
                    replace("", key).unwrap_or_else(|| key.clone()),
                    mapped(key, value, replace),
                )
            };
            Value::Object(members.iter().map(member).collect())
        }
        other => other.clone(),
    }
}
