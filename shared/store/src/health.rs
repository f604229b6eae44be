//! Whether the store's file can be used, and what repairs it if not.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hookward_core::storage;
use hookward_core::storage::FileProblem;
use hookward_support::text::{printable_path, shell_quoted};
use hookward_sys::clock;
use rusqlite::{Connection, ErrorCode};
use rustix::fs::Access;

use crate::database::{FILE, Head, NewerFormat};
use crate::error::sqlite_code;
use crate::{Store, database};

/// Why a store does not open.
pub(super) enum Unusable {
    /// Nothing can be read from it any more.
    Ruined(String),
    /// Its permissions, or its folder's, keep this user out.
    Forbidden,
    /// Nothing shows that the file is at fault: it may be busy, newer, or on a full disk.
    Other(String),
}

impl Unusable {
    pub fn fault(&self, folder: &Path) -> FileProblem {
        let (path, quoted) = (folder.join(FILE), shell_quoted(&printable_path(folder)));
        let (problem, repair) = match self {
            Unusable::Ruined(problem) => (
                problem.as_str(),
                format!("hookward store init --replace-damaged --store {quoted}"),
            ),
            Unusable::Forbidden => ("permission is denied", format!("chmod -R u+rwX {quoted}")),
            Unusable::Other(problem) => (
                problem.as_str(),
                format!("hookward store validate --store {quoted}"),
            ),
        };
        FileProblem {
            path,
            problem: problem.to_owned(),
            repair,
        }
    }

    pub fn message(&self, folder: &Path) -> String {
        let FileProblem {
            problem, repair, ..
        } = self.fault(folder);
        let advice = match self {
            Unusable::Ruined(_) => format!(
                "; run `{repair}` to set it aside and start a new one (add --encrypted if it was), then import an export"
            ),
            Unusable::Forbidden => format!("; run `{repair}`"),
            Unusable::Other(_) => String::new(),
        };
        format!(
            "the store in {} cannot be opened: {problem}{advice}",
            printable_path(folder)
        )
    }
}

/// Connects to the store and reads its head.
pub(super) fn open(folder: &Path) -> Result<(Connection, Head), Unusable> {
    let file = folder.join(FILE);
    // SQLite would wait on a pipe, and would delete the log beside an empty file.
    match fs::metadata(&file) {
        Ok(found) if !found.is_file() => {
            return Err(Unusable::Ruined("it is not a regular file".into()));
        }
        Ok(found) if found.len() == 0 => return Err(Unusable::Ruined("it is empty".into())),
        Ok(_) => {}
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return Err(Unusable::Forbidden);
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(Unusable::Ruined("it is a link that leads nowhere".into()));
        }
        Err(error) => return Err(Unusable::Other(error.to_string())),
    }
    if rustix::fs::access(&file, Access::READ_OK).is_err() {
        return Err(Unusable::Forbidden);
    }
    let opened = database::connect(&file)
        .and_then(|database| Head::read(&database).map(|head| (database, head)));
    opened.map_err(|error| match sqlite_code(&error) {
        _ if error.is::<NewerFormat>() => Unusable::Other(error.to_string()),
        // `Unknown` is SQLite's code for a missing table.
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
            Unusable::Ruined(error.to_string())
        }
        Some(_) => Unusable::Other(error.to_string()),
    })
}

/// What is wrong with the store in `folder`, if there is one. It needs no passphrase, and so reads no record.
pub fn fault(folder: &Path) -> Option<FileProblem> {
    if !Store::exists(folder) {
        return None;
    }
    let database = match open(folder) {
        Ok((database, _)) => database,
        Err(unusable) => return Some(unusable.fault(folder)),
    };
    let verdict = database.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    if verdict.is_ok_and(|verdict| verdict == "ok") {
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

/// Moves a store from which nothing can be read out of the way, and says where to. Any other store stays.
pub fn set_aside_if_ruined(folder: &Path) -> Result<Option<PathBuf>> {
    if !Store::exists(folder) {
        return Ok(None);
    }
    let _lock = database::lock(folder)?;
    if !matches!(open(folder), Err(Unusable::Ruined(_))) {
        return Ok(None);
    }
    let name = damaged_copy_name(folder);
    for ending in ["-wal", "-shm", ""] {
        storage::if_present(fs::rename(
            folder.join(format!("{FILE}{ending}")),
            folder.join(format!("{name}{ending}")),
        ))?;
    }
    Ok(Some(folder.join(name)))
}

/// A name for a copy of a damaged store that no earlier copy has.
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
