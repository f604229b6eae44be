//! Reads and writes the `secret-files` cache. Everything in it can be computed again, so a damaged
//! file is simply replaced.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hookward_sys::fs::{PRIVATE_FOLDER, set_permission_bits};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::policy::context::Context;
use crate::storage;

const MAX_BYTES: u64 = 16 << 20;

/// Returns the path of the cache file with this extension for the project at `root`.
pub fn file(context: &Context, root: &Path, extension: &str) -> PathBuf {
    context
        .dirs
        .state_dir()
        .join("secret-files")
        .join(format!("{}.{extension}", storage::name_for(root)))
}

/// Reads a cache file. Returns `None` if it is missing or damaged.
#[expect(
    clippy::disallowed_methods,
    reason = "what cannot be loaded is worked out afresh"
)]
pub fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&storage::read(file, MAX_BYTES).ok()?).ok()
}

/// Writes a cache file, if that is possible.
pub fn store(file: &Path, content: &impl Serialize) {
    let Ok(json) = serde_json::to_vec(content) else {
        return;
    };
    if storage::write_cache(file, &json).is_err() {
        // If this fails too, as on a full disk, the next call does the work again, which is only
        // slower.
        let _ = remove_obstacles(file).and_then(|()| storage::write_cache(file, &json));
    }
}

/// Mends what can stop a write: a file in the folder's place, a folder in the file's place, or the
/// folder's permissions.
fn remove_obstacles(file: &Path) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if !fs::symlink_metadata(folder)?.is_dir() {
        return fs::remove_file(folder);
    }
    set_permission_bits(folder, PRIVATE_FOLDER)?;
    match storage::if_present(fs::symlink_metadata(file))? {
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(file),
        _ => Ok(()),
    }
}
