//! The command `repair`.

use std::io::Write;

use hookward_installer::doctor::{self, Check};
use hookward_support::text::printable_path;

use crate::{Health, data_health, person};

/// Runs `hookward repair`, and prints what it did and what it could not repair.
pub fn repair(out: &mut dyn Write) -> anyhow::Result<Health> {
    person::refuse_in_agent_shell("repair")?;
    let paths = crate::host_paths(None)?;
    let mut outcome = hookward_installer::repair(&paths)?;
    outcome.notes.extend(data_health::repair(&paths.dirs)?);
    for step in &outcome.steps {
        writeln!(out, "Copied {} again.", printable_path(&step.path))?;
    }
    for note in &outcome.notes {
        writeln!(out, "{note}")?;
    }
    let mut remaining = doctor::check_stored(&paths);
    remaining.extend(data_health::file_problems(&paths));
    remaining.retain(Check::is_fault);
    for fault in &remaining {
        writeln!(
            out,
            "Not repaired: {} {}",
            fault.finding,
            fault.fix.as_deref().unwrap_or_default()
        )?;
    }
    if outcome.notes.is_empty() && remaining.is_empty() {
        writeln!(out, "Nothing needed repair.")?;
    }
    Ok(Health::good_if(remaining.is_empty()))
}
