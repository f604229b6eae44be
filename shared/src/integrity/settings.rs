//! Would the host still run every hook? One intact entry in any layer is enough.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::Weakness;
use super::baseline::{Baseline, Expected};
use super::layers::Layer;
use crate::host::Host;
use crate::host::compare::{self, Presence};
use crate::host::hooks::{Hook, hooks_in, hooks_of};
use crate::host::site::{Scope, Site};
use crate::paths::Disk;

pub fn weaknesses(site: &Site, host: Host, layers: &[Layer], machine: &Baseline, project: &Baseline) -> Vec<Weakness> {
    let is_expected = layers.iter().any(Layer::has_hooks)
        || machine.hosts.contains_key(&host)
        || project.hosts.get(&host).is_some_and(|expected| !left_with_git(site, layers, expected));
    if !is_expected {
        return Vec::new();
    }
    let revision_in = |baseline: &Baseline| baseline.hosts.get(&host).map(|expected| expected.revision);
    let is_personal = revision_in(machine) > revision_in(project);
    let install = format!("run `{}`", if is_personal { Scope::User } else { Scope::Project }.install_command());
    let mut found = off_switches(site, host, layers);
    let revision = revision_in(machine).max(revision_in(project)).unwrap_or_default();
    let mut missing: Vec<_> = hooks_in(host, revision)
        .filter(|hook| intact(layers, hook).next().is_none())
        .map(|hook| hook.program)
        .collect();
    let mut named = HashSet::new();
    missing.retain(|program| named.insert(*program));
    if !missing.is_empty() {
        let dropped = layers.iter().find(|layer| layer.is_dropped).map(|layer| site.shown(&layer.path));
        found.push(Weakness {
            what: format!("{}'s settings have lost or changed the entries of {}", host.title(), missing.join(", ")),
            repair: dropped.map_or_else(|| install.clone(), |file| format!("mend {file}, which the host cannot load")),
        });
    }
    if host == Host::Codex {
        found.extend(skipped_by_codex(site, layers));
    }
    found
}

fn intact<'a>(layers: &'a [Layer], hook: &'a Hook) -> impl Iterator<Item = (&'a Layer, compare::Position)> {
    layers.iter().filter_map(move |layer| match compare::presence(&layer.settings, hook, layer.scope.bins()) {
        Presence::Intact(position) => Some((layer, position)),
        _ => None,
    })
}

fn off_switches(site: &Site, host: Host, layers: &[Layer]) -> Vec<Weakness> {
    let managed = || layers.iter().filter(|layer| layer.scope == Scope::Managed);
    let withstood = managed().any(Layer::has_hooks)
        && (host == Host::Claude || managed().any(|layer| layer.settings["features"]["hooks"] == true));
    let in_layer = |layer: &Layer| {
        let switches = compare::off_switches(&layer.settings, host, layer.scope == Scope::Managed).into_iter();
        let weakness = |switch: compare::OffSwitch| Weakness {
            what: format!("{} sets {}, which stops or redirects the hooks", site.shown(&layer.path), switch.setting),
            repair: "remove that setting".into(),
        };
        switches.filter(|switch| !(withstood && switch.spares_managed)).map(weakness).collect::<Vec<_>>()
    };
    layers.iter().flat_map(in_layer).collect()
}

/// Codex skips an entry that is disabled, or that has moved to a place which nobody trusted.
fn skipped_by_codex(site: &Site, layers: &[Layer]) -> Option<Weakness> {
    let states = &layers.iter().find(|layer| layer.path == site.codex_user_config())?.settings["hooks"]["state"];
    let state = |hook: &Hook, (layer, position): (&Layer, _)| {
        let state = &states[format!("{}{}", layer.path.display(), hook.codex_place(position))];
        (layer.scope == Scope::Managed || state["trusted_hash"].is_string(), state["enabled"] != false)
    };
    // With no trust at all, Codex is running them by a flag or not running this either.
    let uses_trust = hooks_of(Host::Codex).any(|hook| intact(layers, hook).any(|entry| state(hook, entry).0));
    let is_skipped = |hook: &&Hook| {
        let mut states = intact(layers, hook).map(|entry| state(hook, entry)).peekable();
        states.peek().is_some() && !states.any(|(trusted, enabled)| enabled && (trusted || !uses_trust))
    };
    let skipped = hooks_of(Host::Codex).find(is_skipped)?;
    Some(Weakness {
        what: format!("Codex has {} on {} disabled or untrusted", skipped.program, skipped.event),
        repair: "trust and enable it under /hooks in `codex`".into(),
    })
}

/// Whether a checkout, rebase or stash explains why no hook of ours is there.
fn left_with_git(site: &Site, layers: &[Layer], expected: &Expected) -> bool {
    let changed = |path: &Path| {
        Some(fs::metadata(path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
    };
    let logs = site.project.git.iter().flat_map(|git| [&git.own, &git.common]).map(|folder| folder.join("logs/HEAD"));
    // The disk's clock can lag a tick behind.
    let Some(moved) = logs.filter_map(|log| changed(&log)).max().filter(|moved| moved + 10 >= expected.since) else {
        return false;
    };
    let disk = Disk::new(&site.places.home);
    let is_gits_doing =
        |layer: &Layer| changed(&layer.path).map_or_else(|| !disk.is_tracked(&layer.path), |time| time <= moved);
    let shared = |layer: &&Layer| {
        layer.scope.is_repository() && (layer.path.ends_with("hooks.json") || layer.path.ends_with("settings.json"))
    };
    expected.by_git && layers.iter().filter(shared).all(is_gits_doing)
}
