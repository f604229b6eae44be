//! `hookward memory status`: prints the state of the notes and of the clone.

use std::io::Write;

use anyhow::Result;
use hookward_core::notes::signers;
use hookward_core::policy::context::Context;
use hookward_memory::status::Status as Report;
use hookward_memory::tier::Tier;
use hookward_support::text;
use hookward_support::text::printable;
use serde_json::json;

use crate::Health;

/// The arguments of `hookward memory status`.
#[derive(clap::Args)]
#[command(
    after_help = "Exit: 1 if something wants attention, 2 without a valid clone.\n\n\
    Example:\n  hookward memory status --detail"
)]
pub struct Status {
    /// Also the machines, the last audits, and the notes by type
    #[arg(long, conflicts_with = "json")]
    detail: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn print_summary(report: &Report, out: &mut dyn Write) -> Result<()> {
    let (repo, branch) = (printable(&report.repo), printable(&report.branch));
    writeln!(
        out,
        "Repository  {repo} ({branch}, {})",
        report.tracking_status
    )?;
    let last_sync = report.last_sync.as_deref().unwrap_or("never");
    writeln!(out, "Last sync   {last_sync}")?;
    let [verified, inferred, quarantined] = [Tier::Verified, Tier::Inferred, Tier::Quarantined]
        .map(|tier| report.memories.by_tier[&tier]);
    let stale = report.stale.len();
    writeln!(
        out,
        "Notes       {verified} verified ({stale} stale), {inferred} inferred, \
         {quarantined} quarantined"
    )?;
    let (push, pull) = (report.pending.push, report.pending.pull);
    writeln!(out, "Commits     {push} to push, {pull} to pull")?;
    writeln!(out, "Alerts      {} unread", report.unread_alerts)?;
    for path in &report.failing {
        writeln!(out, "Failing     {path}")?;
    }
    Ok(())
}

fn print_details(report: &Report, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "\nType       verified  inferred")?;
    for row in &report.memories.table {
        writeln!(
            out,
            "{:<10} {:>8}  {:>8}",
            row.note_type, row.verified, row.inferred
        )?;
    }
    writeln!(out)?;
    for machine in &report.machines {
        let key = signers::short_key(&machine.key);
        writeln!(
            out,
            "Machine     {key} {}: {} commits in 30 days",
            machine.name, machine.commits
        )?;
    }
    for path in &report.audit {
        writeln!(out, "Audit       {path}")?;
    }
    for path in &report.stale {
        writeln!(out, "Stale       {path}")?;
    }
    Ok(())
}

impl Status {
    /// Prints the status, or why there is none.
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let report = match super::open(context).and_then(|memory| memory.status()) {
            Ok(report) => report,
            Err(error) => {
                let mut message = printable(&format!("{error:#}"));
                if self.json {
                    message = text::json(&json!({"error": message, "status_code": 2}))?;
                }
                writeln!(out, "{message}")?;
                return Ok(Health::Code(2));
            }
        };
        if self.json {
            writeln!(out, "{}", text::json(&report)?)?;
        } else {
            print_summary(&report, out)?;
        }
        if self.detail {
            print_details(&report, out)?;
        }
        Ok(Health::Code(report.status_code))
    }
}
