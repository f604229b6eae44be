//! The placeholder that `notes::locations` looks for in a path.

/// The name that `FilePath::stand_in` gives to a file whose name is not known.
pub(crate) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
