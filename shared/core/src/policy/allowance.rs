//! `hookward allow`: an exception for one path, for a stated time.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookward_sys::clock;
use serde::{Deserialize, Serialize};

use crate::storage;
use crate::storage::StoredPath;
use crate::storage::dirs::Dirs;

/// The longest that a guard can be lifted for.
pub const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Serialize, Deserialize)]
struct Allowance {
    /// As resolved when it was granted: a link put there later leads nowhere new.
    path: StoredPath,
    project: StoredPath,
    /// Milliseconds since 1970.
    until: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Allowances {
    allowances: Vec<Allowance>,
}

impl Allowances {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.state_dir().join("allowances.json")
    }

    /// Checks that the file of allowances can be read, and changes nothing.
    pub fn check(path: &Path) -> io::Result<()> {
        storage::read_json::<Self>(path).map(drop)
    }

    /// Those in force for this project.
    pub fn of(dirs: &Dirs, project: &Path) -> Self {
        // A file that cannot be read allows nothing, and `doctor` reports it.
        let Ok(mut all) = Self::unexpired(dirs) else {
            return Self::default();
        };
        all.allowances
            .retain(|allowance| allowance.project.0 == project);
        all
    }

    fn unexpired(dirs: &Dirs) -> io::Result<Self> {
        let mut all: Self = storage::read_json(&Self::file(dirs))?;
        let now = clock::now_millis();
        all.allowances
            .retain(|each| (now..=now + MAX_DURATION.as_millis() as u64).contains(&each.until));
        Ok(all)
    }

    /// As [`Self::unexpired`], for a caller that holds the lock and will write. A damaged file is set aside.
    fn for_change(dirs: &Dirs) -> io::Result<Self> {
        match Self::unexpired(dirs) {
            Err(error) if !storage::is_newer_format(&error) => {
                storage::set_aside(&Self::file(dirs))?;
                Ok(Self::default())
            }
            read => read,
        }
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.allowances
            .iter()
            .any(|allowance| path.starts_with(&allowance.path.0))
    }

    pub fn grant(dirs: &Dirs, project: &Path, path: &Path, length: Duration) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let mut all = Self::for_change(dirs)?;
        all.allowances
            .retain(|earlier| earlier.path.0 != path || earlier.project.0 != project);
        let until = clock::now_millis() + length.as_millis() as u64;
        all.allowances.push(Allowance {
            path: path.into(),
            project: project.into(),
            until,
        });
        storage::write_json(&Self::file(dirs), &all)
    }

    /// Ends this project's, and says how many there were.
    pub fn end(dirs: &Dirs, project: &Path) -> io::Result<usize> {
        let file = Self::file(dirs);
        // With nothing to end, nothing is written, so `resume` works where the home cannot be written.
        if Self::unexpired(dirs)
            .is_ok_and(|all| all.allowances.iter().all(|each| each.project.0 != project))
        {
            return Ok(0);
        }
        let _lock = storage::lock(&file)?;
        let mut all = Self::for_change(dirs)?;
        let ended = all
            .allowances
            .extract_if(.., |allowance| allowance.project.0 == project)
            .count();
        // On a full disk, ending every project's allowances is the safe way to end these.
        storage::write_json(&file, &all).or_else(|_| storage::remove_if_present(&file))?;
        Ok(ended)
    }
}
