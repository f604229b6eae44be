//! What line filters let through of a secret file: grep, cut, sed, awk, jq, head and their like.
//!
//! A filter runs on masked text, in which one character stands for each secret value. Each line is
//! also run with the real values in it. Where the two results differ by more than those values, the
//! line's output counts as secret. A filter that is not understood is not run at all.

mod awk;
mod columns;
mod grep;
mod jq;
mod mask;
mod matcher;
mod options;
mod secrets;
mod sed;

pub(crate) use grep::Grep;
use grep::Prefix;
use hookward_policy::listed;
pub use mask::Layout;
pub(crate) use mask::Masker;
pub(crate) use secrets::{Secret, Secrets};

use self::options::{Options, number};
use crate::effect::search::Query;
use crate::word::encoding::{UNKNOWN, has_secret, has_unknown};

const LINE_FILTERS: &str = "cat gcat sort tac uniq head ghead tail gtail cut tr sed gsed awk gawk \
    mawk nawk jq gojq jaq";
/// Programs that only turn their input into output, in ways that are not worked out.
const ENCODERS: &str = "base64 base32 rev nl paste column fold expand";
const ENCODER_SWITCHES: &str = "-d -D --decode -s -t -w0";
/// A line that an edit makes longer than this is not worked out.
const MAX_LINE_BYTES: usize = 64 << 10;

/// One run of a filter.
pub(crate) struct Run<'s> {
    pub secrets: &'s mut Secrets,
    /// The secrets that decide the exit status or the number of lines, so that repeated runs could
    /// spell them out.
    pub tested: String,
}

/// A filter that is understood, with its files.
pub(crate) struct Filter<'a> {
    kind: Kind,
    /// The files that it reads. With none, it reads its input.
    pub files: Vec<&'a str>,
    /// The suffix of the backup, if it writes its output over its files. An empty one means none.
    pub in_place: Option<&'a str>,
}

enum Kind {
    Copy,
    /// Prints some of its lines, in some order.
    Reorder,
    Encode,
    First(usize),
    Last(usize),
    Columns(columns::Columns),
    Sed(sed::Script),
    Awk(awk::Program),
    Jq(jq::Program),
}

impl<'a> Filter<'a> {
    /// Tells whether some uses of the program are understood.
    pub fn knows(program: &str) -> bool {
        listed(LINE_FILTERS, program) || listed(ENCODERS, program)
    }

    /// Returns the filter that a program is with these arguments, if all of them are understood.
    pub fn parse(program: &str, arguments: &'a [String]) -> Option<Self> {
        let plain = |kind, switches, valued| {
            let files = Options::parse(arguments, switches, valued)?.operands;
            Some(Self::reading(kind, files))
        };
        match program {
            "cat" | "gcat" => plain(Kind::Copy, "-u", ""),
            "sort" | "tac" => plain(Kind::Reorder, "-u -r -n -f -s -V --unique", "-k -t"),
            "uniq" => plain(Kind::Reorder, "-d -u -i", "").filter(|uniq| uniq.files.len() < 2),
            "head" | "ghead" | "tail" | "gtail" => Self::end_of(program, arguments),
            "cut" => columns::cut(arguments),
            "tr" => columns::tr(arguments),
            "sed" | "gsed" => sed::parse(arguments),
            "awk" | "gawk" | "mawk" | "nawk" => awk::parse(arguments),
            "jq" | "gojq" | "jaq" => jq::parse(arguments),
            _ if listed(ENCODERS, program) => plain(Kind::Encode, ENCODER_SWITCHES, "-w"),
            _ => None,
        }
    }

    fn reading(kind: Kind, files: Vec<&'a str>) -> Self {
        Self {
            kind,
            files,
            in_place: None,
        }
    }

    fn end_of(program: &str, arguments: &'a [String]) -> Option<Self> {
        let options = Options::parse(arguments, "-q", "-n --lines -N -c --bytes")?;
        let count = number(options.last("-n --lines -N").unwrap_or("10"));
        let kind = match count {
            _ if options.has("-c --bytes") => Kind::Encode,
            Some(count) if options.operands.len() < 2 && program.ends_with("head") => {
                Kind::First(count)
            }
            Some(count) if options.operands.len() < 2 => Kind::Last(count),
            _ => Kind::Reorder,
        };
        Some(Self::reading(kind, options.operands))
    }

