//! The journal: what each call touched and what each guard did, as JSON lines chained by SHA-256.
//!
//! Hooks only append (`writer`). Reading goes through an SQLite `index`, which no hook links.

pub mod alerts;
pub mod head;
mod record;
pub mod segments;
pub mod verify;
mod writer;

pub use record::{Entry, Record, Touched};
pub use writer::{Journal, Retention};
