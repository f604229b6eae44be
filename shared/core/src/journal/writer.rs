//! The ways to write to the journal. Each takes the lock, reads the last record, and appends.

use std::fs::File;
use std::io;
use std::time::Duration;

use hookward_sys::clock;

use super::appender::Appender;
use super::{Entry, Retention, segments, signing, waiting};
use crate::storage;
use crate::storage::dirs::Dirs;

/// After waiting this long for the lock, a writer leaves its entry for the next one.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A handle for writing to one person's journal.
pub struct Journal<'a> {
    /// The person's folders.
    pub dirs: &'a Dirs,
    /// How much to keep. It is `None` while the policy cannot be read, and then nothing is removed.
    pub retention: Option<Retention>,
}

impl Journal<'_> {
    /// Appends an entry. If the journal is busy, the entry waits for the next writer.
    pub fn append(&self, entry: Entry) -> io::Result<()> {
        let Some(_lock) = self.lock()? else {
            return waiting::add(self.dirs, &entry);
        };
        let mut appender = self.open()?;
        if appender.length >= self.retention.unwrap_or_default().segment_bytes() {
            self.rotate(&mut appender)?;
        }
        appender.push(entry)
    }

    /// Appends an entry, signs it as the journal's head, and removes expired segments. If the
    /// journal is busy, the entry waits for the next writer and nothing is signed.
    pub fn sign_head(&self, entry: Entry) -> io::Result<()> {
        let Some(_lock) = self.lock()? else {
            return waiting::add(self.dirs, &entry);
        };
        let mut appender = self.open()?;
        // A segment that is written to for ever would never expire.
        let max_age = self.retention.unwrap_or_default().segment_millis();
        if let Ok(Some(first)) = segments::first_record(&appender.file)
            && clock::now_millis().saturating_sub(first.entry.time) > max_age
        {
            self.rotate(&mut appender)?;
        }
        signing::append_signed(&mut appender, entry, self.retention)
    }

    /// Appends the entries that are waiting, for a reader that wants them all.
    pub fn flush(&self) -> io::Result<()> {
        if waiting::folder(self.dirs).exists()
            && let Some(_lock) = self.lock()?
        {
            self.open()?;
        }
        Ok(())
    }

    /// Fails if the journal cannot be opened for writing. A busy journal is no failure.
    pub fn probe(&self) -> io::Result<()> {
        if let Some(_lock) = self.lock()? {
            self.open()?;
        }
        Ok(())
    }

    /// Takes the journal's lock. Returns `None` if another writer holds it for too long.
    fn lock(&self) -> io::Result<Option<File>> {
        match storage::lock_within(&segments::folder(self.dirs).join("journal"), LOCK_TIMEOUT) {
            Ok(lock) => Ok(Some(lock)),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn open(&self) -> io::Result<Appender<'_>> {
        let mut appender = Appender::open(self.dirs)?;
        waiting::append_all(&mut appender)?;
        Ok(appender)
    }

    /// Begins a new segment with a signed record.
    fn rotate(&self, appender: &mut Appender) -> io::Result<()> {
        appender.begin_segment()?;
        let entry = Entry::note("rotation", "A new file was begun.".into());
        signing::append_signed(appender, entry, self.retention)
    }
}
