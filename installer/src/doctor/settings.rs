//! Are our entries there, unchanged, wherever a session may start, and not switched off?

use hookward_core::hosts::{Host, switches};
use hookward_support::text::shell_quoted;

use super::Check;
use super::layers::Layer;
use crate::compare::{self, Presence};
use crate::git;
use crate::hooks::{hooks_in, hooks_of};
use crate::paths::{CLAUDE_LOCAL, HostPaths, Scope};

pub fn entries(site: &HostPaths, layer: &Layer, host: Host) -> Vec<Check> {
    let path = layer.path.display();
    if let Some(cause) = &layer.fault {
        let check = if layer.expected {
            Check::fault
        } else {
            Check::warning
        };
        let finding = format!(
            "{} cannot load {path}, or any hook in it: {cause}.",
            host.title()
        );
        return vec![check("settings", finding, "Mend that file.")];
    }
    if !layer.expected && !layer.has_hooks() {
        return Vec::new();
    }
    let install_writes_here = site.files(layer.scope, host).contains(&layer.path);
    let check = if install_writes_here {
        Check::fault
    } else {
        Check::warning
    };
    let fix = match install_writes_here {
        true => format!(
            "Run `{} --host {}`.",
            layer.scope.install_command(),
            host.flag()
        ),
        // Such as a work tree on an older branch, which the main checkout's entries still guard.
        false => {
            "Bring it in line with the main checkout's file, or take Hookward's entries out of it."
                .to_owned()
        }
    };
    let faults: Vec<_> = hooks_in(
        host,
        compare::revision(&layer.settings, host).unwrap_or_default(),
    )
    .filter_map(|hook| {
        let state = match compare::presence(&layer.settings, hook, layer.scope.bins()) {
            Presence::Intact(_) => return None,
            Presence::Changed(_) => "was changed in",
            Presence::Missing => "is missing from",
        };
        Some(check(
            "settings",
            format!(
                "The {} entry of {} {state} {path}.",
                hook.event, hook.program
            ),
            &fix,
        ))
    })
    .collect();
    if !faults.is_empty() {
        return faults;
    }
    vec![Check::ok("settings", format!("{path} holds the hooks."))]
}

/// An install that lacks a newer hook is healthy, but could guard more.
pub fn newer_hooks(layers: &[Layer], host: Host) -> Option<Check> {
    let revision = layers
        .iter()
        .filter_map(|layer| compare::revision(&layer.settings, host))
        .max()?;
    let newer = hooks_of(host).find(|hook| hook.since > revision)?;
    // A project's install is the one to name where there are several, since it covers its local file too.
    let guarding = layers.iter().filter(|layer| layer.has_hooks());
    let layer = guarding.min_by_key(|layer| layer.scope != Scope::Project)?;
    Some(Check::warning(
        "settings",
        format!(
            "{} lacks a newer hook: {} on {}.",
            host.title(),
            newer.program,
            newer.event
        ),
        format!("Run `{} --update`.", layer.scope.install_command()),
    ))
}

/// The places to start a session from which a project's hooks are not loaded.
pub fn reach(site: &HostPaths, layers: &[Layer], host: Host) -> Vec<Check> {
    let mut guarding = layers.iter().filter(|layer| layer.has_hooks());
    if guarding.clone().any(|layer| !layer.scope.is_repository()) {
        return Vec::new();
    }
    match host {
        Host::Claude if guarding.any(|layer| layer.path == site.in_checkout(CLAUDE_LOCAL)) => {
            Vec::new()
        }
        Host::Claude => vec![Check::fault(
            "reach",
            format!(
                "Claude Code is unguarded when started in a subfolder: {CLAUDE_LOCAL} lacks the hooks."
            ),
            "Run `hookward install --local`.",
        )],
        Host::Codex => {
            let bare = git::linked_work_trees(&site.project)
                .into_iter()
                .filter(|top| !top.join(".codex").is_dir());
            bare.map(|top| {
                let finding = format!(
                    "Codex is unguarded in the work tree {}: it has no .codex folder.",
                    top.display()
                );
                let folder = shell_quoted(&top.join(".codex").to_string_lossy());
                Check::fault(
                    "reach",
                    finding,
                    format!("Run `mkdir {folder}`, or `hookward install --user`."),
                )
            })
            .collect()
        }
    }
}

pub fn off_switches(site: &HostPaths, layers: &[Layer], host: Host) -> Vec<Check> {
    let layers: Vec<_> = layers.iter().map(Layer::as_settings).collect();
    let mut checks = Vec::new();
    for switch in switches::off_switches(site, host, &layers) {
        let found = format!("{} sets {}", switch.path.display(), switch.setting);
        checks.push(if switch.is_withstood {
            Check::ok(
                "switch",
                format!("{found}, which the managed hooks withstand."),
            )
        } else {
            let finding = format!(
                "{found}, which keeps {} from running the hooks.",
                host.title()
            );
            Check::fault("switch", finding, "Remove that setting.")
        });
    }
    checks
}
