//! Keeps the entries that could not be appended because the journal was busy. Each waits in a file
//! of its own until the next writer appends it.

use std::path::{Path, PathBuf};
use std::{io, process};

use hookward_sys::clock;

use super::alerts::Severity;
use super::appender::Appender;
use super::record::Damage;
use super::{Entry, segments};
use crate::storage;
use crate::storage::dirs::Dirs;

const MAX_ENTRY_BYTES: u64 = 4 << 20;

/// Returns the folder in which entries wait.
pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    segments::folder(dirs).join("waiting")
}

/// Leaves an entry for the next writer.
pub(super) fn add(dirs: &Dirs, entry: &Entry) -> io::Result<()> {
    let name = format!("{:015}-{}.json", clock::now_millis(), process::id());
    storage::write_cache(&folder(dirs).join(name), &serde_json::to_vec(entry)?)
}

/// Appends every waiting entry, the oldest first, and removes its file.
pub(super) fn append_all(appender: &mut Appender) -> io::Result<()> {
    let folder = folder(appender.dirs);
    let mut files = storage::list(&folder).map_err(|error| storage::unusable(&folder, error))?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    // This file is still there if a writer was killed between appending it and removing it.
    let already_appended = folder.join(&appender.last_waited);
    for file in files {
        if file != already_appended {
            append_one(appender, &file)?;
        }
        storage::remove_if_present(&file)?;
    }
    Ok(())
}

fn append_one(appender: &mut Appender, file: &Path) -> io::Result<()> {
    let Ok(entry) = read_entry(file) else {
        let kept = storage::set_aside(file)?;
        let message = format!(
            "A record that waited for the journal is damaged. It is kept as {}.",
            kept.display()
        );
        return appender.report_damage(Damage::LostRecord, Severity::Warn, message);
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    appender.push(Entry {
        waited: name.into_owned(),
        seal: None,
        ..entry
    })
}

fn read_entry(file: &Path) -> io::Result<Entry> {
    Ok(serde_json::from_slice(&storage::read(
        file,
        MAX_ENTRY_BYTES,
    )?)?)
}
