//! Remembers the newest roster that this machine has seen of each vault, to detect a rollback.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::printable_path;
use serde::{Deserialize, Serialize};

use crate::file::NewerFormat;
use crate::health::set_aside;
use crate::team::Roster;

const MAX_PIN_BYTES: u64 = 4096;
/// Stands in for a digest that was lost. It matches no roster, so an older Hookward refuses the
/// vault too.
const LOST: &str = "lost";

#[derive(Serialize, Deserialize)]
struct PinFile {
    /// The field must be there, even when it is null: a pin without it is damaged.
    #[serde(deserialize_with = "Option::deserialize")]
    roster: Option<String>,
}

/// What this machine remembers of a vault's roster.
pub(super) enum Pin {
    /// No roster has been seen.
    Unset,
    /// The digest of the newest roster that has been seen.
    Digest(String),
    /// The record was damaged, so the person must confirm the members.
    Lost,
}

/// The error for a vault whose pin is lost. Only the person can say whether its members are the
/// current ones.
#[derive(Debug)]
pub struct UnconfirmedRoster {
    /// The members that the vault now lists, or `None` for a vault without a team.
    pub roster: Option<Roster>,
    digest: Option<String>,
    file: PathBuf,
}

impl fmt::Display for UnconfirmedRoster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "this machine's record of the vault's members ({}) is damaged or unreadable, so a \
             rollback would not show; run `hookward repair`, then confirm the members with \
             `hookward vault member list`",
            printable_path(&self.file)
        )
    }
}

impl std::error::Error for UnconfirmedRoster {}

impl UnconfirmedRoster {
    /// Pins this roster, once the person has confirmed it.
    pub fn accept(&self) -> Result<()> {
        replace(&self.file, self.digest.clone())
    }
}

/// Returns the folder that holds the pins.
pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("rosters")
}

fn file_for(dirs: &Dirs, vault: &Path) -> PathBuf {
    folder(dirs)
        .join(storage::name_for(vault))
        .with_extension("json")
}

/// Reads a pin. A missing file means that none is set, unless a damaged one was set aside.
pub(super) fn read_file(file: &Path) -> Result<Pin> {
    let Some(bytes) = storage::if_present(storage::read(file, MAX_PIN_BYTES))? else {
        let set_aside =
            storage::if_present(file.with_added_extension("damaged").symlink_metadata())?;
        return Ok(if set_aside.is_some() {
            Pin::Lost
        } else {
            Pin::Unset
        });
    };
    let json: serde_json::Value = serde_json::from_slice(&bytes)?;
    ensure!(
        json["format"].as_u64().context("it has no format")? <= 1,
        NewerFormat(file.to_owned())
    );
    match serde_json::from_value::<PinFile>(json)?.roster {
        None => Ok(Pin::Unset),
        Some(text) if text == LOST => Ok(Pin::Lost),
        Some(text) if hookward_support::digest::unhex::<32>(&text).is_some() => {
            Ok(Pin::Digest(text))
        }
        Some(_) => bail!("it holds no digest"),
    }
}

fn write(file: &Path, roster: Option<String>) -> Result<()> {
    storage::write_json(file, &PinFile { roster })
        .with_context(|| format!("cannot write {}", printable_path(file)))
}

/// Writes a pin whatever is in its place. A damaged file is kept.
fn replace(file: &Path, roster: Option<String>) -> Result<()> {
    if read_file(file).is_err() {
        set_aside(file).with_context(|| {
            format!(
                "cannot set {} aside; run `hookward repair`",
                printable_path(file)
            )
        })?;
    }
    write(file, roster)
}

/// Records that the pin in this file was lost.
pub(super) fn mark_lost(file: &Path) -> Result<()> {
    write(file, Some(LOST.to_owned()))
}

/// Clears the pin of an earlier vault at this path.
pub(super) fn forget(dirs: &Dirs, vault: &Path) -> Result<()> {
    let file = file_for(dirs, vault);
    match read_file(&file) {
        Ok(Pin::Unset) => Ok(()),
        _ => replace(&file, None),
    }
}

/// Requires that the chain of `digests`, which ends in `roster`, holds the pinned one. Then pins
/// its end.
pub(super) fn advance(
    dirs: &Dirs,
    vault: &Path,
    digests: &[String],
    roster: Option<&Roster>,
) -> Result<()> {
    let file = file_for(dirs, vault);
    let seen = match read_file(&file) {
        Ok(Pin::Unset) => None,
        Ok(Pin::Digest(digest)) => Some(digest),
        Err(error) if error.is::<NewerFormat>() => return Err(error),
        Ok(Pin::Lost) | Err(_) => {
            bail!(UnconfirmedRoster {
                roster: roster.cloned(),
                digest: digests.last().cloned(),
                file
            })
        }
    };
    ensure!(
        seen.as_ref().is_none_or(|seen| digests.contains(seen)),
        "authentication failed: the vault's members were replaced or rolled back. If you did \
         that yourself, delete {}",
        printable_path(&file)
    );
    if seen.as_ref() != digests.last() {
        write(&file, digests.last().cloned())?;
    }
    Ok(())
}
