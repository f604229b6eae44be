//! Commands that meet a limit or an error.
