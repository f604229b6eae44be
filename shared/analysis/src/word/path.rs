//! The path of a file that a call touches, which may be only partly known.

use std::path::{Path, PathBuf};

use super::encoding::{self, UNKNOWN};

/// An absolute path, as far as it can be worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FilePath {
    /// Every part of the path is known.
    Known(PathBuf),
    /// Some part is not known, as in `$(some-program)/id_rsa`, or the file is on another machine.
    Partial(PartialPath),
}

/// A path with at least one part that is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartialPath(PathBuf);

impl FilePath {
    /// Classifies a path. One that was derived from a [`FilePath::with_placeholders`], by joining names to
    /// it or by resolving links, is partial for as long as an unknown part is left in it.
    pub fn new(path: PathBuf) -> Self {
        if encoding::path_has_unknown(&path) {
            Self::Partial(PartialPath(path))
        } else {
            Self::Known(path)
        }
    }

    /// Returns a path of which nothing is known, such as a folder on another machine.
    pub fn unknown() -> Self {
        Self::unknown_in(Path::new("/"))
    }

    /// Returns the path of a file in `folder` whose name is not known.
    pub fn unknown_in(folder: &Path) -> Self {
        Self::Partial(PartialPath(folder.join(encoding::unknown())))
    }

    /// Returns a path that rules can be matched against and links resolved in. For a partial path,
    /// a placeholder that names no file stands for each unknown part.
    pub fn with_placeholders(&self) -> &Path {
        match self {
            Self::Known(path) | Self::Partial(PartialPath(path)) => path,
        }
    }

    /// Returns the path that `change` makes of this one. Unknown parts that it keeps stay unknown.
    pub fn map(&self, change: impl FnOnce(&Path) -> PathBuf) -> Self {
        Self::new(change(self.with_placeholders()))
    }

    /// Tells whether some part of the path is not known.
    pub fn is_partial(&self) -> bool {
        matches!(self, Self::Partial(_))
    }

    /// Tells whether nothing at all is known of the file's own name.
    pub fn has_unknown_name(&self) -> bool {
        let name = self.with_placeholders().file_name().unwrap_or_default();
        self.is_partial() && encoding::without_marks(&name.to_string_lossy()).is_empty()
    }

    /// Returns the innermost folder above the first unknown part, or the whole of a known path.
    pub fn known_start(&self) -> &Path {
        let path = self.with_placeholders();
        path.ancestors()
            .find(|start| !encoding::path_has_unknown(start))
            .unwrap_or(path)
    }

    /// Returns the path as it would be if the unknown parts of the file's name were empty.
    /// Returns `None` if the name has no unknown part, or no other part.
    pub fn with_shortest_name(&self) -> Option<Self> {
        let Self::Partial(PartialPath(path)) = self else {
            return None;
        };
        let name = path.file_name()?.to_string_lossy();
        if !encoding::has_unknown(&name) || self.has_unknown_name() {
            return None;
        }
        Some(Self::new(
            path.with_file_name(encoding::without_marks(&name)),
        ))
    }

    /// Returns the path as text, with `…` for whatever is not known or is not UTF-8.
    pub fn with_ellipses(&self) -> String {
        let word = encoding::decode(&self.with_placeholders().to_string_lossy());
        word.to_string().replace(UNKNOWN, "…")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> FilePath {
        FilePath::new(text.replace('?', &encoding::unknown()).into())
    }

    #[test]
    fn a_path_is_partial_until_its_unknown_part_is_folded_away() {
        assert!(path("/a/?/../b").is_partial());
        let folded = path("/a/?/../b").map(|path| path_clean::clean(path));
        assert_eq!(folded, FilePath::Known("/a/b".into()));
    }

    #[test]
    fn the_known_start_ends_above_the_first_unknown_part() {
        assert_eq!(path("/a/b?/c").known_start(), Path::new("/a"));
        assert_eq!(path("/a/b").known_start(), Path::new("/a/b"));
    }

    #[test]
    fn only_a_partly_known_name_has_a_shortest_form() {
        assert_eq!(path("/a/.e?nv").with_shortest_name(), Some(path("/a/.env")));
        assert_eq!(path("/a/?").with_shortest_name(), None);
        assert_eq!(path("/?/.env").with_shortest_name(), None);
    }
}
