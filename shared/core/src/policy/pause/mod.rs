//! Stores pauses. A pause lifts the guards in one repository for a stated time.

mod fallback;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookward_sys::clock;
use serde::{Deserialize, Serialize};

pub use crate::policy::allowance::MAX_DURATION;
use crate::repo::project::Project;
use crate::storage;
use crate::storage::StoredPath;
use crate::storage::dirs::Dirs;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    project: StoredPath,
    /// When the pause ends, in seconds since 1970.
    until: u64,
}

/// Returns the path of the file that records this project's pause.
pub fn file(dirs: &Dirs, project: &Project) -> PathBuf {
    dirs.state_dir()
        .join("pauses")
        .join(storage::name_for(project.main_root()) + ".json")
}

/// Checks that a pause's file can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Record>(path).map(drop)
}

/// Starts a pause, also when the state folder cannot be written.
pub fn start(dirs: &Dirs, project: &Project, duration: Duration) -> io::Result<()> {
    let until = clock::now() + duration.as_secs();
    fallback::end(dirs, project)?;
    write_record(dirs, project, until).or_else(|error| {
        fallback::start(dirs, project, until).map_err(|fallback_error| {
            io::Error::new(
                error.kind(),
                format!("{error}. No other place would do: {fallback_error}"),
            )
        })
    })
}

fn write_record(dirs: &Dirs, project: &Project, until: u64) -> io::Result<()> {
    let file = file(dirs, project);
    match check(&file) {
        Ok(()) => {}
        Err(error) if storage::is_newer_format(&error) => return Err(error),
        Err(_) => drop(storage::set_aside(&file)?),
    }
    storage::write_json(
        &file,
        &Record {
            project: project.main_root().into(),
            until,
        },
    )
}

/// Returns when the pause ends, in seconds since 1970, or `None` if there is no pause.
pub fn until(dirs: &Dirs, project: &Project) -> Option<u64> {
    let now = clock::now();
    let is_running = |until: &u64| (now + 1..=now + MAX_DURATION.as_secs()).contains(until);
    let recorded = match storage::read_json::<Record>(&file(dirs, project)) {
        Ok(record) if record.project.0 == project.main_root() => Some(record.until),
        // A record that cannot be read pauses nothing, and `doctor` reports it.
        _ => None,
    };
    recorded
        .filter(is_running)
        .or_else(|| fallback::until(dirs, project).filter(is_running))
}

/// Ends the pause, and returns whether there was one.
pub fn end(dirs: &Dirs, project: &Project) -> io::Result<bool> {
    let was_paused = until(dirs, project).is_some();
    fallback::end(dirs, project)?;
    let file = file(dirs, project);
    match storage::remove_if_present(&file) {
        // What cannot be removed matters only if it still pauses.
        Err(error) if until(dirs, project).is_some() => Err(storage::unwritable(&file, error)),
        _ => Ok(was_paused),
    }
}
