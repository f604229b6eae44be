//! Walking a folder for the files that policy may care about.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use hookward_analysis::limits::{Error, Result};

use crate::policy::context::Context;
use crate::repo::project::work_tree_of;
use crate::repo::{Found, Kind, Selection, Tracked, is_dependency_folder};

/// One finding decides. A survey goes on a little further only so that its message can name what else to leave out.
const MAX_FINDINGS: usize = 100;
const MAX_ENTRIES_AFTER_FINDING: usize = 500;
const MAX_PROJECT_ENTRIES_AFTER_FINDING: usize = 50_000;

/// A walk from above the home looks here first.
const LIKELY_HOME_FOLDERS: [&str; 5] = [".ssh", ".aws", ".gnupg", ".kube", ".docker"];

pub struct Entry<'a> {
    /// The folder that holds it, with links resolved.
    pub folder: &'a Path,
    /// From the top of the walk, byte for byte.
    pub relative_path: &'a Path,
    /// The same as text, for matching patterns. It names no file if the path is not UTF-8.
    pub relative: &'a str,
    pub name: &'a str,
    pub kind: Kind,
    pub depth: usize,
    /// False only if no rule can apply to it.
    pub is_candidate: bool,
}

impl Entry<'_> {
    pub fn path(&self) -> PathBuf {
        self.folder
            .join(self.relative_path.file_name().unwrap_or_default())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Enter,
    Skip,
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    Whole,
    /// The survey ended early, after a finding.
    Partial,
}

/// Offers `is_finding` the notable files under `root` that the selection takes, judged as if `root` were at `seen_as`.
pub fn survey(
    context: &Context,
    root: &Path,
    seen_as: &Path,
    selection: &Rc<Selection>,
    is_finding: &mut dyn FnMut(&Found) -> bool,
) -> Result<Coverage> {
    let key = (root.to_owned(), seen_as.to_owned(), Rc::clone(selection));
    let known = context.disk.surveys.borrow().get(&key).cloned();
    if let Some(known) = known {
        let has_more = known
            .iter()
            .filter(|found| is_finding(found))
            .nth(MAX_FINDINGS)
            .is_some();
        return Ok(if has_more {
            Coverage::Partial
        } else {
            Coverage::Whole
        });
    }
    let in_project =
        root.starts_with(&context.project.root) && !context.dirs.home.starts_with(root);
    let mut entries_left = if in_project {
        MAX_PROJECT_ENTRIES_AFTER_FINDING
    } else {
        MAX_ENTRIES_AFTER_FINDING
    };
    let (mut taken, mut findings, mut coverage) = (Vec::new(), 0, Coverage::Whole);
    walk(context, root, seen_as, selection, &mut |entry| {
        if findings >= MAX_FINDINGS || entries_left == 0 {
            coverage = Coverage::Partial;
            return Ok(Step::Stop);
        }
        entries_left -= usize::from(findings > 0);
        if entry.kind != Kind::Folder && entry.is_candidate {
            let found = Found {
                path: entry.path(),
                relative: entry.relative_path.to_owned(),
                kind: entry.kind,
            };
            if selection.takes(&context.disk, &found.path, entry.relative) {
                findings += usize::from(is_finding(&found));
                taken.push(found);
            }
        }
        Ok(Step::Enter)
    })?;
    if coverage == Coverage::Whole {
        context.disk.surveys.borrow_mut().insert(key, taken.into());
    }
    Ok(coverage)
}

/// Visits every file, and every folder that the selection enters. Dependency folders are visited but not entered.
pub fn walk(
    context: &Context,
    root: &Path,
    seen_as: &Path,
    selection: &Selection,
    visit: &mut dyn FnMut(&Entry) -> Result<Step>,
) -> Result<()> {
    context.disk.start_listing();
    let likely = likely_places(context, root);
    let pending = vec![Folder {
        path: root.to_owned(),
        relative: Vec::new(),
        depth: 1,
    }];
    let mut walk = Walk {
        context,
        root,
        seen_as,
        selection,
        visit,
        pending,
        followed: HashSet::from([root.to_owned()]),
    };
    while let Some(folder) = walk.pending.pop() {
        let first_new = walk.pending.len();
        if selection.max_depth.is_none_or(|most| folder.depth <= most)
            && walk.visit_folder(&folder)? == Step::Stop
        {
            break;
        }
        if likely.iter().any(|place| place.starts_with(&folder.path)) {
            let rank = |next: &Folder| {
                likely
                    .iter()
                    .position(|place| place.starts_with(&next.path))
            };
            walk.pending[first_new..].sort_by_cached_key(|next| rank(next).map(Reverse));
        }
    }
    Ok(())
}

/// The folders below `root` that most often hold a secret, the likeliest first.
fn likely_places(context: &Context, root: &Path) -> Vec<PathBuf> {
    let (home, project) = (&context.dirs.home, &context.project.root);
    if !home.starts_with(root) && (project == root || !project.starts_with(root)) {
        return Vec::new();
    }
    let mut dirs = vec![PathBuf::from("/proc")];
    dirs.extend(LIKELY_HOME_FOLDERS.map(|name| home.join(name)));
    dirs.extend([project.clone(), home.join(".config"), "/etc".into()]);
    dirs
}

struct Folder {
    path: PathBuf,
    /// Empty, or with a final `/`.
    relative: Vec<u8>,
    /// That of its entries.
    depth: usize,
}

struct Walk<'a> {
    context: &'a Context,
    root: &'a Path,
    seen_as: &'a Path,
    selection: &'a Selection,
    visit: &'a mut dyn FnMut(&Entry) -> Result<Step>,
    pending: Vec<Folder>,
    followed: HashSet<PathBuf>,
}

