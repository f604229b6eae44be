//! The journal: what each call touched and what each guard did, as JSON lines chained by SHA-256.
//!
//! Hooks append through [`Journal`]. Searching goes through an SQLite index in `hookward-store`,
//! which no hook links.

pub mod alerts;
mod appender;
pub mod head;
mod record;
mod retention;
pub mod segments;
mod signing;
pub mod verify;
mod waiting;
mod writer;

pub use record::{AccessedPath, Entry, Record};
pub use retention::Retention;
pub use writer::Journal;
