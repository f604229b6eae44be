//! One sync at a time. The kernel frees the lock of a sync that is killed.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use hookward_core::storage;
use hookward_core::storage::set_aside_command;

const GIT_LOCKS: [&str; 4] = [
    "index.lock",
    "HEAD.lock",
    "refs/heads/main.lock",
    "refs/remotes/origin/main.lock",
];

/// With this flag, opening a pipe fails instead of waiting for a reader.
const NEVER_WAIT: i32 = rustix::fs::OFlags::NONBLOCK.bits() as i32;

pub struct Lock(File);

/// The ids of the syncs that took the lock and never let go. Any other content is an error: it may be somebody's file.
fn holders(path: &Path) -> io::Result<String> {
    let holders = storage::if_present(storage::read_text(path, 4096))?.unwrap_or_default();
    if holders.lines().all(|id| id.parse::<u32>().is_ok()) {
        Ok(holders)
    } else {
        Err(io::Error::other("it holds something else"))
    }
}

pub fn check_file(path: &Path) -> io::Result<()> {
    holders(path).map(drop)
}

/// For appending, with its folders made.
pub fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), storage::create_private_dir)?;
    Ok(OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .custom_flags(NEVER_WAIT)
        .open(path)?)
}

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

impl Lock {
    pub fn take(path: &Path, timeout: Duration, root: &Path) -> Result<Self> {
        let unusable = |error: &dyn std::fmt::Display| {
            anyhow!(
                "the lock's file cannot be used: {error}; name another, or run `{}`",
                set_aside_command(path)
            )
        };
        let mut file = open(path).map_err(|error| unusable(&error))?;
        let is_taken = || match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(false),
            taken => Ok(taken.map(|()| true)?),
        };
        if !wait_until(timeout, is_taken)? {
            bail!(
                "another sync holds the lock {}; try again when it has ended",
                hookward_support::text::printable_path(path)
            );
        }
        // A holder that ends by itself empties the file. If git was killed with it, git's locks are left too.
        if !holders(path).map_err(|error| unusable(&error))?.is_empty() {
            let locks = GIT_LOCKS.map(|name| root.join(".git").join(name));
            wait_until(Duration::from_secs(2), || {
                Ok(!locks.iter().any(|lock| lock.exists()))
            })?;
            locks
                .iter()
                .try_for_each(|lock| storage::remove_if_present(lock))?;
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
