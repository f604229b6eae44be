//! Markdown: our own export, which loses nothing, and any other file, cut at its headings.

use std::io::Write;

use anyhow::{Result, ensure};
use hookward_support::text::{printable, shortened};

use super::json_lines;
use crate::intake::MAX_TEXT_BYTES;
use crate::record::Record;

/// The first line of a Markdown export.
pub const EXPORT_HEADER: &str = "<!-- hookward store export 1 -->";
/// The start of the comment that holds a record's fields as JSON.
const FIELDS_PREFIX: &str = "<!-- record ";
const MAX_SUBJECT_LENGTH: usize = 200;

/// Writes a record as a heading, a comment with its fields, and its text. The text is quoted line
/// by line, so it cannot pass for a heading or for another record's fields. A text with control
/// characters stays in the comment, where they are escaped.
pub fn write(record: &Record, out: &mut dyn Write) -> Result<()> {
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    let is_quotable = !record.text.contains(is_control);
    let mut fields = record.clone();
    if is_quotable {
        fields.text.clear();
    }
    // A `>` could end the comment.
    let fields = json_lines::to_line(&fields)?.replace('>', "\\u003e");
    let title = printable(record.subject.as_deref().unwrap_or(record.kind.name()));
    let id = record.id;
    writeln!(out, "\n## {id}. {title}\n\n{FIELDS_PREFIX}{fields} -->")?;
    if is_quotable {
        for line in record.text.split('\n') {
            writeln!(out, "> {line}")?;
        }
    }
    Ok(())
}

/// Reads our own export, a line at a time.
#[derive(Default)]
pub struct ExportParser {
    record: Option<Record>,
    quoted_lines: Vec<String>,
}

impl ExportParser {
    /// Takes the next line. If it starts a record, returns the record before that.
    pub fn feed(&mut self, line: &str) -> Result<Option<Record>> {
        if let Some(rest) = line.strip_prefix(FIELDS_PREFIX)
            && let Some(fields) = rest.trim_end().strip_suffix("-->")
        {
            let previous = self.finish();
            let record = json_lines::parse(fields, &Record::default(), &mut Default::default())?;
            self.record = Some(record);
            return Ok(previous);
        }
        if let Some(quoted) = line.strip_prefix('>') {
            let text = quoted.strip_prefix(' ').unwrap_or(quoted);
            self.quoted_lines.push(text.to_owned());
            return Ok(None);
        }
        ensure!(
            line.starts_with('#') || ["", EXPORT_HEADER].contains(&line.trim()),
            "in an export, text is quoted with `>` under a record's comment; import other text \
             from a file of its own"
        );
        Ok(None)
    }

    /// Returns the record that is being read, which is the last one at the end of the file.
    pub fn finish(&mut self) -> Option<Record> {
        let quoted_lines = std::mem::take(&mut self.quoted_lines);
        let mut record = self.record.take()?;
        if record.text.is_empty() {
            record.text = quoted_lines.join("\n");
        }
        Some(record)
    }
}

/// A part of a Markdown file that becomes one record.
#[derive(Debug, PartialEq)]
pub struct Section {
    /// The number of its first line, from 1.
    pub line: usize,
    pub heading: Option<String>,
    pub text: String,
}

impl Section {
    fn new(line: usize, heading: Option<&str>, text: String) -> Self {
        Self {
            line,
            heading: heading.map(str::to_owned),
            text,
        }
    }

    /// Trims the section, and returns `None` if nothing is left. A heading with nothing under it
    /// becomes the text, since it may say it all.
    fn trimmed(self) -> Option<Self> {
        let (heading, text) = match self.text.trim() {
            "" => (None, self.heading?),
            text => {
                let heading = self.heading;
                let heading = heading.map(|heading| shortened(&heading, MAX_SUBJECT_LENGTH));
                (heading, text.to_owned())
            }
        };
        (!text.is_empty()).then_some(Self {
            line: self.line,
            heading,
            text,
        })
    }
}

/// Cuts a file at its headings. A section that is too long for a record is cut between lines.
pub fn sections(text: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut current = Section::new(1, None, String::new());
    let mut heading = None;
    let mut open_fence = None;
    for (number, line) in (1..).zip(text.lines()) {
        open_fence = fence_after(line, open_fence);
        if let (None, Some(title)) = (open_fence, heading_in(line)) {
            heading = Some(title);
            sections.push(current);
            current = Section::new(number, heading, String::new());
        } else if current.text.len() + line.len() < MAX_TEXT_BYTES {
            current.text.extend([line, "\n"]);
        } else {
            for piece in split_long_line(line) {
                sections.push(current);
                current = Section::new(number, heading, format!("{piece}\n"));
            }
        }
    }
    sections.push(current);
    sections.into_iter().filter_map(Section::trimmed).collect()
}

/// Returns the fence of the code block that is open after this line.
fn fence_after(line: &str, open_fence: Option<&'static str>) -> Option<&'static str> {
    let mut fences = ["```", "~~~"].into_iter();
    let fence = fences.find(|fence| line.trim_start().starts_with(fence));
    match open_fence {
        None => fence,
        Some(_) if open_fence == fence => None,
        Some(_) => open_fence,
    }
}

fn heading_in(line: &str) -> Option<&str> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    ((1..=6).contains(&level) && title.starts_with([' ', '\t'])).then(|| title.trim())
}

/// Cuts a line into pieces that each fit a record, between words where it has any.
fn split_long_line(mut line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !line.is_empty() {
        let limit = line.floor_char_boundary(MAX_TEXT_BYTES - 1);
        let end = match line[..limit].rfind(' ') {
            Some(space) if limit < line.len() && space > 0 => space,
            _ => limit,
        };
        let (piece, rest) = line.split_at(end);
        pieces.push(piece);
        line = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_cut_at_headings_outside_code() {
        let expected = [
            Section::new(1, None, "intro".into()),
            Section::new(2, Some("One"), "```\n# code\n```".into()),
            Section::new(6, None, "Alone".into()),
        ];
        assert_eq!(
            sections("intro\n# One\n```\n# code\n```\n## Alone\n"),
            expected
        );
    }

    #[test]
    fn a_long_section_is_cut_without_losing_a_word() {
        let parts = sections(&format!("# Long\nstart\n{}", "wörd ".repeat(40_000)));
        assert!(parts.iter().all(|part| part.text.len() <= MAX_TEXT_BYTES));
        let words = parts.iter().map(|part| part.text.matches("wörd").count());
        assert_eq!(words.sum::<usize>(), 40_000);
    }

    #[test]
    fn any_text_survives_an_export() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = [
            "a",
            " ",
            "\n",
            "\r",
            "> ",
            "# ",
            "-->",
            FIELDS_PREFIX,
            "\u{1b}",
        ];
        for _ in 0..300 {
            let record = Record {
                text: (0..8).map(|_| random.choice(pieces).unwrap()).collect(),
                ..Record::default()
            };
            let mut written = Vec::new();
            write(&record, &mut written).unwrap();
            let mut parser = ExportParser::default();
            for line in String::from_utf8(written).unwrap().lines() {
                assert_eq!(parser.feed(line).unwrap(), None);
            }
            assert_eq!(parser.finish(), Some(record));
        }
    }
}
