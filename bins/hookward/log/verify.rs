//! `hookward log verify`: whether any record was edited, removed or reordered.

use std::io::Write;

use anyhow::{Context, Result};
use hookward_core::journal::segments;
use hookward_core::journal::verify::verify;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::{self, printable, printable_path};

use crate::Health;

const UNREADABLE: &str = "cannot read the journal";

/// Verifies the journal, and prints the result as JSON.
pub fn print_json(dirs: &Dirs, out: &mut dyn Write) -> Result<Health> {
    let report = verify(dirs).context(UNREADABLE)?;
    let is_intact = report.problems.is_empty();
    let mut json = serde_json::to_value(&report)?;
    json["version"] = 1.into();
    json["intact"] = is_intact.into();
    writeln!(out, "{}", text::json(&json)?)?;
    Ok(Health::good_if(is_intact))
}

/// Verifies the journal, and prints the result for a person.
pub fn print_text(dirs: &Dirs, out: &mut dyn Write) -> Result<Health> {
    let report = verify(dirs).context(UNREADABLE)?;
    for (label, remarks) in [("note   ", &report.notes), ("PROBLEM", &report.problems)] {
        for remark in remarks {
            writeln!(out, "{label} {}: {}", remark.place, printable(&remark.what))?;
        }
    }
    let signed = match report.signed_through {
        0 => "none signed yet".to_owned(),
        last => format!("signed through {last}"),
    };
    let is_intact = report.problems.is_empty();
    let state = if is_intact { "intact" } else { "NOT intact" };
    let (folder, records) = (printable_path(&segments::folder(dirs)), report.records);
    writeln!(
        out,
        "The journal in {folder} is {state}: {records} records, {signed}."
    )?;
    Ok(Health::good_if(is_intact))
}
