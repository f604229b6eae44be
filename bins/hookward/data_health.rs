//! Checks and repairs what the person has stored: vaults, notes, the store and the journal's index.

use std::io;
use std::path::PathBuf;

use hookward_core::hosts::site::Site;
use hookward_core::notes::links::Links;
use hookward_core::notes::signers::Decisions;
use hookward_core::storage;
use hookward_core::storage::dirs::Places;
use hookward_installer::doctor::Check;
use hookward_memory::sync::State;
use hookward_store::journal_index::Index;
use hookward_support::text::{printable, printable_path};

/// Memory's own records that cannot be read, each with its error. Memory goes on without any of them.
fn damaged_memory_records(places: &Places) -> Vec<(PathBuf, io::Error)> {
    let loaded = [
        (Decisions::file(places), Decisions::load(places).map(drop)),
        (Links::file(places), Links::load(places).map(drop)),
    ];
    loaded
        .into_iter()
        .filter_map(|(file, result)| Some((file, result.err()?)))
        .collect()
}

pub fn faults(site: &Site) -> Vec<Check> {
    let places = &site.places;
    let mut checks = Vec::new();
    for fault in hookward_vault::health::check(places) {
        let finding = format!("{}: {}.", site.shown(&fault.path), fault.problem);
        checks.push(Check::fault("vault", finding, "Run `hookward repair`."));
    }
    for (_, error) in damaged_memory_records(places) {
        checks.push(Check::from_error("memory", &error.to_string()));
    }
    if let Err(error) = Index::check(places) {
        checks.push(Check::from_error("storage", &error.to_string()));
    }
    let in_memory = hookward_memory::health::faults(places)
        .into_iter()
        .map(|fault| ("memory", fault));
    let in_store =
        hookward_store::health::fault(&places.default_store()).map(|fault| ("store", fault));
    for (topic, fault) in in_memory.chain(in_store) {
        let finding = format!("{}: {}.", site.shown(&fault.path), fault.problem);
        checks.push(Check::fault(
            topic,
            finding,
            format!("Run `{}`.", fault.repair),
        ));
    }
    checks
}

/// Makes the repairs that need no decision of the person's, and returns a sentence about each.
pub fn repair(places: &Places) -> anyhow::Result<Vec<String>> {
    let mut done = Vec::new();
    for fault in hookward_vault::health::check(places) {
        done.push(printable(&fault.repair()?));
    }
    let mut damaged = damaged_memory_records(places);
    let clone = places.synced_memory();
    damaged.extend(
        State::load(&clone)
            .err()
            .map(|error| (State::file(&clone), error)),
    );
    for (file, _) in damaged
        .into_iter()
        .filter(|(_, error)| !storage::is_newer_format(error))
    {
        let kept = storage::set_aside(&file)?;
        done.push(format!(
            "Set {} aside as {}.",
            printable_path(&file),
            printable_path(&kept)
        ));
    }
    if Index::check(places).is_err() {
        Index::discard(places)?;
        done.push("Discarded the journal's index. It is made again when it is needed.".into());
    }
    Ok(done)
}
