//! Checks that Hookward's folders can be written, and that no lock in them is stuck.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::{LISTED_FOLDERS, OTHER_FOLDERS};
use crate::storage;
use crate::storage::dirs::Dirs;

/// No lock in these folders is held for more than one small write.
const STUCK_AFTER: Duration = Duration::from_secs(2);

/// Checks that the path is a folder that can be listed, or is absent.
pub fn check(folder: &Path) -> io::Result<()> {
    match storage::if_present(folder.symlink_metadata()) {
        Ok(None) => Ok(()),
        _ => fs::read_dir(folder)
            .map(drop)
            .map_err(|error| storage::unusable(folder, error)),
    }
}

fn existing(dirs: &Dirs) -> Vec<PathBuf> {
    let names = LISTED_FOLDERS
        .iter()
        .map(|(name, _)| name)
        .chain(&OTHER_FOLDERS);
    let mut folders = vec![dirs.state_dir(), dirs.data_dir()];
    folders.extend(names.map(|name| dirs.state_dir().join(name)));
    folders.retain(|folder| folder.is_dir());
    folders
}

/// Returns the error from the first folder in which no file can be written.
pub fn unwritable_folder(dirs: &Dirs) -> Option<io::Error> {
    let attempt = |folder: &PathBuf| {
        storage::try_writing_in(folder).map_err(|error| storage::unwritable(folder, error))
    };
    existing(dirs).iter().try_for_each(attempt).err()
}

/// Tells whether the path is that of a lock file.
pub fn is_lock(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "lock")
}

/// Returns the lock files. A folder that cannot be listed is left out, and is reported by [`check`].
pub fn locks(dirs: &Dirs) -> Vec<PathBuf> {
    let listed = existing(dirs)
        .into_iter()
        .flat_map(|folder| storage::list(&folder));
    listed.flatten().filter(|path| is_lock(path)).collect()
}

/// Returns an error for each lock that cannot be taken, which names it and its repair.
pub fn held_locks(dirs: &Dirs) -> Vec<io::Error> {
    let attempt = |lock: PathBuf| storage::lock_within(&lock.with_extension(""), STUCK_AFTER).err();
    locks(dirs).into_iter().filter_map(attempt).collect()
}
