//! The disk as one call sees it: with the links that the call itself makes, and nothing read twice.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::limits::{Budget, Result};

use super::git_index::Index;
use super::ignore_files::Ignores;
use super::{Found, IgnoreMatch, IgnoreRules, Selection, Tracking};
use crate::repo::project::GitDirs;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

const GLANCE_ENTRIES: usize = 5_000;

type WorkTree = Rc<(PathBuf, GitDirs)>;
type SurveyKey = (PathBuf, PathBuf, Rc<Selection>);

pub struct Disk {
    pub entries: Budget,
    /// During a glance, how many more folder entries the current glob or walk takes.
    glance_left: Cell<Option<usize>>,
    was_cut: Cell<bool>,
    planned_links: RefCell<HashMap<PathBuf, PathBuf>>,
    /// From here on, the command that is being analysed may run as another user.
    is_elevated: Cell<bool>,
    /// The paths that the call hands to a program running as another user.
    elevated_paths: RefCell<HashSet<PathBuf>>,
    /// The paths whose mode the call changes.
    chmod_paths: RefCell<Vec<PathBuf>>,
    /// The latest path that was found to be no link and to lie under none. Most paths share its start.
    without_links: RefCell<Vec<u8>>,
    ignores: RefCell<Ignores>,
    work_trees: RefCell<HashMap<PathBuf, Option<WorkTree>>>,
    indexes: RefCell<HashMap<PathBuf, Index>>,
    /// The call may add ignore rules before it acts on what is ignored.
    ignore_rules_may_grow: Cell<bool>,
    pub(crate) surveys: RefCell<HashMap<SurveyKey, Rc<[Found]>>>,
}

impl Disk {
    pub fn new(home: &Path) -> Self {
        Self {
            entries: Budget::folder_entries(),
            glance_left: Cell::default(),
            was_cut: Cell::default(),
            planned_links: RefCell::default(),
            is_elevated: Cell::default(),
            elevated_paths: RefCell::default(),
            chmod_paths: RefCell::default(),
            without_links: RefCell::default(),
            ignores: RefCell::new(Ignores::new(home)),
            work_trees: RefCell::default(),
            indexes: RefCell::default(),
            ignore_rules_may_grow: Cell::default(),
            surveys: RefCell::default(),
        }
    }

