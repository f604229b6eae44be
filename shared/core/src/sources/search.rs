//! Searches a project's folders for secret files, to bring the cached list up to date.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use hookward_analysis::disk::walk::is_dependency_folder;
use hookward_policy::{BUILD_FOLDERS, Class, Format, NOT_SECRET, listed};
use hookward_support::glob;
use hookward_sys::fs::FileStatus;

use super::custom;
use super::list::{Kind, List, changed_at, decoded, encoded};
use crate::policy::Location;
use crate::policy::builtin::Anchors;
use crate::policy::context::Context;
use crate::storage;

/// The most files and folders that one search looks at.
pub const MAX_ENTRIES: usize = 500_000;
/// The most secret files of one kind that are listed.
pub const MAX_FILES: usize = 4096;
/// The most folders whose change time each call checks.
const MAX_WATCHED_FOLDERS: usize = 128;
/// Past this many groups with left-out files, the list names the project as a whole, and so stays
/// small.
const MAX_NAMED_GROUPS: usize = 16;
/// Enough for `dist/.env` and `.next/standalone/.env`.
const MAX_BUILD_DEPTH: usize = 2;

/// One pass over some folders, which brings a list up to date.
pub struct Search<'a> {
    context: &'a Context,
    root: &'a Path,
    list: &'a mut List,
    built_in: Anchors,
    /// Whether the list started empty, so that every folder must be read.
    is_full_walk: bool,
    entries_left: usize,
    /// How many custom files of each group have been measured.
    candidates: HashMap<String, usize>,
}

impl<'a> Search<'a> {
    /// Prepares a search below `root` that updates `list`.
    pub fn new(context: &'a Context, root: &'a Path, list: &'a mut List) -> Self {
        Self {
            context,
            root,
            built_in: Anchors::new(&context.dirs, &context.project),
            is_full_walk: list.folders.is_empty(),
            list,
            entries_left: MAX_ENTRIES,
            candidates: HashMap::new(),
        }
    }

    /// Reads the root folder, and none below it.
    pub fn run_in_root_only(mut self) {
        self.read_folder("", None);
        self.finish();
    }

    /// Reads these folders again, and every folder below them that is new.
    pub fn run(mut self, stale: Vec<String>) {
        let mut pending = VecDeque::new();
        for folder in stale {
            pending.push_back((self.secret_folder_around(&folder), folder));
        }
        while let Some((secret_folder, folder)) = pending.pop_front() {
            if self.entries_left == 0 {
                self.list.has_more_entries = true;
                break;
            }
            let was_watched = self.list.folders.contains_key(&folder);
            // The many folders of a build must not take the places of the project's own.
            let has_place =
                self.list.folders.len() < MAX_WATCHED_FOLDERS && build_depth(&folder) <= 1;
            if was_watched || has_place {
                self.list
                    .folders
                    .insert(folder.clone(), changed_at(&self.path(&folder)));
            }
            let secret_folder = secret_folder
                .or_else(|| self.is_secret_as_a_whole(&folder).then(|| folder.clone()));
            if secret_folder.as_ref() == Some(&folder) {
                self.list.add_custom_place(folder.clone());
            }
            for below in self.read_folder(&folder, secret_folder.as_deref()) {
                let is_new = || {
                    !self.list.folders.contains_key(&below)
                        && (!was_watched || self.is_recent(&below))
                };
                if self.is_full_walk || is_new() {
                    pending.push_back((secret_folder.clone(), below));
                }
            }
        }
        self.finish();
    }

