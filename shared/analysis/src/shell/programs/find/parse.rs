//! Parses the arguments of `find`.

use std::iter::{self, Peekable};
use std::mem;
use std::rc::Rc;
use std::slice::Iter;

use hookward_policy::listed;

use super::term::{Action, Pattern, Term};
use crate::disk::selection::{Links, Selection};
use crate::effect::search::{Query, Syntax};
use crate::limits::{Error, MAX_NESTING, Result};

/// The terms that are not modelled and take one value.
const TERMS_TAKING_A_VALUE: &str = "-amin -anewer -atime -cmin -cnewer -ctime -fstype -gid -group \
    -ilname -inum -links -lname -newer -newermt -perm -regextype -samefile -uid -used -user -xtype \
    -printf -Bmin -Bnewer -Btime -flags -mnewer -newerat -newerct -newerBt -xattrname";
/// The terms without which `find` prints each file that passes.
const ACTIONS: &str =
    "-print -print0 -printf -ls -delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls";
/// The formats with which `-printf` prints just the path.
const PATH_FORMATS: &str = r"%p\n %p\0 %P\n";

/// The parsed arguments of one `find` command.
pub struct FindCall<'a> {
    /// The starting points.
    pub roots: Vec<&'a str>,
    pub selection: Selection,
    pub expression: Rc<Expression>,
    pub commands: Vec<ExecCommand>,
    /// The files that `-fprint` and its like write.
    pub written_files: Vec<String>,
    pub deletes: bool,
}

/// The part of a `find` command that is tried on each file.
pub struct Expression {
    pub(super) test: Term,
    pub(super) min_depth: usize,
    /// The names that `-name` spells out, for a folder that cannot be looked into.
    pub(super) names: Vec<String>,
}

/// The command of `-exec` or its like.
pub struct ExecCommand {
    pub words: Vec<String>,
    /// How many files one run of it gets.
    pub batch_size: usize,
}

impl<'a> FindCall<'a> {
    /// Parses the arguments. Terms that are not known are read as tests that may pass.
    pub fn parse(arguments: &'a [String]) -> Result<Self> {
        let mut parser = Parser {
            words: arguments.iter().peekable(),
            selection: Selection::default(),
            min_depth: 0,
            names: Vec::new(),
            commands: Vec::new(),
            written_files: Vec::new(),
            has_action: false,
            deletes: false,
        };
        parser.leading_options();
        let roots = parser.roots();
        let mut test = parser.alternatives(0)?;
        if !parser.has_action {
            test = Term::All(vec![test, Term::Do(Action::Print)]);
        }
        Ok(Self {
            roots,
            selection: parser.selection,
            expression: Rc::new(Expression {
                test,
                min_depth: parser.min_depth,
                names: parser.names,
            }),
            commands: parser.commands,
            written_files: parser.written_files,
            deletes: parser.deletes,
        })
    }
}

struct Parser<'a> {
    words: Peekable<Iter<'a, String>>,
    selection: Selection,
    min_depth: usize,
    names: Vec<String>,
    commands: Vec<ExecCommand>,
    written_files: Vec<String>,
    has_action: bool,
    deletes: bool,
}

impl<'a> Parser<'a> {
    fn leading_options(&mut self) {
        while let Some(option) = self.take_one_of("-H -L -P -E -x -X -s -d -f") {
            let links = match option {
                "-L" => Links::FollowAll,
                "-H" => Links::FollowOperand,
                _ => Links::FollowNone,
            };
            self.selection.links = self.selection.links.max(links);
        }
    }

