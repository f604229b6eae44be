//! Records when a host last ran each hook in a repository, as the time of an empty file.

use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::time::SystemTime;

use hookward_sys::fs::{FileStatus, OpenFlags};

use crate::hosts::Host;
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

fn file(dirs: &Dirs, project: &Project, host: Host, hook: &str) -> PathBuf {
    dirs.state_dir().join(format!(
        "last-call/{}-{}-{hook}",
        storage::name_for(project.main_root()),
        host.flag()
    ))
}

/// Records that the hook ran now. Only `doctor` shows this, so a failure is ignored.
pub fn mark(dirs: &Dirs, project: &Project, host: Host, hook: &str) {
    let file = file(dirs, project, host, hook);
    let _ = match OpenOptions::new().write(true).private().open(&file) {
        Ok(opened) => opened.set_modified(SystemTime::now()),
        Err(_) => storage::write_cache(&file, b""),
    };
}

/// Returns when the hook last ran, in seconds since 1970, if it ever did.
pub fn of(dirs: &Dirs, project: &Project, host: Host, hook: &str) -> Option<u64> {
    let Ok(metadata) = fs::metadata(file(dirs, project, host, hook)) else {
        return None;
    };
    Some(metadata.modified_at().seconds as u64)
}
