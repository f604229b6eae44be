//! Finds out what git has of a secret file.
//!
//! Git would take a masked copy of a tracked file for a change, and `git add -A` would stage it.
//! Reading a large index costs more than all the rest, so the answers are cached.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_core::policy::context::Context;
use hookward_core::repo::git::git_command;
use hookward_core::sources::cache;
use hookward_core::storage;
use hookward_sys::fs::FileStatus;
use hookward_sys::process;
use serde::{Deserialize, Serialize};

/// What git's index has of a file.
pub enum InGit {
    Nothing,
    /// Its very content, which any command can get from git.
    Same,
    /// This other content.
    Other(Vec<u8>),
    /// Git tracks it, but cannot show it.
    Unknown,
}

/// An answer that holds while neither the file nor the index changes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Answer {
    stamp: String,
    /// Otherwise git has nothing of the file.
    is_same: bool,
}

/// Asks git about the files of one project.
pub struct Tracked<'a> {
    context: &'a Context,
    cache_file: PathBuf,
    /// The cached answers, by a hash of the path.
    cached: BTreeMap<String, Answer>,
    used: BTreeMap<String, Answer>,
}

impl<'a> Tracked<'a> {
    /// Loads the cached answers.
    pub fn load(context: &'a Context) -> Self {
        let cache_file = cache::file(context, &context.project.root, "tracked");
        Self {
            context,
            cached: cache::load(&cache_file).unwrap_or_default(),
            cache_file,
            used: BTreeMap::new(),
        }
    }

    /// Says what git has of a file, given with its links resolved.
    pub fn in_git(&mut self, file: &Path) -> InGit {
        let Some(tree) = file
            .parent()
            .and_then(|folder| self.context.disk.work_tree(folder))
        else {
            return InGit::Nothing;
        };
        let name = storage::name_for(file);
        let stamp = [file, &tree.git_dir.join("index")].map(stamp_of).join(" ");
        let found = match self
            .cached
            .get(&name)
            .filter(|answer| answer.stamp == stamp)
        {
            Some(answer) if answer.is_same => InGit::Same,
            Some(_) => InGit::Nothing,
            None if self.context.disk.is_tracked(file) => compare_with_index(&tree.top, file),
            None => InGit::Nothing,
        };
        if let InGit::Nothing | InGit::Same = found {
            let is_same = matches!(found, InGit::Same);
            self.used.insert(name, Answer { stamp, is_same });
        }
        found
    }

    /// Stores the answers that were given, if any is new.
    pub fn store(self) {
        if self
            .used
            .iter()
            .any(|(name, answer)| self.cached.get(name) != Some(answer))
        {
            cache::store(&self.cache_file, &self.used);
        }
    }
}

/// Returns a text that changes whenever the file does.
fn stamp_of(file: &Path) -> String {
    fs::metadata(file).map_or_else(
        |_| "absent".into(),
        |found| {
            let (inode, time) = (found.id().inode, found.changed_at());
            format!(
                "{inode}:{}:{}.{}",
                found.len(),
                time.seconds,
                time.nanoseconds
            )
        },
    )
}

/// The content is compared, since a command can add the path to the index without knowing it.
fn compare_with_index(top: &Path, file: &Path) -> InGit {
    let mut object = OsString::from(":0:");
    object.push(file.strip_prefix(top).unwrap_or(file));
    let mut git = git_command(top);
    git.args(["cat-file", "blob"]).arg(object);
    match process::output(&mut git, process::TIMEOUT) {
        Ok(output) if output.status.success() => match storage::read(file, JUDGED_FILE_BYTES) {
            Ok(content) if content == output.stdout => InGit::Same,
            _ => InGit::Other(output.stdout),
        },
        _ => InGit::Unknown,
    }
}
