//! Whether each host's sandbox lets `hookward run` reach the guard. On Linux, both refuse every Unix socket.

use std::fs;
use std::path::Path;

use hookward_core::hosts::Host;
use hookward_core::storage;
use serde_json::Value;

use super::Check;
use super::layers::Layer;
use crate::paths::HostPaths;

const MAX_RULES_BYTES: u64 = 1 << 20;

pub fn check(site: &HostPaths, layers: &[Layer], host: Host) -> Option<Check> {
    if !site.dirs.data_dir().join("vaults").is_dir() {
        return None;
    }
    let values = |pointer: &'static str| {
        layers
            .iter()
            .filter_map(move |layer| layer.settings.pointer(pointer))
    };
    let is_on = |pointer| values(pointer).any(|value| value == true);
    let (reaches, fix) = match host {
        Host::Claude => {
            let mut excluded = values("/sandbox/excludedCommands")
                .filter_map(Value::as_array)
                .flatten()
                .filter_map(Value::as_str);
            let is_let_out = is_on("/sandbox/network/allowAllUnixSockets")
                || excluded.any(|pattern| pattern.starts_with("hookward"));
            let fix = r#"Add "excludedCommands": ["hookward run *"] under "sandbox" in ~/.claude/settings.json."#;
            (!is_on("/sandbox/enabled") || is_let_out, fix)
        }
        // Under a profile, a rule does not let a command out.
        Host::Codex
            if let Some(profile) = values("/default_permissions").find_map(Value::as_str) =>
        {
            let has_network = values("/permissions")
                .any(|profiles| profiles[profile]["network"]["enabled"] == true);
            (
                has_network,
                "Set `network.enabled = true` in that permissions profile. It opens the network to every command too.",
            )
        }
        Host::Codex => {
            let folders = [
                site.dirs.codex_dir.join("rules"),
                site.in_checkout(".codex/rules"),
            ];
            let mut files = folders
                .into_iter()
                .flat_map(fs::read_dir)
                .flatten()
                .flatten();
            let has_rule = files.any(|file| names_hookward(&file.path()));
            let fix = r#"Put prefix_rule(pattern=["hookward", "run"], decision="allow") in ~/.codex/rules/hookward.rules."#;
            (
                has_rule || values("/sandbox_mode").any(|mode| mode == "danger-full-access"),
                fix,
            )
        }
    };
    Some(match reaches {
        true => Check::ok(
            "vault",
            format!(
                "Under {}, `hookward run` can reach the guard.",
                host.title()
            ),
        ),
        false => Check::warning(
            "vault",
            format!(
                "{}'s sandbox keeps `hookward run` from the guard.",
                host.title()
            ),
            fix,
        ),
    })
}

/// A file that cannot be read lets nothing out, so the warning is given.
fn names_hookward(rules: &Path) -> bool {
    storage::read_text(rules, MAX_RULES_BYTES).is_ok_and(|rules| rules.contains("\"hookward\""))
}
