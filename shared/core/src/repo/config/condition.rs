//! The conditions of `includeIf`.

use std::fs;
use std::path::Path;

use hookward_support::glob;

use crate::repo::project::GitDirs;
use crate::storage;

/// Whether the condition holds for a repository. `None` if that cannot be told.
pub fn holds(condition: &[u8], file: &Path, home: &Path, git: Option<&GitDirs>) -> Option<bool> {
    let Ok(condition) = str::from_utf8(condition) else {
        return None;
    };
    let (kind, pattern) = condition.split_once(':')?;
    match (kind, git) {
        ("gitdir" | "gitdir/i" | "onbranch", None) => Some(false),
        ("gitdir", Some(git)) => {
            let pattern = folder_pattern(pattern, file, home)?;
            any_spelling(&git.own, |folder| glob::matches_path(&pattern, folder))
        }
        ("gitdir/i", Some(git)) => {
            let pattern = folder_pattern(pattern, file, home)?.to_ascii_lowercase();
            any_spelling(&git.own, |folder| {
                glob::matches_path(&pattern, &folder.to_ascii_lowercase())
            })
        }
        ("onbranch", Some(git)) => is_on_branch(git, &with_contents(pattern.to_owned())),
        _ => None,
    }
}

fn folder_pattern(pattern: &str, file: &Path, home: &Path) -> Option<String> {
    let mut whole = String::new();
    if let Some(rest) = pattern.strip_prefix("~/") {
        glob::push_escaped(&mut whole, &real_text(home)?);
        whole += &format!("/{rest}");
    } else if let Some(rest) = pattern.strip_prefix("./") {
        glob::push_escaped(&mut whole, real_text(file)?.rsplit_once('/')?.0);
        whole += &format!("/{rest}");
    } else if pattern.starts_with(['~', '%']) {
        return None;
    } else if pattern.starts_with('/') {
        whole += pattern;
    } else {
        whole = format!("**/{pattern}");
    }
    Some(with_contents(whole))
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

fn real_text(path: &Path) -> Option<String> {
    match fs::canonicalize(path) {
        Ok(real) => real.to_str().map(str::to_owned),
        Err(_) => None,
    }
}

/// Git tries the folder both with its links resolved and as it was reached.
fn any_spelling(folder: &Path, matches: impl Fn(&str) -> bool) -> Option<bool> {
    Some(matches(&real_text(folder)?) || matches(folder.to_str()?))
}

fn is_on_branch(git: &GitDirs, pattern: &str) -> Option<bool> {
    let Ok(head) = storage::read_text(&git.own.join("HEAD"), 8192) else {
        return None;
    };
    match head.trim_end().strip_prefix("ref: refs/heads/") {
        // A repository with reftables keeps its real HEAD elsewhere.
        Some(".invalid") => None,
        Some(branch) => Some(glob::matches_path(pattern, branch)),
        None => Some(false),
    }
}
