//! Finding the files to import, telling their formats apart, and reading records from them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use hookward_core::notes::layout::{self, Class};
use hookward_core::notes::note::Note;
use hookward_core::storage;
use hookward_support::text;
use hookward_sys::fs::canonicalize;
use ignore::{DirEntry, WalkBuilder};

use super::Import;
use super::renumber::Renumbering;
use crate::notes::record_of;
use crate::record::{Record, Source, normalize_marker};
use crate::transfer::encrypted::{self, Decryptor};
use crate::transfer::json_lines;
use crate::transfer::markdown::{self, ExportParser};

const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_MARKDOWN_BYTES: u64 = 64 << 20;
/// A file's format is told from this much of its start.
const SNIFFED_BYTES: u64 = 64 << 10;
/// The header of a Markdown export counts within this many lines.
const SNIFFED_LINES: usize = 20;
const IMPORTED_EXTENSIONS: [&str; 4] = ["md", "markdown", "jsonl", "ndjson"];
const SKIPPED_FOLDERS: [&str; 2] = ["quarantine", "node_modules"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FileFormat {
    JsonLines,
    MarkdownExport,
    Markdown,
}

impl FileFormat {
    fn detect(path: &Path, start: &[u8]) -> Self {
        let start = start.trim_ascii_start();
        let mut lines = start.split(|byte| *byte == b'\n').take(SNIFFED_LINES);
        let has_header = lines.any(|line| line.trim_ascii() == markdown::EXPORT_HEADER.as_bytes());
        if has_header && !start.starts_with(b"{") {
            return Self::MarkdownExport;
        }
        let is_json = match extension(path).as_str() {
            "md" | "markdown" => start.starts_with(b"{\""),
            "json" | "jsonl" | "ndjson" => true,
            // An array of objects counts, so that it is refused instead of being stored as prose.
            _ => {
                let in_array = start.strip_prefix(b"[").unwrap_or(start);
                in_array.trim_ascii_start().starts_with(b"{")
            }
        };
        if is_json {
            Self::JsonLines
        } else {
            Self::Markdown
        }
    }
}

impl Import<'_, '_> {
    /// Imports a file, or the Markdown and JSON Lines files under a folder.
    pub fn add_path(&mut self, path: &Path) -> Result<()> {
        let context = self.context;
        let cannot_read = || format!("cannot read {}", context.display(path));
        let real = canonicalize(path).with_context(cannot_read)?;
        // A repository that cannot be reached does not hold a path that can.
        if let Ok(repository) = canonicalize(context.dirs.synced_memory())
            && let Ok(inside) = real.strip_prefix(repository)
        {
            self.add_notes(inside)
        } else if real.is_dir() {
            self.add_folder(path)
        } else {
            self.add_stream(File::open(path).with_context(cannot_read)?, path)
        }
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let is_skipped = |entry: &DirEntry| {
            entry.depth() > 0
                && SKIPPED_FOLDERS
                    .iter()
                    .any(|name| entry.file_name() == *name)
        };
        let walk = WalkBuilder::new(folder)
            .standard_filters(false)
            .hidden(true)
            .filter_entry(move |entry| !is_skipped(entry))
            .sort_by_file_name(Ord::cmp)
            .build();
        for entry in walk {
            let entry = entry?;
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && IMPORTED_EXTENSIONS.contains(&extension(entry.path()).as_str())
            {
                self.add_path(entry.path())?;
            }
        }
        Ok(())
    }

    /// Imports one file's contents. `path` names it in messages and hints at its format.
    pub fn add_stream(&mut self, input: impl Read, path: &Path) -> Result<()> {
        self.writer.allow_merging_turns();
        let mut input = text::decode_stream(input);
        let start = read_start(&mut input)
            .with_context(|| format!("cannot read {}", self.context.display(path)))?;
        let mut input = start.as_slice().chain(input);
        if start.starts_with(encrypted::MAGIC) {
            let mut decrypted = Decryptor::new(BufReader::new(input), &(self.passphrase)()?)?;
            self.add_text(&mut decrypted, path)
        } else {
            self.add_text(&mut input, path)
        }
    }

    fn add_text(&mut self, input: &mut dyn Read, path: &Path) -> Result<()> {
        let start = read_start(&mut *input)?;
        let mut input = BufReader::with_capacity(1 << 16, start.as_slice().chain(input));
        match FileFormat::detect(path, &start) {
            FileFormat::Markdown => self.add_markdown(&mut input, path),
            format => self.add_records(&mut input, path, format),
        }
    }

    /// Imports JSON Lines or a Markdown export, whose records come with their fields.
    fn add_records(
        &mut self,
        input: &mut dyn BufRead,
        path: &Path,
        format: FileFormat,
    ) -> Result<()> {
        let name = self.context.display(path);
        let mut ids = Renumbering::new(self.writer.head.last_id);
        let mut export = ExportParser::default();
        let mut buffer = String::new();
        for number in 1.. {
            let origin = || format!("{name}:{number}");
            let Some(line) = read_line(input, &mut buffer).with_context(origin)? else {
                if let Some(last) = export.finish() {
                    self.add_renumbered(last, &mut ids, &origin)?;
                }
                break;
            };
            let parsed = if format == FileFormat::MarkdownExport {
                export.feed(line)
            } else if line.trim().is_empty() {
                continue;
            } else {
                json_lines::parse(line, &self.defaults, &mut self.outcome.ignored_keys).map(Some)
            };
            if let Some(record) = parsed.with_context(origin)? {
                self.add_renumbered(record, &mut ids, &origin)?;
            }
        }
        self.resolve_references(ids)
    }

    /// Imports a note as one record, and any other Markdown as one record for each section.
    fn add_markdown(&mut self, input: &mut dyn BufRead, path: &Path) -> Result<()> {
        let name = self.context.display(path);
        let cannot_read = || format!("cannot read {name}");
        let mut bytes = Vec::new();
        storage::read_all(input, MAX_MARKDOWN_BYTES, &mut bytes).with_context(cannot_read)?;
        let text = text::decode(&bytes).exact().with_context(cannot_read)?;
        match Note::parse(&text) {
            Ok(note) if is_quarantined(&note) => self.refuse(format!("{name}: it is quarantined")),
            Ok(note) if has_note_header(&note) => {
                // Its path must not pass for that of a synced note.
                let reference = match layout::class(&name) {
                    Class::Note => format!("./{name}"),
                    _ => name.clone(),
                };
                let mut record = record_of(&note, &reference);
                record.scope = self.markdown_scope();
                self.add(record, &|| name.clone())?;
            }
            _ => self.add_sections(&text, path)?,
        }
        Ok(())
    }

    fn add_sections(&mut self, text: &str, path: &Path) -> Result<()> {
        let name = self.context.display(path);
        let stem = path.file_stem().unwrap_or_default().display();
        let template = Record {
            // A name without a letter or a digit gives no marker.
            markers: normalize_marker(&format!("file:{stem}"))
                .into_iter()
                .collect(),
            source: Some(Source {
                kind: "markdown".into(),
                reference: name.clone(),
            }),
            scope: self.markdown_scope(),
            ..self.defaults.clone()
        };
        for section in markdown::sections(&text::with_line_feeds(text)) {
            let record = Record {
                text: section.text,
                subject: section.heading,
                ..template.clone()
            };
            self.add(record, &|| format!("{name}:{}", section.line))?;
        }
        Ok(())
    }

    fn markdown_scope(&self) -> String {
        match self.defaults.scope.as_str() {
            "" => "import".to_owned(),
            scope => scope.to_owned(),
        }
    }
}

fn is_quarantined(note: &Note) -> bool {
    let level = note.get("trust-level");
    level.is_some_and(|level| level.eq_ignore_ascii_case("quarantined"))
}

fn has_note_header(note: &Note) -> bool {
    ["name", "description", "type"]
        .iter()
        .all(|key| note.get(key).is_some())
}

/// Returns a path's extension in lower case, or nothing if it has none.
fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}

