//! Which files under a folder a program takes, by its filters and ignore rules.

use std::path::Path;

use hookward_policy::FILE_TYPES;
use hookward_support::glob;

use super::{Disk, IgnoreMatch, IgnoreRules};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    /// The last that matches counts.
    pub filters: Vec<Filter>,
    pub style: FilterStyle,
    /// A file that no filter matches is left out.
    pub only_included: bool,
    /// If there are any, a file's name must match one.
    pub types: Vec<String>,
    /// The folder as it was typed, which some filters match against.
    pub prefix: String,
    pub skip_hidden: bool,
    pub follow_links: bool,
    /// A link that is itself the operand is followed, whatever `follow_links` says.
    pub follow_operand: bool,
    pub max_depth: Option<usize>,
    pub ignored: Ignored,
    /// `.ignore` files count, and a filter that includes beats every ignore rule.
    pub ripgrep: bool,
    pub tracked: Tracked,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    pub glob: String,
    pub include: bool,
    pub applies: Applies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Applies {
    Files,
    Folders,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FilterStyle {
    #[default]
    Gitignore,
    Names,
    Tails,
    Paths,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ignored {
    #[default]
    Taken,
    Skipped,
    Only,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tracked {
    #[default]
    Either,
    Only,
    Not,
}

impl Selection {
    /// Adds a glob as ripgrep reads it: it selects, or with a leading `!` excludes.
    pub fn add_glob(&mut self, text: &str) {
        let (include, body) = text
            .strip_prefix('!')
            .map_or((true, text), |body| (false, body));
        self.only_included |= include;
        let unknown_reach = || {
            if include {
                vec!["*".to_owned()]
            } else {
                Vec::new()
            }
        };
        let globs = glob::alternatives(body).unwrap_or_else(unknown_reach);
        self.filters.extend(globs.into_iter().map(|glob| Filter {
            glob,
            include,
            applies: Applies::Both,
        }));
    }

    pub fn globs_of_type(name: &str) -> Vec<String> {
        let known = FILE_TYPES.iter().find(|(known, _)| *known == name);
        known.map_or_else(
            || vec![format!("*.{name}")],
            |(_, globs)| globs.split(' ').map(str::to_owned).collect(),
        )
    }

    pub fn enters(&self, disk: &Disk, folder: &Path, relative: &str) -> bool {
        let is_git =
            !self.ripgrep && (self.ignored != Ignored::Taken || self.tracked != Tracked::Either);
        if is_git && name_of(relative) == ".git" {
            return false;
        }
        self.filter_verdict(relative, true)
            .filter(|include| !include || self.ripgrep)
            .unwrap_or_else(|| {
                self.passes_ignore_rules(disk, folder, true)
                    .unwrap_or(!(self.skip_hidden && is_hidden(relative)))
                    || (self.tracked == Tracked::Only && disk.may_track_below(folder))
            })
    }

    pub fn takes(&self, disk: &Disk, file: &Path, relative: &str) -> bool {
        match self.filter_verdict(relative, false) {
            Some(false) => return false,
            Some(true) if self.ripgrep => return true,
            None if self.only_included => return false,
            _ => {}
        }
        let typed = self
            .types
            .iter()
            .any(|glob| glob::matches(glob, name_of(relative)));
        if !typed && !self.types.is_empty() {
            return false;
        }
        let visible = typed || !(self.skip_hidden && is_hidden(relative));
        match self.tracked {
            // Ignore rules do not apply to what git tracks.
            Tracked::Only => disk.may_be_tracked(file),
            _ if !self
                .passes_ignore_rules(disk, file, false)
                .unwrap_or(visible) =>
            {
                false
            }
            _ if self.ignored == Ignored::Only && !disk.may_be_ignored(file) => false,
            Tracked::Not => !disk.is_tracked(file),
            Tracked::Either => true,
        }
    }

    /// Whether the filters leave out a file or folder that was named as an operand.
    pub fn drops_operand(&self, typed: &str, is_folder: bool) -> bool {
        let name = name_of(typed.trim_end_matches('/'));
        if self.ripgrep
            || matches!(name, "." | ".." | "")
            || (typed.ends_with('/') && self.style == FilterStyle::Gitignore)
        {
            return false;
        }
        let subject = if self.style == FilterStyle::Gitignore {
            name
        } else {
            typed
        };
        let verdict = self
            .filters
            .iter()
            .rev()
            .find(|filter| filter.matches(self.style, subject, subject, is_folder));
        verdict.map_or(self.only_included && !is_folder, |filter| !filter.include)
    }

    fn passes_ignore_rules(&self, disk: &Disk, path: &Path, is_folder: bool) -> Option<bool> {
        if self.ignored != Ignored::Skipped {
            return None;
        }
        match disk.ignore_match(
            path,
            is_folder,
            if self.ripgrep {
                IgnoreRules::Ripgrep
            } else {
                IgnoreRules::Git
            },
        ) {
            IgnoreMatch::NoMatch => None,
            IgnoreMatch::Ignored => Some(false),
            IgnoreMatch::Included | IgnoreMatch::Unknown => Some(true),
        }
    }

    fn filter_verdict(&self, relative: &str, is_folder: bool) -> Option<bool> {
        if self.filters.is_empty() {
            return None;
        }
        let typed = format!("{}/{relative}", self.prefix.trim_end_matches('/'));
        let mut latest_first = self.filters.iter().rev();
        latest_first
            .find(|filter| filter.matches(self.style, &typed, relative, is_folder))
            .map(|filter| filter.include)
    }
}

impl Filter {
    fn matches(&self, style: FilterStyle, typed: &str, relative: &str, is_folder: bool) -> bool {
        let folders_only = self.applies == Applies::Folders || self.glob.ends_with('/');
        if if is_folder {
            self.applies == Applies::Files
        } else {
            folders_only
        } {
            return false;
        }
        let glob = self.glob.trim_end_matches('/');
        let undotted = typed.trim_start_matches("./");
        match style {
            FilterStyle::Gitignore if glob.contains('/') => [relative, undotted]
                .iter()
                .any(|path| glob::matches_path(glob.trim_start_matches('/'), path)),
            FilterStyle::Gitignore | FilterStyle::Names => glob::matches(glob, name_of(relative)),
            FilterStyle::Tails => {
                let mut tails = typed.match_indices('/').map(|(at, _)| &typed[at + 1..]);
                glob::matches(glob, typed) || tails.any(|tail| glob::matches(glob, tail))
            }
            FilterStyle::Paths => {
                !is_folder
                    && [relative, undotted]
                        .iter()
                        .any(|path| glob::matches(glob.trim_start_matches("./"), path))
            }
        }
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_hidden(path: &str) -> bool {
    name_of(path).starts_with('.')
}
