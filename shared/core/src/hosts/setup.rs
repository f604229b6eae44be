//! The half of a host's adapter that knows its files and installed lines.

/// A host's settings files, hook lines, off switches and credentials.
pub trait Setup {}
