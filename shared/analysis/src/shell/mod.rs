//! What a bash command would do to files, worked out without running it.
//!
//! `lower` turns the parser's tree into `syntax`; `interpret` walks that with the few states the
//! shell could be in; `programs` gives each command its meaning from the tables in `policy/`.

mod brace;
mod branches;
mod builtins;

mod command;
mod environment;
mod expand;
mod inline;
mod interpret;
mod long_text;
mod loops;
mod lower;
mod lower_word;
mod omitted;
mod outline;
mod output;
mod parameter;
mod pathnames;
pub mod powershell;
mod programs;
mod state;
mod stream;
mod syntax;
#[cfg(test)]
mod tests;
mod zsh;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hookward_policy::Refusal;
use omitted::OmittedFiles;
pub use outline::outline;
use state::{Function, State};
use stream::{Piece, Stream};

use crate::disk::{DiskView, LastLink, Workspace};
use crate::effect::{Access, Effect};
use crate::limits::{Budget, Error, NESTING, Result};
use crate::word::encoding::{TOO_LARGE, word_from_bytes};

/// Everything outside a command that its effects depend on.
pub struct Session<'a> {
    pub workspace: Workspace<'a>,
    /// The variables that the shell inherits.
    pub environment: &'a BTreeMap<OsString, OsString>,
    /// The folder that all work trees of the project's repository share, if it has one.
    pub git_common_dir: Option<&'a Path>,
    pub terminal: Terminal,
}

/// What a command can read from its terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    /// The agent can type into a running command, and no hook sees what it types.
    Interactive,
    /// The agent cannot type into a running command.
    Closed,
}

/// Returns what a bash or zsh command would do if it ran in `cwd`.
pub fn effects(session: &Session, command: &str, cwd: &Path) -> Result<Vec<Effect>> {
    let command = word_from_bytes(command.as_bytes());
    let state = State::new(cwd);
    analyse(session, |shell| {
        shell.run_text(&command, state.clone())?;
        // A function that is never called here may be a trap's, or be called in the same shell later.
        while let Some(function) = shell.uncalled.pop() {
            shell.run(&function.0, state.clone())?;
        }
        Ok(())
    })
}

/// Returns the folder that a finished command began in, given the folder that it ended in. Only a
/// leading `cd` into a subfolder can be undone.
pub fn folder_before(command: &str, ended_in: &Path) -> PathBuf {
    let operand = command.trim_start().strip_prefix("cd ");
    let target = operand.and_then(|rest| rest.split(['&', ';', '\n']).next());
    let target = path_clean::clean(target.unwrap_or_default().trim().trim_matches(['"', '\'']));
    let depth = if target.is_relative() && ended_in.ends_with(&target) {
        target.components().count()
    } else {
        0
    };
    let start = ended_in.ancestors().nth(depth);
    start.unwrap_or(ended_in).to_owned()
}

fn analyse(session: &Session, run: impl Fn(&mut Shell) -> Result<()>) -> Result<Vec<Effect>> {
    let mut shell = Shell::new(session);
    run(&mut shell)?;
    if shell
        .omitted
        .get_mut()
        .could_matter(&shell.effects, |path| {
            session.workspace.disk.resolve(path, LastLink::Keep)
        })
    {
        shell = Shell::new(session);
        shell.omitted.get_mut().keeps_all = true;
        run(&mut shell)?;
    }
    shell.finish()
}

fn too_large() -> Error {
    Error::limit(format!(
        "it takes a path or a command from a file of more than {} MiB ({} MiB for a list of names or a patch), \
         or from more than {} combinations of strings",
        stream::MAX_WORDS_FILE_BYTES >> 20,
        stream::MAX_NAMES_FILE_BYTES >> 20,
        inline::MAX_COMBINED_STRINGS,
    ))
}

struct Shell<'a> {
    session: &'a Session<'a>,
    disk: &'a DiskView,
    effects: Vec<Effect>,
    steps: Budget,
    bytes: Budget,
    depth: usize,
    stdin: Stream,
    /// `None` while output goes to the terminal.
    stdout: Option<Vec<Piece>>,
    /// The depth of the one command whose output goes to /dev/null.
    silenced_at: Option<usize>,
    /// Paths that came from a glob or a listing, rather than being typed.
    discovered: HashSet<String>,
    /// What the call has written to files so far.
    written: BTreeMap<PathBuf, Stream>,
    made_folders: HashSet<PathBuf>,
    /// The paths whose mode or owner the call has changed so far.
    chmod_paths: Vec<PathBuf>,
    /// Secret files whose values the call has put into an environment.
    loaded: Vec<PathBuf>,
    uncalled: Vec<Function>,
    /// Counts the commands that do more than turn input into output.
    side_effects: usize,
    /// The last command used its input without showing it.
    took_stdin: bool,
    /// Whether some stream may hold a listing of the environment.
    listed_environment: bool,
    omitted: RefCell<OmittedFiles>,
    /// A fault that was met where none can be returned. It ends the analysis all the same.
    fault: Option<Error>,
}

impl<'a> Shell<'a> {
    fn new(session: &'a Session<'a>) -> Self {
        Self {
            session,
            disk: session.workspace.disk,
            effects: Vec::new(),
            steps: Budget::steps(),
            bytes: Budget::expanded_bytes(),
            depth: 0,
            stdin: Stream::Terminal,
            stdout: None,
            silenced_at: None,
            discovered: HashSet::new(),
            written: BTreeMap::new(),
            made_folders: HashSet::new(),
            chmod_paths: Vec::new(),
            loaded: Vec::new(),
            uncalled: Vec::new(),
            side_effects: 0,
            took_stdin: false,
            listed_environment: false,
            omitted: RefCell::default(),
            fault: None,
        }
    }

    fn finish(self) -> Result<Vec<Effect>> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        for effect in &self.effects {
            if let Effect::File(file) = effect
                && !matches!(file.access, Access::List | Access::Consume)
                && word_from_bytes(file.path.stand_in().as_os_str().as_encoded_bytes())
                    .contains(TOO_LARGE)
            {
                return Err(too_large());
            }
        }
        Ok(self.effects)
    }

    /// The paths in a word. A quoted substitution holds a line for each thing that it might print.
    fn names_in<'w>(&mut self, word: &'w str) -> impl Iterator<Item = &'w str> + use<'w> {
        let names = |word: &'w str| {
            word.split('\n')
                .filter(|name| !matches!(*name, "" | "-" | "/dev/null"))
        };
        // The first was counted as a word.
        if let Err(fault) = self.steps.spend(names(word).skip(1).count()) {
            self.fault = Some(fault);
            return names("");
        }
        names(word)
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= NESTING {
            return Err(Error::nesting());
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    fn touch(&mut self, access: Access, state: &State, typed: &str) {
        for name in self.names_in(typed) {
            self.effects
                .push(Effect::file(access.clone(), state.path(name)));
        }
    }

    fn refuse(&mut self, refusal: &'static Refusal, program: &str) {
        self.effects.push(Effect::Refused {
            program: program.to_owned(),
            refusal,
        });
    }

    /// Stands for a temporary file or folder that the call makes.
    fn scratch_path(&mut self) -> String {
        let path = format!("/tmp/tmp.{:010}", self.made_folders.len());
        self.made_folders.insert(path.clone().into());
        path
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.disk.is_folder(path)
            || self.made_folders.contains(&path_clean::clean(path))
            || self
                .disk
                .is_folder(&self.disk.resolve(path, LastLink::Follow))
    }
}
