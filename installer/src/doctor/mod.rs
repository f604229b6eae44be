//! `hookward doctor`: would the hooks run here, and do they work?

mod copies;
mod layers;
mod lines;
mod running;
mod sandbox;
mod settings;
mod stored;
mod trust;

use hookward_core::hosts::Host;
use hookward_core::policy::context::Context;
use hookward_core::policy::{self, Policy};
use hookward_core::sources::{self, Gap};
use hookward_support::text::printable;
use serde::Serialize;

pub use self::stored::check as check_stored;
use crate::hooks::Bins;
use crate::paths::HostPaths;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Fault,
}

/// Its text is fit for a terminal.
#[derive(Debug, Serialize)]
pub struct Check {
    pub topic: &'static str,
    pub status: Status,
    pub finding: String,
    /// Present unless the status is `Ok`.
    pub fix: Option<String>,
}

impl Check {
    fn ok(topic: &'static str, finding: impl AsRef<str>) -> Self {
        Self {
            topic,
            status: Status::Ok,
            finding: printable(finding.as_ref()),
            fix: None,
        }
    }

    fn warning(topic: &'static str, finding: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(printable(fix.as_ref())),
            ..Self::ok(topic, finding)
        }
    }

    /// A fault from a message that ends in `; ` and its repair, as those about stored files do.
    pub fn from_error(topic: &'static str, message: &str) -> Self {
        let (cause, repair) = message
            .rsplit_once("; ")
            .unwrap_or((message, "run `hookward repair`"));
        Self::fault(
            topic,
            format!("{cause}."),
            format!("To repair it, {repair}."),
        )
    }

    pub fn fault(topic: &'static str, finding: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self {
            status: Status::Fault,
            ..Self::warning(topic, finding, fix)
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    /// No check is a fault.
    pub healthy: bool,
    pub checks: Vec<Check>,
}

/// `others` are the findings about what the installer does not know: vaults, notes and the store.
pub fn examine(site: &HostPaths, others: Vec<Check>) -> Report {
    let hosts = Host::ALL.map(|host| (host, layers::load(site, host)));
    let guarding = || {
        hosts
            .iter()
            .flat_map(|(_, layers)| layers)
            .filter(|layer| layer.has_hooks())
    };
    // First, since the hooks that are tried below mend some of their files.
    let mut checks = stored::check(site);
    checks.extend(others);
    for (host, layers) in &hosts {
        checks.extend(
            layers
                .iter()
                .flat_map(|layer| settings::entries(site, layer, *host)),
        );
        if layers.iter().any(layers::Layer::has_hooks) {
            checks.extend(settings::newer_hooks(layers, *host));
            checks.extend(settings::reach(site, layers, *host));
            checks.extend(settings::off_switches(site, layers, *host));
            checks.extend(lines::try_all(site, layers, *host));
            checks.extend(running::last_calls(site, *host));
            checks.extend(sandbox::check(site, layers, *host));
            if *host == Host::Codex {
                checks.extend(trust::check(site, layers));
            }
        } else {
            // One host alone may be all that the person uses.
            let check = if guarding().next().is_some() {
                Check::warning
            } else {
                Check::fault
            };
            let fix = format!("Run `hookward install --host {}`.", host.flag());
            checks.push(check(
                "settings",
                format!("{} is not guarded here.", host.title()),
                fix,
            ));
        }
    }
    for bins in [Bins::Personal, Bins::Managed] {
        if let Some(layer) = guarding().find(|layer| layer.scope.bins() == bins) {
            checks.extend(copies::check(site, layer.scope));
        }
    }
    checks.extend(policy(site));
    checks.extend(unknown_values(site));
    checks.extend(running::paused(site));
    // It sees much of what is above again, and a staged managed install not at all.
    if checks.iter().all(|check| check.status != Status::Fault)
        && site.prefix == std::path::Path::new("/")
    {
        checks.extend(
            Host::ALL
                .into_iter()
                .flat_map(|host| running::integrity(site, host)),
        );
    }
    Report {
        version: 1,
        healthy: checks.iter().all(|check| check.status != Status::Fault),
        checks,
    }
}

pub(crate) fn off_switch_faults(site: &HostPaths, host: Host) -> Vec<Check> {
    let checks = settings::off_switches(site, &layers::load(site, host), host);
    checks
        .into_iter()
        .filter(|check| check.status == Status::Fault)
        .collect()
}

/// The secret files whose values the text guards do not know, or know only in part.
fn unknown_values(site: &HostPaths) -> Vec<Check> {
    // A policy that does not load has a finding of its own.
    let Ok(context) = Context::load(Host::Claude, site.dirs.clone(), site.project.clone()) else {
        return Vec::new();
    };
    let check = |gap: &Gap| {
        let text = gap.to_string();
        match text.rsplit_once(". ").filter(|_| gap.needs_action()) {
            Some((finding, fix)) => {
                Check::warning("values", format!("{finding}."), format!("{fix}."))
            }
            None => Check::ok("values", format!("{text}.")),
        }
    };
    sources::gaps(&context).iter().map(check).collect()
}

fn policy(site: &HostPaths) -> Vec<Check> {
    const FIX: &str = "Run `hookward check`, and mend what it shows.";
    let managed = &site.dirs.managed_policy;
    if let Some(fault) = managed
        .exists()
        .then(|| policy::ownership_fault(managed))
        .flatten()
    {
        return vec![Check::fault("policy", fault.to_string(), FIX)];
    }
    match Policy::load(&site.dirs, &site.project) {
        Ok(policy) if policy.warnings.is_empty() => {
            vec![Check::ok("policy", "The policy is valid.")]
        }
        Ok(policy) => policy
            .warnings
            .iter()
            .map(|warning| Check::warning("policy", warning, FIX))
            .collect(),
        Err(error) => vec![Check::fault("policy", error.to_string(), FIX)],
    }
}
