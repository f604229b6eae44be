//! Finds the settings under which installed hooks do not run.

use std::path::Path;

use super::Host;
use super::layers::{self, Layer};
use super::paths::{HostPaths, Scope};
use crate::integrity::baseline::Baseline;

/// A setting that stops hooks, as an adapter reports it.
#[derive(Debug)]
pub struct Switch {
    /// The setting, as a message names it.
    pub setting: String,
    pub stops: Stops,
    /// For a setting that also has honest uses, a hash of its value. It is no off switch if the
    /// person had that value when they ran `hookward install`.
    pub acceptable_as: Option<String>,
}

impl Switch {
    pub(super) fn new(setting: impl Into<String>, stops: Stops) -> Self {
        Self {
            setting: setting.into(),
            stops,
            acceptable_as: None,
        }
    }
}

/// The hooks that a setting stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stops {
    AllHooks,
    /// All but those of a `--managed` install.
    UnmanagedHooks,
}

/// A setting that stops hooks, with its file and its effect on this session.
pub struct OffSwitch<'a> {
    pub path: &'a Path,
    /// The setting, as a message names it.
    pub setting: String,
    /// A `--managed` install is there and keeps running.
    pub is_withstood: bool,
    /// An install would accept it as the person's own.
    pub is_acceptable: bool,
}

impl OffSwitch<'_> {
    /// Returns a clause that tells the person what to do.
    pub fn repair(&self) -> &'static str {
        if self.is_acceptable {
            "remove that setting or, if it is your own, run `hookward install` again"
        } else {
            "remove that setting"
        }
    }
}

/// Returns the settings in any of the layers that stop or redirect the host's hooks.
pub fn find<'a>(paths: &HostPaths, host: Host, layers: &'a [Layer]) -> Vec<OffSwitch<'a>> {
    let has_managed_hooks = layers::has_managed_hooks(layers);
    let mut found = Vec::new();
    for layer in layers {
        for switch in host.setup().off_switches(paths, layer, layers) {
            let hash = switch.acceptable_as.as_ref();
            if hash.is_some_and(|hash| is_accepted(paths, layer, hash)) {
                continue;
            }
            found.push(OffSwitch {
                path: &layer.path,
                is_withstood: has_managed_hooks && switch.stops == Stops::UnmanagedHooks,
                is_acceptable: hash.is_some(),
                setting: switch.setting,
            });
        }
    }
    found
}

/// Returns the hashes of the values that an install accepts, each with the scope of its file.
pub fn acceptable(paths: &HostPaths, host: Host) -> Vec<(Scope, String)> {
    let layers = layers::of_repository(paths, host);
    let mut found = Vec::new();
    for layer in &layers {
        for switch in host.setup().off_switches(paths, layer, &layers) {
            found.extend(switch.acceptable_as.map(|hash| (layer.scope, hash)));
        }
    }
    found
}

fn is_accepted(paths: &HostPaths, layer: &Layer, hash: &str) -> bool {
    let baseline = match layer.scope {
        // Only root can write it, and root is trusted.
        Scope::Managed => return true,
        Scope::User => Baseline::of_machine(&paths.dirs),
        Scope::Project | Scope::Local => Baseline::of_project(paths),
    };
    baseline.is_ok_and(|baseline| baseline.accepted.contains(hash))
}
