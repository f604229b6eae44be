//! The settings under which installed hooks do not run, with the precedence that each host gives its layers.

use std::path::Path;

use serde_json::Value;

use super::paths::{HostPaths, Scope};
use super::{Host, compare};

/// Hooks inherit `env`. These decide which program runs, or which files it obeys.
const REDIRECTING: &str = "HOME CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_SIMPLE \
    CLAUDE_CODE_SAFE_MODE BASH_ENV SHELLOPTS LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES";
/// Where `sh` is bash, such a variable defines a function, which can stand in for a word of the hook's line.
const BASH_FUNCTION_PREFIX: &str = "BASH_FUNC_";

const FEATURE: &str = "hooks";
/// Codex still obeys it, unless some layer sets [`FEATURE`].
const OLDER_FEATURE: &str = "codex_hooks";

/// One parsed settings file. A TOML file is given as the same kind of tree.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub path: &'a Path,
    pub scope: Scope,
    pub tree: &'a Value,
}

pub struct OffSwitch<'a> {
    pub path: &'a Path,
    pub setting: String,
    /// A `--managed` install is there and keeps running.
    pub is_withstood: bool,
}

pub fn off_switches<'a>(
    site: &HostPaths,
    host: Host,
    layers: &[Settings<'a>],
) -> Vec<OffSwitch<'a>> {
    let mut managed = layers.iter().filter(|layer| layer.scope == Scope::Managed);
    let has_managed_hooks = managed.any(|layer| !compare::our_handlers(layer.tree).is_empty());
    let mut found = Vec::new();
    for layer in layers {
        let switches = match host {
            Host::Claude => of_claude(layer),
            Host::Codex => of_codex(site, layer, layers, has_managed_hooks),
        };
        for (setting, stops) in switches {
            let is_withstood = has_managed_hooks && stops == Stops::UnmanagedHooks;
            found.push(OffSwitch {
                path: layer.path,
                setting,
                is_withstood,
            });
        }
    }
    found
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stops {
    AllHooks,
    UnmanagedHooks,
}

fn of_claude(layer: &Settings) -> Vec<(String, Stops)> {
    let is_managed = layer.scope == Scope::Managed;
    let mut found = Vec::new();
    if layer.tree["disableAllHooks"] == true {
        let stops = if is_managed {
            Stops::AllHooks
        } else {
            Stops::UnmanagedHooks
        };
        found.push(("\"disableAllHooks\": true".to_owned(), stops));
    }
    if is_managed && layer.tree["allowManagedHooksOnly"] == true {
        found.push((
            "\"allowManagedHooksOnly\": true".to_owned(),
            Stops::UnmanagedHooks,
        ));
    }
    for (name, value) in layer.tree["env"].as_object().into_iter().flatten() {
        let redirects =
            hookward_policy::listed(REDIRECTING, name) || name.starts_with(BASH_FUNCTION_PREFIX);
        if redirects && !value.is_null() {
            // The managed lines name their program outright, where the personal ones go through HOME.
            let stops = if name == "HOME" {
                Stops::UnmanagedHooks
            } else {
                Stops::AllHooks
            };
            found.push((format!("{name:?} under \"env\""), stops));
        }
    }
    found
}

fn of_codex(
    site: &HostPaths,
    layer: &Settings,
    layers: &[Settings],
    has_managed_hooks: bool,
) -> Vec<(String, Stops)> {
    let is_pinned = layers
        .iter()
        .any(|it| it.scope == Scope::Managed && feature(it, FEATURE) == Some(true));
    let mut found = Vec::new();
    for key in [FEATURE, OLDER_FEATURE] {
        if feature(layer, key) != Some(false) {
            continue;
        }
        let setting = format!("{key} = false under [features]");
        if is_pinned && has_managed_hooks {
            found.push((setting, Stops::UnmanagedHooks));
        } else if !is_pinned && !is_overridden(site, layer, key, layers) {
            found.push((setting, Stops::AllHooks));
        }
    }
    if layer.scope == Scope::Managed && layer.tree["allow_managed_hooks_only"] == true {
        found.push((
            "allow_managed_hooks_only = true".to_owned(),
            Stops::UnmanagedHooks,
        ));
    }
    found
}

fn feature(layer: &Settings, key: &str) -> Option<bool> {
    layer.tree["features"][key].as_bool()
}

/// Whether a layer that Codex is sure to load takes precedence over this one's `key = false`.
fn is_overridden(site: &HostPaths, layer: &Settings, key: &str, layers: &[Settings]) -> bool {
    let config = layers.iter().find(|it| it.path == site.codex_user_config());
    let is_trusted = config.is_some_and(|config| project_is_trusted(site, config.tree));
    let is_above_start = |it: &Settings| {
        it.path
            .ancestors()
            .nth(2)
            .is_some_and(|top| site.project.start.starts_with(top))
    };
    let mut loaded = layers
        .iter()
        .filter(|it| it.scope == Scope::User || (is_trusted && is_above_start(it)));
    loaded.any(|other| {
        let outranks = feature(other, key) == Some(true) && rank(other) > rank(layer);
        outranks
            || (key == OLDER_FEATURE
                && layer.scope != Scope::Managed
                && feature(other, FEATURE).is_some())
    })
}

/// A project's file beats the person's, and a deeper one beats one nearer the root.
fn rank(layer: &Settings) -> usize {
    match layer.scope {
        Scope::User => 0,
        Scope::Project | Scope::Local => layer.path.components().count(),
        Scope::Managed => usize::MAX,
    }
}

/// Whether Codex loads this project's files, going by the person's `config.toml`.
pub fn project_is_trusted(site: &HostPaths, config: &Value) -> bool {
    config["projects"][&*site.project.main_root().to_string_lossy()]["trust_level"] == "trusted"
}
