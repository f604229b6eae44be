//! The cached list of a project's secret files. It holds their names, and never their values.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use hookward_sys::fs::FileStatus;
use hookward_sys::{clock, path};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use super::{Gap, custom};
use crate::policy::context::Context;

const FORMAT: u32 = 3;
/// After this long the whole tree is walked again.
const LIFETIME_SECONDS: u64 = 600;
/// The longest tick of a file system's clock that is allowed for.
const CLOCK_TICK_MILLIS: u64 = 20;
/// Stands for a change time that cannot be relied on, so that the folder is read again.
const UNKNOWN_TIME: i64 = 0;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// The kinds of file that are read for values. Each has its own limits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// A file such as `.env.example`, whose values are public.
    Template,
    /// A file such as `.env`.
    Dotenv,
    /// Any other file that a built-in rule names.
    Credentials,
    /// A file that only a policy's pattern names.
    Custom,
    /// One of the person's own, outside the project.
    Home,
    /// A dotenv file in a build folder. It gets no mask, which would keep a build from cleaning up.
    Built,
    /// A key that git tracks among the tests. Its values are no secrets.
    Fixture,
}

/// The secret files below one root. Every name is relative to the root, which is itself `""`, and
/// is percent-encoded, since a path need not be UTF-8.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    format: u32,
    /// When the whole tree was last walked, in seconds since 1970.
    pub walked: u64,
    /// The policy's secret patterns at that time, one to a line.
    pub rules: String,
    /// The watched folders, each with its change time in nanoseconds.
    pub folders: BTreeMap<String, i64>,
    /// The files that built-in rules name.
    pub files: BTreeMap<Kind, BTreeSet<String>>,
    /// The files that only the policy's patterns name.
    pub custom: Vec<custom::File>,
    /// The groups of custom files of which some are left out.
    pub cut_groups: BTreeSet<String>,
    /// The topmost folders that the policy's patterns make secret as a whole, and every custom file
    /// outside them. It is cut off just past [`super::search::MAX_FILES`].
    pub custom_places: BTreeSet<String>,
    /// The folders that could not be listed.
    pub unreadable_folders: BTreeSet<String>,
    /// Whether the limit on files of one kind was reached.
    pub has_more_files: bool,
    /// Whether the search stopped before the end of the tree.
    pub has_more_entries: bool,
}

/// Returns the name under which a relative path is listed.
pub fn encoded(path: &Path) -> String {
    percent_encode(path::as_bytes(path), ESCAPED).to_string()
}

/// Returns the relative path that a listed name stands for.
pub fn decoded(name: &str) -> PathBuf {
    path::from_vec(percent_decode_str(name).collect())
}

fn parent_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Returns a folder's change time in nanoseconds. A time counts as unknown if it is so recent that
/// another change could come within the same tick of the clock.
pub fn changed_at(folder: &Path) -> i64 {
    let Ok(time) = fs::metadata(folder).map(|metadata| metadata.changed_at()) else {
        return UNKNOWN_TIME;
    };
    let nanoseconds = time.seconds.saturating_mul(1_000_000_000) + time.nanoseconds;
    if clock::now_millis().abs_diff(nanoseconds as u64 / 1_000_000) < CLOCK_TICK_MILLIS {
        return UNKNOWN_TIME;
    }
    nanoseconds
}

impl List {
    /// Returns an empty list for a walk that starts now.
    pub fn new(rules: String) -> Self {
        Self {
            format: FORMAT,
            walked: clock::now(),
            rules,
            ..Self::default()
        }
    }

    /// Tells whether a cached list is recent, and was made under these patterns.
    pub fn is_reusable(&self, rules: &str) -> bool {
        self.format == FORMAT
            && self.rules == rules
            && clock::now().abs_diff(self.walked) < LIFETIME_SECONDS
            && self.folders.contains_key("")
    }

    /// Returns the watched folders that may have changed since they were read.
    pub fn changed_folders(&self, root: &Path) -> Vec<String> {
        let mut changed = Vec::new();
        for (folder, &time) in &self.folders {
            if time == UNKNOWN_TIME || changed_at(&root.join(decoded(folder))) != time {
                changed.push(folder.clone());
            }
        }
        changed
    }

    /// Returns the listed files, the shallowest first, and adds what was left out to `gaps`.
    pub fn paths(
        &self,
        context: &Context,
        root: &Path,
        gaps: &mut Vec<Gap>,
    ) -> Vec<(Kind, PathBuf)> {
        let display = |name: &String| context.display(&root.join(decoded(name)));
        for name in &self.unreadable_folders {
            gaps.push(Gap::UnreadableFolder {
                folder: display(name),
            });
        }
        for name in &self.cut_groups {
            let place = if name.is_empty() {
                "the project".into()
            } else {
                display(name)
            };
            gaps.push(Gap::Data { place });
        }
        gaps.extend(self.has_more_files.then_some(Gap::TooManyFiles));
        gaps.extend(self.has_more_entries.then_some(Gap::TooManyEntries));

        let mut names: Vec<(Kind, &String)> = Vec::new();
        for (kind, files) in &self.files {
            names.extend(files.iter().map(|name| (*kind, name)));
        }
        names.sort_by_cached_key(|(_, name)| name.matches('/').count());
        names.extend(self.custom.iter().map(|file| (Kind::Custom, &file.name)));
        names
            .into_iter()
            .map(|(kind, name)| (kind, root.join(decoded(name))))
            .collect()
    }

    /// Removes the files that lie directly in this folder.
    pub fn forget_files_in(&mut self, folder: &str) {
        for files in self.files.values_mut() {
            files.retain(|name| parent_of(name) != folder);
        }
        self.custom.retain(|file| parent_of(&file.name) != folder);
    }

    /// Adds a custom file or a secret folder to the complete list of them.
    pub fn add_custom_place(&mut self, name: String) {
        if self.custom_places.len() <= super::search::MAX_FILES {
            self.custom_places.insert(name);
        }
    }
}
