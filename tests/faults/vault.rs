//! The vault on a bad day.
