//! What a walk meets.

use std::path::PathBuf;

use hookward_policy::{BUILD_FOLDERS, DEPENDENCY_FOLDERS, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A link that the walk does not follow.
    Link,
}

/// A notable file that a selection takes.
#[derive(Debug)]
pub struct Found {
    pub path: PathBuf,
    pub relative: PathBuf,
    pub kind: Kind,
}

pub fn is_dependency_folder(name: &str, in_work_tree: bool) -> bool {
    listed(DEPENDENCY_FOLDERS, name) || (in_work_tree && listed(BUILD_FOLDERS, name))
}
