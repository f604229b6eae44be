//! The repository that a folder belongs to, found without running git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hookward_support::text;
use path_clean::PathClean;

use crate::repo::config::{GitConfig, split_key};
use crate::storage;

pub const POLICY_FILE: &str = "hookward.toml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Where the host, or the person's command, was started.
    pub start: PathBuf,
    /// The top of the work tree; outside git, the nearest folder with a policy file, else `start`.
    pub root: PathBuf,
    pub git: Option<GitDirs>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitDirs {
    /// Holds this work tree's index.
    pub own: PathBuf,
    /// Holds what all work trees share: configuration, hooks and `info/exclude`.
    pub common: PathBuf,
}

impl Project {
    pub fn discover(start: &Path) -> Self {
        let start = fs::canonicalize(start).unwrap_or_else(|_| start.clean());
        let (root, git) = match work_tree_of(&start) {
            Some((root, git)) => (root, Some(git)),
            None => (
                start
                    .ancestors()
                    .find(|dir| dir.join(POLICY_FILE).is_file())
                    .unwrap_or(&start)
                    .into(),
                None,
            ),
        };
        Self { start, root, git }
    }

    /// The checkout that a linked work tree belongs to; otherwise the root itself.
    pub fn main_root(&self) -> &Path {
        let linked = self
            .git
            .as_ref()
            .filter(|git| git.own != git.common && git.common.ends_with(".git"));
        linked
            .and_then(|git| git.common.parent())
            .unwrap_or(&self.root)
    }

    /// Where it is cloned from, each as `host/path` however it is reached. `origin` comes first.
    pub fn remotes(&self) -> Vec<String> {
        let Some(git) = &self.git else {
            return Vec::new();
        };
        let home = env::var_os("HOME").map_or_else(|| PathBuf::from("/"), PathBuf::from);
        let mut found = Vec::new();
        for (key, value) in GitConfig::of_repository(&home, git).entries() {
            if let ((b"remote", Some(remote), b"url"), Some(url)) = (split_key(key), value) {
                let position = if remote == b"origin" { 0 } else { found.len() };
                found.insert(position, host_and_path(&text::decode(url).text));
            }
        }
        found
    }
}

fn host_and_path(url: &str) -> String {
    let address = url.rsplit_once("://").map_or(url, |(_, address)| address);
    let address = address
        .rsplit_once('@')
        .map_or(address, |(_, address)| address);
    address
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .replacen(':', "/", 1)
        .to_lowercase()
}

/// The innermost work tree that holds `path`.
pub fn work_tree_of(path: &Path) -> Option<(PathBuf, GitDirs)> {
    path.ancestors()
        .find_map(|dir| Some((dir.to_owned(), GitDirs::at(dir)?)))
}

impl GitDirs {
    /// The git folders of `dir`, if it is the top of a work tree.
    pub fn at(dir: &Path) -> Option<Self> {
        let entry = dir.join(".git");
        // Git, too, passes over a `.git` that it cannot examine.
        let Ok(kind) = fs::metadata(&entry) else {
            return None;
        };
        if kind.is_dir() {
            // As for git, a bare `mkdir .git` makes no repository.
            return entry.join("HEAD").exists().then(|| Self {
                own: entry.clone(),
                common: entry,
            });
        }
        let own = read_pointer(&entry, "gitdir:")?;
        let common = read_pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Some(Self { own, common })
    }
}

/// Follows one of git's one-line files that name a path, which may be relative to the file and need not be UTF-8.
pub fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let Ok(line) = storage::read(file, 8192) else {
        return None;
    };
    let target = line.strip_prefix(prefix.as_bytes())?.trim_ascii();
    Some(file.parent()?.join(OsStr::from_bytes(target)).clean())
}