    /// Runs `work` with its globs and listings cut short in a large tree. Says whether they were.
    pub fn with_entry_limit<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        self.glance_left.set(Some(GLANCE_ENTRIES));
        let done = work();
        self.glance_left.take();
        let was_cut = self.was_cut.take();
        if was_cut {
            self.planned_links.take();
        }
        (done, was_cut)
    }

    /// A large glob or walk takes nothing from the next.
    pub fn start_listing(&self) {
        self.glance_left.update(|left| left.map(|_| GLANCE_ENTRIES));
    }

    /// Counts one entry of a folder. False once a glance has had enough.
    pub fn takes_entry(&self) -> Result<bool> {
        self.glance_left
            .update(|left| left.map(|left| left.saturating_sub(1)));
        let has_enough = self.glance_left.get() == Some(0);
        self.was_cut.update(|was_cut| was_cut || has_enough);
        self.entries.spend(1).map(|()| !has_enough)
    }

    pub fn plan_link(&self, link: &Path, target: PathBuf) {
        let link = self.real(link, false);
        self.planned_links.borrow_mut().insert(link, target);
    }

    /// The call starts a program as another user. Any walk for the rest of its analysis may be that program's.
    pub fn plan_elevation(&self) {
        self.is_elevated.set(true);
    }

    /// The analysis is over, so only the paths given to [`Disk::plan_elevated_path`] still count as elevated.
    pub fn end_elevation(&self) {
        self.is_elevated.set(false);
    }

    pub fn plan_elevated_path(&self, path: &Path) {
        let resolved = [self.real(path, true), self.real(path, false)];
        self.elevated_paths.borrow_mut().extend(resolved);
    }

    pub fn plan_chmod(&self, path: &Path) {
        // A part that could not be worked out may be anything in the folder before it.
        let known = path
            .ancestors()
            .find(|part| !part.to_string_lossy().contains(char::REPLACEMENT_CHARACTER));
        let real = self.real(known.unwrap_or(path), true);
        self.chmod_paths.borrow_mut().push(real);
    }

    /// Whether a command that walks from `root` may get into a folder that is closed to this process.
    pub fn may_gain_access(&self, root: &Path, folder: &Path) -> bool {
        let is_ours = || {
            folder.metadata().map_or(true, |found| {
                found.uid() == rustix::process::geteuid().as_raw()
            })
        };
        let chmod_paths = self.chmod_paths.borrow();
        let elevated_paths = self.elevated_paths.borrow();
        let mut chmods = chmod_paths.iter().filter(|path| folder.starts_with(path));
        self.is_elevated.get()
            || elevated_paths.contains(root)
            || chmods.any(|path| elevated_paths.contains(path) || is_ours())
    }

    /// Where the path leads once the call has made its links. What does not exist is kept as written.
    pub fn real(&self, path: &Path, follow_last: bool) -> PathBuf {
        self.resolve(path, follow_last, &self.planned_links.borrow())
    }

    /// Where it leads before, if the call makes any links.
    pub fn real_beforehand(&self, path: &Path, follow_last: bool) -> Option<PathBuf> {
        (!self.planned_links.borrow().is_empty())
            .then(|| self.resolve(path, follow_last, &HashMap::new()))
    }

    /// What the ignore rules say of the path itself.
    pub fn ignore_match(&self, path: &Path, is_folder: bool, rules: IgnoreRules) -> IgnoreMatch {
        self.ignores.borrow_mut().decides(path, is_folder, rules)
    }

    /// For a call that changes git's configuration, or runs git with another one.
    pub fn doubt_git_config(&self) {
        self.ignores.borrow_mut().doubt_config();
        self.surveys.take();
    }

    /// For a call that removes an ignore file.
    pub fn doubt_ignore_file(&self, file: &Path) {
        self.ignores.borrow_mut().doubt_file(file);
        self.surveys.take();
    }

    /// For a call that adds ignore rules.
    pub fn expect_more_ignore_rules(&self) {
        self.ignore_rules_may_grow.set(true);
        self.surveys.take();
    }

    fn work_tree(&self, folder: &Path) -> Option<WorkTree> {
        if let Some(known) = self.work_trees.borrow().get(folder) {
            return known.clone();
        }
        let here = GitDirs::at(folder).map(|git| Rc::new((folder.to_owned(), git)));
        let found = here.or_else(|| self.work_tree(folder.parent()?));
        self.work_trees
            .borrow_mut()
            .insert(folder.to_owned(), found.clone());
        found
    }

    /// Whether git ignores the file or a folder above it. In doubt, it does.
    pub fn may_be_ignored(&self, file: &Path) -> bool {
        let Some(top) = file.parent().and_then(|folder| self.work_tree(folder)) else {
            return false;
        };
        let is_ignored = |path: &Path| {
            matches!(
                self.ignore_match(path, path != file, IgnoreRules::Git),
                IgnoreMatch::Ignored | IgnoreMatch::Unknown
            )
        };
        self.ignore_rules_may_grow.get()
            || file
                .ancestors()
                .take_while(|path| top.0 != *path)
                .any(is_ignored)
    }

    pub fn tracking(&self, file: &Path) -> Tracking {
        self.ask_index(file, Index::tracking)
            .unwrap_or(Tracking::Untracked)
    }

    /// Whether git is known to track the file.
    pub fn is_tracked(&self, file: &Path) -> bool {
        self.tracking(file) == Tracking::Tracked
    }

    pub fn may_be_tracked(&self, file: &Path) -> bool {
        self.tracking(file) != Tracking::Untracked
    }

    pub fn may_track_below(&self, folder: &Path) -> bool {
        self.ask_index(folder, Index::may_track_below)
            .unwrap_or(false)
    }

    /// `None` outside git.
    fn ask_index<T>(&self, path: &Path, question: fn(&Index, &[u8]) -> T) -> Option<T> {
        let (root, git) = &*self.work_tree(path.parent()?)?;
        let relative = path
            .strip_prefix(root)
            .unwrap_or(path)
            .as_os_str()
            .as_encoded_bytes();
        let mut indexes = self.indexes.borrow_mut();
        Some(question(
            indexes
                .entry(root.clone())
                .or_insert_with(|| Index::read(git)),
            relative,
        ))
    }

    fn link_at(&self, path: &Path) -> Option<PathBuf> {
        let (mut known, bytes) = (
            self.without_links.borrow_mut(),
            path.as_os_str().as_encoded_bytes(),
        );
        if known
            .strip_prefix(bytes)
            .is_some_and(|rest| rest.first().is_none_or(|next| *next == b'/'))
        {
            return None;
        }
        match fs::read_link(path) {
            Ok(target) => Some(target),
            // A path that cannot be examined is judged as it is written.
            Err(_) => {
                bytes.clone_into(&mut known);
                None
            }
        }
    }

    fn resolve(
        &self,
        path: &Path,
        follow_last: bool,
        planned: &HashMap<PathBuf, PathBuf>,
    ) -> PathBuf {
        // A final `/` or `/.` makes every program go through the link.
        let written = path.as_os_str().as_encoded_bytes();
        let follow_last = follow_last || written.ends_with(b"/") || written.ends_with(b"/.");
        let mut real = PathBuf::from("/");
        let mut remaining = path.to_owned();
        let mut links = 0;
        'restart: loop {
            let mut parts = remaining.components();
            while let Some(part) = parts.next() {
                match part {
                    Component::RootDir => real = PathBuf::from("/"),
                    Component::ParentDir => drop(real.pop()),
                    Component::CurDir | Component::Prefix(_) => {}
                    Component::Normal(name) => {
                        real.push(name);
                        let rest = parts.as_path();
                        if links == MAX_LINKS
                            || (!follow_last && rest.as_os_str().is_empty())
                            || is_own_process(&real)
                        {
                            continue;
                        }
                        if let Some(target) =
                            planned.get(&real).cloned().or_else(|| self.link_at(&real))
                        {
                            real.pop();
                            links += 1;
                            remaining = target.join(rest);
                            continue 'restart;
                        }
                    }
                }
            }
            return real;
        }
    }
}

/// These lead to the hook's own open files, not the command's.
fn is_own_process(path: &Path) -> bool {
    path.parent()
        .is_some_and(|folder| folder.ends_with("fd") && folder.starts_with("/proc"))
}
