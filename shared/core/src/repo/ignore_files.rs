//! Finds and applies the ignore files of a folder, as git and ripgrep do.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::disk::{IgnoreMatch, IgnoreRules, Kind};
use hookward_support::text;

use super::PatternList;
use crate::repo::config::{GitConfig, Setting, personal_folder, read_optional};
use crate::repo::project::GitDirs;

const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// The content of one ignore file.
#[derive(Debug)]
enum IgnoreFile {
    Patterns {
        exact: PatternList,
        lower_case: OnceCell<PatternList>,
    },
    Unknown,
}

/// The ignore files of one folder, linked to those above it.
#[derive(Debug)]
struct Level {
    folder: PathBuf,
    /// The files in rising order of precedence.
    files: Vec<IgnoreFile>,
    in_repository: bool,
    ignore_case: Setting<bool>,
    above: Option<Rc<Level>>,
}

/// A cache of the ignore files that have been read during one call.
#[derive(Debug)]
pub struct Ignores {
    home: PathBuf,
    levels: HashMap<(PathBuf, IgnoreRules), Rc<Level>>,
    config_is_in_doubt: bool,
    files_in_doubt: HashSet<PathBuf>,
}

impl Ignores {
    /// Returns an empty cache. `home` locates the person's global configuration.
    pub fn new(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            levels: HashMap::new(),
            config_is_in_doubt: false,
            files_in_doubt: HashSet::new(),
        }
    }

    /// Treats git's configuration as unknown from now on, because the call may change it.
    pub fn doubt_config(&mut self) {
        self.config_is_in_doubt = true;
        self.levels.clear();
    }

    /// Treats this ignore file as unknown from now on, because the call may change it.
    pub fn doubt_file(&mut self, file: &Path) {
        self.files_in_doubt.insert(file.to_owned());
        self.levels.clear();
    }

    /// Returns what the rules say of the path itself, disregarding the folders above it.
    pub fn last_match(&mut self, path: &Path, kind: Kind, rules: IgnoreRules) -> IgnoreMatch {
        let Some(folder) = path.parent() else {
            return IgnoreMatch::NoMatch;
        };
        let nearest = self.level(folder, rules);
        let decide = |case| {
            let mut levels = std::iter::successors(Some(&nearest), |level| level.above.as_ref());
            levels
                .find_map(|level| level.last_match(path, kind, case))
                .unwrap_or(IgnoreMatch::NoMatch)
        };
        match nearest.ignore_case {
            Setting::Unset | Setting::Value(false) => decide(Case::Exact),
            Setting::Value(true) => decide(Case::Folded),
            Setting::Unknown => {
                let (exact, folded) = (decide(Case::Exact), decide(Case::Folded));
                if exact == folded {
                    exact
                } else {
                    IgnoreMatch::Unknown
                }
            }
        }
    }

    /// Returns the ignore files of a folder, reading them and those above it on first use.
    fn level(&mut self, folder: &Path, rules: IgnoreRules) -> Rc<Level> {
        let key = (folder.to_owned(), rules);
        if let Some(known) = self.levels.get(&key) {
            return Rc::clone(known);
        }
        let mut level = match GitDirs::at(folder) {
            Some(git) => self.top_level(folder, &git, rules),
            None => {
                let above = folder.parent().map(|parent| self.level(parent, rules));
                Level {
                    folder: folder.to_owned(),
                    files: Vec::new(),
                    in_repository: above.as_ref().is_some_and(|level| level.in_repository),
                    ignore_case: above
                        .as_ref()
                        .map_or(Setting::Unset, |level| level.ignore_case),
                    above,
                }
            }
        };
        if level.in_repository {
            level.files.extend(self.read_gitignore(folder, rules));
        }
        if rules == IgnoreRules::Ripgrep {
            for name in [".ignore", ".rgignore"] {
                level.files.extend(self.read(&folder.join(name), rules));
            }
        }
        let level = Rc::new(level);
        self.levels.insert(key, Rc::clone(&level));
        level
    }

    fn read_gitignore(&self, folder: &Path, rules: IgnoreRules) -> Option<IgnoreFile> {
        let path = folder.join(".gitignore");
        let ignore_file = self.read(&path, rules)?;
        // Only older versions of git follow a link here.
        if rules == IgnoreRules::Git && path.is_symlink() {
            return Some(IgnoreFile::Unknown);
        }
        Some(ignore_file)
    }

    /// Returns the level for the top of a work tree, with the repository-wide ignore files.
    fn top_level(&self, folder: &Path, git: &GitDirs, rules: IgnoreRules) -> Level {
        let (excludes_file, ignore_case) = match rules {
            IgnoreRules::Git if self.config_is_in_doubt => (Setting::Unknown, Setting::Unknown),
            IgnoreRules::Git => {
                let config = GitConfig::load(&self.home, Some(git));
                (
                    config.path("core.excludesfile"),
                    config.flag("core.ignorecase"),
                )
            }
            IgnoreRules::Ripgrep => (
                GitConfig::personal(&self.home).path("core.excludesfile"),
                Setting::Unset,
            ),
        };
        let personal = match excludes_file {
            Setting::Unset => self.read(&personal_folder(&self.home).join("ignore"), rules),
            Setting::Value(file) if file.as_os_str().is_empty() => None,
            Setting::Value(file) => self.read(&folder.join(file), rules),
            Setting::Unknown => Some(IgnoreFile::Unknown),
        };
        let files = personal
            .into_iter()
            .chain(self.read(&git.common.join("info/exclude"), rules))
            .collect();
        Level {
            folder: folder.to_owned(),
            files,
            in_repository: true,
            ignore_case,
            above: None,
        }
    }

    /// Reads an ignore file. Returns `None` if it is missing or empty.
    fn read(&self, file: &Path, rules: IgnoreRules) -> Option<IgnoreFile> {
        let bytes = match read_optional(file, MAX_IGNORE_FILE_BYTES) {
            Ok(bytes) if bytes.is_empty() => return None,
            // Neither program understands UTF-16, and ripgrep stops at the first line that is not
            // UTF-8.
            Ok(bytes) if !bytes.contains(&0) && !self.files_in_doubt.contains(file) => bytes,
            _ => return Some(IgnoreFile::Unknown),
        };
        let decoded = text::decode(&bytes);
        if decoded.is_lossy && rules == IgnoreRules::Ripgrep {
            return Some(IgnoreFile::Unknown);
        }
        let lines = decoded
            .text
            .lines()
            .filter(|line| rules == IgnoreRules::Ripgrep || can_match_in_git(line));
        Some(IgnoreFile::Patterns {
            exact: PatternList::new(lines),
            lower_case: OnceCell::new(),
        })
    }
}

/// Tells whether git reads the line as [`PatternList`] does. Git trims only spaces and one slash,
/// so a pattern with a stray tab or slash does not ignore what it seems to.
fn can_match_in_git(line: &str) -> bool {
    !line.contains("//") && !line.trim_end_matches(' ').ends_with(char::is_whitespace)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Exact,
    Folded,
}

impl Level {
    fn last_match(&self, path: &Path, kind: Kind, case: Case) -> Option<IgnoreMatch> {
        if self.files.is_empty() {
            return None;
        }
        let mut relative = path
            .strip_prefix(&self.folder)
            .unwrap_or(path)
            .to_string_lossy();
        if case == Case::Folded {
            relative.to_mut().make_ascii_lowercase();
        }
        self.files.iter().rev().find_map(|ignore_file| {
            let IgnoreFile::Patterns { exact, lower_case } = ignore_file else {
                return Some(IgnoreMatch::Unknown);
            };
            let patterns = if case == Case::Folded {
                lower_case.get_or_init(|| exact.to_lower_case())
            } else {
                exact
            };
            match patterns.last_match(&relative, kind) {
                IgnoreMatch::NoMatch => None,
                decided => Some(decided),
            }
        })
    }
}
