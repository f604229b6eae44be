//! A note that failed and left its folder. A hook leaves this mark without waiting for the lock, and the next sync
//! brings back the last good version instead of deleting it everywhere.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::storage;

pub struct SetAside {
    file: PathBuf,
    pub path: String,
}

impl SetAside {
    fn folder(root: &Path) -> PathBuf {
        root.join(".git/hookward-set-aside")
    }

    pub fn mark(root: &Path, path: &str) -> io::Result<()> {
        let file = Self::folder(root).join(storage::name_for(Path::new(path)));
        if root.join(".git").is_dir() { storage::write_private(&file, path.as_bytes()) } else { Ok(()) }
    }

    pub(super) fn all(root: &Path) -> Vec<Self> {
        let files = fs::read_dir(Self::folder(root)).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter_map(|file| Some(Self { path: storage::read_text(&file, 4096).ok()?, file })).collect()
    }

    pub(super) fn clear(self) -> io::Result<()> {
        storage::remove_if_present(&self.file)
    }
}
