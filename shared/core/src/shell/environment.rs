//! Secrets on their way through variables: loading one is fine, and printing it afterwards is not.

use std::path::PathBuf;

use hookward_analysis::content::{dotenv, values};
use hookward_analysis::limits::{JUDGED_FILE_BYTES, Result};
use hookward_policy::{Class, PRINT_CREDENTIAL};
use hookward_support::text;
use path_clean::PathClean;

use super::bytes::word_from_path;
use super::state::{Secrets, State};
use super::stream::Piece;
use super::syntax::Word;
use super::{Shell, TOO_LARGE};
use crate::effect::{Access, Effect, FileEffect, Reach, UNKNOWN};
use crate::storage;

/// Stand-ins for a secret value. They travel in text as the value itself would.
pub const LOADED: &str = "\u{fffd}\u{e000}";
const INHERITED: &str = "\u{fffd}\u{e001}";
/// An inherited secret in a listing of the environment. Unlike one that is named, no program is meant to get it.
pub const ENVIRONMENT: &str = "\u{fffd}\u{e005}";
/// The environment as a value of inline code, such as `os.environ`.
pub const WHOLE_ENVIRONMENT: &str = "\u{fffd}\u{e006}";

/// A point in the analysis, to look back to.
#[derive(Clone, Copy)]
pub struct Mark {
    effects: usize,
    side_effects: usize,
}

/// What is left of a value that has been cut or changed in a way that is not worked out.
pub fn obscured(value: &str) -> String {
    [LOADED, INHERITED, ENVIRONMENT, TOO_LARGE, WHOLE_ENVIRONMENT]
        .into_iter()
        .find(|secret| value.contains(secret))
        .map_or_else(|| UNKNOWN.to_string(), str::to_owned)
}

