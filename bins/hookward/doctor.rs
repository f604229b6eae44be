//! `doctor`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hookward_core::host::site::Site;
use hookward_core::{text, vault};
use hookward_installer::doctor::{self, Check, Status, examine};

use crate::Health;

#[derive(Args)]
#[command(after_help = "Example:\n  hookward doctor --json")]
pub struct Doctor {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Look for a managed install under DIR instead of /
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

/// The faults in the vaults, the notes and the store.
fn data_faults(site: &Site) -> Vec<Check> {
    let mut checks = Vec::new();
    for fault in vault::health::check(&site.places) {
        let finding = format!("{}: {}.", site.shown(&fault.path), fault.problem);
        checks.push(Check::fault("vault", finding, "Run `hookward repair`."));
    }
    checks
}

/// The faults in everything that Hookward stores.
pub fn stored_faults(site: &Site) -> Vec<Check> {
    let mut checks = doctor::check_stored(site);
    checks.extend(data_faults(site));
    checks.retain(|check| check.status == Status::Fault);
    checks
}

pub fn doctor(args: Doctor, out: &mut dyn Write) -> Result<Health> {
    let site = crate::site(args.prefix.as_deref())?;
    let report = examine(&site, data_faults(&site));
    if args.json {
        writeln!(out, "{}", text::pretty_json(&report)?)?;
        return Ok(Health::good_if(report.healthy));
    }
    for check in &report.checks {
        let label = match check.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Fault => "FAULT",
        };
        writeln!(out, "{label:8}{}", check.finding)?;
        if let Some(fix) = &check.fix {
            writeln!(out, "{:8}Fix: {fix}", "")?;
        }
    }
    match report.checks.iter().filter(|check| check.status == Status::Fault).count() {
        0 => writeln!(out, "\nNo faults.")?,
        1 => writeln!(out, "\n1 fault.")?,
        count => writeln!(out, "\n{count} faults.")?,
    }
    Ok(Health::good_if(report.healthy))
}
