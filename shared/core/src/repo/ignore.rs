//! Matches paths against a list of patterns in the syntax of `.gitignore`.

use hookward_analysis::disk::{IgnoreMatch, Kind};
use hookward_support::glob;

/// An ordered list of patterns, in which the last one that matches a path decides.
#[derive(Clone, Debug, Default)]
pub struct PatternList(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    glob: String,
    negated: bool,
    folders_only: bool,
    /// Whether the glob must match the whole path. Otherwise it matches a name at any depth.
    anchored: bool,
}

impl PatternList {
    /// Parses one pattern from each line, skipping comments and blank lines.
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Self(lines.into_iter().filter_map(Pattern::parse).collect())
    }

    /// Returns the list in lower case. Only ASCII letters are folded, as in git.
    pub fn to_lower_case(&self) -> Self {
        let mut folded = self.clone();
        for pattern in &mut folded.0 {
            pattern.glob.make_ascii_lowercase();
        }
        folded
    }

    /// Tells whether the list has no patterns.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the effect of the last pattern that matches the path itself, disregarding the
    /// folders above it. It is never [`IgnoreMatch::Unknown`].
    pub fn last_match(&self, relative: &str, kind: Kind) -> IgnoreMatch {
        let mut last_first = self.0.iter().rev();
        match last_first.find(|pattern| pattern.matches(relative, kind)) {
            Some(pattern) if pattern.negated => IgnoreMatch::Included,
            Some(_) => IgnoreMatch::Ignored,
            None => IgnoreMatch::NoMatch,
        }
    }

    /// Tells whether the list selects the path or a folder above it.
    pub fn covers(&self, relative: &str, kind: Kind) -> bool {
        let mut folders = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        folders.any(|folder| self.last_match(folder, Kind::Folder) == IgnoreMatch::Ignored)
            || self.last_match(relative, kind) == IgnoreMatch::Ignored
    }

    /// Tells whether the last part of some pattern matches this file name. It is a quick prefilter,
    /// which disregards patterns that match everything in a folder.
    pub fn may_name(&self, name: &str) -> bool {
        let mut last_parts = self
            .0
            .iter()
            .filter(|pattern| !pattern.glob.ends_with("**/*"))
            .filter_map(|pattern| pattern.glob.rsplit('/').next());
        last_parts.any(|last| glob::matches(last, name))
    }

    /// Tells whether some pattern has this folder name as a literal part.
    pub fn mentions(&self, folder: &str) -> bool {
        self.0
            .iter()
            .any(|pattern| pattern.glob.split('/').any(|part| part == folder))
    }
}

impl Pattern {
    fn parse(line: &str) -> Option<Self> {
        let line = if line.ends_with("\\ ") {
            line
        } else {
            line.trim_end()
        };
        if line.is_empty() || line.starts_with('#') {
            return None;
        }
        let body = line.strip_prefix('!').unwrap_or(line);
        let glob = body.trim_end_matches('/');
        // To git `a/**` is everything inside `a`, but not `a`.
        let inside = if glob.ends_with("/**") { "/*" } else { "" };
        Some(Self {
            glob: format!("{}{inside}", glob.trim_start_matches('/')),
            negated: line.starts_with('!'),
            folders_only: body.ends_with('/'),
            anchored: glob.contains('/'),
        })
    }

    fn matches(&self, relative: &str, kind: Kind) -> bool {
        if self.folders_only && kind != Kind::Folder {
            return false;
        }
        if self.anchored {
            glob::matches_path(&self.glob, relative)
        } else {
            glob::matches(&self.glob, relative.rsplit('/').next().unwrap_or(relative))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_pattern_decides() {
        let list = PatternList::new(["# comment", "*.key", "!public.key"]);
        assert_eq!(list.last_match("a/b.key", Kind::File), IgnoreMatch::Ignored);
        assert_eq!(
            list.last_match("a/public.key", Kind::File),
            IgnoreMatch::Included
        );
        assert_eq!(
            list.last_match("# comment", Kind::File),
            IgnoreMatch::NoMatch
        );
    }

    #[test]
    fn a_file_cannot_be_taken_back_from_an_ignored_folder() {
        let list = PatternList::new(["/build/", "!keep"]);
        assert!(list.covers("build/keep", Kind::File));
        assert!(!list.covers("build", Kind::File) && !list.covers("src/build/a", Kind::File));
    }
}
