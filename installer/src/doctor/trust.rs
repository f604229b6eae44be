//! Will Codex run our hooks? Codex is asked where there is one; otherwise its configuration is read.

use serde_json::Value;

use super::layers::Layer;
use super::{Check, Status};
use crate::codex::client::{Listed, list_hooks};
use crate::codex::trust::{self, Trust};
use crate::paths::{HostPaths, Scope};

pub fn check(site: &HostPaths, layers: &[Layer]) -> Vec<Check> {
    let guarding = || layers.iter().filter(|layer| layer.has_hooks());
    if guarding().any(|layer| layer.scope == Scope::Managed) {
        return vec![Check::ok(
            "trust",
            "Codex needs no trust for managed hooks.",
        )];
    }
    let mut notices = Vec::new();
    let listing = list_hooks(&site.project.start).unwrap_or_else(|error| {
        notices.push(Check::warning(
            "trust",
            format!("{error:#}."),
            "Check that `codex` starts, and is up to date.",
        ));
        None
    });
    let config = layers
        .iter()
        .find(|layer| layer.path == site.codex_user_config());
    let config = config.map_or(&Value::Null, |layer| &layer.settings);
    let mut checks: Vec<_> = guarding()
        .filter_map(|layer| check_file(site, layer, config, listing.as_deref()))
        .collect();
    // Layers add up, so one trusted copy of the hooks is enough.
    if checks.iter().any(|check| check.status == Status::Ok) {
        checks
            .iter_mut()
            .filter(|check| check.status == Status::Fault)
            .for_each(|check| check.status = Status::Warning);
    }
    checks.into_iter().chain(notices).collect()
}

fn check_file(
    site: &HostPaths,
    layer: &Layer,
    config: &Value,
    listing: Option<&[Listed]>,
) -> Option<Check> {
    let path = layer.path.display();
    let grant = format!(
        "Start `codex` here, trust the folder, and accept the hooks under /hooks. In CI, run `{} --trust-codex`.",
        layer.scope.install_command()
    );
    let project_trusted = layer.scope == Scope::User || trust::project_is_trusted(site, config);
    let entries = trust::entries(&layer.path, &layer.settings, listing.unwrap_or_default());
    let fault = entries.iter().find_map(|entry| {
        let name = format!("{} on {} in {path}", entry.hook.program, entry.hook.event);
        let state = match listing {
            Some(listing) => entry.listed_in(listing),
            None => project_trusted.then(|| entry.recorded_in(config)),
        };
        let (finding, fix) = match state {
            Some(Trust::Trusted) => return None,
            Some(Trust::Untrusted) => (
                format!("Codex does not trust {name}, and skips it in silence."),
                &*grant,
            ),
            Some(Trust::Disabled) => (
                format!("Codex has {name} disabled."),
                "Enable it under /hooks in `codex`.",
            ),
            None if !project_trusted => (
                format!("Codex does not trust this project, so it ignores {path}."),
                &*grant,
            ),
            None => (
                format!("Codex does not load {name}."),
                "Mend any other fault; /hooks in `codex` shows its warnings.",
            ),
        };
        Some(Check::fault("trust", finding, fix))
    });
    let source = if listing.is_some() {
        "says Codex"
    } else {
        "going by its config.toml; Codex itself was not asked"
    };
    fault.or_else(|| {
        entries.first().map(|_| {
            Check::ok(
                "trust",
                format!("Codex trusts the hooks in {path} ({source})."),
            )
        })
    })
}
