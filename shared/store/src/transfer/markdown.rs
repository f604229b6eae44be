//! Markdown: anybody's, cut at its headings, and our own export, which loses nothing.

use std::io::Write;

use anyhow::{Result, ensure};
use hookward_support::text::{printable, shortened};

use super::lines;
use crate::intake::TEXT_BYTES;
use crate::record::Record;

pub const OPENING: &str = "<!-- hookward store export 1 -->";
const FIELDS: &str = "<!-- record ";

/// The text is quoted line by line, so it cannot pass for a heading or for another record's fields.
pub fn write(record: &Record, out: &mut dyn Write) -> Result<()> {
    let is_plain = !record
        .text
        .contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    let fields = Record {
        text: if is_plain {
            String::new()
        } else {
            record.text.clone()
        },
        ..record.clone()
    };
    let fields = lines::write(&fields)?.replace('>', "\\u003e");
    writeln!(
        out,
        "\n## {}. {}\n\n{FIELDS}{fields} -->",
        record.id,
        printable(record.subject.as_deref().unwrap_or(record.kind.name()))
    )?;
    Ok(record
        .text
        .split('\n')
        .filter(|_| is_plain)
        .try_for_each(|line| writeln!(out, "> {line}"))?)
}

/// Our own export, a line at a time.
#[derive(Default)]
pub struct Exported {
    record: Option<Record>,
    lines: Vec<String>,
}

impl Exported {
    /// The record before, once the next begins.
    pub fn line(&mut self, line: &str) -> Result<Option<Record>> {
        if let Some(fields) = line
            .strip_prefix(FIELDS)
            .and_then(|rest| rest.trim_end().strip_suffix("-->"))
        {
            let finished = self.finish();
            self.record = Some(lines::parse(
                fields,
                &Record::default(),
                &mut Default::default(),
            )?);
            return Ok(finished);
        }
        let is_ours =
            line.trim().is_empty() || line.starts_with(['>', '#']) || line.trim() == OPENING;
        ensure!(
            is_ours,
            "in an export, text is quoted with `>` under a record's comment; import other text from a file of its own"
        );
        self.lines.extend(
            line.strip_prefix('>')
                .map(|text| text.strip_prefix(' ').unwrap_or(text).to_owned()),
        );
        Ok(None)
    }

    pub fn finish(&mut self) -> Option<Record> {
        let (text, record) = (
            std::mem::take(&mut self.lines).join("\n"),
            self.record.take()?,
        );
        Some(if record.text.is_empty() {
            Record { text, ..record }
        } else {
            record
        })
    }
}

/// A line that no record could hold, cut between words where it has any.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = line.floor_char_boundary(TEXT_BYTES - 1);
        let end = line[..most]
            .rfind(' ')
            .filter(|at| most < line.len() && *at > 0)
            .unwrap_or(most);
        let piece = &line[..end];
        line = &line[end..];
        (end > 0).then_some(piece)
    })
}

/// Each section's first line, heading and text. A long one is cut between lines.
pub fn sections(text: &str) -> Vec<(usize, Option<String>, String)> {
    let (mut sections, mut fence) = (vec![(1, None, String::new())], None);
    for (number, line) in (1..).zip(text.lines()) {
        let mark = ["```", "~~~"]
            .into_iter()
            .find(|mark| line.trim_start().starts_with(mark));
        fence = if fence.is_some() {
            fence.filter(|open| Some(*open) != mark)
        } else {
            mark
        };
        let title = line.trim_start_matches('#');
        let last = sections.len() - 1;
        let heading = sections[last].1;
        if fence.is_none()
            && (1..=6).contains(&(line.len() - title.len()))
            && title.starts_with([' ', '\t'])
        {
            sections.push((number, Some(title.trim()), String::new()));
        } else if sections[last].2.len() + line.len() < TEXT_BYTES {
            sections[last].2.extend([line, "\n"]);
        } else {
            sections.extend(pieces(line).map(|piece| (number, heading, format!("{piece}\n"))));
        }
    }
    // A heading with nothing under it may say it all.
    let whole = |(number, title, text): (usize, Option<&str>, String)| match text.trim() {
        "" => Some((number, None, title?.to_owned())),
        text => Some((
            number,
            title.map(|title| shortened(title, 200)),
            text.to_owned(),
        )),
    };
    sections
        .into_iter()
        .filter_map(whole)
        .filter(|(.., text)| !text.is_empty())
        .collect()
}
