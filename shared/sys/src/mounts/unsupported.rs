//! Stands in for the mounts on a system that has no namespaces.

use std::io;
use std::path::{Path, PathBuf};

use super::Mount;

/// A namespace, of which this system has none.
pub enum Namespace {}

/// The covers that have been opened, of which this system has none.
pub enum Opened {}

impl Namespace {
    /// Fails, since only Linux has namespaces.
    pub fn enter() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Cannot be called, since no namespace exists.
    pub fn apply(self, _staging: &Path, _mounts: &[Mount]) -> io::Result<Opened> {
        match self {}
    }
}

impl Opened {
    /// Cannot be called, since no cover exists.
    pub fn into_paths(self) -> Option<Vec<PathBuf>> {
        match self {}
    }
}
