//! JSON Lines, Markdown, exports and the synced notes, in one transaction.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::note::Note;
use hookward_core::notes::source::{NoteSource, SyncedNote};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_core::storage::cipher::Secret;
use hookward_support::text;
use serde::Serialize;

use super::lines;
use super::markdown::{self, Exported};
use super::sealed::{self, Opening};
use crate::notes::{record_of, synced_path};
use crate::record::{Record, Source, Status, Trust, marker};
use crate::{Author, Intake, Writer, fail, kind_of};

const LINE_BYTES: u64 = 1 << 20;
const START_BYTES: u64 = 64 << 10;
const MARKDOWN_BYTES: u64 = 64 << 20;
/// An export's ids are kept where they are free and leave no wider gap than this.
const WIDEST_GAP: u64 = 100_000;

#[derive(Default, Serialize)]
pub struct Imported {
    pub added: u64,
    pub merged: u64,
    pub flagged: u64,
    /// Records that hold a secret, and notes that fail their checks.
    pub refused: u64,
    /// Where the first of those are, and why.
    pub reasons: Vec<String>,
    /// In JSON Lines, those that are no field of a record.
    pub ignored_keys: BTreeSet<String>,
}

pub struct Import<'a, 'w> {
    pub context: &'a Context,
    pub synced_notes: &'a dyn NoteSource,
    pub intake: &'a Intake,
    pub writer: &'a mut Writer<'w>,
    /// The scope, kind, trust and markers for records that have none.
    pub usual: Record,
    /// No record gets more, whatever it says of itself.
    pub most_trust: Trust,
    /// For an encrypted export.
    pub passphrase: &'a dyn Fn() -> Result<Secret>,
    pub progress: &'a dyn Fn(&Imported),
    pub done: Imported,
}

/// A file's own ids and the store's, as runs that go up together: first id there, first id here, length.
#[derive(Default)]
struct Renumbering {
    runs: Vec<(u64, u64, u64)>,
    /// Records that refer to others, with only those fields.
    referring: Vec<Record>,
}

impl Import<'_, '_> {
    fn refuse(&mut self, reason: String) {
        self.done.refused += 1;
        self.done
            .reasons
            .extend((self.done.reasons.len() < 100).then_some(reason));
    }

    /// Its id in the store, unless it is refused.
    fn add(&mut self, mut record: Record, place: &dyn Fn() -> String) -> Result<Option<u64>> {
        record.markers.extend(self.usual.markers.iter().cloned());
        if record.scope.is_empty() {
            record.scope.clone_from(&self.usual.scope);
        }
        let mut author = self.intake.author;
        if self.most_trust < Trust::UserConfirmed {
            author = Author::Agent;
            record.trust = record.trust.min(self.most_trust);
            record.status = if record.status == Status::Verified {
                Status::Active
            } else {
                record.status
            };
            record
                .status_before_mark
                .take_if(|before| *before == Status::Verified);
        }
        let record = match self.intake.pass(record) {
            Err(error) if kind_of(&error) == "secret_refused" => {
                self.refuse(format!("{}: {error}", place()));
                return Ok(None);
            }
            passed => passed.with_context(place)?,
        };
        let remembered = self.writer.remember(record, author).with_context(place)?;
        *if remembered.merged {
            &mut self.done.merged
        } else {
            &mut self.done.added
        } += 1;
        self.done.flagged += u64::from(!remembered.flags.is_empty());
        (self.progress)(&self.done);
        Ok(Some(remembered.id))
    }

    fn add_numbered(
        &mut self,
        mut record: Record,
        ids: &mut Renumbering,
        place: &dyn Fn() -> String,
    ) -> Result<()> {
        let (given, last) = (record.id, self.writer.head.last);
        if given == 0 {
            return self.add(record, place).map(drop);
        }
        let (links, supersedes, superseded_by) = (
            std::mem::take(&mut record.links),
            std::mem::take(&mut record.supersedes),
            record.superseded_by.take(),
        );
        record.id = if given <= last + WIDEST_GAP
            && ids
                .runs
                .last()
                .map_or(last == 0, |(there, here, _)| there == here)
        {
            given
        } else {
            0
        };
        let Some(id) = self.add(record, place)? else {
            return Ok(());
        };
        match ids.runs.last_mut() {
            Some((there, here, length))
                if (there.wrapping_add(*length), *here + *length) == (given, id) =>
            {
                *length += 1
            }
            _ => ids.runs.push((given, id, 1)),
        }
        if id > last && (!links.is_empty() || !supersedes.is_empty() || superseded_by.is_some()) {
            ids.referring.push(Record {
                id,
                links,
                supersedes,
                superseded_by,
                ..Record::default()
            });
        }
        Ok(())
    }

