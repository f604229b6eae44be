//! The `secret-files` folder. All in it can be made again, so whatever is damaged is simply replaced.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::policy::context::Context;
use crate::storage;

const MAX_BYTES: u64 = 16 << 20;

pub fn file(context: &Context, root: &Path, extension: &str) -> PathBuf {
    context
        .dirs
        .state_dir()
        .join("secret-files")
        .join(format!("{}.{extension}", storage::name_for(root)))
}

#[expect(
    clippy::disallowed_methods,
    reason = "what cannot be loaded is worked out afresh"
)]
pub fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&storage::read(file, MAX_BYTES).ok()?).ok()
}

pub fn store(file: &Path, content: &impl Serialize) {
    let Ok(json) = serde_json::to_vec(content) else {
        return;
    };
    if storage::write_cache(file, &json).is_err() {
        // If this fails too, as on a full disk, the next call does the work again, which is only slower.
        let _ = clear_the_way(file).and_then(|()| storage::write_cache(file, &json));
    }
}

fn clear_the_way(file: &Path) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if !fs::symlink_metadata(folder)?.is_dir() {
        return fs::remove_file(folder);
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    match storage::if_present(fs::symlink_metadata(file))? {
        Some(found) if found.is_dir() => fs::remove_dir_all(file),
        _ => Ok(()),
    }
}
