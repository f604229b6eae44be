//! What sed prints, for scripts made of `s`, `d`, `p`, `a` and `c`.

use std::ops::RangeInclusive;

use regex::bytes::Captures;

use super::matcher::Matcher;
use super::options::{Options, number};
use super::{Filter, Kind, Run};
use crate::effect::search::{Query, Syntax};
use crate::word::encoding::{has_secret, has_unknown};

const SWITCHES: &str = "-n -E -r -u --quiet --silent --regexp-extended";

/// A script that is understood.
pub struct Script {
    commands: Vec<Command>,
    is_quiet: bool,
}

struct Command {
    address: Address,
    is_negated: bool,
    action: Action,
}

enum Address {
    Lines(RangeInclusive<usize>),
    LastLine,
    Matching(Query),
}

enum Action {
    Delete,
    Print,
    Append(String),
    Change(String),
    Substitute(Substitution),
}

struct Substitution {
    query: Query,
    matcher: Matcher,
    replacement: String,
    is_global: bool,
    prints: bool,
}

/// Where a line lies in the input.
#[derive(Clone, Copy)]
struct Position {
    number: usize,
    is_last: bool,
}

/// Reads the arguments of sed.
pub(super) fn parse(arguments: &[String]) -> Option<Filter<'_>> {
    let (in_place, others) = match arguments {
        // BSD's `-i` takes the next word as its suffix.
        [flag, suffix, rest @ ..] if flag == "-i" && suffix.is_empty() => (Some(""), rest),
        [flag, rest @ ..] if flag.starts_with("-i") => (Some(&flag[2..]), rest),
        _ => (None, arguments),
    };
    let switches = format!("{SWITCHES} -i --in-place");
    let mut options = Options::parse(others, &switches, "-e --expression")?;
    // In a cluster, what follows `i` is a suffix.
    let has_hidden_suffix = |word: &String| {
        let letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
        letters.is_some_and(|letters| {
            letters.trim_start_matches(['n', 'E', 'r']).starts_with('i') && !letters.ends_with('i')
        })
    };
    if others.iter().any(has_hidden_suffix) {
        return None;
    }
    let mut texts = options.values("-e --expression");
    if texts.is_empty() && !options.operands.is_empty() {
        texts.push(options.operands.remove(0));
    }
    let syntax = if options.has("-E -r --regexp-extended") {
        Syntax::Extended
    } else {
        Syntax::Basic
    };
    let script = Script {
        commands: Reader {
            rest: &texts.join("\n"),
            syntax,
        }
        .commands()?,
        is_quiet: options.has("-n --quiet --silent"),
    };
    Some(Filter {
        kind: Kind::Sed(script),
        in_place: in_place.or(options.last("-i --in-place")),
        files: options.operands,
    })
}

/// Reads the text of a script.
struct Reader<'t> {
    rest: &'t str,
    syntax: Syntax,
}

impl Reader<'_> {
    fn commands(mut self) -> Option<Vec<Command>> {
        let mut commands = Vec::new();
        loop {
            self.rest = self.rest.trim_start_matches([' ', ';', '\n']);
            if self.rest.is_empty() {
                return Some(commands);
            }
            commands.push(Command {
                address: self.address()?,
                is_negated: self.eat('!'),
                action: self.action()?,
            });
            let after = self.rest.trim_start_matches(' ');
            if !after.is_empty() && !after.starts_with([';', '\n']) {
                return None;
            }
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        let rest = self.rest.trim_start_matches(' ').strip_prefix(wanted);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn number(&mut self) -> Option<usize> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        number(digits)
    }

    fn address(&mut self) -> Option<Address> {
        if self.eat('/') {
            let pattern = self.delimited('/')?;
            return Some(Address::Matching(self.query(&pattern)?));
        }
        if self.eat('$') {
            return Some(Address::LastLine);
        }
        Some(Address::Lines(match self.number() {
            Some(first) if self.eat(',') => first..=self.number()?.max(first),
            Some(only) => only..=only,
            None => 1..=usize::MAX,
        }))
    }

    fn action(&mut self) -> Option<Action> {
        self.rest = self.rest.trim_start_matches(' ');
        Some(match self.next()? {
            'd' => Action::Delete,
            'p' => Action::Print,
            'a' => Action::Append(self.line_of_text()?),
            'c' => Action::Change(self.line_of_text()?),
            's' => Action::Substitute(self.substitution()?),
            _ => return None,
        })
    }

    fn line_of_text(&mut self) -> Option<String> {
        let start = self.rest.trim_start_matches(' ');
        let start = start
            .strip_prefix("\\\n")
            .or(start.strip_prefix('\\'))
            .unwrap_or(start);
        let text = start.split('\n').next()?;
        self.rest = &start[text.len()..];
        (!text.contains('\\')).then(|| format!("{text}\n"))
    }

    fn substitution(&mut self) -> Option<Substitution> {
        let delimiter = self.next()?;
        let (pattern, replacement) = (self.delimited(delimiter)?, self.delimited(delimiter)?);
        let after = self.rest.trim_start_matches(['g', 'p', 'I']);
        let flags = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        let query = Query {
            ignore_case: flags.contains('I'),
            ..self.query(&pattern)?
        };
        Some(Substitution {
            matcher: Matcher::new(&query)?,
            query,
            replacement,
            is_global: flags.contains('g'),
            prints: flags.contains('p'),
        })
    }

    /// Reads up to the next delimiter that is not escaped.
    fn delimited(&mut self, delimiter: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next()? {
                c if c == delimiter => return Some(text),
                '\\' => match self.next()? {
                    // With `|` as the delimiter, programs disagree on what `\|` means.
                    c if c == delimiter && !"/#@,:".contains(c) => return None,
                    c if c == delimiter => text.push(c),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    c => text.extend(['\\', c]),
                },
                c => text.push(c),
            }
        }
    }

    fn query(&self, pattern: &str) -> Option<Query> {
        // An empty pattern stands for the one that was used last.
        (!pattern.is_empty()).then(|| Query {
            patterns: vec![pattern.to_owned()],
            syntax: self.syntax,
            ..Query::default()
        })
    }
}