    /// Tells whether the filter prints its input unchanged.
    pub fn copies(&self) -> bool {
        matches!(self.kind, Kind::Copy)
    }

    /// Returns what the filter prints, given the masked text of each of its files.
    pub fn apply(&self, files: &[String], run: &mut Run) -> String {
        if self.copies() {
            return files.concat();
        }
        let lines: Vec<_> = files.iter().flat_map(|text| lines(text)).collect();
        let is_exact = !lines.iter().any(|line| has_unknown(line));
        match &self.kind {
            Kind::First(count) if is_exact => joined(lines.iter().take(*count)),
            Kind::Last(count) if is_exact => joined(&lines[lines.len().saturating_sub(*count)..]),
            // The unknown line tells later filters that no line's position is known.
            Kind::Copy | Kind::Reorder | Kind::First(_) | Kind::Last(_) => {
                format!("{}{UNKNOWN}\n", joined(&lines))
            }
            Kind::Encode => run.secrets.parts_of(&files.concat()) + "\n",
            Kind::Jq(program) => program.apply(&files.concat(), run),
            Kind::Columns(columns) => columns.apply(&lines, run),
            Kind::Sed(script) => script.apply(&lines, run),
            Kind::Awk(program) => program.apply(&lines, run),
        }
    }
}

impl<'s> Run<'s> {
    /// Starts a run.
    pub fn new(secrets: &'s mut Secrets) -> Self {
        Self {
            secrets,
            tested: String::new(),
        }
    }

    /// Returns what `print` makes of one line. It gives `None` where it cannot tell.
    fn map_line(&mut self, line: &str, print: impl Fn(&str) -> Option<String>) -> String {
        let output = (!has_unknown(line)).then(|| print(line)).flatten();
        let is_blind = |output: &String| {
            !has_secret(line) || print(&self.secrets.fill(line)) == Some(self.secrets.fill(output))
        };
        match output.filter(is_blind) {
            Some(output) => output,
            None => self.secrets.parts_of(line) + "\n",
        }
    }

    /// Tells whether a query selects a line, or gives `None` if that cannot be told. Notes the
    /// line's secrets as tested if the answer could turn on them.
    fn selects(&mut self, query: &Query, line: &str) -> Option<bool> {
        if !has_secret(line) {
            return (!has_unknown(line)).then(|| query.selects(line.as_bytes()))?;
        }
        let selects = |text: &str| query.selects(text.as_bytes());
        let (selected, is_tested) = if has_unknown(line) {
            (None, grep::tests_any_value(query, line))
        } else {
            let selected = selects(&self.secrets.fill(line));
            // `=\w` matches any value that is set, and so says nothing of this one.
            let others = [line, &self.secrets.fill_with(line, |_| "Zq")].map(selects);
            (selected, selected.is_none() || !others.contains(&selected))
        };
        if is_tested {
            self.tested.push_str(line);
        }
        self.note_guess(query, line);
        selected
    }

    /// Notes a line's secrets as tested if a pattern spells a guess at one, right or wrong.
    fn note_guess(&mut self, query: &Query, line: &str) {
        let held = self.secrets.held_by(line);
        let mut names = held.iter().filter_map(|secret| secret.name.as_deref());
        if names.any(|name| query.guesses_value_of(name)) {
            self.tested.push_str(line);
        }
    }
}

/// Tells whether a search could show a secret of a file's text, or tell something about one.
pub fn search_reveals(query: &Query, text: &[u8], layout: Layout) -> bool {
    if query.selects_any_line(text) == Some(false) && !query.guesses_some_value() {
        return false;
    }
    let mut secrets = Secrets::default();
    let mut masker = Masker {
        secrets: &mut secrets,
        source: 0,
    };
    let masked = masker.bytes(text, layout);
    let mut run = Run::new(&mut secrets);
    let printed = grep::print(query, &masked, &Prefix::default(), &mut run);
    has_secret(&printed) || has_secret(&run.tested)
}

/// Splits a text into lines as filters do, which keep a carriage return.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator('\n')
}

fn joined<'l>(lines: impl IntoIterator<Item = &'l &'l str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}
