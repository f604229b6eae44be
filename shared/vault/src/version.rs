//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;

use hookward_sys::fs::{FileId, FileStatus, FileTime};

/// The metadata that differs after a file has been written to or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileVersion {
    id: FileId,
    length: u64,
    changed: FileTime,
}

impl FileVersion {
    /// Returns the version that this metadata describes.
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            id: metadata.id(),
            length: metadata.len(),
            changed: metadata.changed_at(),
        }
    }
}
