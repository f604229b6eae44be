//! Installs Hookward into the hosts, and checks the result. Nothing else edits their configuration.

mod binaries;
mod canary;
mod codex;
pub mod doctor;
mod edit;
mod git;
mod install;
pub mod memory;
mod native;
mod outcome;
mod repair;
mod revision;
pub mod schedule;
mod skill;
mod tools;
mod uninstall;

use hookward_core::hosts::{compare, hooks, paths};
use hookward_sys::process;
pub use install::{InstallOptions, install};
pub use outcome::{Action, Outcome, Step};
pub use repair::repair;
pub use revision::IfInstalled;
pub use uninstall::{UninstallOptions, uninstall};