impl Script {
    pub(super) fn apply(&self, lines: &[&str], run: &mut Run) -> String {
        let knows_positions = !lines.iter().any(|line| has_unknown(line));
        let mut output = String::new();
        for (number, line) in (1..).zip(lines) {
            if has_secret(line) {
                self.note_tests(line, run);
            }
            let is_last = number == lines.len();
            let position = knows_positions.then_some(Position { number, is_last });
            output += &run.map_line(line, |line| self.print(line, position));
        }
        output
    }

    /// Notes the patterns that guess at the line's secrets.
    fn note_tests(&self, line: &str, run: &mut Run) {
        for command in &self.commands {
            let queries = [
                if let Address::Matching(query) = &command.address {
                    Some(query)
                } else {
                    None
                },
                if let Action::Substitute(edit) = &command.action {
                    Some(&edit.query)
                } else {
                    None
                },
            ];
            for query in queries.into_iter().flatten() {
                run.note_guess(query, line);
            }
        }
    }

    fn print(&self, line: &str, position: Option<Position>) -> Option<String> {
        let (mut line, mut output, mut appended) = (line.to_owned(), String::new(), String::new());
        for command in &self.commands {
            if command.address.selects(&line, position)? == command.is_negated {
                continue;
            }
            match &command.action {
                Action::Delete => return Some(output + &appended),
                Action::Change(text) => return Some(output + text + &appended),
                Action::Print => output.extend([&line, "\n"]),
                Action::Append(text) => appended += text,
                Action::Substitute(edit) => {
                    if let Some(edited) = edit.apply(&line)? {
                        line = edited;
                        output.extend(edit.prints.then(|| format!("{line}\n")));
                    }
                }
            }
        }
        if !self.is_quiet {
            output.extend([&line, "\n"]);
        }
        Some(output + &appended)
    }
}

impl Address {
    fn selects(&self, line: &str, position: Option<Position>) -> Option<bool> {
        match self {
            Self::Lines(range) if *range == (1..=usize::MAX) => Some(true),
            Self::Lines(range) => Some(range.contains(&position?.number)),
            Self::LastLine => Some(position?.is_last),
            Self::Matching(query) => query.selects(line.as_bytes()),
        }
    }
}

impl Substitution {
    /// Returns the edited line, `Some(None)` if nothing matches, and `None` if that cannot be told.
    fn apply(&self, line: &str) -> Option<Option<String>> {
        let matches = self.matcher.matches(line)?;
        if matches.is_empty() {
            return Some(None);
        }
        let count = if self.is_global { matches.len() } else { 1 };
        let (mut edited, mut copied) = (String::new(), 0);
        for captures in &matches[..count] {
            let found = captures.get(0)?;
            edited += line.get(copied..found.start())?;
            edited += &self.expand(line, captures)?;
            copied = found.end();
            if edited.len() > super::MAX_LINE_BYTES {
                return None;
            }
        }
        Some(Some(edited + line.get(copied..)?))
    }

    fn expand(&self, line: &str, captures: &Captures) -> Option<String> {
        let group = |index| {
            captures
                .get(index)
                .map_or(Some(""), |found| line.get(found.range()))
        };
        let mut text = String::new();
        let mut chars = self.replacement.chars();
        while let Some(c) = chars.next() {
            match c {
                '&' => text += group(0)?,
                '\\' => match chars.next()? {
                    digit @ '0'..='9' => text += group(digit.to_digit(10)? as usize)?,
                    'n' => text.push('\n'),
                    letter if letter.is_alphabetic() => return None,
                    other => text.push(other),
                },
                other => text.push(other),
            }
            if text.len() > super::MAX_LINE_BYTES {
                return None;
            }
        }
        Some(text)
    }
}
