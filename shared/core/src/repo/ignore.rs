//! Patterns as in `.gitignore`.

use hookward_support::glob;

#[derive(Clone, Debug, Default)]
pub struct PatternList(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    glob: String,
    negated: bool,
    folders_only: bool,
    /// Matches the whole path, not a name at any depth.
    anchored: bool,
}

impl PatternList {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Self(lines.into_iter().filter_map(Pattern::parse).collect())
    }

    /// Folds only ASCII letters, as git does.
    pub fn to_lower_case(&self) -> Self {
        let mut folded = self.clone();
        for pattern in &mut folded.0 {
            pattern.glob.make_ascii_lowercase();
        }
        folded
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The verdict of the last pattern that names this very path.
    pub fn decides(&self, relative: &str, is_folder: bool) -> Option<bool> {
        self.0
            .iter()
            .rev()
            .find(|pattern| pattern.matches(relative, is_folder))
            .map(|pattern| !pattern.negated)
    }

    /// Whether the list takes in the path, by itself or by a folder above it.
    pub fn covers(&self, relative: &str, is_folder: bool) -> bool {
        let mut folders = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        folders.any(|folder| self.decides(folder, true) == Some(true))
            || self.decides(relative, is_folder) == Some(true)
    }

    /// A quick test that is true for the name of every file that a pattern names by its own name.
    pub fn may_name(&self, name: &str) -> bool {
        let mut last_parts = self
            .0
            .iter()
            .filter(|pattern| !pattern.glob.ends_with("**/*"))
            .filter_map(|p| p.glob.rsplit('/').next());
        last_parts.any(|last| glob::matches(last, name))
    }

    /// Whether a pattern spells out a folder of this name.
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

    fn matches(&self, relative: &str, is_folder: bool) -> bool {
        (is_folder || !self.folders_only)
            && if self.anchored {
                glob::matches_path(&self.glob, relative)
            } else {
                glob::matches(&self.glob, relative.rsplit('/').next().unwrap_or(relative))
            }
    }
}
