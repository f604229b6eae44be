//! Says which secret files one command may have as they are.

use std::path::{Path, PathBuf};

use hookward_analysis::shell::literal_words;
use hookward_core::policy::context::Context;
use hookward_core::policy::{GrantedFiles, Layer, Protection};
use hookward_core::repo::config::{GitConfig, Setting};
use hookward_core::repo::project::work_tree_of;
use hookward_policy::{BUILT_IN_GRANTS, BuiltInGrant, UNCONFINED_VERBS, listed};
use hookward_support::glob;

/// What a grant lets a command do with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadAndWrite,
}

/// The grants that hold for one command.
pub struct Grants<'a> {
    from_policy: Option<GrantedFiles<'a>>,
    /// The files and folders of the built-in grants.
    built_in: Vec<PathBuf>,
}

impl<'a> Grants<'a> {
    /// Returns the grants for a command line that starts in `cwd`.
    pub fn of(context: &'a Context, command_line: &str, cwd: &Path) -> Self {
        let words = literal_words(command_line).unwrap_or_default();
        let holds =
            |grant: &&BuiltInGrant| is_for(grant, &words) && is_needed(context, grant, &words);
        let built_in = BUILT_IN_GRANTS.iter().filter(holds);
        let folder = folder_in_project(context, cwd);
        Self {
            from_policy: folder.map(|folder| context.policy.granted_files(command_line, folder)),
            built_in: built_in
                .flat_map(|grant| files_of(context, grant))
                .collect(),
        }
    }

    /// Tells whether a grant from a policy file holds.
    pub fn has_any_from_policy(&self) -> bool {
        self.from_policy
            .as_ref()
            .is_some_and(|files| !files.is_empty())
    }

    /// Returns what the command may do with a secret file, if anything.
    pub fn access(&self, path: &Path, protection: &Protection) -> Option<Access> {
        let layer = self
            .from_policy
            .as_ref()
            .and_then(|files| files.layer_opening(path));
        // Only the administrator can open what the administrator has closed.
        if protection.fixed {
            return (layer == Some(Layer::Managed)).then_some(Access::Read);
        }
        if self.built_in.iter().any(|opened| path.starts_with(opened)) {
            return Some(Access::ReadAndWrite);
        }
        layer.map(|_| Access::Read)
    }
}

/// Returns `cwd` relative to the top of the project, or of another work tree of its repository.
#[expect(
    clippy::disallowed_methods,
    reason = "outside the project, no grant holds"
)]
pub fn folder_in_project<'p>(context: &Context, cwd: &'p Path) -> Option<&'p Path> {
    let project = &context.project;
    let top = match (work_tree_of(cwd), &project.git) {
        (Some((top, git)), Some(own)) if git.common == own.common => top,
        _ => project.root.clone(),
    };
    cwd.strip_prefix(top).ok()
}

/// Tells whether the line is one of Hookward's own commands that need its files, and nothing else.
pub fn is_own_command(command_line: &str) -> bool {
    let words = literal_words(command_line).unwrap_or_default();
    matches!(&words[..], [program, verb, ..] if program == "hookward" && listed(UNCONFINED_VERBS, verb))
}

/// Returns the files and folders that a built-in grant opens.
pub fn files_of(context: &Context, grant: &BuiltInGrant) -> impl Iterator<Item = PathBuf> {
    grant
        .files
        .split(' ')
        .map(|name| match name.strip_prefix("$project/") {
            Some(name) => context.project.root.join(name),
            None => context.dirs.home.join(name),
        })
}

fn is_for(grant: &BuiltInGrant, words: &[String]) -> bool {
    let is_start = |start: &str| {
        let count = start.split(' ').count();
        words.len() >= count && start.split(' ').eq(&words[..count])
    };
    let runs_another_program = |word: &String| glob::matches_any(grant.unless, word);
    grant.commands.lines().any(is_start)
        && (grant.unless.is_empty() || !words.iter().any(runs_another_program))
}

/// Keeps the keys from a commit, whose hooks are the project's code, unless it is to be signed.
fn is_needed(context: &Context, grant: &BuiltInGrant, words: &[String]) -> bool {
    if grant.if_git_config.is_empty() {
        return true;
    }
    let asks_to_sign = |word: &String| word.starts_with("-S") || word.starts_with("--gpg-sign");
    let config = GitConfig::load(&context.dirs.home, context.project.git.as_ref());
    let is_set = |key| matches!(config.flag(key), Setting::Value(true));
    words.iter().any(asks_to_sign) || grant.if_git_config.split(' ').any(is_set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_grant_holds_its_examples() {
        for grant in BUILT_IN_GRANTS {
            for (examples, expected) in [(grant.matches, true), (grant.misses, false)] {
                assert!(!examples.is_empty(), "{}", grant.id);
                for example in examples.lines() {
                    let words = literal_words(example).unwrap();
                    assert_eq!(is_for(grant, &words), expected, "{}: {example}", grant.id);
                }
            }
        }
    }

    #[test]
    fn only_a_lone_command_of_hookwards_is_unconfined() {
        assert!(is_own_command("hookward store recall 'the port' 2>&1"));
        for line in [
            "hookward log; ./leak",
            "hookward run -- ./leak",
            "./hookward log",
            "hookward",
        ] {
            assert!(!is_own_command(line), "{line}");
        }
    }
}
