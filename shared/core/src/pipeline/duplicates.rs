//! Codex runs a hook once for each scope that has it, on the same input and at the same moment. The copies take
//! numbered turns, so that one of them records, speaks and does the work.
//!
//! The number of copies comes from the settings, never from the input. Whenever it is in doubt, a copy goes first.

use std::fs::{self, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use hookward_support::digest::sha256_hex;

use crate::hosts::paths::HostPaths;
use crate::integrity;
use crate::storage::{self, if_present};

/// Copies start together. The same input after this long is a new event.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(2);
/// A claim that is this old was left by a copy whose twin never came.
const SWEEP_AGE: Duration = Duration::from_secs(60);

pub enum Turn {
    /// The hook is installed once, or no turn could be taken.
    Alone,
    First(Claim),
    Later(Claim),
}

/// A file that gets one byte from each copy. The kernel orders the appends, so no lock is needed.
pub struct Claim(PathBuf);

/// Takes a turn among the copies of `program` that were given this input and have the same `purpose`.
pub fn take_turn(
    site: &HostPaths,
    program: &str,
    event: &str,
    purpose: &str,
    input: &[u8],
) -> Turn {
    let copies = integrity::codex_copies(site, program, event);
    if copies < 2 {
        return Turn::Alone;
    }
    let project = storage::name_for(&site.project.start);
    let name =
        sha256_hex(format!("{project}\0{program}\0{purpose}\0{}", sha256_hex(input)).as_bytes());
    let claim = Claim(folder(site).join(&name[..32]));
    match claim.join(copies as u64) {
        Ok(0) => Turn::First(claim),
        Ok(_) => Turn::Later(claim),
        Err(_) => Turn::Alone,
    }
}

fn folder(site: &HostPaths) -> PathBuf {
    site.dirs.state_dir().join("claims")
}

fn is_older(found: &fs::Metadata, age: Duration) -> io::Result<bool> {
    // A time in the future counts by its distance too, so that no claim can be made to last.
    Ok(found
        .modified()?
        .elapsed()
        .unwrap_or_else(|ahead| ahead.duration())
        > age)
}

impl Claim {
    /// Returns how many copies came before this one.
    fn join(&self, copies: u64) -> io::Result<u64> {
        match if_present(self.0.symlink_metadata())? {
            Some(found) if !found.is_file() || is_older(&found, CLAIM_TIMEOUT)? => {
                storage::remove_if_present(&self.0)?
            }
            Some(_) => {}
            None => storage::create_private_dir(self.0.parent().unwrap_or(&self.0))?,
        }
        let mut file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&self.0)?;
        file.write_all(b".")?;
        let arrived = file.stream_position()?;
        if arrived >= copies {
            storage::remove_if_present(&self.0)?;
        }
        Ok(arrived.saturating_sub(1) % copies)
    }

    fn refusal_file(&self) -> PathBuf {
        self.0.with_extension("refused")
    }

    /// Tells a copy that has yet to come that this one refused.
    pub fn note_refusal(&self) -> io::Result<()> {
        match if_present(self.0.symlink_metadata())? {
            Some(_) => storage::write_cache(&self.refusal_file(), b""),
            None => Ok(()),
        }
    }

    /// Whether the first copy had already refused. If so, this may be a new event that only looks the same.
    pub fn take_refusal(&self) -> bool {
        !matches!(if_present(fs::remove_file(self.refusal_file())), Ok(None))
    }
}

/// Removes the claims that were left behind.
pub fn sweep(site: &HostPaths) -> io::Result<()> {
    for entry in if_present(fs::read_dir(folder(site)))?
        .into_iter()
        .flatten()
    {
        let entry = entry?;
        if is_older(&entry.metadata()?, SWEEP_AGE)? {
            storage::remove_if_present(&entry.path())?;
        }
    }
    Ok(())
}
