//! The person's way out: the guards lifted in one repository, for a stated time.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::places::Places;
use crate::project::Project;
use crate::{clock, storage};

pub const LONGEST: Duration = Duration::from_secs(24 * 3600);

#[derive(Default, Serialize, Deserialize)]
struct Record {
    project: PathBuf,
    /// Seconds since 1970.
    until: u64,
}

fn file(places: &Places, project: &Project) -> PathBuf {
    places.state_dir().join("pauses").join(storage::name_for(project.main_root()) + ".json")
}

pub fn start(places: &Places, project: &Project, length: Duration) -> io::Result<()> {
    let record = Record { project: project.main_root().into(), until: clock::now() + length.as_secs() };
    storage::write_json(&file(places, project), &record)
}

/// When the pause ends, if there is one.
pub fn until(places: &Places, project: &Project) -> Option<u64> {
    let record: Record = storage::read_json(&file(places, project)).ok()?;
    let left = record.until.checked_sub(clock::now())?;
    (record.project == project.main_root() && (1..=LONGEST.as_secs()).contains(&left)).then_some(record.until)
}

/// Says whether there was a pause to end.
pub fn end(places: &Places, project: &Project) -> io::Result<bool> {
    let was_paused = until(places, project).is_some();
    storage::remove_if_present(&file(places, project)).map(|()| was_paused)
}
