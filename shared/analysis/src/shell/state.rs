//! One state that the shell could be in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::glob_options::GlobOptions;
use super::syntax::Node;
use crate::word::FilePath;
use crate::word::encoding::{UNKNOWN, path_of_word};

/// The value of a variable. A scalar is an array of one.
pub type Value = Vec<String>;
/// The values that a variable may have. `None` stands for the one that it inherited.
pub type Choices = Rc<BTreeSet<Option<Value>>>;

/// The folder, variables and options of the shell on one path through a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub cwd: PathBuf,
    /// The stack of `pushd`.
    pub pushed: Vec<PathBuf>,
    /// The variables that the command has set.
    pub variables: Rc<BTreeMap<String, Value>>,
    /// The variables that have several values because states were joined. `variables` holds the
    /// longest of them.
    pub choices: Rc<BTreeMap<String, Choices>>,
    pub was_joined: bool,
    /// `$0`, `$1` and so on, if they are known.
    pub arguments: Option<Rc<[String]>>,
    pub functions: Rc<BTreeMap<String, Function>>,
    pub aliases: Rc<BTreeMap<String, String>>,
    pub secrets: Secrets,
    /// The file that a test has just found missing, so that writing it can only create it.
    pub missing: Option<PathBuf>,
    pub globbing: GlobOptions,
    /// Whether the shell prints each command, as after `set -x`.
    pub tracing: bool,
    /// Whether the shell is on another machine or in a container, where only names can be judged.
    pub remote: bool,
    /// Whether the shell is under `sudo` or its like, and so may read what the hook cannot.
    pub elevated: bool,
    pub status: ExitStatus,
    /// Whether this path has met `exit`, so that it matters only if no other is left.
    pub has_exited: bool,
}

/// How the last command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success,
    Failure,
    Unknown,
}

impl ExitStatus {
    /// Returns the status after `!`.
    pub fn negated(self) -> Self {
        match self {
            Self::Success => Self::Failure,
            Self::Failure => Self::Success,
            Self::Unknown => Self::Unknown,
        }
    }
}

/// Whether a secret file has been loaded into the environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrets {
    None,
    /// One has, and its names are among the variables.
    Named,
    /// One has that could not be read, so any variable may come from it.
    Unnamed,
}

/// The body of a shell function. Two are equal only if they come from the same definition.
#[derive(Clone, Debug)]
pub struct Function(pub Rc<Node>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Function {}

impl State {
    /// Returns the state of a fresh shell.
    pub fn new(cwd: &Path) -> Self {
        Self {
            cwd: cwd.to_owned(),
            pushed: Vec::new(),
            variables: Rc::default(),
            choices: Rc::default(),
            was_joined: false,
            arguments: None,
            functions: Rc::default(),
            aliases: Rc::default(),
            secrets: Secrets::None,
            missing: None,
            globbing: GlobOptions::default(),
            tracing: false,
            remote: false,
            elevated: false,
            status: ExitStatus::Unknown,
            has_exited: false,
        }
    }

    /// Returns the state of a fresh shell on another machine.
    pub fn elsewhere() -> Self {
        Self {
            remote: true,
            ..Self::new(FilePath::unknown().with_placeholders())
        }
    }

    /// Returns the absolute path that a word names.
    pub fn path(&self, typed: &str) -> PathBuf {
        // A word whose start is not known may be absolute.
        if typed.starts_with(UNKNOWN) {
            return Path::new("/").join(path_of_word(typed));
        }
        if self.remote && typed.starts_with('/') {
            return path_of_word(&format!("/{UNKNOWN}{typed}")).into_owned();
        }
        let typed = typed.strip_prefix("/proc/self/cwd/").unwrap_or(typed);
        self.cwd.join(path_of_word(typed))
    }

    /// Sets a variable to one string.
    pub fn set(&mut self, name: &str, value: String) {
        self.set_array(name, vec![value]);
    }

    /// Sets a variable to an array.
    pub fn set_array(&mut self, name: &str, values: Vec<String>) {
        self.choose(name, Some(values));
    }

    /// Sets `$0`, `$1` and so on.
    pub fn set_arguments<'w>(&mut self, arguments: impl Iterator<Item = &'w str>) {
        self.arguments = Some(arguments.map(str::to_owned).collect());
    }

    /// Gives the variable just one of its [`Choices`].
    pub fn choose(&mut self, name: &str, value: Option<Value>) {
        if self.choices.contains_key(name) {
            Rc::make_mut(&mut self.choices).remove(name);
        }
        let variables = Rc::make_mut(&mut self.variables);
        match value {
            Some(value) => variables.insert(name.to_owned(), value),
            None => variables.remove(name),
        };
    }

    /// Returns every value that the command may have given the variable.
    pub fn possible_values(&self, name: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let choices = self.choices.get(name);
        let only = self.variables.get(name).filter(|_| choices.is_none());
        choices
            .into_iter()
            .flat_map(|choices| choices.iter().flatten())
            .chain(only)
    }

    /// Returns the first element of a variable that the command has set.
    pub fn scalar(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.first().map(String::as_str)
    }

    /// Puts a variable back as it is in another state.
    pub fn restore(&mut self, name: &str, from: &State) {
        self.choose(name, from.variables.get(name).cloned());
        if let Some(choices) = from.choices.get(name) {
            Rc::make_mut(&mut self.choices).insert(name.to_owned(), Rc::clone(choices));
        }
    }

    /// Returns this state after a command that ended with `status`.
    pub fn with_status(mut self, status: ExitStatus) -> Self {
        self.status = status;
        self
    }
}

/// Tells whether the text could be the name of a variable.
pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
