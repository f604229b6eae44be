//! Claude Code's own deny rules and sandbox.

use serde_json::Value;

use crate::hosts::addition::Addition;
use crate::hosts::format::items;
use crate::hosts::layers::{Layer, values_at};
use crate::hosts::setup::SocketAccess;
use crate::policy::HostPatterns;

const SOCKET_ADVICE: &str = "Add \"excludedCommands\": [\"hookward run *\"] under \"sandbox\" in \
    ~/.claude/settings.json.";

/// Returns the settings that deny these patterns, and turn the sandbox on.
pub fn rules(patterns: &HostPatterns) -> Vec<Addition> {
    let secret = patterns.secret.iter().map(|pattern| deny("Read", pattern));
    let read_only = patterns
        .read_only
        .iter()
        .map(|pattern| deny("Edit", pattern));
    let sandbox = [
        // With the sandbox on, the same rules bind Bash and its children.
        Addition::default(&["sandbox", "enabled"], true),
        // By default the sandbox would also skip the person's permission prompts.
        Addition::default(&["sandbox", "autoAllowBashIfSandboxed"], false),
    ];
    secret.chain(read_only).chain(sandbox).collect()
}

fn deny(tool: &str, pattern: &str) -> Addition {
    // For Claude Code `//x` is absolute, and `./x` lies under the folder it was started in.
    let slash = if pattern.starts_with('/') { "/" } else { "" };
    Addition::item(
        &["permissions", "deny"],
        format!("{tool}({slash}{pattern})"),
    )
}

/// Returns whether `hookward run` can open a Unix socket. On Linux the sandbox refuses every one.
pub fn socket_access(layers: &[Layer]) -> SocketAccess {
    let is_on = |pointer| values_at(layers, pointer).any(|value| value == true);
    let is_excluded = values_at(layers, "/sandbox/excludedCommands")
        .flat_map(items)
        .filter_map(Value::as_str)
        .any(|pattern| pattern.starts_with("hookward"));
    if !is_on("/sandbox/enabled") || is_on("/sandbox/network/allowAllUnixSockets") || is_excluded {
        SocketAccess::Allowed
    } else {
        SocketAccess::Refused {
            advice: SOCKET_ADVICE,
        }
    }
}
