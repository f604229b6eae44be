//! `hookward repair`.

use std::io::Write;

use hookward_core::text::{printable, printable_path};
use hookward_core::vault;

use crate::{Health, person};

pub fn repair(out: &mut dyn Write) -> anyhow::Result<Health> {
    person::refuse_in_agent_shell("repair")?;
    let site = crate::site(None)?;
    let mut outcome = hookward_installer::repair(&site)?;
    for fault in vault::health::check(&site.places) {
        outcome.notes.push(printable(&fault.repair()?));
    }
    for step in &outcome.steps {
        writeln!(out, "Copied {} again.", printable_path(&step.path))?;
    }
    for note in &outcome.notes {
        writeln!(out, "{note}")?;
    }
    let left = crate::doctor::stored_faults(&site);
    for fault in &left {
        writeln!(out, "Not repaired: {} {}", fault.finding, fault.fix.as_deref().unwrap_or_default())?;
    }
    if outcome.notes.is_empty() && left.is_empty() {
        writeln!(out, "Nothing needed repair.")?;
    }
    Ok(Health::good_if(left.is_empty()))
}