    fn roots(&mut self) -> Vec<&'a str> {
        let is_root = |word: &&String| !word.starts_with('-') && !listed("( !", word);
        let roots: Vec<_> = iter::from_fn(|| self.words.next_if(is_root))
            .map(String::as_str)
            .collect();
        if roots.is_empty() { vec!["."] } else { roots }
    }

    fn take_one_of(&mut self, list: &str) -> Option<&'a str> {
        self.words
            .next_if(|word| listed(list, word))
            .map(String::as_str)
    }

    fn next_word(&mut self) -> String {
        self.words.next().cloned().unwrap_or_default()
    }

    /// Parses terms up to a closing parenthesis or the end.
    fn alternatives(&mut self, depth: usize) -> Result<Term> {
        let (mut alternatives, mut terms) = (Vec::new(), Vec::new());
        while self.words.peek().is_some_and(|word| *word != ")") {
            if self.take_one_of("-o -or ,").is_some() {
                alternatives.push(Term::All(mem::take(&mut terms)));
            } else {
                terms.push(self.term(depth)?);
            }
        }
        self.words.next();
        alternatives.push(Term::All(terms));
        Ok(Term::Any(alternatives))
    }

    fn term(&mut self, depth: usize) -> Result<Term> {
        if depth > MAX_NESTING {
            return Err(Error::nesting());
        }
        let word = self.next_word();
        self.has_action |= listed(ACTIONS, &word);
        match word.as_str() {
            "(" => return self.alternatives(depth + 1),
            "!" | "-not" => return Ok(Term::Not(Box::new(self.term(depth + 1)?))),
            _ => {}
        }
        let known = self
            .test(&word)
            .or_else(|| self.action(&word))
            .or_else(|| self.option(&word));
        if known.is_none() && listed(TERMS_TAKING_A_VALUE, &word) {
            self.words.next();
        }
        Ok(known.unwrap_or(Term::Maybe))
    }

    fn test(&mut self, word: &str) -> Option<Term> {
        Some(match word {
            "-name" | "-iname" => {
                let pattern = self.pattern(word);
                self.names.push(pattern.glob.replace('*', ""));
                Term::Name(pattern)
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Term::Path(self.pattern(word)),
            "-regex" | "-iregex" => Term::Regex(self.regex(word)),
            "-type" => Term::Type(self.next_word()),
            "-empty" => Term::Empty,
            "-size" => size_test(&self.next_word()),
            "-mtime" => Term::Age {
                comparison: self.next_word(),
                unit_seconds: 86_400,
            },
            "-mmin" => Term::Age {
                comparison: self.next_word(),
                unit_seconds: 60,
            },
            _ => return None,
        })
    }

    fn pattern(&mut self, test: &str) -> Pattern {
        let ignores_case = test.starts_with("-i");
        let glob = self.next_word();
        Pattern {
            glob: if ignores_case {
                glob.to_lowercase()
            } else {
                glob
            },
            ignores_case,
        }
    }

    fn regex(&mut self, test: &str) -> Query {
        let pattern = self.next_word();
        let is_basic = pattern.contains(r"\(") || pattern.contains(r"\|");
        Query {
            patterns: vec![pattern],
            syntax: if is_basic {
                Syntax::Basic
            } else {
                Syntax::Extended
            },
            ignore_case: test.starts_with("-i"),
            whole_line: true,
            ..Query::default()
        }
    }

    fn action(&mut self, word: &str) -> Option<Term> {
        Some(match word {
            "-prune" => Term::Prune,
            "-print" | "-print0" => Term::Do(Action::Print),
            "-printf" => {
                self.take_one_of(PATH_FORMATS)?;
                Term::Do(Action::Print)
            }
            "-delete" => {
                self.deletes = true;
                Term::Do(Action::Delete)
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                let file = self.next_word();
                self.written_files.push(file);
                Term::Always
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let words = iter::from_fn(|| self.words.next_if(|word| !listed("; +", word)));
                let words = words.cloned().collect();
                let batch_size = if self.next_word() == "+" {
                    usize::MAX
                } else {
                    1
                };
                self.commands.push(ExecCommand { words, batch_size });
                Term::Do(Action::Run(self.commands.len() - 1))
            }
            _ => return None,
        })
    }

    /// Parses a term that is always true, though it may change how the folder is walked.
    #[expect(
        clippy::disallowed_methods,
        reason = "a depth that is not known sets no bound"
    )]
    fn option(&mut self, word: &str) -> Option<Term> {
        match word {
            "-maxdepth" => self.selection.max_depth = self.next_word().parse().ok(),
            "-mindepth" => self.min_depth = self.next_word().parse().unwrap_or(0),
            "-follow" => self.selection.links = Links::FollowAll,
            "-a" | "-and" | "-true" | "-depth" | "-xdev" | "-mount" | "-ls" => {}
            _ => return None,
        }
        Some(Term::Always)
    }
}

fn size_test(size: &str) -> Term {
    let unit_bytes = match size.chars().last() {
        Some('c') => 1,
        Some('k') => 1 << 10,
        Some('M') => 1 << 20,
        Some('G') => 1 << 30,
        _ => 512,
    };
    Term::Size {
        comparison: size.trim_end_matches(char::is_alphabetic).to_owned(),
        unit_bytes,
    }
}
