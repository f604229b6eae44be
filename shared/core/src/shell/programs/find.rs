//! `find`: its expression is evaluated for each file, with "maybe" for the tests that are not modelled.

use std::fs;
use std::iter::Peekable;
use std::path::Path;
use std::rc::Rc;
use std::slice::Iter;

use hookward_analysis::limits::{Error, NESTING, Result};
use hookward_policy::listed;
use hookward_support::glob;

use super::listing::{Listing, Test};
use crate::effect::search::{Query, Syntax};
use crate::effect::{Access, UNKNOWN};
use crate::repo::walk::{Step, walk};
use crate::repo::{Kind, Selection};
use crate::shell::Shell;
use crate::shell::bytes::word_from_path;
use crate::shell::state::State;
use crate::shell::stream::Piece;

const TAKES_A_VALUE: &str = "-amin -anewer -atime -cmin -cnewer -ctime -fstype -gid -group -ilname -inum -links -lname -newer \
    -newermt -perm -regextype -samefile -uid -used -user -xtype -printf";

pub struct Expression {
    test: Term,
    min_depth: usize,
    /// The names that `-name` spells out, for a folder that cannot be looked into.
    names: Vec<String>,
}

enum Term {
    All(Vec<Term>),
    Any(Vec<Term>),
    Not(Box<Term>),
    Name {
        glob: String,
        fold: bool,
    },
    Path {
        glob: String,
        fold: bool,
    },
    Regex(Query),
    Type(String),
    Empty,
    /// `+n`, `-n` or `n` of this many bytes.
    Size(String, u64),
    /// The same, of this many seconds.
    Age(String, u64),
    Prune,
    Do(Action),
    Always,
    Maybe,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Print,
    Delete,
    Run(usize),
}

struct Command {
    words: Vec<String>,
    one_at_a_time: bool,
}

struct Parser<'a> {
    words: Peekable<Iter<'a, String>>,
    selection: Selection,
    min_depth: usize,
    names: Vec<String>,
    commands: Vec<Command>,
    written: Vec<String>,
    has_action: bool,
    deletes: bool,
}

struct Candidate<'a> {
    typed: &'a str,
    name: &'a str,
    kind: Kind,
    path: &'a Path,
}

