//! Hookward's policy and storage, which every hook shares. The Rust API is internal.
//!
//! `pipeline` takes one call from a host's JSON to its answer. `docs/architecture.md` follows it there.

pub mod decision;
pub mod guards;
pub mod hosts;
pub mod integrity;
pub mod journal;
pub mod notes;
pub mod pipeline;
pub mod policy;
pub mod repo;
pub mod shell;
pub mod sources;
pub mod storage;
pub mod wrapper;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
