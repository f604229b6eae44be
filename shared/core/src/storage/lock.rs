//! Locks files between processes. Every wait for a lock has a time limit.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use hookward_support::text::{printable_path, shell_quoted};
use hookward_sys::fs::{FileStatus, OpenFlags, PRIVATE_FILE, permissions, set_file_owner};

use super::write::folder_of;
use super::{create_private_dir, if_present, unwritable};

/// How long [`lock`] waits. Such a lock is held for one small write, and a hook must answer within
/// 30 seconds.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

fn lock_path(path: &Path) -> PathBuf {
    path.with_added_extension("lock")
}

/// Opens the lock file that goes with `path`, without locking it.
pub fn open_lock(path: &Path) -> io::Result<File> {
    let lock_path = lock_path(path);
    let open = || match if_present(open_existing(&lock_path))? {
        Some(file) => Ok(file),
        None => create(&lock_path, path),
    };
    open().map_err(|error| unwritable(&lock_path, error))
}

/// Opens for writing if possible, since NFS locks only such a file. Elsewhere reading is enough,
/// which serves a second user.
fn open_existing(lock_path: &Path) -> io::Result<File> {
    let open = |options: &mut OpenOptions| options.nonblocking().open(lock_path);
    open(OpenOptions::new().append(true)).or_else(|_| open(OpenOptions::new().read(true)))
}

/// Makes a lock file that everyone who may write `guarded` can use.
fn create(lock_path: &Path, guarded: &Path) -> io::Result<File> {
    create_private_dir(folder_of(lock_path))?;
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .private()
        .nonblocking()
        .open(lock_path)?;
    let is_shared =
        |metadata: &fs::Metadata| metadata.is_file() && metadata.permission_bits() & 0o022 != 0;
    if let Some(shared) = if_present(fs::metadata(guarded))?.filter(is_shared) {
        // These fail if another user made the file first, and then that user has done the same.
        let _ = set_file_owner(&file, None, Some(shared.group()));
        let _ = file.set_permissions(permissions(shared.permission_bits() & 0o666 | PRIVATE_FILE));
    }
    Ok(file)
}

/// Takes the lock that goes with `path`, and holds it until the file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    lock_within(path, LOCK_TIMEOUT)
}

/// Takes the lock as [`lock`] does, waiting at most `timeout`. After that, the error is of the kind
/// `TimedOut` and names a repair.
pub fn lock_within(path: &Path, timeout: Duration) -> io::Result<File> {
    let file = open_lock(path)?;
    match file.try_lock() {
        Ok(()) => return Ok(file),
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => {}
    }
    // The kernel's wait has no limit, so a thread does the waiting. Polling would starve under many
    // writers.
    let (sender, receiver) = mpsc::channel();
    #[expect(clippy::disallowed_methods, reason = "the receiver limits this wait")]
    thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| file)))?;
    receiver
        .recv_timeout(timeout)
        .unwrap_or_else(|_| Err(held_too_long(&lock_path(path), timeout)))
}

fn held_too_long(lock_path: &Path, timeout: Duration) -> io::Error {
    let printable = printable_path(lock_path);
    let message = format!(
        "another process has held the lock {printable} for over {} s; wait for that process or \
         end it, or, if it is stuck, run `rm {}`",
        timeout.as_secs(),
        shell_quoted(&printable)
    );
    io::Error::new(io::ErrorKind::TimedOut, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_is_named_and_can_be_taken_once_it_is_free() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.json");
        let held = lock(&path).unwrap();
        let error = lock_within(&path, Duration::from_millis(10)).unwrap_err();
        assert!(
            error.kind() == io::ErrorKind::TimedOut
                && error.to_string().contains("state.json.lock")
        );
        drop(held);
        lock(&path).unwrap();
    }

    #[test]
    fn a_lock_is_as_shared_as_its_file() {
        let folder = tempfile::tempdir().unwrap();
        for (name, mode, expected) in [("shared", 0o660, 0o660), ("private", 0o644, 0o600)] {
            let path = folder.path().join(name);
            crate::storage::write_atomic(&path, b"", mode).unwrap();
            assert_eq!(
                lock(&path).unwrap().metadata().unwrap().permission_bits() & 0o777,
                expected
            );
        }
    }
}