impl Walk<'_> {
    fn visit_folder(&mut self, folder: &Folder) -> Result<Step> {
        let (context, selection) = (self.context, self.selection);
        let listing = match list(&folder.path, self.root) {
            Ok(listing) => listing,
            Err(error) => return self.pass_over(&folder.path, &error),
        };
        let moved = (self.seen_as != self.root)
            .then(|| self.seen_as.join(OsStr::from_bytes(&folder.relative)));
        let watch = context
            .policy
            .prefilter(moved.as_deref().unwrap_or(&folder.path));
        let mut relative_bytes = folder.relative.clone();
        let mut relative = OsStr::from_bytes(&folder.relative)
            .to_string_lossy()
            .into_owned();
        let prefix_length = relative.len();
        for item in listing {
            // Only a glance ends here, and its caller is told so.
            if !context.disk.takes_entry()? {
                return Ok(Step::Stop);
            }
            let (file_name, own_kind) = match item {
                Ok(item) => item,
                Err(error) => {
                    self.pass_over(&folder.path, &error)?;
                    continue;
                }
            };
            let name = file_name.to_string_lossy();
            relative.truncate(prefix_length);
            relative.push_str(&name);
            relative_bytes.truncate(folder.relative.len());
            relative_bytes.extend(file_name.as_bytes());
            let is_link = own_kind == Kind::Link;
            let kind = match is_link && selection.follow_links {
                true if folder.path.join(&file_name).is_dir() => Kind::Folder,
                true => Kind::File,
                false => own_kind,
            };
            let inside = (kind == Kind::Folder).then(|| folder.path.join(&file_name));
            if inside
                .as_ref()
                .is_some_and(|path| !selection.enters(&context.disk, path, &relative))
            {
                continue;
            }
            let step = (self.visit)(&Entry {
                folder: &folder.path,
                relative_path: Path::new(OsStr::from_bytes(&relative_bytes)),
                relative: &relative,
                name: &name,
                kind,
                depth: folder.depth,
                is_candidate: is_link || (kind == Kind::File && watch.is_candidate(&name)),
            })?;
            match (step, inside) {
                (Step::Stop, _) => return Ok(Step::Stop),
                (Step::Enter, Some(inside)) if !holds_nothing_guarded(context, &inside, &name) => {
                    let path = if is_link {
                        context.disk.real(&inside, true)
                    } else {
                        inside
                    };
                    if !is_link || self.followed.insert(path.clone()) {
                        let relative = [&relative_bytes, b"/".as_slice()].concat();
                        self.pending.push(Folder {
                            path,
                            relative,
                            depth: folder.depth + 1,
                        });
                    }
                }
                _ => {}
            }
        }
        Ok(Step::Enter)
    }

    /// What cannot be listed may be left out only if the command will not get at it either.
    fn pass_over(&self, folder: &Path, error: &io::Error) -> Result<Step> {
        let is_out_of_reach = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => true,
            io::ErrorKind::PermissionDenied => {
                // Git opens tracked files by name, for which it need not list their folder.
                let is_open_to_git = self.selection.tracked == Tracked::Only
                    && folder.join(".").metadata().is_ok()
                    && self.context.disk.may_track_below(folder);
                !is_open_to_git && !self.context.disk.may_gain_access(self.root, folder)
            }
            _ => false,
        };
        if is_out_of_reach {
            return Ok(Step::Skip);
        }
        Err(Error {
            rule: "unreadable-folder",
            cause: format!(
                "the command may get into {}, which Hookward cannot list: {error}",
                self.context.display(folder)
            ),
            instead: "Name the files that you need, leave that folder out, run `chmod` in a call of its own, or ask the person to do it.",
        })
    }
}

type Listing = Box<dyn Iterator<Item = io::Result<(OsString, Kind)>>>;

fn list(folder: &Path, root: &Path) -> io::Result<Listing> {
    if let Some(entries) = kernel_folder_entries(folder, root) {
        return Ok(Box::new(
            entries.iter().map(|(name, kind)| Ok((name.into(), *kind))),
        ));
    }
    Ok(Box::new(fs::read_dir(folder)?.map(|entry| {
        let entry = entry?;
        let kind = match entry.file_type()? {
            found if found.is_symlink() => Kind::Link,
            found if found.is_dir() => Kind::Folder,
            _ => Kind::File,
        };
        Ok((entry.file_name(), kind))
    })))
}

/// Stands in for the kernel's large, ever-changing folders when a walk comes to them from outside. All that matters in
/// them is that each process shows its environment, and that `/dev/shm` is an ordinary folder.
fn kernel_folder_entries(folder: &Path, root: &Path) -> Option<&'static [(&'static str, Kind)]> {
    let top = ["/proc", "/sys", "/dev"]
        .into_iter()
        .find(|top| folder.starts_with(top))?;
    if root.starts_with(top) || folder.starts_with("/dev/shm") {
        return None;
    }
    Some(match folder.to_str() {
        Some("/proc") => &[("1", Kind::Folder)],
        Some("/dev") => &[("shm", Kind::Folder)],
        _ if top == "/proc" => &[("environ", Kind::File)],
        _ => &[],
    })
}

fn holds_nothing_guarded(context: &Context, folder: &Path, name: &str) -> bool {
    let in_git = folder
        .parent()
        .is_some_and(|parent| parent.ends_with(".git"));
    let in_work_tree = || folder.parent().and_then(work_tree_of).is_some();
    (in_git && name != "hooks")
        || (is_dependency_folder(name, true)
            && (is_dependency_folder(name, false) || in_work_tree())
            && !context.policy.mentions_folder(name))
}
