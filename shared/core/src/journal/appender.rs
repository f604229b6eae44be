//! Appends records to the journal's newest segment. The caller must hold the journal's lock.

use std::fs::File;
use std::io::{self, Write};

use super::alerts::{self, Severity};
use super::head::Link;
use super::record::Damage;
use super::{Entry, Record, segments};
use crate::storage;
use crate::storage::dirs::Dirs;

/// The end of the journal, open for appending.
pub(super) struct Appender<'a> {
    /// The person's folders.
    pub dirs: &'a Dirs,
    /// The first record's number in each segment, the oldest first.
    pub firsts: Vec<u64>,
    /// The newest segment.
    pub file: File,
    /// The length of the newest segment in bytes.
    pub length: u64,
    /// The last record in the journal.
    pub last: Link,
    /// The `waited` field of the record that was last when the journal was opened.
    pub last_waited: String,
}

impl<'a> Appender<'a> {
    /// Opens the newest segment, and drops an unfinished record at its end.
    pub fn open(dirs: &'a Dirs) -> io::Result<Self> {
        let mut firsts = segments::list(dirs)?;
        if firsts.is_empty() {
            firsts.push(1);
        }
        let (file, length) = open_segment(dirs, firsts[firsts.len() - 1])?;
        let (mut last, complete_length) = segments::tail(&file, length)?;
        // The newest segment is empty if a writer was killed just after it began one.
        if let (None, [.., previous, _]) = (&last, &firsts[..]) {
            let (file, length) = open_segment(dirs, *previous)?;
            last = segments::tail(&file, length)?.0;
        }
        let mut appender = Self {
            dirs,
            firsts,
            file,
            length: complete_length,
            last: last.as_ref().map(Record::link).unwrap_or_default(),
            last_waited: last.map(|last| last.entry.waited).unwrap_or_default(),
        };
        if complete_length < length {
            appender.file.set_len(complete_length)?;
            let dropped = length - complete_length;
            let message = format!("An unfinished record of {dropped} bytes was dropped.");
            appender.push(Damage::TornRecord.entry(message))?;
        }
        Ok(appender)
    }

    /// Appends one record.
    pub fn push(&mut self, entry: Entry) -> io::Result<()> {
        let (record, line) = Record::after(self.last.seq, &self.last.hash, entry)?;
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // On a full disk part of the line may be there. If this fails too, the next writer
            // drops it.
            let _ = self.file.set_len(self.length);
            let message = format!("{error}; {}", storage::write_remedy(&error));
            return Err(io::Error::new(error.kind(), message));
        }
        self.length += line.len() as u64;
        self.last = record.link();
        Ok(())
    }

    /// Syncs the newest segment to the disk, and begins another.
    pub fn begin_segment(&mut self) -> io::Result<()> {
        let after_newest = self.firsts.last().map_or(1, |newest| newest + 1);
        let first = after_newest.max(self.last.seq + 1);
        self.file.sync_data()?;
        (self.file, self.length) = open_segment(self.dirs, first)?;
        self.firsts.push(first);
        Ok(())
    }

    /// Records damage to the journal in the journal itself, and raises an alert.
    pub fn report_damage(
        &mut self,
        damage: Damage,
        severity: Severity,
        message: String,
    ) -> io::Result<()> {
        self.alert(severity, &message)?;
        self.push(damage.entry(message))
    }

    /// Raises an alert about the journal.
    pub fn alert(&self, severity: Severity, message: &str) -> io::Result<()> {
        alerts::raise(self.dirs, &self.dirs.state_dir(), severity, message)
    }
}

/// Opens a segment for appending, and returns it with its length.
fn open_segment(dirs: &Dirs, first: u64) -> io::Result<(File, u64)> {
    let path = segments::path(dirs, first);
    let (file, metadata) =
        storage::open_for_append(&path).map_err(|error| storage::unwritable(&path, error))?;
    Ok((file, metadata.len()))
}
