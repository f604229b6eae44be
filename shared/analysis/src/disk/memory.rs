//! A disk in memory, for tests.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::resolve::resolve;
use super::{
    Disk, DiskView, Entries, IgnoreMatch, IgnoreRules, IgnoreSource, Kind, LastLink, Status,
    Tracking, WorkTree,
};

enum Node {
    File(Vec<u8>),
    Folder,
    /// A folder that this user may not list.
    ClosedFolder,
    Link(PathBuf),
}

impl Node {
    fn kind(&self) -> Kind {
        match self {
            Node::File(_) => Kind::File,
            Node::Folder | Node::ClosedFolder => Kind::Folder,
            Node::Link(_) => Kind::Link,
        }
    }
}

/// Files by their absolute paths. A folder that holds `.git` is a work tree, in which nothing is
/// tracked or ignored.
#[derive(Default)]
pub struct MemoryDisk(BTreeMap<PathBuf, Node>);

impl MemoryDisk {
    /// Adds a file, and the folders above it.
    pub fn file(self, path: &str, text: &str) -> Self {
        self.with(path, Node::File(text.into()))
    }

    /// Adds a symbolic link.
    pub fn link(self, path: &str, target: &str) -> Self {
        self.with(path, Node::Link(target.into()))
    }

    /// Adds a folder that cannot be listed.
    pub fn closed_folder(self, path: &str) -> Self {
        self.with(path, Node::ClosedFolder)
    }

    /// Returns a call's view of this disk.
    pub fn into_view(self) -> DiskView {
        DiskView::new(Box::new(self))
    }

    fn with(mut self, path: &str, node: Node) -> Self {
        for folder in Path::new(path).ancestors().skip(1) {
            self.0.entry(folder.to_owned()).or_insert(Node::Folder);
        }
        self.0.insert(path.into(), node);
        self
    }

    fn lookup(&self, path: &Path, last: LastLink) -> Option<(&PathBuf, &Node)> {
        let resolved = resolve(path, last, |link| match self.0.get(link)? {
            Node::Link(target) => Some(target.clone()),
            _ => None,
        });
        self.0.get_key_value(&resolved)
    }
}

impl Disk for MemoryDisk {
    fn status(&self, path: &Path, last: LastLink) -> io::Result<Option<Status>> {
        Ok(self.lookup(path, last).map(|(_, node)| Status {
            kind: node.kind(),
            is_regular: node.kind() == Kind::File,
            size: match node {
                Node::File(bytes) => bytes.len() as u64,
                _ => 0,
            },
            age: Some(Duration::ZERO),
        }))
    }

    fn list(&self, folder: &Path) -> io::Result<Option<Entries>> {
        let folder = match self.lookup(folder, LastLink::Follow) {
            Some((folder, Node::Folder)) => folder,
            Some((_, Node::ClosedFolder)) => return Err(io::ErrorKind::PermissionDenied.into()),
            _ => return Ok(None),
        };
        let mut entries = Vec::new();
        for (path, node) in &self.0 {
            if path.parent() == Some(folder) {
                entries.push(Ok((
                    path.file_name().unwrap_or_default().to_owned(),
                    node.kind(),
                )));
            }
        }
        Ok(Some(Box::new(entries.into_iter())))
    }

    fn read(&self, file: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        match self.lookup(file, LastLink::Follow) {
            Some((_, Node::File(bytes))) if bytes.len() as u64 <= limit => Ok(Some(bytes.clone())),
            Some((_, Node::File(_))) => Err(io::ErrorKind::FileTooLarge.into()),
            Some(_) => Err(io::ErrorKind::IsADirectory.into()),
            None => Ok(None),
        }
    }

    fn link_target(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        Ok(match self.lookup(path, LastLink::Keep) {
            Some((_, Node::Link(target))) => Some(target.clone()),
            _ => None,
        })
    }

    fn is_owned_by_user(&self, _: &Path) -> io::Result<bool> {
        Ok(true)
    }

    fn work_tree(&self, path: &Path) -> Option<WorkTree> {
        let top = path
            .ancestors()
            .find(|folder| self.0.contains_key(&folder.join(".git")))?;
        Some(WorkTree {
            top: top.to_owned(),
            git_dir: top.join(".git"),
            common_dir: top.join(".git"),
        })
    }

    fn tracking(&self, _: &Path) -> Tracking {
        Tracking::Untracked
    }

    fn may_track_below(&self, _: &Path) -> bool {
        false
    }

    fn ignore_match(&self, _: &Path, _: Kind, _: IgnoreRules) -> IgnoreMatch {
        IgnoreMatch::NoMatch
    }

    fn distrust(&self, _: IgnoreSource) {}
}