/// Reads as much of the input as tells its format. One read of a pipe may give less.
fn read_start(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(SNIFFED_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

/// Returns the next line without its line break, or `None` at the end of the input.
fn read_line<'a>(input: &mut dyn BufRead, buffer: &'a mut String) -> Result<Option<&'a str>> {
    buffer.clear();
    let read = input.take(MAX_LINE_BYTES).read_line(buffer);
    let length = read.map_err(advise_utf8)? as u64;
    ensure!(length < MAX_LINE_BYTES, "the line is longer than 1 MiB");
    Ok((length > 0).then(|| buffer.trim_end_matches(['\r', '\n'])))
}

/// Replaces the standard library's error for invalid UTF-8 with one that says what to do.
fn advise_utf8(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::InvalidData && error.get_ref().is_none() {
        io::Error::other("it is not UTF-8 text; save it as UTF-8")
    } else {
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_follows_from_the_name_and_the_start() {
        for (name, start, expected) in [
            ("a.JSONL", "prose", FileFormat::JsonLines),
            ("a.md", "{\"text\": 1}", FileFormat::JsonLines),
            ("a.md", "{{ template }}", FileFormat::Markdown),
            ("-", " [ {", FileFormat::JsonLines),
            ("-", "[a link](b)", FileFormat::Markdown),
            (
                "a.jsonl",
                markdown::EXPORT_HEADER,
                FileFormat::MarkdownExport,
            ),
        ] {
            let format = FileFormat::detect(Path::new(name), start.as_bytes());
            assert_eq!(format, expected, "{name}: {start}");
        }
    }
}
