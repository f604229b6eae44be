//! What a call would do, in terms that no longer depend on the host, the tool or the shell.

pub mod change;
pub mod patch;
pub mod search;

use std::path::PathBuf;
use std::rc::Rc;

use hookward_policy::Refusal;

use crate::effect::change::Change;
use crate::effect::search::Query;
use crate::repo::Selection;

/// Stands for text that cannot be worked out, in a word, a path or a file's new content.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

#[derive(Clone, Debug)]
pub enum Effect {
    File(FileEffect),
    Run {
        program: String,
    },
    Refused {
        program: String,
        refusal: &'static Refusal,
    },
}

#[derive(Clone, Debug)]
pub struct FileEffect {
    pub access: Access,
    /// Absolute, but otherwise as written: `..` and links are resolved against the disk later.
    pub path: PathBuf,
    pub reach: Reach,
    /// For a write: its text, as far as that can be told.
    pub change: Option<Rc<Change>>,
}

#[derive(Clone, Debug)]
pub enum Access {
    Read,
    /// An operand of an unknown program: a read, if it is a file at all.
    Guess,
    /// A read of the path in git's history.
    History,
    /// Shows the lines that match.
    Search(Rc<Query>),
    /// Shows only whether, or how often, a pattern matches.
    Count,
    /// Shows values that the file put into the environment.
    Print,
    /// A shell runs it, and so complains aloud of each line that is not a setting.
    Source,
    Write,
    /// Puts something else in the path's place, without following a link there.
    Replace,
    /// Makes the file if it is missing, and otherwise leaves it.
    Create,
    Delete,
    /// Changes its mode or owner, and lets nobody new read it.
    Restrict,
    /// Lets others read it.
    Expose,
    List,
    /// Uses it without showing it.
    Consume,
}

#[derive(Clone, Debug)]
pub enum Reach {
    File,
    /// A folder stands for the selected files under it.
    Tree(Rc<Selection>),
    /// The path gets a counterpart of each selected file under `source`.
    Mirror {
        source: PathBuf,
        selection: Rc<Selection>,
    },
}

impl Effect {
    pub fn file(access: Access, path: PathBuf) -> Self {
        Effect::File(FileEffect {
            access,
            path,
            reach: Reach::File,
            change: None,
        })
    }

    pub fn writing(path: PathBuf, change: Change) -> Self {
        Effect::File(FileEffect {
            access: Access::Write,
            path,
            reach: Reach::File,
            change: Some(change.into()),
        })
    }

    pub fn tree(access: Access, path: PathBuf, selection: Rc<Selection>) -> Self {
        Effect::File(FileEffect {
            access,
            path,
            reach: Reach::Tree(selection),
            change: None,
        })
    }
}

impl Access {
    pub fn name(&self) -> &'static str {
        match self {
            Access::Read | Access::Guess | Access::History => "read",
            Access::Search(_) | Access::Count => "search",
            Access::Print => "print",
            Access::Source => "load",
            Access::Write | Access::Replace => "write",
            Access::Create => "create",
            Access::Delete => "delete",
            Access::Restrict | Access::Expose => "chmod",
            Access::List => "list",
            Access::Consume => "consume",
        }
    }

    pub fn shows(&self) -> bool {
        matches!(
            self,
            Access::Read
                | Access::Guess
                | Access::History
                | Access::Search(_)
                | Access::Count
                | Access::Print
                | Access::Source
        )
    }

    pub fn changes(&self) -> bool {
        !self.shows() && !matches!(self, Access::List | Access::Consume)
    }

    pub fn follows_link(&self) -> bool {
        !matches!(self, Access::Delete | Access::Replace)
    }
}
