//! This machine's disk, as analysis sees it. Git's files are read at most once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, FileType, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::disk::{
    Disk, DiskView, Entries, IgnoreMatch, IgnoreRules, IgnoreSource, Kind, LastLink, Status,
    Tracking, WorkTree,
};
use hookward_sys::fs::{FileStatus, is_link_loop};
use hookward_sys::machine;

use super::git_index::Index;
use super::ignore_files::Ignores;
use super::project::{GitDirs, work_tree_of};
use crate::storage;

const MAX_NAME_BYTES: usize = 255;
const MAX_CACHED_PATH_BYTES: usize = 4096;

/// The top of a work tree, and its git folders.
type Checkout = Rc<(PathBuf, GitDirs)>;

/// The real disk.
pub struct LocalDisk {
    ignores: RefCell<Ignores>,
    /// The work tree that holds each folder that was asked about, if any does.
    checkouts: RefCell<HashMap<PathBuf, Option<Checkout>>>,
    /// The index of each work tree, by its top.
    indexes: RefCell<HashMap<PathBuf, Index>>,
}

impl LocalDisk {
    /// Returns a fresh view of the real disk. The person's own git settings are read from `home`.
    pub fn view(home: &Path) -> DiskView {
        DiskView::new(Box::new(Self {
            ignores: RefCell::new(Ignores::new(home)),
            checkouts: RefCell::default(),
            indexes: RefCell::default(),
        }))
    }

    fn checkout(&self, folder: &Path) -> Option<Checkout> {
        // A command can name a path so deep that the recursion below would overflow the stack.
        if folder.as_os_str().len() > MAX_CACHED_PATH_BYTES {
            return work_tree_of(folder).map(Rc::new);
        }
        if let Some(known) = self.checkouts.borrow().get(folder) {
            return known.clone();
        }
        let found = match GitDirs::at(folder) {
            Some(git) => Some(Rc::new((folder.to_owned(), git))),
            None => self.checkout(folder.parent()?),
        };
        self.checkouts
            .borrow_mut()
            .insert(folder.to_owned(), found.clone());
        found
    }

    /// Puts a question about a path to git's index. Returns `None` outside a work tree.
    fn ask_index<T>(&self, path: &Path, question: fn(&Index, &[u8]) -> T) -> Option<T> {
        let (top, git) = &*self.checkout(path.parent()?)?;
        let relative = path.strip_prefix(top).unwrap_or(path);
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes
            .entry(top.clone())
            .or_insert_with(|| Index::read(git));
        Some(question(index, relative.as_os_str().as_encoded_bytes()))
    }
}

impl Disk for LocalDisk {
    fn status(&self, path: &Path, last: LastLink) -> io::Result<Option<Status>> {
        let lookup = match last {
            LastLink::Follow => path.metadata(),
            LastLink::Keep => path.symlink_metadata(),
        };
        Ok(unless_absent(path, lookup)?.as_ref().map(status_of))
    }

    fn list(&self, folder: &Path) -> io::Result<Option<Entries>> {
        let Some(entries) = unless_absent(folder, fs::read_dir(folder))? else {
            return Ok(None);
        };
        Ok(Some(Box::new(entries.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name(), kind_of(entry.file_type()?)))
        }))))
    }

    fn read(&self, file: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        storage::if_present(storage::read(file, limit))
    }

    fn link_target(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        unless_absent(path, fs::read_link(path))
    }

    fn is_owned_by_user(&self, path: &Path) -> io::Result<bool> {
        Ok(path.metadata()?.owner() == machine::current_user())
    }

    fn work_tree(&self, path: &Path) -> Option<WorkTree> {
        let (top, git) = &*self.checkout(path)?;
        Some(WorkTree {
            top: top.clone(),
            git_dir: git.own.clone(),
            common_dir: git.common.clone(),
        })
    }

    fn tracking(&self, file: &Path) -> Tracking {
        self.ask_index(file, Index::tracking)
            .unwrap_or(Tracking::Untracked)
    }

    fn may_track_below(&self, folder: &Path) -> bool {
        self.ask_index(folder, Index::may_track_below)
            .unwrap_or(false)
    }

    fn ignore_match(&self, path: &Path, kind: Kind, rules: IgnoreRules) -> IgnoreMatch {
        self.ignores.borrow_mut().last_match(path, kind, rules)
    }

    fn distrust(&self, source: IgnoreSource) {
        let mut ignores = self.ignores.borrow_mut();
        match source {
            IgnoreSource::GitConfig => ignores.doubt_config(),
            IgnoreSource::File(file) => ignores.doubt_file(file),
        }
    }
}

/// Turns into `None` the errors which mean that no process could find such a file at the path.
fn unless_absent<T>(path: &Path, lookup: io::Result<T>) -> io::Result<Option<T>> {
    let error = match lookup {
        Ok(found) => return Ok(Some(found)),
        Err(error) => error,
    };
    let is_absent = match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => true,
        // The path holds a NUL, or a link was asked for where there is another kind of file.
        io::ErrorKind::InvalidInput => true,
        // A path that is too long only as a whole can still be reached from a folder along it.
        io::ErrorKind::InvalidFilename => path.iter().any(|name| name.len() > MAX_NAME_BYTES),
        _ => is_link_loop(&error),
    };
    if is_absent { Ok(None) } else { Err(error) }
}

fn status_of(metadata: &Metadata) -> Status {
    Status {
        kind: kind_of(metadata.file_type()),
        is_regular: metadata.is_file(),
        size: metadata.len(),
        age: match metadata.modified().map(|time| time.elapsed()) {
            Ok(Ok(age)) => Some(age),
            Ok(Err(_)) | Err(_) => None,
        },
    }
}

fn kind_of(file_type: FileType) -> Kind {
    if file_type.is_symlink() {
        Kind::Link
    } else if file_type.is_dir() {
        Kind::Folder
    } else {
        Kind::File
    }
}
