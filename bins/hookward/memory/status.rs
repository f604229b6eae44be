//! `hookward memory status`.

use std::io::Write;

use anyhow::Result;
use hookward_core::notes::signers;
use hookward_core::policy::context::Context;
use hookward_memory::tier::Tier;
use hookward_support::text;
use hookward_support::text::printable;
use serde_json::json;

use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 1 if something wants attention, 2 without a valid clone.\n\nExample:\n  hookward memory status --detail"
)]
pub struct Status {
    /// Also the machines, the last audits, and the notes by type
    #[arg(long, conflicts_with = "json")]
    detail: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let status = match super::open(context).and_then(|memory| memory.status()) {
            Ok(status) => status,
            Err(error) => {
                let error = printable(&format!("{error:#}"));
                writeln!(
                    out,
                    "{}",
                    if self.json {
                        text::json(&json!({"error": error, "status_code": 2}))?
                    } else {
                        error
                    }
                )?;
                return Ok(Health::Code(2));
            }
        };
        if self.json {
            writeln!(out, "{}", text::json(&status)?)?;
            return Ok(Health::Code(status.status_code));
        }
        let [verified, inferred, quarantined] = [Tier::Verified, Tier::Inferred, Tier::Quarantined]
            .map(|tier| status.memories.by_tier[&tier]);
        writeln!(
            out,
            "Repository  {} ({}, {})",
            printable(&status.repo),
            printable(&status.branch),
            status.tracking_status
        )?;
        writeln!(
            out,
            "Last sync   {}",
            status.last_sync.as_deref().unwrap_or("never")
        )?;
        writeln!(
            out,
            "Notes       {verified} verified ({} stale), {inferred} inferred, {quarantined} quarantined",
            status.stale.len()
        )?;
        writeln!(
            out,
            "Commits     {} to push, {} to pull",
            status.pending.push, status.pending.pull
        )?;
        writeln!(out, "Alerts      {} unread", status.unread_alerts)?;
        status
            .failing
            .iter()
            .try_for_each(|path| writeln!(out, "Failing     {path}"))?;
        if self.detail {
            writeln!(out, "\nType       verified  inferred")?;
            for (kind, [verified, inferred]) in &status.memories.table {
                writeln!(out, "{kind:<10} {verified:>8}  {inferred:>8}")?;
            }
            writeln!(out)?;
            for machine in &status.machines {
                writeln!(
                    out,
                    "Machine     {} {}: {} commits in 30 days",
                    signers::short(&machine.key),
                    machine.name,
                    machine.commits
                )?;
            }
            status
                .audit
                .iter()
                .try_for_each(|path| writeln!(out, "Audit       {path}"))?;
            status
                .stale
                .iter()
                .try_for_each(|path| writeln!(out, "Stale       {path}"))?;
        }
        Ok(Health::Code(status.status_code))
    }
}
