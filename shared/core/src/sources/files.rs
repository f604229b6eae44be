//! The project's secret files, without a walk of the tree on each call.
//!
//! A list of their names is kept with the change times of the shallowest folders. A call looks again only at
//! those that changed; the whole tree is walked when the list is ten minutes old.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hookward_policy::{Class, NOT_SECRET};
use hookward_support::glob;
use hookward_sys::clock;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use super::{Gap, cache, custom};
use crate::policy::builtin::Anchors;
use crate::policy::context::Context;
use crate::repo::is_dependency_folder;
use crate::storage;

const FORMAT: u32 = 2;
const MAX_WATCHED_FOLDERS: usize = 128;
const LIFETIME_SECONDS: u64 = 600;
pub const MAX_ENTRIES: usize = 500_000;
/// Of each kind.
pub const MAX_FILES: usize = 4096;
/// Past this many groups with left-out files, the list names the project as a whole, and so stays small.
const MAX_NAMED_GROUPS: usize = 16;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Template,
    Dotenv,
    /// Any other file that a built-in rule names.
    Credentials,
    /// A file that only a policy's pattern names.
    Custom,
    /// One of the person's own, outside the project.
    Home,
}

/// Every name is relative to the project's root, and percent-encoded, since a path need not be UTF-8.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct List {
    format: u32,
    walked: u64,
    /// The rules under which it was made.
    rules: String,
    /// Each with its change time in nanoseconds.
    folders: BTreeMap<String, i64>,
    files: BTreeMap<Kind, BTreeSet<String>>,
    custom: Vec<custom::File>,
    /// The groups of custom files of which some are left out.
    cut_groups: BTreeSet<String>,
    unreadable_folders: BTreeSet<String>,
    has_more_files: bool,
    has_more_entries: bool,
}

fn encoded(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string()
}

fn decoded(name: &str) -> PathBuf {
    OsString::from_vec(percent_decode_str(name).collect()).into()
}

fn parent_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Its secret files and dotenv templates, the shallowest first. A linked work tree often uses its main checkout's.
pub fn of_project(context: &Context, cwd: &Path, gaps: &mut Vec<Gap>) -> Vec<(Kind, PathBuf)> {
    let (root, main_root) = (&context.project.root, context.project.main_root());
    let list = current_list(context, root);
    let mut paths = list.paths(context, root, gaps);
    if !cwd
        .strip_prefix(root)
        .is_ok_and(|inside| list.folders.contains_key(&encoded(inside)))
    {
        let mut here = List::default();
        let mut search = Search::new(context, cwd, &mut here);
        search.read_folder("", None);
        search.finish();
        // The person's files are not all the project's business, so only the project's list reports gaps.
        paths.extend(here.paths(context, cwd, &mut Vec::new()));
    }
    if main_root != root {
        paths.extend(current_list(context, main_root).paths(context, main_root, gaps));
    }
    paths
}

