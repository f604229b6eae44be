//! The notes that an agent keeps, and the repository through which machines share them.

pub mod audit;
pub mod backfill;
pub mod check;
mod collisions;
mod facts;
pub mod git;
pub mod header;
pub mod health;
pub mod index;
mod index_file;
pub mod init;
pub mod quarantine;
mod repository;
pub mod semantic;
pub mod session;
mod set_aside;
pub mod status;
pub mod sync;
mod synced_notes;
pub mod tier;
mod transport;
pub mod unreadable;
pub mod upkeep;

pub use index_file::IndexFile;
pub use repository::{Active, Memory};
pub use synced_notes::SyncedNotes;
