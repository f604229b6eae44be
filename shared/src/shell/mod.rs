//! What a bash command would do to files, worked out without running it.
//!
//! `lower` turns the parser's tree into `syntax`; `interpret` walks that with the few states the
//! shell could be in; `programs` gives each command its meaning from the tables in `policy/`.

mod brace;
mod builtins;
mod command;
mod environment;
mod expand;
mod inline;
mod interpret;
mod lower;
mod lower_word;
mod output;
mod parameter;
mod pathnames;
pub mod powershell;
mod programs;
mod state;
mod stream;
mod syntax;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::effect::{Access, Effect};
use crate::limits::{Budget, Fault, NESTING, Result};
use state::{Function, State};
use stream::{Piece, Stream};

pub fn effects(context: &Context, command: &str, cwd: &Path) -> Result<Vec<Effect>> {
    let mut shell = Shell::new(context);
    let state = State::new(cwd);
    shell.run_text(command, state.clone())?;
    // A function that is never called here may be a trap's, or be called in the same shell later.
    while let Some(function) = shell.uncalled.pop() {
        shell.run(&function.0, state.clone())?;
    }
    Ok(shell.effects)
}

struct Shell<'a> {
    context: &'a Context,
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
    /// Secret files whose values the call has put into an environment.
    loaded: Vec<PathBuf>,
    uncalled: Vec<Function>,
    /// Counts the commands that do more than turn input into output.
    side_effects: usize,
    /// The last command used its input without showing it.
    took_stdin: bool,
}

impl<'a> Shell<'a> {
    fn new(context: &'a Context) -> Self {
        Self {
            context,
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
            loaded: Vec::new(),
            uncalled: Vec::new(),
            side_effects: 0,
            took_stdin: false,
        }
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= NESTING {
            return Err(Fault::nesting());
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    fn touch(&mut self, access: Access, state: &State, typed: &str) {
        // A quoted substitution holds a line for each thing that it might print.
        for name in typed.split('\n').filter(|name| !matches!(*name, "" | "-" | "/dev/null")).take(1024) {
            self.effects.push(Effect::file(access.clone(), state.path(name)));
        }
    }

    fn refuse(&mut self, rule: &str, program: &str) {
        let refusal = hookward_policy::refusal(rule);
        self.effects.extend(refusal.map(|refusal| Effect::Refused { program: program.to_owned(), refusal }));
    }

    /// Stands for a temporary file or folder that the call makes.
    fn scratch_path(&mut self) -> String {
        let path = format!("/tmp/tmp.{:010}", self.made_folders.len());
        self.made_folders.insert(path.clone().into());
        path
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
            || self.made_folders.contains(&path_clean::clean(path))
            || self.context.disk.real(path, true).is_dir()
    }
}