fn current_list(context: &Context, root: &Path) -> List {
    let file = cache::file(context, root, "json");
    let (now, rules) = (
        clock::now(),
        context
            .policy
            .secret_patterns()
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let kept = cache::load(&file).filter(|list: &List| {
        let is_fresh = now.abs_diff(list.walked) < LIFETIME_SECONDS;
        list.format == FORMAT && list.rules == rules && is_fresh && list.folders.contains_key("")
    });
    let (mut list, stale) = match kept {
        Some(list) => {
            let stale = list.changed_folders(root);
            (list, stale)
        }
        None => (
            List {
                format: FORMAT,
                walked: now,
                rules,
                ..List::default()
            },
            vec![String::new()],
        ),
    };
    if !stale.is_empty() {
        let before = list.clone();
        Search::new(context, root, &mut list).run(stale);
        if list != before {
            cache::store(&file, &list);
        }
    }
    list
}

/// 0 for a time that is unknown, or so recent that another change could come within the same tick of the disk's clock.
fn changed_at(folder: &Path) -> i64 {
    let time = fs::metadata(folder).map_or(0, |found| {
        found.ctime().saturating_mul(1_000_000_000) + found.ctime_nsec()
    });
    if clock::now_millis().abs_diff(time as u64 / 1_000_000) < 20 {
        0
    } else {
        time
    }
}

impl List {
    fn changed_folders(&self, root: &Path) -> Vec<String> {
        let has_changed = |(folder, time): &(&String, &i64)| {
            **time == 0 || changed_at(&root.join(decoded(folder))) != **time
        };
        self.folders
            .iter()
            .filter(has_changed)
            .map(|(folder, _)| folder.clone())
            .collect()
    }

    fn paths(&self, context: &Context, root: &Path, gaps: &mut Vec<Gap>) -> Vec<(Kind, PathBuf)> {
        let shown = |name: &String| context.display(&root.join(decoded(name)));
        gaps.extend(
            self.unreadable_folders
                .iter()
                .map(|name| Gap::UnreadableFolder {
                    folder: shown(name),
                }),
        );
        gaps.extend(self.cut_groups.iter().map(|name| Gap::Data {
            place: if name.is_empty() {
                "the project".into()
            } else {
                shown(name)
            },
        }));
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

    fn forget_files_in(&mut self, folder: &str) {
        for files in self.files.values_mut() {
            files.retain(|name| parent_of(name) != folder);
        }
        self.custom.retain(|file| parent_of(&file.name) != folder);
    }
}

/// One pass over some folders, which brings a list up to date.
struct Search<'a> {
    context: &'a Context,
    root: &'a Path,
    list: &'a mut List,
    built_in: Anchors,
    /// Whether the list started empty.
    is_first: bool,
    entries_left: usize,
    /// How many custom files of each group have been measured.
    candidates: HashMap<String, usize>,
}

impl<'a> Search<'a> {
    fn new(context: &'a Context, root: &'a Path, list: &'a mut List) -> Self {
        let (built_in, is_first) = (
            Anchors::new(&context.dirs, &context.project),
            list.folders.is_empty(),
        );
        Self {
            context,
            root,
            list,
            built_in,
            is_first,
            entries_left: MAX_ENTRIES,
            candidates: HashMap::new(),
        }
    }

    /// Reads these folders again, and every folder below them that is new.
    fn run(mut self, stale: Vec<String>) {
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
            if was_watched || self.list.folders.len() < MAX_WATCHED_FOLDERS {
                self.list
                    .folders
                    .insert(folder.clone(), changed_at(&self.path(&folder)));
            }
            let secret_folder = secret_folder
                .or_else(|| self.is_secret_as_a_whole(&folder).then(|| folder.clone()));
            for below in self.read_folder(&folder, secret_folder.as_deref()) {
                let is_new = || {
                    !self.list.folders.contains_key(&below)
                        && (!was_watched || self.is_recent(&below))
                };
                if self.is_first || is_new() {
                    pending.push_back((secret_folder.clone(), below));
                }
            }
        }
        self.finish();
    }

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

    /// Whether the folder may have changed since the whole tree was walked.
    fn is_recent(&self, folder: &str) -> bool {
        fs::metadata(self.path(folder))
            .map_or(true, |found| found.ctime() as u64 >= self.list.walked)
    }

    fn is_secret_as_a_whole(&self, folder: &str) -> bool {
        // Only a pattern for the whole folder can match a name that no file has.
        !self.list.rules.is_empty()
            && self
                .context
                .policy
                .names_secret(&self.path(folder).join("\0"))
    }

    /// The topmost folder above this one that is secret as a whole.
    fn secret_folder_around(&self, folder: &str) -> Option<String> {
        let mut above = folder.match_indices('/').map(|(at, _)| &folder[..at]);
        above
            .find(|above| self.is_secret_as_a_whole(above))
            .map(str::to_owned)
    }

    /// Notes a folder's secret files, and returns the folders to enter.
    fn read_folder(&mut self, folder: &str, secret_folder: Option<&str>) -> Vec<String> {
        self.list.unreadable_folders.remove(folder);
        let mut folders = Vec::new();
        if self
            .read_entries(folder, secret_folder, &mut folders)
            .is_err()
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
        if !self.is_first {
            self.list.forget_files_in(folder);
        }
        let Some(entries) = entries else {
            self.list.folders.remove(folder);
            return Ok(());
        };
        let (watch, inside) = (self.context.policy.prefilter(&path), decoded(folder));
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
                if name != ".git" && !is_dependency_folder(&name, true) {
                    folders.push(encoded(&inside.join(&file_name)));
                }
            } else if watch.is_candidate(&name) {
                self.note_file(&inside.join(&file_name), folder, secret_folder);
            }
        }
        Ok(())
    }

    fn note_file(&mut self, inside: &Path, folder: &str, secret_folder: Option<&str>) {
        let path = self.root.join(inside);
        if let Some(kind) = self.built_in_kind(&path) {
            let files = self.list.files.entry(kind).or_default();
            if files.len() < MAX_FILES {
                files.insert(encoded(inside));
            } else if kind != Kind::Template {
                self.list.has_more_files = true;
            }
            return;
        }
        let group = secret_folder.unwrap_or(folder);
        let measured = self.candidates.entry(group.to_owned()).or_default();
        if *measured == custom::MAX_CANDIDATES {
            self.list.cut_groups.insert(group.to_owned());
        } else if self.context.policy.names_secret(&path) {
            *measured += 1;
            // A file that cannot be measured stays a candidate, so that reading it reports the cause.
            let bytes = fs::metadata(&path).map_or(0, |found| found.len());
            self.list.custom.push(custom::File {
                bytes,
                name: encoded(inside),
                group: group.to_owned(),
            });
        }
    }

    fn built_in_kind(&self, path: &Path) -> Option<Kind> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        if name.contains(".env") && glob::matches_any(NOT_SECRET, &name) {
            return Some(Kind::Template);
        }
        self.built_in.rules_naming(path, Class::Secret).next()?;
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
