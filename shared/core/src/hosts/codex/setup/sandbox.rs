//! Codex's own permission rules and sandbox.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::hosts::addition::Addition;
use crate::hosts::layers::{Layer, values_at};
use crate::hosts::paths::{HostPaths, Scope};
use crate::hosts::setup::SocketAccess;
use crate::policy::HostPatterns;
use crate::storage;

/// The name of the permissions profile that holds Hookward's rules.
const PROFILE: &str = "hookward";
const MAX_RULES_BYTES: u64 = 1 << 20;

const PROFILE_ADVICE: &str = "Set `network.enabled = true` in that permissions profile. It opens \
    the network to every command too.";
const RULE_ADVICE: &str = "Put prefix_rule(pattern=[\"hookward\", \"run\"], decision=\"allow\") \
    in ~/.codex/rules/hookward.rules.";

/// Returns the settings that enforce these patterns in a scope.
pub fn rules(paths: &HostPaths, scope: Scope, patterns: &HostPatterns) -> Vec<Addition> {
    if scope == Scope::Managed {
        return managed_rules(patterns);
    }
    let mut rules = vec![
        Addition::default(&["default_permissions"], PROFILE),
        Addition::default(&["permissions", PROFILE, "extends"], ":workspace"),
    ];
    for pattern in &patterns.secret {
        rules.push(profile_rule(&as_glob(paths, pattern), "deny"));
    }
    for pattern in &patterns.read_only {
        if is_mountable(paths, scope, pattern) {
            rules.push(profile_rule(pattern, "read"));
        }
    }
    rules
}

/// Returns rules for the fixed places only, since managed requirements know no workspace.
fn managed_rules(patterns: &HostPatterns) -> Vec<Addition> {
    patterns
        .secret
        .iter()
        .filter(|pattern| is_anchored(pattern))
        .map(|pattern| Addition::item(&["permissions", "filesystem", "deny_read"], &**pattern))
        .collect()
}

fn profile_rule(pattern: &str, access: &str) -> Addition {
    let mut keys = vec!["permissions", PROFILE, "filesystem"];
    if is_anchored(pattern) {
        keys.push(pattern);
    } else {
        keys.extend([":workspace_roots", pattern.trim_start_matches("./")]);
    }
    Addition::default(&keys, access)
}

/// Tells whether a `read` rule is safe to write. Codex does not start with one that is a glob, and
/// may not with one under a missing folder.
fn is_mountable(paths: &HostPaths, scope: Scope, pattern: &str) -> bool {
    // Outside the workspace nothing is writable anyway.
    let Some(path) = pattern.trim_end_matches("/**").strip_prefix("./") else {
        return false;
    };
    if is_glob(path) {
        return false;
    }
    let Some((folder, _)) = path.rsplit_once('/') else {
        return true;
    };
    // The hosts' own folders, whose names start with a dot, come and go with an install.
    scope.is_repository() && !folder.starts_with('.') && paths.in_checkout(folder).is_dir()
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

fn is_anchored(pattern: &str) -> bool {
    pattern.starts_with(['~', '/'])
}

/// Rewrites a plain path as a glob: `x` as `[x]`, and a folder as the files in it.
///
/// Codex mounts over a plain path even if it is missing, and fails to start when two such mounts
/// collide. A glob stands only for files that exist.
fn as_glob(paths: &HostPaths, pattern: &str) -> String {
    let path = match pattern.strip_prefix("~/") {
        Some(rest) => paths.dirs.home.join(rest),
        None => paths.project.root.join(pattern),
    };
    if path.is_dir() {
        return format!("{}/**", pattern.trim_end_matches('/'));
    }
    if is_anchored(pattern) || is_glob(pattern) {
        return pattern.to_owned();
    }
    match pattern.char_indices().next_back() {
        Some((end, last)) if last.is_ascii_alphanumeric() => format!("{}[{last}]", &pattern[..end]),
        _ => pattern.to_owned(),
    }
}

/// Returns whether `hookward run` can open a Unix socket. On Linux the sandbox refuses every one.
pub fn socket_access(paths: &HostPaths, layers: &[Layer]) -> SocketAccess {
    let (is_allowed, advice) =
        match values_at(layers, "/default_permissions").find_map(Value::as_str) {
            // Under a profile, a rule does not let a command out of the sandbox.
            Some(profile) => {
                let has_network = values_at(layers, "/permissions")
                    .any(|profiles| profiles[profile]["network"]["enabled"] == true);
                (has_network, PROFILE_ADVICE)
            }
            None => {
                let is_off =
                    values_at(layers, "/sandbox_mode").any(|mode| mode == "danger-full-access");
                (is_off || has_rule_for_hookward(paths), RULE_ADVICE)
            }
        };
    if is_allowed {
        SocketAccess::Allowed
    } else {
        SocketAccess::Refused { advice }
    }
}

fn has_rule_for_hookward(paths: &HostPaths) -> bool {
    let folders = [
        paths.dirs.codex_dir.join("rules"),
        paths.in_checkout(".codex/rules"),
    ];
    let mut files = folders
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    files.any(|file| names_hookward(&file.path()))
}

fn names_hookward(rules: &Path) -> bool {
    // A file that cannot be read lets nothing out.
    storage::read_text(rules, MAX_RULES_BYTES).is_ok_and(|rules| rules.contains("\"hookward\""))
}