impl Shell<'_> {
    pub fn find(&mut self, arguments: &[String], state: &State) -> Result<()> {
        let mut words = arguments.iter().peekable();
        let mut selection = Selection::default();
        while let Some(option) = words.next_if(|word| listed("-H -L -P -E -x", word)) {
            selection.follow_links |= option == "-L";
            selection.follow_operand |= option == "-H";
        }
        let roots: Vec<_> = std::iter::from_fn(|| {
            words.next_if(|word| !word.starts_with('-') && !listed("( !", word))
        })
        .map(String::as_str)
        .collect();
        let mut parser = Parser {
            words,
            selection,
            min_depth: 0,
            names: vec![],
            commands: vec![],
            written: vec![],
            has_action: false,
            deletes: false,
        };
        let mut test = parser.any(0)?;
        if !parser.has_action {
            test = Term::All(vec![test, Term::Do(Action::Print)]);
        }
        parser
            .written
            .iter()
            .for_each(|file| self.touch(Access::Write, state, file));
        let expression = Rc::new(Expression {
            test,
            min_depth: parser.min_depth,
            names: parser.names,
        });
        for root in if roots.is_empty() { vec!["."] } else { roots } {
            self.touch(Access::List, state, root);
            let listing = Listing::new(
                state,
                root,
                parser.selection.clone(),
                Test::Find(Rc::clone(&expression)),
            );
            let acts = parser.deletes || !parser.commands.is_empty();
            let actions = if acts {
                self.find_actions(&listing, &expression)?
            } else {
                Vec::new()
            };
            let names_for = |wanted| {
                actions
                    .iter()
                    .filter(move |(action, _)| *action == wanted)
                    .map(|(_, name)| name.clone())
            };
            self.discovered
                .extend(actions.iter().map(|(_, name)| name.clone()));
            names_for(Action::Delete).for_each(|name| self.touch(Access::Delete, state, &name));
            for (index, command) in parser.commands.iter().enumerate() {
                let names: Vec<_> = names_for(Action::Run(index))
                    .chain([UNKNOWN.to_string()])
                    .collect();
                self.run_on(
                    &command.words,
                    &names,
                    Some("{}"),
                    if command.one_at_a_time { 1 } else { usize::MAX },
                    state,
                )?;
            }
            self.emit(Piece::Listing(Rc::new(listing)));
        }
        Ok(())
    }

    pub fn find_actions(
        &self,
        listing: &Listing,
        expression: &Expression,
    ) -> Result<Vec<(Action, String)>> {
        let Listing {
            root,
            prefix,
            selection,
            ..
        } = listing;
        let real = self
            .context
            .disk
            .real(root, selection.follow_links || selection.follow_operand);
        let (mut actions, mut ordinary) = (Vec::new(), 0);
        let mut consider = |candidate: Candidate, depth: usize, keep: bool| {
            let (mut fired, mut pruned) = (Vec::new(), false);
            if depth >= expression.min_depth {
                expression
                    .test
                    .evaluate(&candidate, true, &mut fired, &mut pruned);
            }
            ordinary += usize::from(!keep && !fired.is_empty());
            if !fired.is_empty()
                && (keep
                    || self
                        .omitted
                        .borrow_mut()
                        .keeps(ordinary, || candidate.path.to_owned()))
            {
                actions.extend(
                    fired
                        .into_iter()
                        .map(|action| (action, candidate.typed.to_owned())),
                );
            }
            if pruned { Step::Skip } else { Step::Enter }
        };
        let top = real.symlink_metadata();
        let is_closed = top
            .as_ref()
            .is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied);
        if is_closed && self.context.disk.may_gain_access(&real, &real) {
            return Err(self.unreadable_folder(&real, &std::io::ErrorKind::PermissionDenied.into()));
        }
        let Ok(top) = top else {
            for name in expression
                .names
                .iter()
                .filter(|_| real.to_string_lossy().contains(UNKNOWN))
            {
                consider(
                    Candidate {
                        typed: &format!("{prefix}{name}"),
                        name,
                        kind: Kind::File,
                        path: &real,
                    },
                    1,
                    true,
                );
            }
            return Ok(actions);
        };
        let kind = if top.is_dir() {
            Kind::Folder
        } else if top.is_symlink() {
            Kind::Link
        } else {
            Kind::File
        };
        let typed = selection.prefix.as_str();
        let name = typed
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or(typed);
        if consider(
            Candidate {
                typed,
                name,
                kind,
                path: &real,
            },
            0,
            true,
        ) == Step::Enter
            && kind == Kind::Folder
        {
            walk(self.context, &real, &real, selection, &mut |entry| {
                let candidate = Candidate {
                    typed: &format!("{prefix}{}", word_from_path(entry.relative_path)),
                    name: entry.name,
                    kind: entry.kind,
                    path: &entry.path(),
                };
                Ok(consider(
                    candidate,
                    entry.depth,
                    entry.is_candidate || entry.kind == Kind::Folder,
                ))
            })?;
        }
        Ok(actions)
    }
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Term> {
        let (mut branches, mut terms) = (Vec::new(), Vec::new());
        while self.words.peek().is_some_and(|word| *word != ")") {
            if self
                .words
                .next_if(|word| listed("-o -or ,", word))
                .is_some()
            {
                branches.push(Term::All(std::mem::take(&mut terms)));
            } else {
                terms.push(self.term(depth)?);
            }
        }
        self.words.next();
        branches.push(Term::All(terms));
        Ok(Term::Any(branches))
    }

    fn value(&mut self) -> String {
        self.words.next().cloned().unwrap_or_default()
    }

    fn term(&mut self, depth: usize) -> Result<Term> {
        if depth > NESTING {
            return Err(Error::nesting());
        }
        let word = self.value();
        self.has_action |= listed(
            "-print -print0 -printf -ls -delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls",
            &word,
        );
        let fold = word.starts_with("-i");
        let folded = |glob: String| if fold { glob.to_lowercase() } else { glob };
        Ok(match word.as_str() {
            "(" => self.any(depth + 1)?,
            "!" | "-not" => Term::Not(Box::new(self.term(depth + 1)?)),
            "-name" | "-iname" => {
                let glob = folded(self.value());
                self.names.push(glob.replace('*', ""));
                Term::Name { glob, fold }
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Term::Path {
                glob: folded(self.value()),
                fold,
            },
            "-regex" | "-iregex" => {
                let pattern = self.value();
                let syntax = if pattern.contains(r"\(") || pattern.contains(r"\|") {
                    Syntax::Basic
                } else {
                    Syntax::Extended
                };
                Term::Regex(Query {
                    patterns: vec![pattern],
                    syntax,
                    ignore_case: fold,
                    whole_line: true,
                    ..Query::default()
                })
            }
            "-type" => Term::Type(self.value()),
            "-empty" => Term::Empty,
            "-size" => {
                let size = self.value();
                let unit = [('c', 1), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]
                    .into_iter()
                    .find(|(suffix, _)| size.ends_with(*suffix));
                Term::Size(
                    size.trim_end_matches(char::is_alphabetic).to_owned(),
                    unit.map_or(512, |(_, bytes)| bytes),
                )
            }
            "-mtime" => Term::Age(self.value(), 86_400),
            "-mmin" => Term::Age(self.value(), 60),
            "-maxdepth" | "-mindepth" => {
                #[expect(
                    clippy::disallowed_methods,
                    reason = "a depth that is not known sets no bound"
                )]
                let depth = self.value().parse().ok();
                if word == "-maxdepth" {
                    self.selection.max_depth = depth
                } else {
                    self.min_depth = depth.unwrap_or(0)
                }
                Term::Always
            }
            "-follow" => {
                self.selection.follow_links = true;
                Term::Always
            }
            "-prune" => Term::Prune,
            "-print" | "-print0" => Term::Do(Action::Print),
            "-printf"
                if self
                    .words
                    .peek()
                    .is_some_and(|format| listed(r"%p\n %p\0 %P\n", format)) =>
            {
                self.value();
                Term::Do(Action::Print)
            }
            "-delete" => {
                self.deletes = true;
                Term::Do(Action::Delete)
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                let file = self.value();
                self.written.push(file);
                Term::Always
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let words = std::iter::from_fn(|| self.words.next_if(|word| !listed("; +", word)))
                    .cloned()
                    .collect();
                let one_at_a_time = self.value() != "+";
                self.commands.push(Command {
                    words,
                    one_at_a_time,
                });
                Term::Do(Action::Run(self.commands.len() - 1))
            }
            "-a" | "-and" | "-true" | "-depth" | "-xdev" | "-mount" | "-ls" => Term::Always,
            other => {
                self.words.next_if(|_| listed(TAKES_A_VALUE, other));
                Term::Maybe
            }
        })
    }
}

