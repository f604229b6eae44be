//! Whether the store's file can be used, and what repairs it if not.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hookward_core::storage;
use hookward_core::storage::FileProblem;
use hookward_support::text::{printable_path, shell_quoted};
use hookward_sys::clock;
use hookward_sys::fs::check_readable;
use rusqlite::{Connection, ErrorCode};

use crate::database::FILE;
use crate::error::sqlite_code;
use crate::head::{Head, NewerFormat};
use crate::{Store, database};

/// Why a store does not open.
pub(super) enum Unusable {
    /// Nothing can be read from it any more.
    Unrecoverable(String),
    /// Its permissions, or its folder's, keep this user out.
    Forbidden,
    /// Nothing shows that the file is at fault: it may be busy, newer, or on a full disk.
    Other(String),
}

impl Unusable {
    fn to_problem(&self, folder: &Path) -> FileProblem {
        let quoted = shell_quoted(&printable_path(folder));
        let (problem, repair) = match self {
            Self::Unrecoverable(problem) => (
                problem.as_str(),
                format!("hookward store init --replace-damaged --store {quoted}"),
            ),
            Self::Forbidden => ("permission is denied", format!("chmod -R u+rwX {quoted}")),
            Self::Other(problem) => (
                problem.as_str(),
                format!("hookward store validate --store {quoted}"),
            ),
        };
        FileProblem {
            path: folder.join(FILE),
            problem: problem.to_owned(),
            repair,
        }
    }

    /// Returns the error message for the store in a folder, with the repair if one is known.
    pub fn message(&self, folder: &Path) -> String {
        let FileProblem {
            problem, repair, ..
        } = self.to_problem(folder);
        let advice = match self {
            Self::Unrecoverable(_) => format!(
                "; run `{repair}` to set it aside and start a new one (add --encrypted if it was), \
                 then import an export"
            ),
            Self::Forbidden => format!("; run `{repair}`"),
            Self::Other(_) => String::new(),
        };
        let folder = printable_path(folder);
        format!("the store in {folder} cannot be opened: {problem}{advice}")
    }

    fn from_error(error: anyhow::Error) -> Self {
        let message = error.to_string();
        if error.is::<NewerFormat>() {
            return Self::Other(message);
        }
        match sqlite_code(&error) {
            // `Unknown` is SQLite's code for a missing table.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => Self::Unrecoverable(message),
            Some(_) => Self::Other(message),
        }
    }
}

/// Connects to the store and reads its head.
pub(super) fn open(folder: &Path) -> Result<(Connection, Head), Unusable> {
    let file = folder.join(FILE);
    check_file(&file)?;
    let database = database::connect(&file).map_err(Unusable::from_error)?;
    let head = Head::read(&database).map_err(Unusable::from_error)?;
    Ok((database, head))
}

/// Rejects what SQLite must not be given: it would wait on a pipe, and would delete the log beside
/// an empty file.
fn check_file(file: &Path) -> Result<(), Unusable> {
    let unrecoverable = |problem: &str| Err(Unusable::Unrecoverable(problem.into()));
    match fs::metadata(file) {
        Ok(metadata) if !metadata.is_file() => unrecoverable("it is not a regular file"),
        Ok(metadata) if metadata.len() == 0 => unrecoverable("it is empty"),
        Ok(_) => check_readable(file).map_err(|_| Unusable::Forbidden),
        Err(error) => match error.kind() {
            ErrorKind::PermissionDenied => Err(Unusable::Forbidden),
            ErrorKind::NotFound => unrecoverable("it is a link that leads nowhere"),
            _ => Err(Unusable::Other(error.to_string())),
        },
    }
}

/// Returns what is wrong with the store in a folder, if it has one. This needs no passphrase, and
/// so reads no record.
pub fn problem(folder: &Path) -> Option<FileProblem> {
    if !Store::exists(folder) {
        return None;
    }
    let database = match open(folder) {
        Ok((database, _)) => database,
        Err(unusable) => return Some(unusable.to_problem(folder)),
    };
    let answer = database.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    if answer.is_ok_and(|answer| answer == "ok") {
        return None;
    }
    let repair = format!(
        "hookward store rebuild-indexes --store {}",
        shell_quoted(&printable_path(folder))
    );
    Some(FileProblem {
        path: folder.join(FILE),
        problem: "a part of it is damaged".into(),
        repair,
    })
}

/// Renames a store from which nothing can be read, and returns its new path. Any other store stays.
pub fn set_aside_if_unrecoverable(folder: &Path) -> Result<Option<PathBuf>> {
    if !Store::exists(folder) {
        return Ok(None);
    }
    let _lock = database::lock(folder)?;
    if !matches!(open(folder), Err(Unusable::Unrecoverable(_))) {
        return Ok(None);
    }
    let name = damaged_copy_name(folder);
    for suffix in ["-wal", "-shm", ""] {
        storage::if_present(fs::rename(
            folder.join(format!("{FILE}{suffix}")),
            folder.join(format!("{name}{suffix}")),
        ))?;
    }
    Ok(Some(folder.join(name)))
}

/// Returns a name for a copy of a damaged store that no earlier copy has.
pub(super) fn damaged_copy_name(folder: &Path) -> String {
    let mut number = clock::now();
    loop {
        let name = format!("damaged-{number}.sqlite");
        if folder.join(&name).symlink_metadata().is_err() {
            return name;
        }
        number += 1;
    }
}
