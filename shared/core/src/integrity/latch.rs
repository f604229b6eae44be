//! The latch: while a repository's guards are weakened, both PreToolUse guards block.
//!
//! It records only which sessions found a weakness. Each guarded call looks again, so it clears with its cause.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Weakness;
use crate::decision::Block;
use crate::hosts::Host;
use crate::hosts::paths::HostPaths;
use crate::repo::project::Project;
use crate::storage::dirs::Dirs;
use crate::storage::{self, StoredPath};

/// The lock only keeps two sessions from losing each other's entry, so nobody waits long for it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Default, Serialize, Deserialize)]
struct Latch {
    /// Each host, and the folder that it started in.
    tripped: BTreeSet<(Host, StoredPath)>,
}

pub fn file(dirs: &Dirs, project: &Project) -> PathBuf {
    dirs.state_dir()
        .join("latches")
        .join(storage::name_for(project.main_root()) + ".json")
}

/// Checks that a latch's file can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Latch>(path).map(drop)
}

/// The sessions that tripped the latch, and this one. Whatever is in the file's place trips it for this one.
fn sessions(file: &Path, project: &Project, host: Host) -> Latch {
    let mut latch = storage::read_json(file).unwrap_or_else(|_| Latch::default());
    latch
        .tripped
        .insert((host, StoredPath(project.start.clone())));
    latch
}

/// Whether calls look for weaknesses. They do unless the latch's file is known to be absent.
pub fn is_tripped(file: &Path) -> bool {
    !file
        .symlink_metadata()
        .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Trips the latch. An error means that calls are not blocked.
pub fn trip(dirs: &Dirs, project: &Project, host: Host) -> io::Result<()> {
    let file = file(dirs, project);
    let _lock = storage::lock_within(&file, LOCK_TIMEOUT);
    match storage::write_json(&file, &sessions(&file, project, host)) {
        // An empty file needs no free space.
        Err(error) if !is_tripped(&file) && File::create_new(&file).is_err() => Err(error),
        _ => Ok(()),
    }
}

/// Writes a latch that names no session, so that each one looks for weaknesses of its own.
pub fn trip_for_every_session(file: &Path) -> io::Result<()> {
    storage::write_json(file, &Latch::default())
}

/// Costs one failed look for a file unless the latch has been tripped.
pub fn block(dirs: &Dirs, project: &Project, host: Host) -> Option<Block> {
    let file = file(dirs, project);
    if !is_tripped(&file) {
        return None;
    }
    let _lock = storage::lock_within(&file, LOCK_TIMEOUT);
    let look = |(host, StoredPath(start)): &(Host, StoredPath)| {
        let found = start.is_dir().then(|| {
            super::weaknesses(
                &HostPaths::new(dirs.clone(), Project::discover(start)),
                *host,
            )
        });
        found.filter(|found| !found.is_empty())
    };
    let Some(found) = sessions(&file, project, host).tripped.iter().find_map(look) else {
        // If it cannot be removed, the next call only looks again.
        let _ = storage::remove_if_present(&file);
        return None;
    };
    Some(Block {
        rule: "latch".into(),
        reason: format!("the guards of this repository are weakened: {}", Weakness::describe(&found)),
        next: "Tell the person, who must make the repair. Calls go through again as soon as it is made.".into(),
    })
}