impl Term {
    /// `None` is "maybe". `certain` says whether the terms before this one leave no doubt that it is reached.
    #[expect(
        clippy::disallowed_methods,
        reason = "a file that cannot be examined may pass the test"
    )]
    fn evaluate(
        &self,
        file: &Candidate,
        certain: bool,
        fired: &mut Vec<Action>,
        pruned: &mut bool,
    ) -> Option<bool> {
        let fits = |glob: &str, text: &str, fold: bool| {
            Some(if fold {
                glob::matches(glob, &text.to_lowercase())
            } else {
                glob::matches(glob, text)
            })
        };
        match self {
            Term::All(terms) | Term::Any(terms) => {
                let decisive = matches!(self, Term::Any(_));
                let mut doubt = false;
                for term in terms {
                    match term.evaluate(file, certain && !doubt, fired, pruned) {
                        Some(result) if result == decisive => return Some(decisive),
                        result => doubt |= result.is_none(),
                    }
                }
                (!doubt).then_some(!decisive)
            }
            Term::Not(term) => term
                .evaluate(file, certain, fired, pruned)
                .map(|result| !result),
            Term::Name { glob, fold } => fits(glob, file.name, *fold),
            Term::Path { glob, fold } => fits(glob, file.typed, *fold),
            Term::Regex(query) => query.selects(file.typed.as_bytes()),
            Term::Type(letters) => Some(letters.contains(match file.kind {
                Kind::File => 'f',
                Kind::Folder => 'd',
                Kind::Link => 'l',
            })),
            Term::Empty if file.kind == Kind::Folder => {
                Some(fs::read_dir(file.path).ok()?.next().is_none())
            }
            Term::Empty => Some(file.path.symlink_metadata().ok()?.len() == 0),
            Term::Size(wanted, unit) => compare(
                wanted,
                file.path.symlink_metadata().ok()?.len().div_ceil(*unit),
            ),
            Term::Age(wanted, unit) => compare(
                wanted,
                file.path
                    .symlink_metadata()
                    .ok()?
                    .modified()
                    .ok()?
                    .elapsed()
                    .ok()?
                    .as_secs()
                    / unit,
            ),
            Term::Prune => {
                *pruned |= certain;
                Some(true)
            }
            Term::Do(action) => {
                fired.push(*action);
                (!matches!(action, Action::Run(_))).then_some(true)
            }
            Term::Always => Some(true),
            Term::Maybe => None,
        }
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "a number that is not known may pass the test"
)]
fn compare(wanted: &str, actual: u64) -> Option<bool> {
    let number: u64 = wanted.trim_start_matches(['+', '-']).parse().ok()?;
    Some(match wanted.chars().next()? {
        '+' => actual > number,
        '-' => actual < number,
        _ => actual == number,
    })
}
