//! Works out what a text holds and what a command would do.
//!
//! This crate knows no host, and opens no file itself: all that it learns of the disk comes through
//! the [`disk::Disk`] trait.

pub mod content;
pub mod disk;
pub mod effect;
pub mod filter;
pub mod limits;
pub mod shell;
pub mod word;
