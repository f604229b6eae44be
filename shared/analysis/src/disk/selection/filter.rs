//! One `--include`, `--exclude` or `--glob` option, and the ways in which programs match it.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use hookward_support::glob;

use super::name_of;
use crate::disk::Kind;

const MAX_COMPILED_GLOB_BYTES: usize = 4096;

/// A glob that includes or excludes files.
#[derive(Clone, Debug)]
pub struct Filter {
    pub action: FilterAction,
    pub applies: Applies,
    glob: String,
    /// The glob as ripgrep's own library compiles it, if it is meant for ripgrep.
    compiled: Option<Rc<GlobSet>>,
}

/// What a filter does with the files that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FilterAction {
    Include,
    Exclude,
}

/// The kinds of entry that a filter is tried on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Applies {
    Files,
    Folders,
    Both,
}

/// The part of a path that a program matches its filters against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FilterStyle {
    /// The whole path if the glob has a slash, and otherwise the name.
    #[default]
    Gitignore,
    /// The name, as grep does.
    Names,
    /// The path from any slash on, as tar does.
    Tails,
    /// The whole path of a file, as zip does.
    Paths,
}

impl Filter {
    /// Creates a filter from a shell-style glob.
    pub fn new(action: FilterAction, glob: &str, applies: Applies) -> Self {
        Self {
            action,
            applies,
            glob: glob.to_owned(),
            compiled: None,
        }
    }

    /// Creates a filter from one of ripgrep's globs, unless it is invalid or too long.
    pub(super) fn ripgrep(action: FilterAction, glob: &str) -> Option<Self> {
        if glob.len() > MAX_COMPILED_GLOB_BYTES {
            return None;
        }
        let trimmed = glob.trim_end_matches('/');
        let pattern = if trimmed.contains('/') {
            trimmed.trim_start_matches('/').to_owned()
        } else {
            // In this form, globset matches a plain name or extension without a regex.
            format!("**/{trimmed}")
        };
        let compiled = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .backslash_escape(true)
            // Whether `{,a}` matches nothing too is an option. Take the reading that reaches more.
            .empty_alternates(action == FilterAction::Include)
            .build()
            .and_then(|glob| GlobSetBuilder::new().add(glob).build());
        let Ok(compiled) = compiled else {
            return None;
        };
        Some(Self {
            compiled: Some(Rc::new(compiled)),
            ..Self::new(action, glob, Applies::Both)
        })
    }

    /// Tells whether the filter matches an entry. `relative` is its path from the operand, and
    /// `typed` is the same with the operand before it.
    pub(super) fn matches(
        &self,
        style: FilterStyle,
        typed: &str,
        relative: &str,
        kind: Kind,
    ) -> bool {
        if !self.applies_to(kind) {
            return false;
        }
        let glob = self.glob.trim_end_matches('/');
        let paths = [relative, typed.trim_start_matches("./")];
        if let Some(compiled) = &self.compiled {
            return if glob.contains('/') {
                paths.iter().any(|path| compiled.is_match(path))
            } else {
                compiled.is_match(name_of(relative))
            };
        }
        match style {
            FilterStyle::Gitignore if glob.contains('/') => {
                let glob = glob.trim_start_matches('/');
                paths.iter().any(|path| glob::matches_path(glob, path))
            }
            FilterStyle::Gitignore | FilterStyle::Names => glob::matches(glob, name_of(relative)),
            FilterStyle::Tails => {
                let mut tails = typed.match_indices('/').map(|(at, _)| &typed[at + 1..]);
                glob::matches(glob, typed) || tails.any(|tail| glob::matches(glob, tail))
            }
            FilterStyle::Paths => {
                let glob = glob.trim_start_matches("./");
                kind != Kind::Folder && paths.iter().any(|path| glob::matches(glob, path))
            }
        }
    }

    fn applies_to(&self, kind: Kind) -> bool {
        match kind {
            Kind::Folder => self.applies != Applies::Files,
            Kind::File | Kind::Link => {
                self.applies != Applies::Folders && !self.glob.ends_with('/')
            }
        }
    }

    /// Returns what identifies the filter. A compiled glob cannot be compared, but its text can.
    fn key(&self) -> (FilterAction, Applies, &str, bool) {
        (
            self.action,
            self.applies,
            &self.glob,
            self.compiled.is_some(),
        )
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Filter {}

impl Hash for Filter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
