//! Importing records from files, and exporting them to files.

mod encrypted;
mod export;
mod import;
mod json_lines;
mod markdown;

pub use encrypted::is_encrypted_export;
pub use export::{Exported, Format};
pub use import::{Import, Imported};
