//! git's own ways to a file: history, pathspecs and configuration.

use std::path::{Path, PathBuf};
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
use crate::shell::stream::Stream;
use crate::word::encoding::{path_of_word, word_from_path};

/// Settings whose value git gives to a shell.
const COMMAND_SETTINGS: &str =
    "core.pager core.editor core.sshcommand core.fsmonitor diff.external sequence.editor";
/// Variables whose value git gives to a shell.
const COMMAND_VARIABLES: [&str; 5] = [
    "GIT_PAGER",
    "GIT_EDITOR",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH_COMMAND",
    "GIT_EXTERNAL_DIFF",
];
/// Settings that change what git ignores, or where it finds the settings that do.
const IGNORE_SETTINGS: &str = "core core.excludesfile core.ignorecase include include.* \
    includeif.* extensions.worktreeconfig";
/// Settings that can change which hooks git runs.
const HOOK_SETTINGS: &str = "core.hookspath core include.path";

/// The repositories that a setting applies to.
#[derive(Clone, Copy)]
enum Scope {
    /// The one that the command runs in.
    Local,
    /// All of them, and so the project's too.
    Global,
}

/// Returns the glob of a pathspec that leaves files out.
pub fn excluded_by(pathspec: &str) -> Option<&str> {
    [":!", ":^", ":(exclude)"]
        .iter()
        .find_map(|magic| pathspec.strip_prefix(magic))
}

/// Narrows a selection to a pathspec that has a wildcard.
pub fn matching(selection: &Selection, glob: &str) -> Selection {
    let mut narrowed = Selection {
        only_included: true,
        style: FilterStyle::Tails,
        ..selection.clone()
    };
    let glob = glob.trim_start_matches("**/");
    narrowed
        .filters
        .insert(0, Filter::new(FilterAction::Include, glob, Applies::Files));
    narrowed
}

