//! Bounded reads and atomic writes: the one place for both.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use hookward_support::digest::sha256_hex;
pub use hookward_support::stream::read_all;
use hookward_support::stream::too_large;
use hookward_support::text;
use rustix::fs::OFlags;

pub mod cipher;
mod damage;
pub mod dirs;
mod json;
pub mod keys;
mod lock;
pub mod ssh;

pub use damage::{
    FileProblem, is_newer_format, is_set_aside, set_aside, set_aside_command, unusable, unwritable,
    write_remedy,
};
pub use json::{StoredPath, read_json, versioned_json, write_json};
pub use lock::{LOCK_TIMEOUT, lock, lock_within, open_lock};

/// Flags with which `open` returns at once, whatever the path leads to.
const NEVER_WAIT: i32 = OFlags::NONBLOCK.union(OFlags::NOCTTY).bits() as i32;

/// Turns "there is no such file" into `None`. Every other failure stays an error, since it does not show absence.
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
    // Merely opening a pipe wakes its writer, such as a password manager that serves `.env` through one.
    require_regular(fs::metadata(path)?)?;
    // The path may have been swapped since, so the open must not wait and the open file is checked again.
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(NEVER_WAIT)
        .open(path)?;
    let metadata = require_regular(file.metadata()?)?;
    Ok((file, metadata))
}

fn require_regular(metadata: fs::Metadata) -> io::Result<fs::Metadata> {
    if metadata.is_file() {
        Ok(metadata)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Reads a regular file of at most `limit` bytes. A larger one is an error of the kind `FileTooLarge`.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    if metadata.len() > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    read_all(file, limit, &mut bytes)?;
    Ok(bytes)
}

/// As [`read`], for text whose every byte must be valid.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    Ok(text::decode(&read(path, limit)?).exact()?.into_owned())
}

/// Replaces `path` in one step: a reader, or a crash, sees the old file or the new.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    put_in_place(draft_beside(path, bytes, mode)?, path)
}

/// As [`write_streamed`], for a file that the person names. A link is followed. A pipe, a device and this process's own
/// output are written to, not replaced.
pub fn write_output<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let found = if_present(fs::metadata(path))?;
    let identity = |file: &fs::Metadata| (file.dev(), file.ino());
    let own = [io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|stream| stream.try_clone_to_owned().map(File::from));
    let is_named = |stream: &File| {
        stream
            .metadata()
            .is_ok_and(|it| Some(identity(&it)) == found.as_ref().map(identity))
    };
    let stream = match own.into_iter().flatten().find(is_named) {
        Some(stream) => stream,
        None if found.is_some_and(|found| !found.is_file()) => {
            OpenOptions::new().write(true).open(path)?
        }
        None => {
            return write_streamed(
                &path.canonicalize().unwrap_or_else(|_| path.to_owned()),
                write,
            );
        }
    };
    let mut out = io::BufWriter::new(stream);
    let result = write(&mut out)?;
    Ok(out.flush().map(|()| result)?)
}

/// As [`write_atomic`], for a private file of any size.
pub fn write_streamed<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let mut out = io::BufWriter::new(draft_beside(path, b"", 0o600)?);
    let result = write(&mut out)?;
    Ok(put_in_place(
        out.into_inner().map_err(io::IntoInnerError::into_error)?,
        path,
    )
    .map(|()| result)?)
}

fn put_in_place(draft: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

/// As [`write_private`], for what can be made again: it does not wait for the disk.
pub fn write_cache(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_private_dir(folder_of(path))?;
    Ok(draft_beside(path, bytes, 0o600)?.persist(path).map(drop)?)
}

/// Checks that a file can be written in the folder, and leaves nothing behind.
pub fn try_writing_in(folder: &Path) -> io::Result<()> {
    // One block, since some file systems keep a tiny file in its inode.
    draft_beside(&folder.join("probe"), &[0; 4096], 0o600).map(drop)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn draft_beside(path: &Path, bytes: &[u8], mode: u32) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix(".hookward-")
        .tempfile_in(folder_of(path))?;
    file.write_all(bytes)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    Ok(file)
}

/// Writes over a file where it lies. Unlike [`write_atomic`] it needs no free space, if the text is no longer.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new()
        .write(true)
        .custom_flags(NEVER_WAIT)
        .open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// Opens a private regular file for reading and appending, and makes it if there is none.
pub fn open_for_append(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(NEVER_WAIT)
        .open(path)?;
    let metadata = require_regular(file.metadata()?)?;
    Ok((file, metadata))
}

/// The paths in a folder, sorted. A folder that is not there has none; any other failure is an error.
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

/// Writes one of Hookward's own data files, making its folders.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_private_dir(folder_of(path))?;
    write_atomic(path, bytes, 0o600)
}

/// As [`write_private`], unless the file already holds these bytes.
pub fn write_if_other(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = read(path, bytes.len() as u64).map(zeroize::Zeroizing::new);
    if old.is_ok_and(|old| *old == bytes) {
        Ok(())
    } else {
        write_private(path, bytes)
    }
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).map(drop)
}

/// A file name under which to keep state about `path`.
pub fn name_for(path: &Path) -> String {
    sha256_hex(path.as_os_str().as_encoded_bytes())[..32].to_owned()
}
