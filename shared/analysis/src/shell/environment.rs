//! Secrets on their way through variables: loading one is fine, and printing it afterwards is not.

use std::path::{Path, PathBuf};

use hookward_policy::PRINT_CREDENTIAL;
use hookward_support::text;
use path_clean::PathClean;

use super::Shell;
use super::state::{Secrets, State};
use super::stream::Piece;
use super::syntax::Word;
use crate::content::{dotenv, values};
use crate::disk::LastLink;
use crate::effect::{Access, Command, Effect, Reach};
use crate::limits::{JUDGED_FILE_BYTES, Result};
use crate::word::FilePath;
use crate::word::encoding::{
    INHERITED_SECRET, LISTED_SECRET, LOADED_SECRET, decode, has_unknown, path_of_word, unknown,
    word_from_path,
};

/// A shorter value counts as secret only if its name says so.
const MIN_SECRET_BYTES: usize = 6;

/// A point in the analysis, to look back to.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    effects: usize,
    side_effects: usize,
}

impl Shell<'_> {
    /// Returns the possible values of a variable, or `None` if nothing is known of it.
    pub fn variable(&self, state: &State, name: &str) -> Option<Vec<String>> {
        if state.variables.contains_key(name) {
            return Some(state.possible_values(name).flatten().cloned().collect());
        }
        let secret_name = values::is_secret_name(name);
        let value = match name {
            "PWD" => word_from_path(&state.cwd),
            _ if state.secrets == Secrets::Unnamed && (secret_name || name.ends_with("_URL")) => {
                LOADED_SECRET.to_owned()
            }
            // The agent's shell has its own.
            _ if state.remote || matches!(name, "OLDPWD" | "_" | "IFS") => return None,
            "HOME" => word_from_path(self.session.workspace.home),
            _ => {
                let value = self.inherited(name)?;
                if values::secret_part(name, &value).is_some() {
                    INHERITED_SECRET.to_owned()
                } else {
                    value
                }
            }
        };
        Some(vec![value])
    }

    /// Returns the value that a variable has in the environment that the shell inherits.
    pub fn inherited(&self, name: &str) -> Option<String> {
        let value = self
            .session
            .environment
            .get(path_of_word(name).as_os_str())?;
        Some(word_from_path(value))
    }

    /// Puts a dotenv file into the state's environment.
    pub fn load(&mut self, access: Access, state: &mut State, typed: &str) {
        self.record_access(
            if state.tracing { Access::Read } else { access },
            state,
            typed,
        );
        let path = state.path(typed);
        // kubectl takes a folder for the files in it.
        if self.disk.is_folder(&path) {
            match self.entries_of(&path, state) {
                Ok(entries) => entries
                    .iter()
                    .for_each(|(name, _)| self.note_loaded(state, path.join(name))),
                Err(error) => self.deferred_error = Some(error),
            }
        }
        self.note_loaded(state, path);
    }

    /// Sets a variable for each setting of a file, if the file is secret.
    fn note_loaded(&mut self, state: &mut State, path: PathBuf) {
        if !self.is_secret(&path) {
            return;
        }
        match self.disk.read(&path, JUDGED_FILE_BYTES) {
            Ok(Some(bytes)) => {
                for setting in dotenv::parse(&text::decode(&bytes).text).settings {
                    let is_short = setting.value.len() < MIN_SECRET_BYTES
                        && !values::is_secret_name(&setting.name);
                    if is_short || values::is_ordinary(&setting.name, &setting.value) {
                        state.set(&setting.name, unknown());
                    } else {
                        state.set(&setting.name, LOADED_SECRET.to_owned());
                    }
                }
                state.secrets = state.secrets.max(Secrets::Named);
            }
            Ok(None) | Err(_) => state.secrets = Secrets::Unnamed,
        }
        if !self.loaded.contains(&path) {
            self.loaded.push(path);
        }
    }

    /// Tells whether the file is secret, by its path as written or as resolved.
    pub fn is_secret(&self, path: &Path) -> bool {
        let rules = self.session.workspace.rules;
        rules.is_secret(&path.clean())
            || rules.is_secret(&self.disk.resolve(path, LastLink::Follow))
    }

    /// Records that a text is shown to the agent, or left where it can read it.
    pub fn show(&mut self, text: &str, program: &str) {
        if text.contains(LOADED_SECRET) {
            self.effects.extend(
                self.loaded
                    .iter()
                    .map(|path| Effect::file(Access::Print, path.clone())),
            );
        }
        if text.contains(INHERITED_SECRET) || text.contains(LISTED_SECRET) {
            self.refuse(&PRINT_CREDENTIAL, program);
        }
    }

    /// Records that the value of a variable is shown.
    pub fn show_variable(&mut self, state: &State, name: &str, program: &str) {
        let value = if has_unknown(name) && state.secrets != Secrets::None {
            Some(vec![LOADED_SECRET.to_owned()])
        } else {
            self.variable(state, name)
        };
        self.show(&value.unwrap_or_default().concat(), program);
    }

    /// Records that all variables are shown.
    pub fn show_environment(&mut self, state: &State, program: &str) {
        let mut values = state
            .variables
            .keys()
            .flat_map(|name| state.possible_values(name))
            .flatten();
        if state.secrets != Secrets::None || values.any(|value| value.contains(LOADED_SECRET)) {
            self.show(LOADED_SECRET, program);
        }
    }

    /// Follows the secrets that the shell inherited into the output of `env` and its like. On the
    /// terminal, output-guard redacts them. Nothing would in a file, a commit message or a
    /// request.
    pub fn emit_environment(&mut self, state: &State) {
        if self.stdout.is_none() || state.remote {
            return;
        }
        let inherited = self.session.environment.keys().map(word_from_path);
        let mut names: Vec<_> = inherited.chain(state.variables.keys().cloned()).collect();
        names.retain(|name| {
            self.variable(state, name)
                .is_some_and(|value| value.concat().contains(INHERITED_SECRET))
        });
        if !names.is_empty() {
            self.listed_environment = true;
            self.emit(Piece::Environment(names.into()));
        }
    }

    /// Returns the current point in the analysis.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            effects: self.effects.len(),
            side_effects: self.side_effects,
        }
    }

    /// Records that what was read between two points went only to a program that uses it without
    /// showing it.
    pub fn record_consumed(&mut self, start: Checkpoint, end: Checkpoint) {
        for effect in self.only_filtered(start, end) {
            match effect {
                Effect::File(file) if file.access.shows() => file.access = Access::Consume,
                Effect::Refused { program, refusal }
                    if std::ptr::eq(*refusal, &PRINT_CREDENTIAL) =>
                {
                    *effect = Effect::Run(Command {
                        program: decode(program),
                        arguments: vec![crate::word::Word::unknown()],
                        cwd: FilePath::unknown(),
                    })
                }
                _ => {}
            }
        }
    }

    /// Expands words that become settings, as in `export $(grep -v '^#' .env | xargs)`.
    pub fn expand_settings(&mut self, words: &[Word], state: &mut State) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        let mut among_settings = true;
        for word in words {
            let start = self.checkpoint();
            let fields = self.expand(std::slice::from_ref(word), state)?;
            if among_settings
                && word.len() == 1
                && !state.tracing
                && self.load_files_read_since(start, state)
            {
                continue;
            }
            // After the command's name, a substitution is an argument that the command may print.
            among_settings &= arguments.is_empty()
                || fields
                    .iter()
                    .all(|field| field.starts_with('-') || field.contains('='));
            arguments.extend(fields);
        }
        Ok(arguments)
    }

    /// Counts the files that were only filtered since `start` as sourced instead of read. Tells
    /// whether one of them is secret, in which case their settings are now in the state.
    fn load_files_read_since(&mut self, start: Checkpoint, state: &mut State) -> bool {
        let mut files = Vec::new();
        for effect in self.only_filtered(start, self.checkpoint()) {
            if let Effect::File(file) = effect
                && matches!((&file.access, &file.reach), (Access::Read, Reach::File))
            {
                file.access = Access::Source;
                files.push(file.path.with_placeholders().to_owned());
            }
        }
        if !files.iter().any(|path| self.is_secret(path)) {
            return false;
        }
        for path in files {
            self.note_loaded(state, path);
        }
        true
    }

    /// Returns the effects between two points, or none if a command there did more than filter.
    fn only_filtered(&mut self, start: Checkpoint, end: Checkpoint) -> &mut [Effect] {
        if start.side_effects == end.side_effects {
            &mut self.effects[start.effects..end.effects]
        } else {
            &mut []
        }
    }
}
