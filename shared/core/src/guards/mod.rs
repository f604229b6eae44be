//! The guards: each takes an event to a verdict.

pub mod access;
mod describe;
mod drafts;
pub(crate) mod exposure;
pub mod files;
pub mod integrity;
pub mod output;
pub mod prompts;
pub mod resolve;
mod steering;
pub mod teammate;
pub mod writes;
