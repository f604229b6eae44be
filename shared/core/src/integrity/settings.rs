//! Would the host still run every hook? One intact entry in any layer is enough.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde_json::Value;

use super::Weakness;
use super::baseline::{Baseline, Expected};
use super::layers::{self, Layer};
use crate::hosts::compare::{Position, Presence};
use crate::hosts::hooks::{Hook, hooks_in, hooks_of};
use crate::hosts::paths::{HostPaths, Scope};
use crate::hosts::switches::OffSwitch;
use crate::hosts::{Host, compare, hooks, switches};
use crate::repo::Disk;

pub fn weaknesses(
    site: &HostPaths,
    host: Host,
    layers: &[Layer],
    machine: &Baseline,
    project: &Baseline,
) -> Vec<Weakness> {
    let is_expected = layers.iter().any(Layer::has_hooks)
        || machine.hosts.contains_key(&host)
        || project
            .hosts
            .get(&host)
            .is_some_and(|expected| !left_with_git(site, layers, expected));
    if !is_expected {
        return Vec::new();
    }
    let revision_in =
        |baseline: &Baseline| baseline.hosts.get(&host).map(|expected| expected.revision);
    let is_personal = revision_in(machine) > revision_in(project);
    let install = format!(
        "run `{}`",
        if is_personal {
            Scope::User
        } else {
            Scope::Project
        }
        .install_command()
    );
    let mut found = off_switches(site, host, layers);
    let revision = revision_in(machine)
        .max(revision_in(project))
        .unwrap_or_default();
    let mut missing: Vec<_> = hooks_in(host, revision)
        .filter(|hook| intact(layers, hook).next().is_none())
        .map(|hook| hook.program)
        .collect();
    let mut named = HashSet::new();
    missing.retain(|program| named.insert(*program));
    if !missing.is_empty() {
        let dropped = layers
            .iter()
            .find(|layer| layer.is_dropped)
            .map(|layer| site.display(&layer.path));
        found.push(Weakness {
            what: format!(
                "{}'s settings have lost or changed the entries of {}",
                host.title(),
                missing.join(", ")
            ),
            repair: dropped.map_or_else(
                || install.clone(),
                |file| format!("mend {file}, which the host cannot load"),
            ),
        });
    }
    if host == Host::Codex {
        found.extend(skipped_by_codex(site, layers));
    }
    found
}

fn intact<'a>(
    layers: &'a [Layer],
    hook: &'a Hook,
) -> impl Iterator<Item = (&'a Layer, compare::Position)> {
    layers.iter().filter_map(move |layer| {
        match compare::presence(&layer.settings, hook, layer.scope.bins()) {
            Presence::Intact(position) => Some((layer, position)),
            _ => None,
        }
    })
}

fn off_switches(site: &HostPaths, host: Host, layers: &[Layer]) -> Vec<Weakness> {
    let layers: Vec<_> = layers.iter().map(Layer::as_settings).collect();
    let weakness = |switch: OffSwitch| Weakness {
        what: format!(
            "{} sets {}, which stops or redirects the hooks",
            site.display(switch.path),
            switch.setting
        ),
        repair: "remove that setting".into(),
    };
    switches::off_switches(site, host, &layers)
        .into_iter()
        .filter(|it| !it.is_withstood)
        .map(weakness)
        .collect()
}

/// Which entries Codex runs, going by the person's `config.toml`.
struct CodexTrust<'a> {
    config: &'a Value,
    /// With no trust at all, Codex is running the hooks by a flag or not running this one either.
    is_in_use: bool,
}

impl<'a> CodexTrust<'a> {
    fn read(site: &HostPaths, layers: &'a [Layer]) -> Self {
        let config = layers
            .iter()
            .find(|layer| layer.path == site.codex_user_config());
        let mut trust = Self {
            config: config.map_or(&Value::Null, |layer| &layer.settings),
            is_in_use: false,
        };
        let has_trusted_entry =
            |hook| intact(layers, hook).any(|(layer, at)| trust.is_trusted(hook, layer, at));
        trust.is_in_use = hooks_of(Host::Codex).any(has_trusted_entry);
        trust
    }