impl Shell<'_> {
    /// `None` if nothing is known of the variable.
    pub fn variable(&self, state: &State, name: &str) -> Option<Vec<String>> {
        if state.variables.contains_key(name) {
            return Some(state.possible_values(name).flatten().cloned().collect());
        }
        let secret_name = values::is_secret_name(name);
        let value = match name {
            "PWD" => word_from_path(&state.cwd),
            _ if state.secrets == Secrets::Unnamed && (secret_name || name.ends_with("_URL")) => {
                LOADED.to_owned()
            }
            // The agent's shell has its own.
            _ if state.remote || matches!(name, "OLDPWD" | "_" | "IFS") => return None,
            "HOME" => word_from_path(&self.context.dirs.home),
            _ => {
                let value = word_from_path(std::env::var_os(name)?);
                if values::secret_part(name, &value).is_some() {
                    INHERITED.to_owned()
                } else {
                    value
                }
            }
        };
        Some(vec![value])
    }

    /// Puts a dotenv file into the state's environment.
    pub fn load(&mut self, access: Access, state: &mut State, typed: &str) {
        self.touch(
            if state.tracing { Access::Read } else { access },
            state,
            typed,
        );
        let path = state.path(typed);
        // kubectl takes a folder for the files in it.
        if path.is_dir() {
            match self.entries_of(&path, state) {
                Ok(entries) => entries
                    .iter()
                    .for_each(|entry| self.note_loaded(state, entry.path())),
                Err(fault) => self.fault = Some(fault),
            }
        }
        self.note_loaded(state, path);
    }

    fn note_loaded(&mut self, state: &mut State, path: PathBuf) {
        if !self.is_secret(&path) {
            return;
        }
        match storage::read(&path, JUDGED_FILE_BYTES) {
            Ok(bytes) => {
                for setting in dotenv::parse(&text::decode(&bytes).text).settings {
                    let trivial = setting.value.len() < 6 && !values::is_secret_name(&setting.name)
                        || values::is_ordinary(&setting.name, &setting.value);
                    state.set(
                        &setting.name,
                        if trivial {
                            UNKNOWN.to_string()
                        } else {
                            LOADED.to_owned()
                        },
                    );
                }
                state.secrets = state.secrets.max(Secrets::Named);
            }
            Err(_) => state.secrets = Secrets::Unnamed,
        }
        if !self.loaded.contains(&path) {
            self.loaded.push(path);
        }
    }

    pub fn is_secret(&self, path: &std::path::Path) -> bool {
        let disk = &self.context.disk;
        [path.clean(), disk.real(path, true)].iter().any(|path| {
            self.context
                .policy
                .protection(disk, path, Class::Secret, false)
                .is_some()
        })
    }

    /// The text is shown to the agent, or left where it can read it.
    pub fn show(&mut self, text: &str, program: &str) {
        if text.contains(LOADED) {
            self.effects.extend(
                self.loaded
                    .iter()
                    .map(|path| Effect::file(Access::Print, path.clone())),
            );
        }
        if text.contains(INHERITED) || text.contains(ENVIRONMENT) {
            self.refuse(&PRINT_CREDENTIAL, program);
        }
    }

    pub fn show_variable(&mut self, state: &State, name: &str, program: &str) {
        let value = if name.contains(UNKNOWN) && state.secrets != Secrets::None {
            Some(vec![LOADED.to_owned()])
        } else {
            self.variable(state, name)
        };
        self.show(&value.unwrap_or_default().concat(), program);
    }

    pub fn show_environment(&mut self, state: &State, program: &str) {
        let mut values = state
            .variables
            .keys()
            .flat_map(|name| state.possible_values(name))
            .flatten();
        if state.secrets != Secrets::None || values.any(|value| value.contains(LOADED)) {
            self.show(LOADED, program);
        }
    }

    /// Follows the secrets that the shell inherited into the output of `env` and its like. On the terminal,
    /// output-guard redacts them. Nothing would in a file, a commit message or a request.
    pub fn emit_environment(&mut self, state: &State) {
        if self.stdout.is_none() || state.remote {
            return;
        }
        let inherited = std::env::vars_os().map(|(name, _)| word_from_path(name));
        let mut names: Vec<_> = inherited.chain(state.variables.keys().cloned()).collect();
        names.retain(|name| {
            self.variable(state, name)
                .is_some_and(|value| value.concat().contains(INHERITED))
        });
        if !names.is_empty() {
            self.listed_environment = true;
            self.emit(Piece::Environment(names.into()));
        }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            effects: self.effects.len(),
            side_effects: self.side_effects,
        }
    }

    /// What was read between two marks went only to a program that uses it without showing it.
    pub fn hand_over(&mut self, start: Mark, end: Mark) {
        for effect in self.only_filtered(start, end) {
            match effect {
                Effect::File(file) if file.access.shows() => file.access = Access::Consume,
                Effect::Refused { program, refusal }
                    if std::ptr::eq(*refusal, &PRINT_CREDENTIAL) =>
                {
                    *effect = Effect::Run {
                        program: program.clone(),
                    }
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
            let start = self.mark();
            let fields = self.expand(std::slice::from_ref(word), state)?;
            if among_settings && word.len() == 1 && !state.tracing {
                let end = self.mark();
                let mut files = Vec::new();
                for effect in self.only_filtered(start, end) {
                    if let Effect::File(FileEffect {
                        access: access @ Access::Read,
                        path,
                        reach: Reach::File,
                        ..
                    }) = effect
                    {
                        *access = Access::Source;
                        files.push(path.clone());
                    }
                }
                if files.iter().any(|path| self.is_secret(path)) {
                    files
                        .into_iter()
                        .for_each(|path| self.note_loaded(state, path));
                    continue;
                }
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

    fn only_filtered(&mut self, start: Mark, end: Mark) -> &mut [Effect] {
        if start.side_effects == end.side_effects {
            &mut self.effects[start.effects..end.effects]
        } else {
            &mut []
        }
    }
}
