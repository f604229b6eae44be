//! Bounded reads and atomic writes: the one place for both.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::digest::sha256_hex;
use crate::text::printable_path;

/// Reads a regular file of at most `limit` bytes. A pipe or a device, which could hang a hook, is refused.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {limit} bytes")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// As [`read`], for UTF-8 text. A byte order mark is dropped.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let text = String::from_utf8(read(path, limit)?).ok().filter(|text| !text.contains('\0'));
    let text =
        text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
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

/// The lock file that goes with `path`, not yet locked.
pub fn open_lock(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(path.with_added_extension("lock"));
    open().or_else(|_| create_private_dir(folder_of(path)).and_then(|()| open()))
}

/// Waits for the lock that goes with `path`, and holds it until the file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = open_lock(path)?;
    file.lock().map(|()| file)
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
