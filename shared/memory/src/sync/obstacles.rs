//! Finds what keeps a sync from handling every file: unreadable paths, and names that collide.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;

use super::SyncRun;
use super::local::own_lines_in;
use crate::collisions::Collisions;
use crate::git::{Tree, changed};
use crate::unreadable;
use crate::unreadable::Unreadable;

impl SyncRun<'_> {
    /// Lists and reports the files and folders that cannot be read.
    pub fn find_unreadable(&mut self) {
        self.unreadable = unreadable::all(&self.memory.root);
        // Only the branch shows that a file lies where a project's folder was.
        let synced = self
            .head
            .tree
            .keys()
            .filter(|path| !matches!(layout::class(path), Class::Foreign | Class::Stray));
        for folder in synced
            .map(|path| layout::split(path).0)
            .collect::<BTreeSet<_>>()
        {
            if !folder.is_empty() && self.unreadable_at(folder).is_none() {
                self.unreadable
                    .extend(Unreadable::folder(&self.memory.root, folder));
            }
        }
        for unreadable in &self.unreadable {
            self.report.unreadable(format!(
                "{}. Until then it is not synced",
                self.memory.describe(unreadable)
            ));
        }
    }

    /// Returns the unreadable file or folder that is, or contains, `path`.
    pub fn unreadable_at(&self, path: &str) -> Option<&Unreadable> {
        self.unreadable
            .iter()
            .find(|unreadable| unreadable.covers(path))
    }

    /// Fails if a path that differs between two trees cannot be read. If the branch moved on
    /// without the working tree, the old file would later be committed over the new one.
    pub fn require_readable(&self, from: &Tree, to: &Tree) -> Result<()> {
        if self.unreadable.is_empty() {
            return Ok(());
        }
        for path in changed(from, to) {
            let is_only_regenerated = layout::class(&path) == Class::Index
                && own_lines_in(from, &path) == own_lines_in(to, &path);
            if let Some(unreadable) = self.unreadable_at(&path).filter(|_| !is_only_regenerated) {
                bail!(
                    "changes from the remote must wait, because {}",
                    self.memory.describe(unreadable)
                );
            }
        }
        Ok(())
    }

    /// Warns of each group of names that some disks cannot tell apart.
    pub fn warn_of_collisions(&mut self) {
        for group in Collisions::among(self.head.tree.keys()).groups() {
            let names: Vec<_> = group.iter().map(|path| self.display(path)).collect();
            let message = format!(
                "{} differ only in case or in how an accent is written. All are kept in the \
                 repository, but a disk that ignores the difference shows only one; rename the \
                 others",
                names.join(" and ")
            );
            self.report.warn("check", message);
        }
    }
}
