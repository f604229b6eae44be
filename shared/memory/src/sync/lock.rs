//! The lock that allows one sync at a time. The kernel frees the lock of a sync that is killed.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use hookward_core::storage;
use hookward_core::storage::set_aside_command;
use hookward_support::text::printable_path;
use hookward_sys::fs::OpenFlags;

const GIT_LOCKS: [&str; 4] = [
    "index.lock",
    "HEAD.lock",
    "refs/heads/main.lock",
    "refs/remotes/origin/main.lock",
];

/// The sync lock, which is held until it is dropped.
pub struct Lock(File);

/// Returns the process ids of the syncs that took the lock and never released it. Any other content
/// is an error, since the file may be somebody else's.
fn holders(path: &Path) -> io::Result<String> {
    let holders = storage::if_present(storage::read_text(path, 4096))?.unwrap_or_default();
    if holders.lines().all(|id| id.parse::<u32>().is_ok()) {
        Ok(holders)
    } else {
        Err(io::Error::other("it holds something else"))
    }
}

/// Fails if the file cannot serve as the lock's file.
pub fn check_file(path: &Path) -> io::Result<()> {
    holders(path).map(drop)
}

/// Opens a private file for appending, and creates it and its folders if need be.
pub fn open_for_append(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), storage::create_private_dir)?;
    Ok(OpenOptions::new()
        .create(true)
        .append(true)
        .private()
        .nonblocking()
        .open(path)?)
}

/// Polls `is_done`, and tells whether it became true within the timeout.
fn wait_until(timeout: Duration, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let started = Instant::now();
    while !is_done()? {
        if started.elapsed() >= timeout {
            return Ok(false);
        }
        sleep(Duration::from_millis(25));
    }
    Ok(true)
}

/// Removes the locks of a git that was killed with a sync. A git that outlived it gets time to end.
fn remove_stale_git_locks(root: &Path) -> Result<()> {
    let locks = GIT_LOCKS.map(|name| root.join(".git").join(name));
    wait_until(Duration::from_secs(2), || {
        Ok(!locks.iter().any(|lock| lock.exists()))
    })?;
    for lock in &locks {
        storage::remove_if_present(lock)?;
    }
    Ok(())
}

impl Lock {
    /// Waits for the lock at `path`, and cleans up the clone at `root` after a sync that was
    /// killed.
    pub fn take(path: &Path, timeout: Duration, root: &Path) -> Result<Self> {
        let unusable = |error: &dyn std::fmt::Display| {
            anyhow!(
                "the lock's file cannot be used: {error}; name another, or run `{}`",
                set_aside_command(path)
            )
        };
        let mut file = open_for_append(path).map_err(|error| unusable(&error))?;
        let is_taken = || match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(false),
            taken => Ok(taken.map(|()| true)?),
        };
        if !wait_until(timeout, is_taken)? {
            bail!(
                "another sync holds the lock {}; try again when it has ended",
                printable_path(path)
            );
        }
        // A sync that ends by itself empties the file.
        if !holders(path).map_err(|error| unusable(&error))?.is_empty() {
            remove_stale_git_locks(root)?;
        }
        writeln!(file, "{}", std::process::id())?;
        Ok(Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
    }
}
