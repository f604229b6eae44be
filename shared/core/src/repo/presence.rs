//! Whether a file is there, apart from whether this process can tell.

use std::fs::Metadata;
use std::io;
use std::path::Path;

use rustix::io::Errno;

const MAX_NAME_BYTES: usize = 255;

pub enum Presence {
    Present(Metadata),
    Absent,
    /// It cannot be examined, though a command that runs `sudo` or `chmod` first may well open it.
    Unknown,
}

impl Presence {
    pub fn of(path: &Path) -> Self {
        Self::from_lookup(path, path.metadata())
    }

    /// As [`Presence::of`], without following a link at the path itself.
    pub fn of_entry(path: &Path) -> Self {
        Self::from_lookup(path, path.symlink_metadata())
    }

    fn from_lookup(path: &Path, lookup: io::Result<Metadata>) -> Self {
        let error = match lookup {
            Ok(metadata) => return Self::Present(metadata),
            Err(error) => error,
        };
        match Errno::from_io_error(&error) {
            // With no error number, the path holds a NUL.
            None | Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Self::Absent,
            // A path that is too long only as a whole can still be reached from a folder along it.
            Some(Errno::NAMETOOLONG) if path.iter().any(|name| name.len() > MAX_NAME_BYTES) => {
                Self::Absent
            }
            Some(_) => Self::Unknown,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Present(metadata) if metadata.is_dir())
    }
}
