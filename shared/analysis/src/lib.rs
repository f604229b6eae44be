//! Works out what a text holds and what a command would do. It reads no file and knows no host.

pub mod content;
pub mod limits;