impl Shell<'_> {
    /// Returns a path that is given from the top of the work tree.
    fn path_from_top(&self, state: &State, typed: &str) -> PathBuf {
        match self.disk.work_tree(&state.cwd) {
            Some(tree) => tree.top.join(path_of_word(typed)),
            None => state.cwd.join(path_of_word(typed)),
        }
    }

    /// Records an access to the files that a pathspec selects.
    pub fn record_pathspec(
        &mut self,
        access: Access,
        state: &State,
        pathspec: &str,
        selection: &Selection,
    ) {
        if excluded_by(pathspec).is_some() {
            return;
        }
        let (path, selection) = match pathspec.strip_prefix(":/") {
            Some(from_top) => (self.path_from_top(state, from_top), selection.clone()),
            None if pathspec.contains('*') => (state.cwd.clone(), matching(selection, pathspec)),
            None => (state.path(pathspec), selection.clone()),
        };
        self.effects
            .push(Effect::tree(access, path, Rc::new(selection)));
    }

    /// Records an operand that is a revision, a path or both, as `HEAD:.env` is.
    pub fn record_revision(&mut self, call: &Invocation, state: &State, word: &str) {
        if excluded_by(word).is_some() {
            return;
        }
        if call.has(Trait::Recursive) {
            let effect = Effect::tree(Access::Read, state.path(word), Rc::default());
            return self.effects.push(effect);
        }
        match word.rsplit_once(':') {
            Some((_, path)) if path.starts_with("./") || path.starts_with("../") => {
                self.record_access(Access::History, state, path)
            }
            Some((_, path)) => {
                let path = self.path_from_top(state, path);
                self.effects.push(Effect::file(Access::History, path));
            }
            None if word.contains('*') => {
                self.record_access(Access::History, state, &word.replace('*', ""))
            }
            // It may be the name of a branch.
            None => self.record_access(Access::PossibleRead, state, word),
        }
    }

    /// Applies the settings that one run of git gets from `-c key=value` and from its environment.
    pub fn git_settings(&mut self, call: &Invocation, state: &State) -> Result<()> {
        for setting in call.values(Role::Setting) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            self.git_setting(key, value, Scope::Local, state)?;
        }
        if !call.name.starts_with("git") {
            return Ok(());
        }
        for name in COMMAND_VARIABLES {
            if let Some(command) = state.scalar(name) {
                // The command may be git again.
                let mut inside = state.clone();
                inside.choose(name, None);
                self.with_stdin(Stream::unknown(), |shell| {
                    shell.run_doubtful_text(command, inside)
                })?;
            }
        }
        let from_prefix = state.variables.range("GIT_CONFIG".to_owned()..);
        let names: Vec<_> = from_prefix
            .map(|(name, _)| name)
            .take_while(|name| name.starts_with("GIT_CONFIG"))
            .collect();
        let moves_home = ["HOME", "XDG_CONFIG_HOME"]
            .iter()
            .any(|name| state.variables.contains_key(*name));
        if moves_home || !names.is_empty() {
            self.disk.distrust(IgnoreSource::GitConfig);
        }
        let mut values = names
            .iter()
            .flat_map(|name| state.possible_values(name))
            .flatten();
        if values.any(|value| value.to_lowercase().contains("hookspath")) {
            self.git_setting("core.hookspath", "", Scope::Local, state)?;
        }
        Ok(())
    }

    /// Runs `git config`.
    pub fn git_config(&mut self, call: &Invocation, state: &State) -> Result<()> {
        for file in call.values(Role::Guess) {
            self.record_access(Access::PossibleRead, state, file);
        }
        let words: Vec<_> = call.values(Role::Text).collect();
        let (key, value) = match words.as_slice() {
            _ if call.changes_nothing() => return Ok(()),
            ["get" | "list", ..] => return Ok(()),
            ["unset" | "remove-section", key, ..] => (key, ""),
            ["set", key, value, ..] | [key, value, ..] => (key, *value),
            // The table gives `--unset` the trait `Moves`, and `--global` the trait `Remote`.
            [key] if call.has(Trait::Moves) => (key, ""),
            _ => return Ok(()),
        };
        for file in call
            .values(Role::Guess)
            .filter(|file| !file.ends_with(".git/config"))
        {
            self.record_access(Access::Write, state, file);
        }
        let scope = if call.has(Trait::Remote) {
            Scope::Global
        } else {
            Scope::Local
        };
        self.git_setting(key, value, scope, state)
    }

    fn git_setting(&mut self, key: &str, value: &str, scope: Scope, state: &State) -> Result<()> {
        let key = key.to_lowercase();
        if glob::matches_any(IGNORE_SETTINGS, &key) {
            self.disk.distrust(IgnoreSource::GitConfig);
        }
        if listed(HOOK_SETTINGS, &key)
            && let Some(folder) = self.git_common_dir(scope, state)
        {
            self.effects
                .push(Effect::file(Access::Write, folder.join("hooks")));
        }
        let command = match value.strip_prefix('!') {
            Some(command) if key.starts_with("alias.") => command,
            _ if listed(COMMAND_SETTINGS, &key) => value,
            _ => return Ok(()),
        };
        self.with_stdin(Stream::unknown(), |shell| {
            shell.run_text(command, state.clone())
        })?;
        Ok(())
    }

    fn git_common_dir(&self, scope: Scope, state: &State) -> Option<PathBuf> {
        match scope {
            Scope::Global => self.session.git_common_dir.map(Path::to_owned),
            Scope::Local if self.disk.is_folder(&state.cwd) => {
                let cwd = self.disk.resolve(&state.cwd, LastLink::Follow);
                Some(self.disk.work_tree(&cwd)?.common_dir)
            }
            Scope::Local => None,
        }
    }

    /// Emits the output of `git rev-parse`.
    pub fn emit_git_folder(&mut self, arguments: &[String], state: &State) {
        match self.rev_parse_path(arguments, state) {
            Some(path) => self.emit_line(&word_from_path(path)),
            None => self.emit_unknown(),
        }
    }

    fn rev_parse_path(&self, arguments: &[String], state: &State) -> Option<PathBuf> {
        let tree = self.disk.work_tree(&state.cwd)?;
        match arguments.last()?.as_str() {
            "--show-toplevel" => Some(tree.top),
            "--git-dir" | "--absolute-git-dir" => Some(tree.git_dir),
            "--git-common-dir" => Some(tree.common_dir),
            path if arguments.iter().any(|word| word == "--git-path") => {
                Some(tree.common_dir.join(path))
            }
            _ => None,
        }
    }
}
