//! Tells what the folders above a file say of it: that it is installed, built, or made for tests.

use std::path::Path;

use hookward_analysis::disk::DiskView;
use hookward_analysis::disk::walk::is_dependency_folder;
use hookward_policy::{BUILD_FOLDERS, DEPENDENCY_FOLDERS, FIXTURE_FOLDERS, listed};

use super::Policy;
use crate::repo::project::work_tree_of;

fn has_folder(path: &Path, test: impl Fn(&str) -> bool) -> bool {
    let mut folders = path.parent().into_iter().flatten();
    folders.any(|name| test(&name.to_string_lossy()))
}

/// Tells whether a path, given from the top of its work tree, is in a folder of tests or fixtures.
pub fn is_in_fixture_folder(relative: &Path) -> bool {
    has_folder(relative, |name| {
        listed(FIXTURE_FOLDERS, &name.to_lowercase())
    })
}

impl Policy {
    /// Tells whether the path is among installed dependencies or build output.
    pub fn is_generated(&self, path: &Path) -> bool {
        let is_inside = |path| has_folder(path, |name| is_dependency_folder(name, true));
        is_inside(path)
            && match self.below_top(path) {
                Some(relative) => is_inside(relative),
                None => has_folder(path, |name| listed(DEPENDENCY_FOLDERS, name)),
            }
    }

    /// Tells whether the path is in a build folder, and not among installed dependencies.
    pub fn is_build_output(&self, path: &Path) -> bool {
        self.below_top(path).is_some_and(|relative| {
            has_folder(relative, |name| listed(BUILD_FOLDERS, name))
                && !has_folder(relative, |name| listed(DEPENDENCY_FOLDERS, name))
        })
    }

    /// Tells whether git tracks the file in a folder of tests or fixtures.
    pub fn is_tracked_fixture(&self, disk: &DiskView, path: &Path) -> bool {
        self.is_in_fixture_folder(path) && disk.is_tracked(path)
    }

    /// Tells whether the path is in a folder of tests or fixtures.
    pub fn is_in_fixture_folder(&self, path: &Path) -> bool {
        is_in_fixture_folder(path) && self.below_top(path).is_some_and(is_in_fixture_folder)
    }

    /// Returns the path from the top of its work tree or of the project. Only the folders below
    /// that count, since a project may itself live in `build/`.
    #[expect(clippy::disallowed_methods, reason = "a path outside has no such part")]
    fn below_top<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        match work_tree_of(path) {
            Some((top, _)) => path.strip_prefix(top).ok(),
            None => path.strip_prefix(&self.anchors.project.root).ok(),
        }
    }
}
