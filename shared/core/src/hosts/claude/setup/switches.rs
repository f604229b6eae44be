//! The settings under which Claude Code does not run the installed hooks.

use hookward_support::digest::sha256_hex;

use crate::hosts::format::members;
use crate::hosts::layers::Layer;
use crate::hosts::paths::Scope;
use crate::hosts::switches::{Stops, Switch};

/// Hooks inherit `env`, and these variables decide which program runs or which files it obeys.
const REDIRECTING_VARIABLES: &[&str] = &[
    "HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    "BASH_ENV",
    "SHELLOPTS",
    "LD_PRELOAD",
    "LD_AUDIT",
    "DYLD_INSERT_LIBRARIES",
];
/// It names a program that runs each hook, and so could drop it. People also use it for logging.
const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Where `sh` is bash, such a variable defines a function, which can replace a word of the line.
const BASH_FUNCTION_PREFIX: &str = "BASH_FUNC_";

/// Returns the settings in this layer that stop or redirect hooks.
pub fn find(layer: &Layer) -> Vec<Switch> {
    let is_managed = layer.scope == Scope::Managed;
    let mut found = Vec::new();
    if layer.settings["disableAllHooks"] == true {
        let stops = if is_managed {
            Stops::AllHooks
        } else {
            Stops::UnmanagedHooks
        };
        found.push(Switch::new("\"disableAllHooks\": true", stops));
    }
    if is_managed && layer.settings["allowManagedHooksOnly"] == true {
        found.push(Switch::new(
            "\"allowManagedHooksOnly\": true",
            Stops::UnmanagedHooks,
        ));
    }
    for (name, value) in members(&layer.settings["env"]) {
        if redirects_hooks(name) && !value.is_null() {
            // Only the personal lines find their program through HOME.
            let stops = if name == "HOME" {
                Stops::UnmanagedHooks
            } else {
                Stops::AllHooks
            };
            found.push(Switch::new(format!("{name:?} under \"env\""), stops));
        }
    }
    // An empty prefix is none.
    let prefix = &layer.settings["env"][SHELL_PREFIX];
    if !prefix.is_null() && prefix != "" {
        found.push(Switch {
            acceptable_as: Some(sha256_hex(prefix.to_string().as_bytes())),
            ..Switch::new(format!("{SHELL_PREFIX:?} under \"env\""), Stops::AllHooks)
        });
    }
    found
}

fn redirects_hooks(variable: &str) -> bool {
    REDIRECTING_VARIABLES.contains(&variable) || variable.starts_with(BASH_FUNCTION_PREFIX)
}
