//! git's own ways to a file: history, pathspecs and configuration.

use std::rc::Rc;

use hookward_policy::{Role, Trait, listed};
use hookward_support::glob;

use super::options::Invocation;
use crate::disk::selection::{Applies, Filter, FilterAction, FilterStyle, Selection};
use crate::disk::{IgnoreSource, LastLink};
use crate::effect::{Access, Effect};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::word::encoding::{path_of_word, word_from_path};

/// Settings whose value git gives to a shell.
const COMMAND_SETTINGS: &str =
    "core.pager core.editor core.sshcommand core.fsmonitor diff.external sequence.editor";

/// Settings that change what git ignores, or where it finds the settings that do.
const IGNORE_SETTINGS: &str = "core core.excludesfile core.ignorecase include include.* includeif.* extensions.worktreeconfig";

/// The glob of a pathspec that leaves files out.
pub fn excluded_by(pathspec: &str) -> Option<&str> {
    [":!", ":^", ":(exclude)"]
        .iter()
        .find_map(|magic| pathspec.strip_prefix(magic))
}

/// A selection narrowed to a pathspec with a wildcard.
pub fn matching(selection: &Selection, glob: &str) -> Selection {
    let mut narrowed = Selection {
        only_included: true,
        style: FilterStyle::Tails,
        ..selection.clone()
    };
    narrowed.filters.insert(
        0,
        Filter::new(
            FilterAction::Include,
            glob.trim_start_matches("**/"),
            Applies::Files,
        ),
    );
    narrowed
}

impl Shell<'_> {
    fn top(&self, state: &State) -> std::path::PathBuf {
        self.disk
            .work_tree(&state.cwd)
            .map_or_else(|| state.cwd.clone(), |tree| tree.top)
    }

    pub fn touch_pathspec(
        &mut self,
        access: Access,
        state: &State,
        pathspec: &str,
        selection: &Selection,
    ) {
        let (path, selection) = match pathspec.strip_prefix(":/") {
            _ if excluded_by(pathspec).is_some() => return,
            Some(from_top) => (
                self.top(state).join(path_of_word(from_top)),
                selection.clone(),
            ),
            None if pathspec.contains('*') => (state.cwd.clone(), matching(selection, pathspec)),
            None => (state.path(pathspec), selection.clone()),
        };
        self.effects
            .push(Effect::tree(access, path, Rc::new(selection)));
    }

    pub fn revision(&mut self, call: &Invocation, state: &State, word: &str) {
        if excluded_by(word).is_some() {
            return;
        }
        if call.has(Trait::Recursive) {
            return self
                .effects
                .push(Effect::tree(Access::Read, state.path(word), Rc::default()));
        }
        match word.rsplit_once(':') {
            Some((_, path)) if path.starts_with("./") || path.starts_with("../") => {
                self.touch(Access::History, state, path)
            }
            Some((_, path)) => self.effects.push(Effect::file(
                Access::History,
                self.top(state).join(path_of_word(path)),
            )),
            None if word.contains('*') => {
                self.touch(Access::History, state, &word.replace('*', ""))
            }
            // A branch's name is no path.
            None => self.touch(Access::Guess, state, word),
        }
    }

    /// `git -c key=value`
    pub fn git_settings(&mut self, call: &Invocation, state: &State) -> Result<()> {
        for setting in call.values(Role::Setting) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            self.git_setting(key, value, false, state)?;
        }
        let from_environment = state
            .variables
            .range("GIT_CONFIG".to_owned().."GIT_CONFIH".to_owned());
        let moves_config = from_environment.clone().next().is_some()
            || ["HOME", "XDG_CONFIG_HOME"]
                .iter()
                .any(|name| state.variables.contains_key(*name));
        if call.name.starts_with("git") && moves_config {
            self.disk.distrust(IgnoreSource::GitConfig);
        }
        if call.name.starts_with("git")
            && from_environment
                .flat_map(|(name, _)| state.possible_values(name))
                .flatten()
                .any(|value| value.to_lowercase().contains("hookspath"))
        {
            self.git_setting("core.hookspath", "", false, state)?;
        }
        Ok(())
    }

    pub fn git_config(&mut self, call: &Invocation, state: &State) -> Result<()> {
        call.values(Role::Guess)
            .for_each(|file| self.touch(Access::Guess, state, file));
        let words: Vec<_> = call.values(Role::Text).collect();
        let (key, value) = match words.as_slice() {
            _ if call.changes_nothing() => return Ok(()),
            ["get" | "list", ..] => return Ok(()),
            ["unset" | "remove-section", key, ..] => (key, ""),
            ["set", key, value, ..] | [key, value, ..] => (key, *value),
            [key] if call.has(Trait::Moves) => (key, ""),
            _ => return Ok(()),
        };
        self.git_setting(key, value, call.has(Trait::Remote), state)
    }

    fn git_setting(
        &mut self,
        key: &str,
        value: &str,
        everywhere: bool,
        state: &State,
    ) -> Result<()> {
        let key = key.to_lowercase();
        if glob::matches_any(IGNORE_SETTINGS, &key) {
            self.disk.distrust(IgnoreSource::GitConfig);
        }
        if matches!(key.as_str(), "core.hookspath" | "core" | "include.path") {
            let common_dir = if everywhere {
                self.session.git_common_dir.map(std::path::Path::to_owned)
            } else if self.disk.is_folder(&state.cwd) {
                let cwd = self.disk.resolve(&state.cwd, LastLink::Follow);
                self.disk.work_tree(&cwd).map(|tree| tree.common_dir)
            } else {
                None
            };
            if let Some(folder) = common_dir {
                self.effects
                    .push(Effect::file(Access::Write, folder.join("hooks")));
            }
        }
        let alias = value
            .strip_prefix('!')
            .filter(|_| key.starts_with("alias."));
        match alias.or(listed(COMMAND_SETTINGS, &key).then_some(value)) {
            Some(command) => self
                .with_stdin(crate::shell::stream::Stream::unknown(), |shell| {
                    shell.run_text(command, state.clone())
                })
                .map(drop),
            None => Ok(()),
        }
    }

    /// The output of `git rev-parse`.
    pub fn emit_git_folder(&mut self, arguments: &[String], state: &State) {
        let found =
            self.disk
                .work_tree(&state.cwd)
                .and_then(|tree| match arguments.last()?.as_str() {
                    "--show-toplevel" => Some(tree.top),
                    "--git-dir" | "--absolute-git-dir" => Some(tree.git_dir),
                    "--git-common-dir" => Some(tree.common_dir),
                    last => arguments
                        .iter()
                        .any(|word| word == "--git-path")
                        .then(|| tree.common_dir.join(last)),
                });
        match found {
            Some(folder) => self.emit_line(&word_from_path(folder)),
            None => self.emit_unknown(),
        }
    }
}
