//! A long-term memory that an agent can search, and that a stolen disk need not give away.
//!
//! A record's id fixes its place: 128 ids make a page, and 64 pages a block. New records lie singly until their page is
//! full. An index segment covers a whole block, or one page of the last block.

mod blobs;
mod database;
mod error;
mod facets;
mod frame;
pub mod health;
mod index;
mod intake;
pub mod journal_index;
mod notes;
mod pages;
mod probe;
mod rank;
mod recall;
pub mod record;
pub mod transfer;
mod upkeep;
mod words;
mod writer;

pub use database::{Setup, Store};
pub use error::{Failure, expectation, fail, kind_of};
pub use index::IndexKind;
pub use intake::{Author, Intake, Turn};
pub use probe::read_as_every_row;
pub use recall::{Mode, Query, Recalled};
pub use upkeep::{Rewrite, Rewritten, Stats, Validation};
pub use writer::{Remembered, Writer};