    fn relink(
        &mut self,
        Renumbering {
            mut runs,
            referring,
        }: Renumbering,
        last_before: u64,
    ) -> Result<()> {
        runs.sort_unstable();
        let here = |given: &u64| {
            let (there, here, length) =
                runs[..runs.partition_point(|run| run.0 <= *given)].last()?;
            (given - there < *length).then(|| here + (given - there))
        };
        for Record {
            id,
            links,
            supersedes,
            superseded_by,
            ..
        } in referring
        {
            let Some(record) = self.writer.find(id)? else {
                continue;
            };
            let [links, supersedes]: [BTreeSet<u64>; 2] =
                [links, supersedes].map(|ids| ids.iter().filter_map(here).collect());
            // An export has each record's own status; a file written by hand may give only the newer one's word.
            for old in supersedes
                .iter()
                .filter(|old| **old != id && **old > last_before)
            {
                if self
                    .writer
                    .find(*old)?
                    .is_some_and(|old| old.status == Status::Active)
                {
                    self.writer.mark(*old, Status::Superseded, Some(id))?;
                }
            }
            self.writer.keep(Record {
                links,
                supersedes,
                superseded_by: superseded_by.as_ref().and_then(here),
                ..record
            })?;
        }
        Ok(())
    }

    /// A file, or the Markdown and JSON Lines files under a folder.
    pub fn path(&mut self, path: &Path) -> Result<()> {
        let shown = self.context.display(path);
        let real = path
            .canonicalize()
            .with_context(|| format!("cannot read {shown}"))?;
        // A repository that cannot be reached does not hold a path that can.
        if let Ok(root) = self.context.dirs.synced_memory().canonicalize()
            && let Ok(inside) = real.strip_prefix(root)
        {
            return self.notes(inside);
        }
        if !real.is_dir() {
            return self.file(
                File::open(path).with_context(|| format!("cannot read {shown}"))?,
                path,
            );
        }
        let is_kept = |entry: &ignore::DirEntry| {
            entry.depth() == 0
                || !["quarantine", "node_modules"]
                    .iter()
                    .any(|name| entry.file_name() == *name)
        };
        for entry in ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .hidden(true)
            .filter_entry(is_kept)
            .sort_by_file_name(Ord::cmp)
            .build()
        {
            let entry = entry?;
            let ending = entry
                .path()
                .extension()
                .unwrap_or_default()
                .to_ascii_lowercase();
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && ["md", "markdown", "jsonl", "ndjson"]
                    .iter()
                    .any(|known| ending == *known)
            {
                self.path(entry.path())?;
            }
        }
        Ok(())
    }

    /// The active notes at or under a path in the memory repository.
    pub fn notes(&mut self, under: &Path) -> Result<()> {
        ensure!(
            !under.starts_with("quarantine"),
            fail("invalid_request", "quarantined notes are never imported")
        );
        let listing = self.synced_notes.notes_under(under)?;
        for refusal in listing.refusals {
            self.refuse(refusal);
        }
        for synced in listing.notes {
            let mut record = record_of(&synced.note, &synced.path);
            if synced.is_verified {
                (record.trust, record.status) = (Trust::UserConfirmed, Status::Verified);
            }
            // A project's notes stay apart here too.
            let (folder, _) = layout::split(&synced.path);
            record.scope = folder
                .strip_prefix("projects/")
                .unwrap_or_default()
                .to_owned();
            let source = record.source.clone();
            if let Some(id) = self.add(record, &|| synced.display_path.clone())? {
                self.follow_note(id, source, &synced)?;
            }
        }
        Ok(())
    }

    /// A merge keeps the earlier source and the higher trust, but a copy must have its note's present path and tier.
    fn follow_note(&mut self, id: u64, source: Option<Source>, synced: &SyncedNote) -> Result<()> {
        let Some(stored) = self.writer.find(id)? else {
            return Ok(());
        };
        let mut record = Record {
            source,
            ..stored.clone()
        };
        if !synced.is_verified && record.trust == Trust::UserConfirmed {
            // The person confirmed this text in the store itself, so it does not depend on the note.
            if synced_path(&stored).is_none() {
                return Ok(());
            }
            record.trust = Trust::AgentInferred;
            record
                .status_before_mark
                .take_if(|before| *before == Status::Verified);
            if record.status == Status::Verified {
                record.status = Status::Active;
            }
        }
        if record == stored {
            Ok(())
        } else {
            self.writer.keep(record)
        }
    }

    pub fn file(&mut self, input: impl Read, path: &Path) -> Result<()> {
        self.writer.expect_repeats();
        let mut input = hookward_support::text::decode_stream(input);
        let start = read_start(&mut input)
            .with_context(|| format!("cannot read {}", self.context.display(path)))?;
        let mut input = start.as_slice().chain(input);
        if start.starts_with(sealed::OPENING) {
            return self.text(
                &mut Opening::new(BufReader::new(input), &(self.passphrase)()?)?,
                path,
            );
        }
        self.text(&mut input, path)
    }

