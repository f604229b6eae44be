//! The terms of a `find` expression, evaluated with "maybe" for the tests that are not modelled.

use std::path::Path;

use hookward_support::glob;

use crate::disk::{DiskView, Kind, LastLink, Status};
use crate::effect::search::Query;

/// A test, an action or an operator.
pub enum Term {
    All(Vec<Term>),
    Any(Vec<Term>),
    Not(Box<Term>),
    Name(Pattern),
    Path(Pattern),
    Regex(Query),
    /// The letters of `-type`.
    Type(String),
    Empty,
    Size {
        comparison: String,
        unit_bytes: u64,
    },
    Age {
        comparison: String,
        unit_seconds: u64,
    },
    Prune,
    Do(Action),
    Always,
    /// A test that is not modelled.
    Maybe,
}

/// The glob of `-name`, `-path` or their forms with `-i`.
pub struct Pattern {
    /// The glob, in lower case if case is ignored.
    pub glob: String,
    pub ignores_case: bool,
}

/// What `find` does with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Print,
    Delete,
    /// Runs the `-exec` command at this index.
    Run(usize),
}

/// A file that an expression is tried on.
pub struct Candidate<'a> {
    /// The path as `find` prints it.
    pub typed: &'a str,
    pub name: &'a str,
    pub kind: Kind,
    pub path: &'a Path,
    pub depth: usize,
    /// Whether it is a file that no rule can apply to.
    pub is_ordinary: bool,
}

/// What an expression does for one file.
#[derive(Default)]
pub struct Outcome {
    /// The actions that it may take.
    pub actions: Vec<Action>,
    /// Whether it certainly stays out of the folder.
    pub is_pruned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Truth {
    False,
    Maybe,
    True,
}

impl From<bool> for Truth {
    fn from(value: bool) -> Self {
        if value { Truth::True } else { Truth::False }
    }
}

impl Outcome {
    /// Evaluates an expression for one file.
    pub fn of(term: &Term, file: &Candidate, disk: &DiskView) -> Self {
        let mut evaluation = Evaluation {
            file,
            disk,
            outcome: Self::default(),
        };
        evaluation.evaluate(term, Truth::True);
        evaluation.outcome
    }
}

struct Evaluation<'a> {
    file: &'a Candidate<'a>,
    disk: &'a DiskView,
    outcome: Outcome,
}

impl Evaluation<'_> {
    /// `is_reached` says whether the earlier terms leave any doubt that `find` gets to this one.
    fn evaluate(&mut self, term: &Term, is_reached: Truth) -> Truth {
        let file = self.file;
        match term {
            Term::All(terms) => self.until(Truth::False, terms, is_reached),
            Term::Any(terms) => self.until(Truth::True, terms, is_reached),
            Term::Not(term) => self.evaluate(term, is_reached).negated(),
            Term::Name(pattern) => pattern.matches(file.name).into(),
            Term::Path(pattern) => pattern.matches(file.typed).into(),
            Term::Regex(query) => query
                .selects(file.typed.as_bytes())
                .map_or(Truth::Maybe, Truth::from),
            Term::Type(letters) => letters.contains(type_letter(file.kind)).into(),
            Term::Empty => self.is_empty(),
            Term::Size {
                comparison,
                unit_bytes,
            } => compare(
                comparison,
                self.status()
                    .map(|status| status.size.div_ceil(*unit_bytes)),
            ),
            Term::Age {
                comparison,
                unit_seconds,
            } => {
                let age = self.status().and_then(|status| status.age);
                compare(comparison, age.map(|age| age.as_secs() / unit_seconds))
            }
            Term::Prune => {
                self.outcome.is_pruned |= is_reached == Truth::True;
                Truth::True
            }
            Term::Do(action) => {
                self.outcome.actions.push(*action);
                match action {
                    Action::Print | Action::Delete => Truth::True,
                    Action::Run(_) => Truth::Maybe,
                }
            }
            Term::Always => Truth::True,
            Term::Maybe => Truth::Maybe,
        }
    }

    /// Evaluates terms in turn until one gives the `decisive` value, as `-a` and `-o` do.
    fn until(&mut self, decisive: Truth, terms: &[Term], mut is_reached: Truth) -> Truth {
        let mut result = decisive.negated();
        for term in terms {
            match self.evaluate(term, is_reached) {
                value if value == decisive => return decisive,
                Truth::Maybe => (result, is_reached) = (Truth::Maybe, Truth::Maybe),
                _ => {}
            }
        }
        result
    }

    /// Returns `None` if the file cannot be examined, in which case it may pass any test.
    fn status(&self) -> Option<Status> {
        self.disk
            .status(self.file.path, LastLink::Keep)
            .unwrap_or(None)
    }

    fn is_empty(&self) -> Truth {
        if self.file.kind != Kind::Folder {
            return self
                .status()
                .map_or(Truth::Maybe, |status| (status.size == 0).into());
        }
        match self.disk.list(self.file.path) {
            Ok(Some(mut entries)) => entries.next().is_none().into(),
            Ok(None) | Err(_) => Truth::Maybe,
        }
    }
}

impl Truth {
    fn negated(self) -> Self {
        match self {
            Truth::False => Truth::True,
            Truth::Maybe => Truth::Maybe,
            Truth::True => Truth::False,
        }
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        if self.ignores_case {
            glob::matches(&self.glob, &text.to_lowercase())
        } else {
            glob::matches(&self.glob, text)
        }
    }
}

fn type_letter(kind: Kind) -> char {
    match kind {
        Kind::File => 'f',
        Kind::Folder => 'd',
        Kind::Link => 'l',
    }
}

/// Compares a number with `+n` (more than), `-n` (less than) or `n` (exactly).
fn compare(comparison: &str, actual: Option<u64>) -> Truth {
    let number = comparison.trim_start_matches(['+', '-']).parse::<u64>();
    let (Ok(number), Some(actual)) = (number, actual) else {
        return Truth::Maybe;
    };
    Truth::from(match comparison.chars().next() {
        Some('+') => actual > number,
        Some('-') => actual < number,
        _ => actual == number,
    })
}
