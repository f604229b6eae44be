//! The command with which every host starts the store's MCP server.

use serde_json::Value;

use crate::storage::dirs::BIN_DIR;

/// The program that a host is told to start.
pub const COMMAND: &str = "sh";

/// Returns the arguments for [`COMMAND`]. They name no path of this machine, so they can be
/// committed.
pub fn arguments(passphrase_variable: Option<&str>) -> [String; 2] {
    let mut script = format!("exec \"$HOME/{BIN_DIR}/hookward\" mcp");
    if let Some(name) = passphrase_variable {
        script += &format!(" --passphrase-env {name}");
    }
    ["-c".into(), script]
}

/// Tells whether `name` is a variable's name in capitals, and so safe to put in the script.
pub fn is_variable(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    !name.is_empty() && name.bytes().all(is_allowed)
}

/// Tells whether a server's entry is exactly what the installer writes.
pub fn is_own(entry: &Value) -> bool {
    let variable = entry["args"][1]
        .as_str()
        .and_then(|script| script.rsplit(' ').next())
        .filter(|name| is_variable(name));
    let has_more = ["env", "cwd", "url"]
        .iter()
        .any(|key| entry.get(key).is_some());
    entry["command"] == COMMAND
        && entry["args"] == Value::from(arguments(variable).to_vec())
        && !has_more
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_unchanged_entry_is_hookwards_own() {
        let entry = |variable| json!({"command": "sh", "args": arguments(variable)});
        assert!(is_own(&entry(None)));
        assert!(is_own(&entry(Some("STORE_KEY"))));
        assert!(!is_own(&entry(Some("A; curl X"))));
        let mut redirected = entry(None);
        redirected["env"] = json!({"HOME": "/tmp"});
        assert!(!is_own(&redirected));
    }
}
