//! Keeps masked copies of untracked files out of git, by adding them to the `info/exclude` that the
//! command sees. The real one does not change.
//!
//! `git stash -u` and `git clean` stop halfway at a path that they cannot remove. For them every
//! mount is excluded. For other commands it is not, or `git add -A` would pass over the hooks.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use hookward_analysis::disk::DiskView;
use hookward_core::storage;
use hookward_support::glob;
use hookward_sys::fs::PRIVATE_FILE;
use hookward_sys::mounts::{Mount, View};

const MAX_RULES_BYTES: u64 = 16 << 20;

/// The rules to add, by the path of each repository's `info/exclude`.
#[derive(Default)]
pub struct Excludes(BTreeMap<PathBuf, String>);

impl Excludes {
    /// Adds a rule for a file that git would otherwise stage.
    pub fn add(&mut self, disk: &DiskView, file: &Path) {
        let Some(tree) = file.parent().and_then(|folder| disk.work_tree(folder)) else {
            return;
        };
        if disk.is_ignored(file) {
            return;
        }
        let rules = self
            .0
            .entry(tree.common_dir.join("info/exclude"))
            .or_default();
        *rules += &rule_for(file.strip_prefix(&tree.top).unwrap_or(file));
    }

    /// Returns a mount for each file that gets rules. One that can be neither read nor made lies in
    /// a repository that the command cannot stage anything in.
    pub fn into_mounts(self) -> impl Iterator<Item = Mount> {
        self.0.into_iter().flat_map(|(path, added)| {
            read_or_create(&path).map(|rules| Mount {
                path,
                view: View::File {
                    content: [&rules, added.as_bytes()].concat(),
                    permissions: PRIVATE_FILE,
                },
            })
        })
    }
}

/// Tells whether a command line seems to run `git stash` or `git clean`.
pub fn may_remove_untracked(command_line: &str) -> bool {
    let words = command_line.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c));
    let mut words = words.filter(|word| !word.is_empty());
    while words.any(|word| word == "git" || word.ends_with("/git")) {
        while let Some(word) = words.next() {
            match word {
                "stash" | "clean" => return true,
                "-C" | "-c" => drop(words.next()),
                _ if word.starts_with('-') => {}
                _ => break,
            }
        }
    }
    false
}

/// Returns a line break and a rule that matches this path from the top of a work tree.
fn rule_for(relative: &Path) -> String {
    let mut rule = String::new();
    glob::push_escaped(&mut rule, &relative.to_string_lossy());
    let rule = rule.replace(['\n', '\r', char::REPLACEMENT_CHARACTER], "*");
    format!("\n/{}", rule.replace(' ', "\\ "))
}

fn read_or_create(file: &Path) -> io::Result<Vec<u8>> {
    if !file.exists() {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        OpenOptions::new().append(true).create(true).open(file)?;
    }
    storage::read(file, MAX_RULES_BYTES)
}
