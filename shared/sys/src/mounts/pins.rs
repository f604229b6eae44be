//! Keeps the folders and links on the way to a mount from being renamed or removed.
//!
//! Otherwise `mv ~/.aws ~/x` would leave the file where the next command's mounts miss it. The
//! kernel refuses to rename what has a mount on it anywhere in the namespace. So the pins are mounts
//! in a hidden copy of the tree, where they do not keep files from moving between the real folders.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{
    MoveMountFlags, OpenTreeFlags, mount_bind, mount_bind_recursive, move_mount, open_tree,
};

/// Linux follows no more links than this in one path.
const MAX_LINKS: usize = 40;

/// The folders and links to pin, each by a path that has no link before its last part.
#[derive(Default)]
pub struct Pins {
    folders: BTreeSet<PathBuf>,
    links: BTreeSet<PathBuf>,
}

impl Pins {
    /// Returns an absolute path with its links resolved, and notes all that lies on the way.
    pub fn resolve(&mut self, path: &Path) -> io::Result<PathBuf> {
        self.resolve_within(path, MAX_LINKS)
    }

    fn resolve_within(&mut self, path: &Path, links_left: usize) -> io::Result<PathBuf> {
        let mut resolved = PathBuf::from("/");
        for component in path.components() {
            let name = match component {
                Component::Normal(name) => name,
                Component::ParentDir => {
                    resolved.pop();
                    continue;
                }
                _ => continue,
            };
            let next = resolved.join(name);
            if !self.folders.contains(&next) {
                let file_type = next.symlink_metadata()?.file_type();
                if file_type.is_symlink() {
                    let target = resolved.join(fs::read_link(&next)?);
                    let links_left = links_left.checked_sub(1).ok_or(Errno::LOOP)?;
                    self.links.insert(next);
                    resolved = self.resolve_within(&target, links_left)?;
                    continue;
                }
                if file_type.is_dir() {
                    self.folders.insert(next.clone());
                }
            }
            resolved = next;
        }
        Ok(resolved)
    }

    /// Makes the pins in `staging`. The `mounted` paths need none.
    pub fn apply<'a>(
        mut self,
        staging: &Path,
        mounted: impl Iterator<Item = &'a Path>,
    ) -> io::Result<()> {
        for path in mounted {
            self.folders.remove(path);
        }
        let [copy, folder, file] = ["copy", "folder", "file"].map(|name| staging.join(name));
        fs::create_dir(&copy)?;
        fs::create_dir(&folder)?;
        File::create_new(&file)?;
        mount_bind_recursive("/", &copy)?;
        let in_copy = |path: &Path| copy.join(path.strip_prefix("/").unwrap_or(path));
        for link in &self.links {
            unless_covered(mount_on_link(&file, &in_copy(link)))?;
        }
        // The deepest go first, since each pin hides what lies below it.
        for path in self.folders.iter().rev() {
            unless_covered(mount_bind(&folder, in_copy(path)))?;
        }
        Ok(())
    }
}

/// Mounts a file on a link itself, which `mount` would follow.
fn mount_on_link(file: &Path, link: &Path) -> Result<(), Errno> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let detached = open_tree(CWD, file, flags)?;
    let from_descriptor = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
    move_mount(detached, "", CWD, link, from_descriptor)
}

/// What lies under a covered folder cannot be reached, and so needs no pin.
fn unless_covered(mounted: Result<(), Errno>) -> io::Result<()> {
    match mounted {
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fs::{canonicalize, symlink};

    #[test]
    fn every_link_and_folder_on_the_way_is_noted() {
        let scratch = tempfile::tempdir().unwrap();
        let top = canonicalize(scratch.path()).unwrap();
        fs::create_dir_all(top.join("dotfiles/aws")).unwrap();
        fs::write(top.join("dotfiles/real"), "").unwrap();
        symlink("dotfiles/aws", top.join(".aws")).unwrap();
        symlink("../real", top.join("dotfiles/aws/key")).unwrap();
        symlink("loop", top.join("loop")).unwrap();

        let mut pins = Pins::default();
        let resolved = pins.resolve(&top.join(".aws/key")).unwrap();
        assert_eq!(resolved, top.join("dotfiles/real"));
        let links = [".aws", "dotfiles/aws/key"].map(|name| top.join(name));
        assert_eq!(pins.links, links.into());
        assert!(pins.folders.contains(&top.join("dotfiles/aws")));
        assert!(pins.resolve(&top.join("loop")).is_err());
    }
}
