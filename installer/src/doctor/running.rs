//! What the hooks themselves have found and done here.

use hookward_core::hosts::Host;
use hookward_core::integrity::{self, last_call};
use hookward_core::policy::pause;
use hookward_sys::clock;

use super::Check;
use crate::hooks::hooks_of;
use crate::paths::HostPaths;

/// What integrity-check would say at the next start.
pub fn integrity(site: &HostPaths, host: Host) -> Vec<Check> {
    let fault = |found: &integrity::Weakness| {
        let finding = format!(
            "A session of {} would trip the latch: {}.",
            host.title(),
            found.what
        );
        Check::fault(
            "integrity",
            finding,
            format!("To repair it, {}.", found.repair),
        )
    };
    integrity::weaknesses(site, host)
        .iter()
        .map(fault)
        .collect()
}

pub fn last_calls(site: &HostPaths, host: Host) -> Vec<Check> {
    let mut programs: Vec<_> = hooks_of(host).map(|hook| hook.program).collect();
    programs.sort_unstable();
    programs.dedup();
    let check = |program| {
        let finding = match last_call::of(&site.dirs, &site.project, host, program) {
            Some(time) => {
                format!(
                    "{} last called {program} here {} ago.",
                    host.title(),
                    span(clock::now().saturating_sub(time))
                )
            }
            None => format!("{} has not yet called {program} here.", host.title()),
        };
        Check::ok("last-call", finding)
    };
    programs.into_iter().map(check).collect()
}

pub fn paused(site: &HostPaths) -> Option<Check> {
    let left = pause::until(&site.dirs, &site.project)?.saturating_sub(clock::now());
    Some(Check::fault(
        "pause",
        format!("The guards are paused for another {}.", span(left)),
        "Run `hookward resume`.",
    ))
}

fn span(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}
