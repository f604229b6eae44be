//! Records to and from files.

mod export;
mod import;
mod lines;
mod markdown;
mod sealed;

pub use export::Format;
pub use import::{Import, Imported};
pub use sealed::is_sealed;
