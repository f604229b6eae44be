//! `hookward repair`.

use std::io::Write;

use hookward_installer::doctor::{self, Status};
use hookward_support::text::printable_path;

use crate::{Health, data_health, person};

pub fn repair(out: &mut dyn Write) -> anyhow::Result<Health> {
    person::refuse_in_agent_shell("repair")?;
    let site = crate::site(None)?;
    let mut outcome = hookward_installer::repair(&site)?;
    outcome.notes.extend(data_health::repair(&site.dirs)?);
    for step in &outcome.steps {
        writeln!(out, "Copied {} again.", printable_path(&step.path))?;
    }
    for note in &outcome.notes {
        writeln!(out, "{note}")?;
    }
    let mut left = doctor::check_stored(&site);
    left.extend(data_health::faults(&site));
    left.retain(|check| check.status == Status::Fault);
    for fault in &left {
        writeln!(
            out,
            "Not repaired: {} {}",
            fault.finding,
            fault.fix.as_deref().unwrap_or_default()
        )?;
    }
    if outcome.notes.is_empty() && left.is_empty() {
        writeln!(out, "Nothing needed repair.")?;
    }
    Ok(Health::good_if(left.is_empty()))
}
