//! When a host last really ran each hook in a repository: the time of an empty file.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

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

/// It is only for `doctor` to show, so a failure is let pass.
pub fn mark(dirs: &Dirs, project: &Project, host: Host, hook: &str) {
    let file = file(dirs, project, host, hook);
    let _ = match OpenOptions::new().write(true).mode(0o600).open(&file) {
        Ok(opened) => opened.set_modified(SystemTime::now()),
        Err(_) => storage::write_cache(&file, b""),
    };
}

/// In seconds since 1970.
pub fn of(dirs: &Dirs, project: &Project, host: Host, hook: &str) -> Option<u64> {
    let Ok(found) = fs::metadata(file(dirs, project, host, hook)) else {
        return None;
    };
    Some(found.mtime() as u64)
}
