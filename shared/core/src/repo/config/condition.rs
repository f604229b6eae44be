//! Evaluates the conditions of `includeIf`.

use std::path::Path;

use hookward_support::glob;
use hookward_sys::fs::canonicalize;

use crate::repo::project::GitDirs;
use crate::storage;

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Holds,
    Fails,
    /// Only git can evaluate the condition, or a file that it depends on cannot be read.
    Unknown,
}

impl From<bool> for Outcome {
    fn from(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails }
    }
}

/// Evaluates a condition in the configuration file `file`, for the repository `git`.
pub fn evaluate(condition: &[u8], file: &Path, home: &Path, git: Option<&GitDirs>) -> Outcome {
    let Ok(Some((kind, pattern))) = str::from_utf8(condition).map(|text| text.split_once(':'))
    else {
        return Outcome::Unknown;
    };
    match (kind, git) {
        ("gitdir" | "gitdir/i" | "onbranch", None) => Outcome::Fails,
        ("gitdir" | "gitdir/i", Some(git)) => {
            let Some(pattern) = folder_pattern(pattern, file, home) else {
                return Outcome::Unknown;
            };
            any_spelling(&git.own, |folder| match kind {
                "gitdir" => glob::matches_path(&pattern, folder),
                _ => {
                    glob::matches_path(&pattern.to_ascii_lowercase(), &folder.to_ascii_lowercase())
                }
            })
        }
        ("onbranch", Some(git)) => is_on_branch(git, &with_contents(pattern.to_owned())),
        _ => Outcome::Unknown,
    }
}

/// Turns a `gitdir` pattern into a glob for absolute paths. Returns `None` if only git can.
fn folder_pattern(pattern: &str, file: &Path, home: &Path) -> Option<String> {
    let mut expanded = String::new();
    if let Some(rest) = pattern.strip_prefix("~/") {
        glob::push_escaped(&mut expanded, &canonical_text(home)?);
        expanded += &format!("/{rest}");
    } else if let Some(rest) = pattern.strip_prefix("./") {
        glob::push_escaped(&mut expanded, canonical_text(file)?.rsplit_once('/')?.0);
        expanded += &format!("/{rest}");
    } else if pattern.starts_with(['~', '%']) {
        return None;
    } else if pattern.starts_with('/') {
        expanded += pattern;
    } else {
        expanded = format!("**/{pattern}");
    }
    Some(with_contents(expanded))
}

/// A final `/` or `/**` stands for all that is inside a folder, but not for the folder.
fn with_contents(pattern: String) -> String {
    if pattern.ends_with('/') {
        pattern + "**/*"
    } else if pattern.ends_with("/**") {
        pattern + "/*"
    } else {
        pattern
    }
}

fn canonical_text(path: &Path) -> Option<String> {
    match canonicalize(path) {
        Ok(real) => real.to_str().map(str::to_owned),
        Err(_) => None,
    }
}

/// Tests the folder as git does: first with its links resolved, and then as it was reached.
fn any_spelling(folder: &Path, matches: impl Fn(&str) -> bool) -> Outcome {
    match (canonical_text(folder), folder.to_str()) {
        (Some(resolved), _) if matches(&resolved) => Outcome::Holds,
        (Some(_), Some(as_reached)) => matches(as_reached).into(),
        _ => Outcome::Unknown,
    }
}

fn is_on_branch(git: &GitDirs, pattern: &str) -> Outcome {
    let Ok(head) = storage::read_text(&git.own.join("HEAD"), 8192) else {
        return Outcome::Unknown;
    };
    match head.trim_end().strip_prefix("ref: refs/heads/") {
        // A repository with reftables keeps its real HEAD elsewhere.
        Some(".invalid") => Outcome::Unknown,
        Some(branch) => glob::matches_path(pattern, branch).into(),
        None => Outcome::Fails,
    }
}