    fn state(&self, hook: &Hook, layer: &Layer, at: Position) -> &Value {
        &self.config["hooks"]["state"][format!("{}{}", layer.path.display(), hook.codex_place(at))]
    }

    fn is_trusted(&self, hook: &Hook, layer: &Layer, at: Position) -> bool {
        layer.scope == Scope::Managed || self.state(hook, layer, at)["trusted_hash"].is_string()
    }

    fn runs(&self, hook: &Hook, layer: &Layer, at: Position) -> bool {
        self.state(hook, layer, at)["enabled"] != false
            && (!self.is_in_use || self.is_trusted(hook, layer, at))
    }
}

/// Codex skips an entry that is disabled, or that has moved to a place which nobody trusted.
fn skipped_by_codex(site: &HostPaths, layers: &[Layer]) -> Option<Weakness> {
    let trust = CodexTrust::read(site, layers);
    let is_skipped = |hook: &&Hook| {
        let mut entries = intact(layers, hook).peekable();
        entries.peek().is_some() && !entries.any(|(layer, at)| trust.runs(hook, layer, at))
    };
    let skipped = hooks_of(Host::Codex).find(is_skipped)?;
    Some(Weakness {
        what: format!(
            "Codex has {} on {} disabled or untrusted",
            skipped.program, skipped.event
        ),
        repair: "trust and enable it under /hooks in `codex`".into(),
    })
}

/// How many times Codex runs this hook for one event. With one scope installed, no file is read.
pub fn codex_copies(site: &HostPaths, program: &str, event: &str) -> usize {
    let Some(hook) = hooks::row(Host::Codex, program, event) else {
        return 1;
    };
    let scopes = [Scope::User, Scope::Managed, Scope::Project];
    // A scope's first file is there whenever it is installed, even if its hooks had to go into the second.
    if scopes
        .into_iter()
        .filter(|scope| site.files(*scope, Host::Codex)[0].is_file())
        .count()
        < 2
    {
        return 1;
    }
    let mut layers = layers::load(site, Host::Codex);
    let is_managed_only =
        |it: &Layer| it.scope == Scope::Managed && it.settings["allow_managed_hooks_only"] == true;
    if layers.iter().any(is_managed_only) {
        layers.retain(|layer| layer.scope == Scope::Managed);
    }
    let trust = CodexTrust::read(site, &layers);
    let loads_project = (!trust.is_in_use || switches::project_is_trusted(site, trust.config))
        && site.project.root.join(".codex").is_dir();
    let is_loaded = |layer: &Layer| loads_project || !layer.scope.is_repository();
    intact(&layers, hook)
        .filter(|(layer, at)| is_loaded(layer) && trust.runs(hook, layer, *at))
        .count()
}

/// Whether a checkout, rebase or stash explains why no hook of ours is there.
fn left_with_git(site: &HostPaths, layers: &[Layer], expected: &Expected) -> bool {
    #[expect(
        clippy::disallowed_methods,
        reason = "without a time, only an untracked file counts as git's doing"
    )]
    let changed = |path: &Path| {
        Some(
            fs::metadata(path)
                .ok()?
                .modified()
                .ok()?
                .duration_since(UNIX_EPOCH)
                .ok()?
                .as_millis() as u64,
        )
    };
    let logs = site
        .project
        .git
        .iter()
        .flat_map(|git| [&git.own, &git.common])
        .map(|folder| folder.join("logs/HEAD"));
    // The disk's clock can lag a tick behind.
    let Some(moved) = logs
        .filter_map(|log| changed(&log))
        .max()
        .filter(|moved| moved + 10 >= expected.since)
    else {
        return false;
    };
    let disk = Disk::new(&site.dirs.home);
    let is_gits_doing = |layer: &Layer| {
        changed(&layer.path).map_or_else(|| !disk.is_tracked(&layer.path), |time| time <= moved)
    };
    let shared = |layer: &&Layer| {
        layer.scope.is_repository()
            && (layer.path.ends_with("hooks.json") || layer.path.ends_with("settings.json"))
    };
    expected.by_git && layers.iter().filter(shared).all(is_gits_doing)
}
