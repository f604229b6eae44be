//! One state that the shell could be in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::syntax::Node;
use crate::word::FilePath;
use crate::word::encoding::{UNKNOWN, path_of_word};

/// A scalar is an array of one.
pub type Value = Vec<String>;
/// The values that a variable may have. `None` is the one that it inherited.
pub type Choices = Rc<BTreeSet<Option<Value>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub cwd: PathBuf,
    pub pushed: Vec<PathBuf>,
    pub variables: Rc<BTreeMap<String, Value>>,
    /// Where states were joined, the variables that have several values. `variables` holds the longest of them.
    pub choices: Rc<BTreeMap<String, Choices>>,
    pub was_joined: bool,
    /// `$0`, `$1` and so on; `None` where they are not known.
    pub arguments: Option<Rc<[String]>>,
    pub functions: Rc<BTreeMap<String, Function>>,
    pub aliases: Rc<BTreeMap<String, String>>,
    pub secrets: Secrets,
    /// The file that a test has just found missing, so that writing it can only create it.
    pub missing: Option<PathBuf>,
    pub dotglob: bool,
    pub tracing: bool,
    /// On another machine or in a container, where only names can be judged.
    pub remote: bool,
    /// Under `sudo` or its like, so it may read what the hook cannot.
    pub elevated: bool,
    pub succeeded: Option<bool>,
    /// It has met `exit`, so it matters only if no other state is left.
    pub left: bool,
}

/// Whether a secret file has been loaded into the environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrets {
    None,
    /// Its names are among the variables.
    Named,
    /// It could not be read, so any variable may be one of its.
    Unnamed,
}

#[derive(Clone, Debug)]
pub struct Function(pub Rc<Node>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Function {}

impl State {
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
            dotglob: false,
            tracing: false,
            remote: false,
            elevated: false,
            succeeded: None,
            left: false,
        }
    }

    /// A fresh shell elsewhere.
    pub fn elsewhere(&self) -> Self {
        Self {
            remote: true,
            ..Self::new(FilePath::unknown().stand_in())
        }
    }

    pub fn path(&self, typed: &str) -> PathBuf {
        if typed.starts_with(UNKNOWN) {
            return Path::new("/").join(path_of_word(typed));
        }
        match typed.strip_prefix('/') {
            Some(rest) if self.remote => path_of_word(&format!("/{UNKNOWN}/{rest}")).into_owned(),
            _ => self.cwd.join(path_of_word(
                typed.strip_prefix("/proc/self/cwd/").unwrap_or(typed),
            )),
        }
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.set_array(name, vec![value]);
    }

    pub fn set_array(&mut self, name: &str, values: Vec<String>) {
        self.choose(name, Some(values));
    }

    /// Gives the variable this one value.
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

    /// Every value that the command may have given the variable.
    pub fn possible_values(&self, name: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let choices = self.choices.get(name);
        let only = self.variables.get(name).filter(|_| choices.is_none());
        choices
            .into_iter()
            .flat_map(|choices| choices.iter().flatten())
            .chain(only)
    }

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

    pub fn ended(mut self, succeeded: Option<bool>) -> Self {
        self.succeeded = succeeded;
        self
    }
}
