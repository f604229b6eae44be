//! Bounded reads and atomic writes: the one place for both.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::digest::sha256_hex;
use crate::text::{self, printable_path};

mod lock;

pub use lock::{LOCK_TIMEOUT, lock, lock_within, open_lock};

/// Flags with which `open` returns at once, whatever the path leads to.
const NEVER_WAIT: i32 = OFlags::NONBLOCK.union(OFlags::NOCTTY).bits() as i32;

/// Turns "there is no such file" into `None`. Every other failure stays an error, since it does not show absence.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Opens a regular file for reading. A pipe or a device, which could hang a hook, is refused.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let require_regular = |metadata: fs::Metadata| match metadata.is_file() {
        true => Ok(metadata),
        false => Err(io::Error::other("it is not a regular file")),
    };
    // Merely opening a pipe wakes its writer, such as a password manager that serves `.env` through one.
    require_regular(fs::metadata(path)?)?;
    // The path may have been swapped since, so the open must not wait and the open file is checked again.
    let file = OpenOptions::new().read(true).custom_flags(NEVER_WAIT).open(path)?;
    let metadata = require_regular(file.metadata()?)?;
    Ok((file, metadata))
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

/// Reads a stream to its end. More than `limit` bytes is an error, never a shortened result.
pub fn read_all(input: impl Read, limit: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    let length = input.take(limit.saturating_add(1)).read_to_end(bytes)?;
    if length as u64 > limit { Err(too_large(limit)) } else { Ok(()) }
}

fn too_large(limit: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {limit} bytes"))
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
pub fn write_output<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let found = fs::metadata(path).ok();
    let identity = |file: &fs::Metadata| (file.dev(), file.ino());
    let own = [io::stdout().as_fd(), io::stderr().as_fd()].map(|stream| stream.try_clone_to_owned().map(File::from));
    let is_named =
        |stream: &File| stream.metadata().is_ok_and(|it| Some(identity(&it)) == found.as_ref().map(identity));
    let stream = match own.into_iter().flatten().find(is_named) {
        Some(stream) => stream,
        None if found.is_some_and(|found| !found.is_file()) => OpenOptions::new().write(true).open(path)?,
        None => return write_streamed(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), write),
    };
    let mut out = io::BufWriter::new(stream);
    let result = write(&mut out)?;
    Ok(out.flush().map(|()| result)?)
}

/// As [`write_atomic`], for a private file of any size.
pub fn write_streamed<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let mut out = io::BufWriter::new(draft_beside(path, b"", 0o600)?);
    let result = write(&mut out)?;
    Ok(put_in_place(out.into_inner().map_err(io::IntoInnerError::into_error)?, path).map(|()| result)?)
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

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn draft_beside(path: &Path, bytes: &[u8], mode: u32) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix(".hookward-").tempfile_in(folder_of(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    Ok(file)
}

/// Writes one of Hookward's own data files, making its folders.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_private_dir(folder_of(path))?;
    write_atomic(path, bytes, 0o600)
}

/// As [`write_private`], unless the file already holds these bytes.
pub fn write_if_other(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = read(path, bytes.len() as u64).map(zeroize::Zeroizing::new);
    if old.is_ok_and(|old| *old == bytes) { Ok(()) } else { write_private(path, bytes) }
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// One of Hookward's own JSON files; the default if there is none. An error names the file.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> io::Result<T> {
    let parse = |text: String| match serde_json::from_str::<Versioned<serde_json::Value>>(&text)? {
        Versioned { format: 1, content } => Ok(serde_json::from_value(content)?),
        Versioned { format, .. } => Err(io::Error::other(format!("its format {format} needs a newer Hookward"))),
    };
    match read_text(path, 64 << 20).and_then(parse) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        read => read.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", printable_path(path)))),
    }
}

pub fn versioned_json(content: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(&Versioned { format: 1, content })? + "\n").into_bytes())
}

pub fn write_json(path: &Path, content: &impl Serialize) -> io::Result<()> {
    write_private(path, &versioned_json(content)?)
}

/// A file name under which to keep state about `path`.
pub fn name_for(path: &Path) -> String {
    sha256_hex(path.as_os_str().as_encoded_bytes())[..32].to_owned()
}
