//! Hookward's policy and storage. Internal: programs build on the command line, not on this API.
//!
//! A call flows one way: `host` JSON, an event, `effect`s, touches resolved against the disk, a `verdict`.

pub mod alerts;
pub mod cipher;
pub mod client;
pub mod clock;
pub mod content;
pub mod context;
mod describe;
pub mod digest;
mod duplicates;
pub mod effect;
mod exposure;
pub mod glob;
pub mod guard;
pub mod hook;
pub mod host;
pub mod integrity;
pub mod journal;
pub mod limits;
pub mod memory;
pub mod mutex;
pub mod password;
pub mod paths;
pub mod pause;
pub mod places;
pub mod policy;
pub mod process;
pub mod project;
pub mod scan;
mod searched;
pub mod shell;
pub mod sources;
pub mod storage;
pub mod store;
pub mod stored;
pub mod stream;
pub mod terminal;
pub mod text;
pub mod trust;
pub mod vault;
pub mod verdict;
pub mod walk;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
