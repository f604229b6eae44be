//! Every call that is particular to Unix. A port to another system changes this crate.

pub mod child;
pub mod clock;
pub mod fs;
pub mod machine;
pub mod path;
pub mod process;
pub mod terminal;
