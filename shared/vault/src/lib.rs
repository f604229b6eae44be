//! Secrets that programs get and the agent never holds.

mod copies;
pub mod export;
mod file;
pub mod health;
pub mod identity;
pub mod import;
pub mod manifest;
mod open;
mod pin;
pub mod session;
mod sharing;
pub mod team;
mod values;

use std::path::Path;

use anyhow::{Context as _, Result};
pub use file::{Sealed, WrongPassword};
use hookward_core::journal::{Entry, Journal};
use hookward_core::policy::context::Context;
pub use hookward_core::policy::vaults::{Choice, check_name};
use hookward_support::text::shortened;
pub use open::Vault;
pub use pin::UnconfirmedRoster;
pub use values::Values;

/// The kernel takes 128 KiB for one variable.
pub const VALUE_BYTES: usize = 100 << 10;

/// By name, and never by value.
pub fn record(context: &Context, action: &str, message: &str) -> Result<()> {
    record_in(
        &context.journal(),
        context.project.main_root(),
        action,
        message,
    )
}

fn record_in(journal: &Journal, project: &Path, action: &str, message: &str) -> Result<()> {
    let entry = Entry::note(&format!("vault-{action}"), shortened(message, 1000));
    journal
        .append(entry.in_project(project))
        .context("the journal cannot be written")
}
