//! Reads files within a size limit, and without ever waiting on a pipe or a device.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use hookward_support::stream::{read_all, too_large};
use hookward_support::text;
use hookward_sys::fs::OpenFlags;

/// Turns "there is no such file" into `None`. Every other failure stays an error, since it does not
/// show absence.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Opens a regular file for reading. A pipe or a device, which could hang a hook, is refused.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    // Merely opening a pipe wakes its writer, such as a password manager that serves `.env` through
    // one.
    require_regular(fs::metadata(path)?)?;
    // The path may have been swapped since, so the open must not wait and the open file is checked
    // again.
    let file = OpenOptions::new().read(true).nonblocking().open(path)?;
    let metadata = require_regular(file.metadata()?)?;
    Ok((file, metadata))
}

/// Returns the metadata if it is that of a regular file, and an error otherwise.
pub(super) fn require_regular(metadata: fs::Metadata) -> io::Result<fs::Metadata> {
    if metadata.is_file() {
        Ok(metadata)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Reads a regular file of at most `limit` bytes. A larger one is an error of the kind
/// `FileTooLarge`.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    if metadata.len() > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    read_all(file, limit, &mut bytes)?;
    Ok(bytes)
}

/// Reads a file as [`read`] does, and decodes it. Any invalid byte is an error.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    Ok(text::decode(&read(path, limit)?).exact()?.into_owned())
}

/// Returns the sorted paths in a folder. A missing folder has none; any other failure is an error.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if let Some(entries) = if_present(fs::read_dir(folder))? {
        for entry in entries {
            paths.push(entry?.path());
        }
    }
    paths.sort();
    Ok(paths)
}
