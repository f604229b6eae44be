//! Finds the settings under which installed hooks do not run.

use std::path::Path;

use super::Host;
use super::layers::{self, Layer};
use super::paths::HostPaths;

/// A setting that stops hooks, as an adapter reports it.
#[derive(Debug)]
pub struct Switch {
    /// The setting, as a message names it.
    pub setting: String,
    pub stops: Stops,
}

impl Switch {
    pub(super) fn new(setting: impl Into<String>, stops: Stops) -> Self {
        Self {
            setting: setting.into(),
            stops,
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
}

/// Returns the settings in any of the layers that stop or redirect the host's hooks.
pub fn find<'a>(paths: &HostPaths, host: Host, layers: &'a [Layer]) -> Vec<OffSwitch<'a>> {
    let has_managed_hooks = layers::has_managed_hooks(layers);
    let mut found = Vec::new();
    for layer in layers {
        for Switch { setting, stops } in host.setup().off_switches(paths, layer, layers) {
            found.push(OffSwitch {
                path: &layer.path,
                setting,
                is_withstood: has_managed_hooks && stops == Stops::UnmanagedHooks,
            });
        }
    }
    found
}
