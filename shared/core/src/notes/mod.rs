//! The notes that an agent keeps: their format, their places, and the checks that the guards share with sync.

pub mod dates;
pub mod layout;
pub mod links;
pub mod locations;
pub mod note;
pub mod personal;
pub mod signers;
pub mod source;
pub mod structure;
