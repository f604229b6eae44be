//! Are the guards still as they were installed? Meaning is compared, not bytes.

pub mod baseline;
mod config_changes;
pub mod last_call;
pub mod latch;
mod layers;
mod programs;
mod settings;
pub mod stored;

use std::io;

use baseline::Baseline;
pub use config_changes::{news, unreadable_settings};
pub use layers::installed_revision;
pub use programs::announce as announce_programs;
pub use settings::codex_copies;

use crate::hosts::Host;
use crate::hosts::paths::{HostPaths, Scope};

/// A way in which the hooks are weaker than installed, or cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakness {
    pub what: String,
    pub repair: String,
}

impl Weakness {
    fn unchecked(cause: impl std::fmt::Display, install: &str) -> Self {
        Self {
            what: format!("the guards cannot be checked: {cause}"),
            repair: format!("run `{install}`"),
        }
    }

    pub fn describe(all: &[Self]) -> String {
        let each = all
            .iter()
            .map(|Self { what, repair }| format!("{what} (repair: {repair})"));
        hookward_support::text::printable(&each.collect::<Vec<_>>().join("; "))
    }
}

/// For a session of this host that starts where the site's project does.
pub fn weaknesses(site: &HostPaths, host: Host) -> Vec<Weakness> {
    let layers = layers::load(site, host);
    let install = install_scope(&layers).install_command();
    let baselines = Baseline::of_machine(&site.dirs)
        .and_then(|machine| Ok((machine, Baseline::of_project(site)?)));
    let (machine, project) = match baselines {
        Ok(both) => both,
        Err(error) => return vec![Weakness::unchecked(error, install)],
    };
    let mut found = settings::weaknesses(site, host, &layers, &machine, &project);
    if machine.misses(site) {
        found.push(Weakness::unchecked(
            "this repository's baseline is missing",
            install,
        ));
    }
    let runs_personal_copies = layers
        .iter()
        .any(|layer| layer.scope != Scope::Managed && layer.has_hooks());
    if runs_personal_copies {
        found.extend(programs::weaknesses(&site.dirs, &machine, install));
    }
    found
}

/// The scope to name in a repair, so that following it adds no files to a repository that has none of ours.
fn install_scope(layers: &[layers::Layer]) -> Scope {
    let mut scopes = layers
        .iter()
        .filter(|layer| layer.has_hooks())
        .map(|layer| layer.scope)
        .peekable();
    if scopes.peek().is_some() && scopes.all(|scope| !scope.is_repository()) {
        Scope::User
    } else {
        Scope::Project
    }
}

/// Records the installed programs as they are now, which ends a swap.
pub fn record_programs(site: &HostPaths) -> io::Result<()> {
    let own_settings = config_changes::present(site).own;
    let programs = programs::survey(&site.dirs)?;
    Baseline::change(&site.dirs, &Baseline::machine_file(&site.dirs), |machine| {
        if machine.programs.is_empty() {
            machine.seen.extend(own_settings.into_keys());
        }
        machine.programs = programs;
        machine.incoming.clear();
    })
}

/// Records the hooks that `hookward install` has just added.
pub fn record_install(site: &HostPaths, scope: Scope, hosts: &[Host]) -> io::Result<()> {
    if scope == Scope::Managed {
        return Ok(());
    }
    let expect_hosts = |baseline: &mut Baseline| {
        hosts
            .iter()
            .for_each(|host| baseline.expect(*host, scope, site))
    };
    let in_project = config_changes::present(site).in_project;
    let project_file = Baseline::project_file(site);
    Baseline::change(&site.dirs, &project_file, |project| {
        if *project == Baseline::default() {
            project.seen.extend(
                in_project
                    .into_iter()
                    .filter(|(_, item)| !item.is_always_news)
                    .map(|(id, _)| id),
            );
        }
        project
            .rules
            .extend(config_changes::project_rules(site).unwrap_or_default());
        if scope.is_repository() {
            expect_hosts(project);
        }
    })?;
    Baseline::change(&site.dirs, &Baseline::machine_file(&site.dirs), |machine| {
        let name = Baseline::name_of(&site.project);
        if !project_file.exists() {
            machine.repositories.remove(&name);
        } else if scope.is_repository() {
            machine.repositories.insert(name);
        }
        if scope == Scope::User {
            expect_hosts(machine);
        }
    })
}

/// So that a session which is still running does not take the removal for tampering.
pub fn record_uninstall(site: &HostPaths, scope: Scope, hosts: &[Host]) -> io::Result<()> {
    let file = if scope.is_repository() {
        Baseline::project_file(site)
    } else {
        Baseline::machine_file(&site.dirs)
    };
    if scope == Scope::Managed {
        return Ok(());
    }
    if file.exists() {
        return Baseline::change(&site.dirs, &file, |baseline| {
            baseline.hosts.retain(|host, _| !hosts.contains(host))
        });
    }
    let machine_file = Baseline::machine_file(&site.dirs);
    if !machine_file.exists() {
        return Ok(());
    }
    // The repository's baseline is gone, and need no longer be missed.
    Baseline::change(&site.dirs, &machine_file, |machine| {
        machine
            .repositories
            .remove(&Baseline::name_of(&site.project));
    })
}
