//! The settings under which Codex does not run the installed hooks, and how its layers rank.

use super::{Codex, user_config};
use crate::hosts::layers::{self, Layer};
use crate::hosts::paths::{HostPaths, Scope};
use crate::hosts::switches::{Stops, Switch};
use crate::hosts::trust::TrustStore;

const FEATURE: &str = "hooks";
/// The feature's former name. Codex still obeys it, unless some layer sets [`FEATURE`].
const OLDER_FEATURE: &str = "codex_hooks";

/// Returns the settings in `layer` that stop hooks, and that no other layer overrides.
pub fn find(paths: &HostPaths, layer: &Layer, layers: &[Layer]) -> Vec<Switch> {
    let is_pinned_on = layers
        .iter()
        .any(|other| other.scope == Scope::Managed && sets(other, FEATURE, true));
    let mut found = Vec::new();
    for key in [FEATURE, OLDER_FEATURE] {
        if !sets(layer, key, false) {
            continue;
        }
        let setting = format!("{key} = false under [features]");
        if is_pinned_on && layers::has_managed_hooks(layers) {
            found.push(Switch::new(setting, Stops::UnmanagedHooks));
        } else if !is_pinned_on && !is_overridden(paths, layer, key, layers) {
            found.push(Switch::new(setting, Stops::AllHooks));
        }
    }
    if allows_only_managed_hooks(layer) {
        found.push(Switch::new(
            "allow_managed_hooks_only = true",
            Stops::UnmanagedHooks,
        ));
    }
    found
}

/// Tells whether this layer makes Codex ignore the hooks of the person and the project.
pub fn allows_only_managed_hooks(layer: &Layer) -> bool {
    layer.scope == Scope::Managed && layer.settings["allow_managed_hooks_only"] == true
}

fn sets(layer: &Layer, feature: &str, value: bool) -> bool {
    layer.settings["features"][feature] == value
}

/// Tells whether a layer that Codex is sure to load takes precedence over `key = false` in `layer`.
fn is_overridden(paths: &HostPaths, layer: &Layer, key: &str, layers: &[Layer]) -> bool {
    let config = layers::settings_in(layers, &user_config(paths));
    let trusts_project = Codex.trusts_project(paths, config);
    let yields_to_new_name = key == OLDER_FEATURE && layer.scope != Scope::Managed;
    layers
        .iter()
        .filter(|other| {
            other.scope == Scope::User || (trusts_project && is_above_start(paths, other))
        })
        .any(|other| {
            let outranks = sets(other, key, true) && rank(other) > rank(layer);
            outranks || (yields_to_new_name && other.settings["features"][FEATURE].is_boolean())
        })
}

/// Tells whether the layer's `.codex` folder is in the session's start folder, or above it.
fn is_above_start(paths: &HostPaths, layer: &Layer) -> bool {
    let folder = layer.path.ancestors().nth(2);
    folder.is_some_and(|folder| paths.project.start.starts_with(folder))
}

/// Returns a layer's precedence. A project's file beats the person's, and a deeper one beats one
/// nearer the root.
fn rank(layer: &Layer) -> usize {
    match layer.scope {
        Scope::User => 0,
        Scope::Project | Scope::Local => layer.path.components().count(),
        Scope::Managed => usize::MAX,
    }
}
