//! `hookward repair`: mends Hookward's own stored files. It changes no settings.

use anyhow::{Context, Result};
use hookward_core::hosts::Host;
use hookward_core::integrity;
use hookward_core::integrity::baseline::Baseline;
use hookward_core::integrity::stored;

use crate::binaries::Copies;
use crate::hooks::Bins;
use crate::outcome::Outcome;
use crate::paths::{HostPaths, Scope};

pub fn repair(site: &HostPaths) -> Result<Outcome> {
    let HostPaths { dirs, project, .. } = site;
    let mut outcome = Outcome::default();
    let had_baseline = Baseline::project_file(site).symlink_metadata().is_ok();
    for done in stored::repair(dirs, project)? {
        outcome.note(done);
    }
    let machine = Baseline::of_machine(dirs)?;
    let is_machines_lost = machine.programs.is_empty() && dirs.bin_dir().exists();
    if is_machines_lost {
        // The baseline vouches for the programs, so they are first made the same as those that the person is running.
        Copies::plan(site, Bins::Personal, &mut outcome)?.install(site)?;
        record_present_hooks(site, Scope::User)?;
    }
    if is_machines_lost
        || machine.misses(site)
        || (had_baseline && !Baseline::project_file(site).exists())
    {
        record_present_hooks(site, Scope::Project)?;
        outcome.note("Signed a new baseline of the installed programs and hooks.");
    }
    if let Some(done) = stored::restart_broken_journal(dirs)? {
        outcome.note(done);
    }
    Ok(outcome)
}

fn record_present_hooks(site: &HostPaths, scope: Scope) -> Result<()> {
    let has_hooks = |host: &Host| integrity::installed_revision(site, scope, *host).is_some();
    let hosts: Vec<_> = Host::ALL.into_iter().filter(has_hooks).collect();
    integrity::record_install(site, scope, &hosts).context("cannot sign the baseline")
}
