//! What `cut` and `tr` print.

use std::ops::RangeInclusive;

use super::options::{Options, number};
use super::{Filter, Kind, Run};

/// A change that is made to each line by itself.
pub enum Columns {
    Fields {
        delimiter: char,
        wanted: Vec<RangeInclusive<usize>>,
        /// Whether a line with no delimiter is dropped, and not printed whole.
        needs_delimiter: bool,
    },
    Delete(Vec<char>),
}

/// Reads the arguments of `cut`.
pub(super) fn cut(arguments: &[String]) -> Option<Filter<'_>> {
    let valued = "-d -f -c -b --delimiter --fields";
    let options = Options::parse(arguments, "-s --only-delimited", valued)?;
    if options.has("-c -b") {
        return Some(Filter::reading(Kind::Encode, options.operands));
    }
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let first = if first.is_empty() { 1 } else { number(first)? };
        Some(
            first..=if last.is_empty() {
                usize::MAX
            } else {
                number(last)?
            },
        )
    };
    let wanted = options.last("-f --fields")?.split(',').map(range);
    let columns = Columns::Fields {
        delimiter: options
            .last("-d --delimiter")
            .unwrap_or("\t")
            .chars()
            .next()?,
        wanted: wanted.collect::<Option<_>>()?,
        needs_delimiter: options.has("-s --only-delimited"),
    };
    Some(Filter::reading(Kind::Columns(columns), options.operands))
}

/// Reads the arguments of `tr`. Only the deletion of quotes and blanks is worked out.
pub(super) fn tr(arguments: &[String]) -> Option<Filter<'_>> {
    let options = Options::parse(arguments, "-d -s -c -C -t", "")?;
    let kind = match options.operands[..] {
        [set] if options.has("-d") && !options.has("-s -c -C") => {
            let set = set.replace("\\r", "\r").replace("\\t", "\t");
            let is_simple = set.chars().all(|c| "\"' \r\t".contains(c));
            is_simple.then(|| Kind::Columns(Columns::Delete(set.chars().collect())))
        }
        _ => None,
    };
    Some(Filter::reading(kind.unwrap_or(Kind::Encode), Vec::new()))
}

impl Columns {
    pub(super) fn apply(&self, lines: &[&str], run: &mut Run) -> String {
        let printed = |line: &&str| run.map_line(line, |line| Some(self.print(line)));
        lines.iter().map(printed).collect()
    }

    fn print(&self, line: &str) -> String {
        match self {
            Self::Delete(set) => line.replace(set.as_slice(), "") + "\n",
            Self::Fields {
                delimiter,
                needs_delimiter,
                ..
            } if !line.contains(*delimiter) => {
                if *needs_delimiter {
                    String::new()
                } else {
                    format!("{line}\n")
                }
            }
            Self::Fields {
                delimiter, wanted, ..
            } => {
                let fields = (1..).zip(line.split(*delimiter));
                let kept = fields.filter(|(at, _)| wanted.iter().any(|range| range.contains(at)));
                let kept: Vec<_> = kept.map(|(_, field)| field).collect();
                kept.join(&delimiter.to_string()) + "\n"
            }
        }
    }
}