    fn text(&mut self, input: &mut dyn Read, path: &Path) -> Result<()> {
        let (shown, ending) = (
            self.context.display(path),
            path.extension().unwrap_or_default().to_ascii_lowercase(),
        );
        let start = read_start(&mut *input)?;
        let input: &mut dyn BufRead =
            &mut BufReader::with_capacity(1 << 16, start.as_slice().chain(input));
        let start = start.trim_ascii_start();
        let mut exported = (!start.starts_with(b"{")
            && start
                .split(|byte| *byte == b'\n')
                .take(20)
                .any(|line| line.trim_ascii() == markdown::OPENING.as_bytes()))
        .then(Exported::default);
        let is_json = match ending.to_str() {
            Some("md" | "markdown") => start.starts_with(b"{\""),
            Some("json" | "jsonl" | "ndjson") => true,
            _ => {
                start.starts_with(b"{")
                    || start
                        .strip_prefix(b"[")
                        .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
            }
        };
        if exported.is_none() && !is_json {
            return self.markdown(input, path);
        }
        let (mut ids, mut line, last_before) =
            (Renumbering::default(), String::new(), self.writer.head.last);
        for number in 1.. {
            let place = || format!("{shown}:{number}");
            line.clear();
            let length = input
                .take(LINE_BYTES)
                .read_line(&mut line)
                .map_err(advise_utf8)
                .with_context(place)?;
            ensure!(
                (length as u64) < LINE_BYTES,
                "{}: the line is longer than 1 MiB",
                place()
            );
            let text = line.trim_end_matches(['\r', '\n']);
            let record = match &mut exported {
                Some(exported) if length == 0 => exported.finish(),
                Some(exported) => exported.line(text).with_context(place)?,
                None => (!text.trim().is_empty())
                    .then(|| lines::parse(text, &self.usual, &mut self.done.ignored_keys))
                    .transpose()
                    .with_context(place)?,
            };
            record.map_or(Ok(()), |record| self.add_numbered(record, &mut ids, &place))?;
            if length == 0 {
                break;
            }
        }
        self.relink(ids, last_before)
    }

    fn markdown(&mut self, input: &mut dyn BufRead, path: &Path) -> Result<()> {
        let (shown, mut bytes) = (self.context.display(path), Vec::new());
        storage::read_all(input, MARKDOWN_BYTES, &mut bytes)
            .with_context(|| format!("cannot read {shown}"))?;
        let text = text::decode(&bytes)
            .exact()
            .with_context(|| format!("cannot read {shown}"))?;
        #[expect(clippy::disallowed_methods, reason = "most Markdown has no header")]
        let note = Note::parse(&text)
            .ok()
            .filter(|note| note.fields.iter().any(|field| !field.key.is_empty()));
        if note
            .as_ref()
            .and_then(|note| note.get("trust-level"))
            .is_some_and(|level| level.eq_ignore_ascii_case("quarantined"))
        {
            self.refuse(format!("{shown}: it is quarantined"));
            return Ok(());
        }
        let scope = if self.usual.scope.is_empty() {
            "import".to_owned()
        } else {
            self.usual.scope.clone()
        };
        if let Some(note) = note.as_ref().filter(|note| {
            ["name", "description", "type"]
                .iter()
                .all(|key| note.get(key).is_some())
        }) {
            // Its path must not pass for that of a synced note.
            let prefix = if layout::class(&shown) == Class::Note {
                "./"
            } else {
                ""
            };
            return self
                .add(
                    Record {
                        scope,
                        ..record_of(note, &format!("{prefix}{shown}"))
                    },
                    &|| shown.clone(),
                )
                .map(drop);
        }
        for (line, subject, text) in markdown::sections(&text::with_line_feeds(&text)) {
            let markers = marker(&format!(
                "file:{}",
                path.file_stem().unwrap_or_default().display()
            ))
            .into_iter()
            .collect();
            let source = Some(Source {
                kind: "markdown".into(),
                reference: shown.clone(),
            });
            self.add(
                Record {
                    text,
                    subject,
                    markers,
                    source,
                    scope: scope.clone(),
                    ..self.usual.clone()
                },
                &|| format!("{shown}:{line}"),
            )?;
        }
        Ok(())
    }
}

fn advise_utf8(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidData if error.get_ref().is_none() => {
            io::Error::other("it is not UTF-8 text; save it as UTF-8")
        }
        _ => error,
    }
}

/// Takes as much of the input as tells its format. One read of a pipe may give less.
fn read_start(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    Ok(start)
}
