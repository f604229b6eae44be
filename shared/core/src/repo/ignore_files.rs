//! The ignore files that apply to a folder, found as git and ripgrep find them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_support::text;

use super::PatternList;
use crate::repo::config::{GitConfig, Setting, personal_folder, read_optional};
use crate::repo::project::GitDirs;

const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// Whose way of finding and reading ignore files is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IgnoreRules {
    Git,
    Ripgrep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IgnoreMatch {
    NoMatch,
    Ignored,
    /// A `!` pattern takes it back.
    Included,
    /// A file or setting that might decide cannot be read, or the call changes it.
    Unknown,
}

/// One ignore file.
#[derive(Debug)]
enum Source {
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
    /// Later ones win.
    sources: Vec<Source>,
    in_repository: bool,
    ignore_case: Setting<bool>,
    above: Option<Rc<Level>>,
}

#[derive(Debug)]
pub struct Ignores {
    home: PathBuf,
    levels: HashMap<(PathBuf, IgnoreRules), Rc<Level>>,
    config_is_in_doubt: bool,
    files_in_doubt: HashSet<PathBuf>,
}

impl Ignores {
    pub fn new(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            levels: HashMap::new(),
            config_is_in_doubt: false,
            files_in_doubt: HashSet::new(),
        }
    }

    pub fn doubt_config(&mut self) {
        self.config_is_in_doubt = true;
        self.levels.clear();
    }

    pub fn doubt_file(&mut self, file: &Path) {
        self.files_in_doubt.insert(file.to_owned());
        self.levels.clear();
    }

    /// What the rules say of this very path, whatever they say of the folders above it.
    pub fn decides(&mut self, path: &Path, is_folder: bool, rules: IgnoreRules) -> IgnoreMatch {
        let Some(folder) = path.parent() else {
            return IgnoreMatch::NoMatch;
        };
        let nearest = self.level(folder, rules);
        let decide = |fold_case| {
            let mut levels = std::iter::successors(Some(&nearest), |level| level.above.as_ref());
            levels
                .find_map(|level| level.decides(path, is_folder, fold_case))
                .unwrap_or(IgnoreMatch::NoMatch)
        };
        match nearest.ignore_case {
            Setting::Unset => decide(Case::Exact),
            Setting::Value(ignore_case) => decide(if ignore_case {
                Case::Folded
            } else {
                Case::Exact
            }),
            Setting::Unknown => match decide(Case::Exact) {
                either if either == decide(Case::Folded) => either,
                _ => IgnoreMatch::Unknown,
            },
        }
    }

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
                    sources: Vec::new(),
                    in_repository: above.as_ref().is_some_and(|level| level.in_repository),
                    ignore_case: above
                        .as_ref()
                        .map_or(Setting::Unset, |level| level.ignore_case),
                    above,
                }
            }
        };
        if level.in_repository {
            let file = folder.join(".gitignore");
            let source = self.read(&file, rules);
            // Only older versions of git follow a link here.
            let is_in_doubt = source.is_some() && rules == IgnoreRules::Git && file.is_symlink();
            level.sources.extend(if is_in_doubt {
                Some(Source::Unknown)
            } else {
                source
            });
        }
        if rules == IgnoreRules::Ripgrep {
            level.sources.extend(
                [".ignore", ".rgignore"]
                    .iter()
                    .filter_map(|name| self.read(&folder.join(name), rules)),
            );
        }
        let level = Rc::new(level);
        self.levels.insert(key, Rc::clone(&level));
        level
    }

    /// The rules that hold for a whole repository.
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
            Setting::Unknown => Some(Source::Unknown),
        };
        let sources = personal
            .into_iter()
            .chain(self.read(&git.common.join("info/exclude"), rules))
            .collect();
        Level {
            folder: folder.to_owned(),
            sources,
            in_repository: true,
            ignore_case,
            above: None,
        }
    }

    /// `None` if the file is missing or empty.
    fn read(&self, file: &Path, rules: IgnoreRules) -> Option<Source> {
        let bytes = match read_optional(file, MAX_IGNORE_FILE_BYTES) {
            Ok(bytes) if bytes.is_empty() => return None,
            // Neither program understands UTF-16, and ripgrep stops at the first line that is not UTF-8.
            Ok(bytes) if !bytes.contains(&0) && !self.files_in_doubt.contains(file) => bytes,
            _ => return Some(Source::Unknown),
        };
        let decoded = text::decode(&bytes);
        if decoded.is_lossy && rules == IgnoreRules::Ripgrep {
            return Some(Source::Unknown);
        }
        let lines = decoded
            .text
            .lines()
            .filter(|line| rules == IgnoreRules::Ripgrep || can_match_in_git(line));
        Some(Source::Patterns {
            exact: PatternList::new(lines),
            lower_case: OnceCell::new(),
        })
    }
}

/// Git trims only spaces and one slash, so a pattern with a stray tab or slash does not ignore what it seems to.
fn can_match_in_git(line: &str) -> bool {
    !line.contains("//") && !line.trim_end_matches(' ').ends_with(char::is_whitespace)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Exact,
    Folded,
}

impl Level {
    fn decides(&self, path: &Path, is_folder: bool, case: Case) -> Option<IgnoreMatch> {
        if self.sources.is_empty() {
            return None;
        }
        let mut relative = path
            .strip_prefix(&self.folder)
            .unwrap_or(path)
            .to_string_lossy();
        if case == Case::Folded {
            relative.to_mut().make_ascii_lowercase();
        }
        self.sources.iter().rev().find_map(|source| {
            let Source::Patterns { exact, lower_case } = source else {
                return Some(IgnoreMatch::Unknown);
            };
            let patterns = if case == Case::Folded {
                lower_case.get_or_init(|| exact.to_lower_case())
            } else {
                exact
            };
            Some(if patterns.decides(&relative, is_folder)? {
                IgnoreMatch::Ignored
            } else {
                IgnoreMatch::Included
            })
        })
    }
}
