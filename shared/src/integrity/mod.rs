//! Are the guards still as they were installed? Meaning is compared, not bytes.

pub mod baseline;
pub mod last_call;
pub mod latch;
mod layers;
mod news;
mod programs;
mod settings;

use std::io;

use baseline::Baseline;
pub use layers::installed_revision;
pub use news::news;

use crate::host::Host;
use crate::host::site::{Scope, Site};

/// A way in which the hooks are weaker than installed, or cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakness {
    pub what: String,
    pub repair: String,
}

impl Weakness {
    fn unchecked(cause: impl std::fmt::Display) -> Self {
        Self { what: format!("the guards cannot be checked: {cause}"), repair: "run `hookward install`".into() }
    }

    pub fn describe(all: &[Self]) -> String {
        let each = all.iter().take(6).map(|Self { what, repair }| format!("{what} (repair: {repair})"));
        crate::text::printable(&each.collect::<Vec<_>>().join("; "))
    }
}

/// For a session of this host that starts where the site's project does.
pub fn weaknesses(site: &Site, host: Host) -> Vec<Weakness> {
    let baselines = Baseline::of_machine(&site.places).and_then(|machine| Ok((machine, Baseline::of_project(site)?)));
    let (machine, project) = match baselines {
        Ok(both) => both,
        Err(error) => return vec![Weakness::unchecked(error)],
    };
    let layers = layers::load(site, host);
    let mut found = settings::weaknesses(site, host, &layers, &machine, &project);
    let runs_personal_copies = layers.iter().any(|layer| layer.scope != Scope::Managed && layer.has_hooks());
    if runs_personal_copies {
        found.extend(programs::weaknesses(&site.places, &machine));
    }
    found
}

/// Records what `hookward install` has just done, replacing a baseline that cannot be trusted.
pub fn record_install(site: &Site, scope: Scope, hosts: &[Host]) -> io::Result<()> {
    if scope == Scope::Managed {
        return Ok(());
    }
    let installed = |baseline: &mut Baseline| hosts.iter().for_each(|host| baseline.expect(*host, scope, site));
    let (own, in_project) = news::present(site);
    let programs = programs::survey(&site.places)?;
    Baseline::change(&site.places, &Baseline::machine_file(&site.places), true, |machine| {
        if machine.programs.is_empty() {
            machine.seen.extend(own.into_keys());
        }
        machine.programs = programs;
        if scope == Scope::User {
            installed(machine);
        }
    })?;
    Baseline::change(&site.places, &Baseline::project_file(site), true, |project| {
        if *project == Baseline::default() {
            project.seen.extend(in_project.into_iter().filter(|(_, item)| !item.is_always_news).map(|(id, _)| id));
        }
        project.rules.extend(news::project_rules(site).unwrap_or_default());
        if scope.is_repository() {
            installed(project);
        }
    })
}

/// So that a session which is still running does not take the removal for tampering.
pub fn record_uninstall(site: &Site, scope: Scope, hosts: &[Host]) -> io::Result<()> {
    let file = if scope.is_repository() { Baseline::project_file(site) } else { Baseline::machine_file(&site.places) };
    if scope == Scope::Managed || !file.exists() {
        return Ok(());
    }
    Baseline::change(&site.places, &file, true, |baseline| baseline.hosts.retain(|host, _| !hosts.contains(host)))
}