    /// Applies the limits on custom files.
    fn finish(self) {
        let list = self.list;
        list.custom = custom::choose(std::mem::take(&mut list.custom), &mut list.cut_groups);
        if list.cut_groups.len() > MAX_NAMED_GROUPS {
            list.cut_groups = BTreeSet::from([String::new()]);
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(decoded(name))
    }

    /// Tells whether the folder may have changed since the whole tree was walked.
    fn is_recent(&self, folder: &str) -> bool {
        fs::metadata(self.path(folder)).map_or(true, |metadata| {
            metadata.changed_at().seconds as u64 >= self.list.walked
        })
    }

    fn is_secret_as_a_whole(&self, folder: &str) -> bool {
        // Only a pattern for the whole folder can match a name that no file has.
        !self.list.rules.is_empty()
            && self
                .context
                .policy
                .names_secret(&self.path(folder).join("\0"))
    }

    /// Returns the topmost folder above this one that is secret as a whole.
    fn secret_folder_around(&self, folder: &str) -> Option<String> {
        let mut above = folder.match_indices('/').map(|(at, _)| &folder[..at]);
        above
            .find(|above| self.is_secret_as_a_whole(above))
            .map(str::to_owned)
    }

    /// Lists a folder's secret files, and returns the subfolders to enter. `secret_folder` is the
    /// topmost folder at or above it that is secret as a whole.
    fn read_folder(&mut self, folder: &str, secret_folder: Option<&str>) -> Vec<String> {
        self.list.unreadable_folders.remove(folder);
        let mut folders = Vec::new();
        if self
            .read_entries(folder, secret_folder, &mut folders)
            .is_err()
            // A build that ran in a container often leaves folders that belong to root.
            && build_depth(folder) == 0
        {
            self.list.unreadable_folders.insert(folder.to_owned());
        }
        folders
    }

    fn read_entries(
        &mut self,
        folder: &str,
        secret_folder: Option<&str>,
        folders: &mut Vec<String>,
    ) -> io::Result<()> {
        let path = self.path(folder);
        // If it cannot be listed, the files that were seen in it earlier stay on the list.
        let entries = storage::if_present(fs::read_dir(&path))?;
        if !self.is_full_walk {
            self.list.forget_files_in(folder);
        }
        let Some(entries) = entries else {
            self.list.folders.remove(folder);
            return Ok(());
        };
        let prefilter = self.context.policy.prefilter(&path);
        let inside = decoded(folder);
        let build_depth = build_depth(folder);
        for entry in entries {
            if self.entries_left == 0 {
                self.list.has_more_entries = true;
                break;
            }
            self.entries_left -= 1;
            let entry = entry?;
            let Some(file_type) = storage::if_present(entry.file_type())? else {
                continue;
            };
            let file_name = entry.file_name();
            let name = file_name.to_string_lossy();
            if file_type.is_dir() {
                if name != ".git"
                    && !is_dependency_folder(&name, false)
                    && build_depth < MAX_BUILD_DEPTH
                {
                    folders.push(encoded(&inside.join(&file_name)));
                }
            } else if prefilter.is_candidate(&name) {
                let file = inside.join(&file_name);
                if build_depth == 0 {
                    self.add_file(&file, folder, secret_folder);
                } else if self.built_in_kind(&self.root.join(&file)) == Some(Kind::Dotenv) {
                    self.add_of_kind(Kind::Built, &file);
                }
            }
        }
        Ok(())
    }

    /// Lists the file if a built-in rule or a policy's pattern makes it secret.
    fn add_file(&mut self, inside: &Path, folder: &str, secret_folder: Option<&str>) {
        let path = self.root.join(inside);
        if let Some(kind) = self.built_in_kind(&path) {
            return self.add_of_kind(kind, inside);
        }
        if secret_folder.is_none() && self.context.policy.names_secret(&path) {
            self.list.add_custom_place(encoded(inside));
        }
        let group = secret_folder.unwrap_or(folder);
        let measured = self.candidates.entry(group.to_owned()).or_default();
        if *measured == custom::MAX_CANDIDATES {
            self.list.cut_groups.insert(group.to_owned());
        } else if self.context.policy.names_secret(&path) {
            *measured += 1;
            // A file that cannot be measured stays a candidate, so that reading it reports the
            // cause.
            let bytes = fs::metadata(&path).map_or(0, |metadata| metadata.len());
            self.list.custom.push(custom::File {
                bytes,
                name: encoded(inside),
                group: group.to_owned(),
            });
        }
    }

    fn add_of_kind(&mut self, kind: Kind, inside: &Path) {
        let files = self.list.files.entry(kind).or_default();
        if files.len() < MAX_FILES {
            files.insert(encoded(inside));
        } else if !matches!(kind, Kind::Template | Kind::Built) {
            self.list.has_more_files = true;
        }
    }

    fn built_in_kind(&self, path: &Path) -> Option<Kind> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        if name.contains(".env") && glob::matches_any(NOT_SECRET, &name) {
            return Some(Kind::Template);
        }
        let rule = self.built_in.rules_naming(path, Class::Secret).next()?;
        let Context { policy, disk, .. } = self.context;
        if rule.format == Format::Any
            && policy.is_tracked_fixture(disk, path)
            && policy
                .protection(disk, path, Class::Secret, Location::OnDisk)
                .is_none()
        {
            return Some(Kind::Fixture);
        }
        let is_dotenv = [".env", ".dev.vars", ".flaskenv", ".secrets"]
            .iter()
            .any(|mark| name.contains(mark));
        Some(if is_dotenv {
            Kind::Dotenv
        } else {
            Kind::Credentials
        })
    }
}

/// Returns 1 for a build folder, 2 for a folder in one and so on, and 0 for any other.
fn build_depth(folder: &str) -> usize {
    let names = folder.split('/');
    names
        .skip_while(|name| !listed(BUILD_FOLDERS, name))
        .count()
}
