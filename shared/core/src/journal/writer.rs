//! Appending: one lock, one look at the last record, one write.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use hookward_sys::clock;

use super::head::{self, Link, SignedHead};
use super::record::{LOST_HEAD, LOST_RECORD, TORN_RECORD};
use super::{Entry, Record, segments};
use crate::journal::alerts;
use crate::journal::alerts::Severity;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Signer};

/// After this long a record is left for the next writer instead.
const TIMEOUT: Duration = Duration::from_secs(1);
const WAITING_BYTES: u64 = 4 << 20;
const DAY: u64 = 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub megabytes: u64,
    pub days: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            megabytes: 512,
            days: 180,
        }
    }
}

impl Retention {
    fn bytes(self) -> u64 {
        self.megabytes.saturating_mul(1 << 20)
    }

    /// Files grow with the limit, so that there are never many to list.
    fn segment_bytes(self) -> u64 {
        self.bytes() / 16
    }
}

pub struct Journal<'a> {
    pub dirs: &'a Dirs,
    /// `None` while the policy cannot be read: then nothing is removed.
    pub retention: Option<Retention>,
}

struct Open {
    firsts: Vec<u64>,
    file: File,
    length: u64,
    last: Link,
    last_waited: String,
}

impl Journal<'_> {
    pub fn append(&self, entry: Entry) -> io::Result<()> {
        let Some(_lock) = self.lock()? else {
            return self.leave_waiting(&entry);
        };
        let mut open = self.open()?;
        if open.length >= self.retention.unwrap_or_default().segment_bytes() {
            self.rotate(&mut open)?;
        }
        open.push(entry)
    }

    /// Signs the head, applies retention, and records why.
    pub fn seal(&self, entry: Entry) -> io::Result<()> {
        let Some(_lock) = self.lock()? else {
            return self.leave_waiting(&entry);
        };
        let mut open = self.open()?;
        // A file that is written to for ever would never grow old.
        let span = self
            .retention
            .unwrap_or_default()
            .days
            .div_ceil(16)
            .saturating_mul(DAY * 1000);
        let mut begun = None;
        let _ = segments::each_line(&open.file, 0, &mut |_, line| {
            begun = Record::parse(line).map(|first| first.entry.time);
            Err(io::ErrorKind::Interrupted.into())
        });
        if begun.is_some_and(|begun| clock::now_millis().saturating_sub(begun) > span) {
            self.rotate(&mut open)?;
        }
        self.sign(&mut open, entry)
    }

    /// Takes in the records that are waiting, for a reader that wants them all.
    pub fn settle(&self) -> io::Result<()> {
        if self.waiting().exists()
            && let Some(_lock) = self.lock()?
        {
            self.open()?;
        }
        Ok(())
    }

    /// Whether a record could be written.
    pub fn probe(&self) -> io::Result<()> {
        self.lock()?.map_or(Ok(()), |_lock| self.open().map(drop))
    }

    fn lock(&self) -> io::Result<Option<File>> {
        match storage::lock_within(&segments::folder(self.dirs).join("journal"), TIMEOUT) {
            Ok(lock) => Ok(Some(lock)),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn waiting(&self) -> PathBuf {
        segments::folder(self.dirs).join("waiting")
    }

    fn leave_waiting(&self, entry: &Entry) -> io::Result<()> {
        let name = format!("{:015}-{}.json", clock::now_millis(), process::id());
        storage::write_cache(&self.waiting().join(name), &serde_json::to_vec(entry)?)
    }

    /// Opens a segment for appending, and gives its length.
    fn segment(&self, first: u64) -> io::Result<(File, u64)> {
        let path = segments::path(self.dirs, first);
        let (file, metadata) =
            storage::open_for_append(&path).map_err(|error| storage::unwritable(&path, error))?;
        Ok((file, metadata.len()))
    }

    fn open(&self) -> io::Result<Open> {
        let mut firsts = segments::list(self.dirs)?;
        if firsts.is_empty() {
            firsts.push(1);
        }
        let (file, length) = self.segment(firsts[firsts.len() - 1])?;
        let (mut last, whole) = segments::tail(&file, length)?;
        // A writer was killed just after it began a new file.
        if let (None, [.., before, _]) = (&last, &firsts[..]) {
            let (file, length) = self.segment(*before)?;
            last = segments::tail(&file, length)?.0;
        }
        let (last, last_waited) = last
            .map(|last| {
                (
                    Link {
                        seq: last.seq,
                        hash: last.hash,
                    },
                    last.entry.waited,
                )
            })
            .unwrap_or_default();
        let mut open = Open {
            firsts,
            file,
            length: whole,
            last,
            last_waited,
        };
        if whole < length {
            open.file.set_len(whole)?;
            open.push(Entry::note(
                TORN_RECORD,
                format!(
                    "An unfinished record of {} bytes was dropped.",
                    length - whole
                ),
            ))?;
        }
        self.take_waiting(&mut open)?;
        Ok(open)
    }

    fn take_waiting(&self, open: &mut Open) -> io::Result<()> {
        let waiting = self.waiting();
        let files = storage::list(&waiting).map_err(|error| storage::unusable(&waiting, error))?;
        // A writer was killed between appending this one and removing its file.
        let already_taken = waiting.join(&open.last_waited);
        for file in files.iter().filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "json")
        }) {
            if *file != already_taken {
                self.take_one(open, file)?;
            }
            storage::remove_if_present(file)?;
        }
        Ok(())
    }

    fn take_one(&self, open: &mut Open, file: &Path) -> io::Result<()> {
        let name = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        match storage::read(file, WAITING_BYTES).and_then(|json| Ok(serde_json::from_slice(&json)?))
        {
            Ok(entry) => open.push(Entry {
                waited: name,
                seal: None,
                ..entry
            }),
            Err(_) => {
                let kept = storage::set_aside(file)?;
                let message = format!(
                    "A record that waited for the journal is damaged. It is kept as {}.",
                    kept.display()
                );
                self.report_damage(open, LOST_RECORD, Severity::Warn, message)
            }
        }
    }

    /// Records damage in the journal itself, and raises an alert.
    fn report_damage(
        &self,
        open: &mut Open,
        rule: &str,
        severity: Severity,
        message: String,
    ) -> io::Result<()> {
        alerts::raise(self.dirs, &self.dirs.state_dir(), severity, &message)?;
        open.push(Entry::note(rule, message))
    }

    /// The latest signed head, if one of this machine's keys signed it. Any other is reported and set aside.
    fn trusted_head(&self, open: &mut Open) -> io::Result<Option<SignedHead>> {
        let keyring = Keyring::load(self.dirs)?;
        let what = match SignedHead::latest(self.dirs) {
            Ok(Some(seal)) if seal.is_signed() && keyring.is_own(&seal.by.key) => {
                return Ok(Some(seal));
            }
            Ok(None) if !open.was_signed_before()? => return Ok(None),
            Ok(None) => "was missing".to_owned(),
            Err(error) if storage::is_newer_format(&error) => return Err(error),
            Ok(Some(_)) | Err(_) => {
                let kept = storage::set_aside(&head::file(self.dirs))?;
                format!(
                    "was damaged, or not signed by this machine, and is kept as {}",
                    kept.display()
                )
            }
        };
        let message = format!(
            "The journal's signed head {what}. Records before now may have been cut unnoticed."
        );
        self.report_damage(open, LOST_HEAD, Severity::Critical, message)?;
        Ok(None)
    }

    fn rotate(&self, open: &mut Open) -> io::Result<()> {
        let first = open
            .firsts
            .last()
            .map_or(1, |newest| newest + 1)
            .max(open.last.seq + 1);
        open.file.sync_data()?;
        (open.file, open.length) = self.segment(first)?;
        open.firsts.push(first);
        self.sign(
            open,
            Entry::note("rotation", "A new file was begun.".into()),
        )
    }

    fn sign(&self, open: &mut Open, entry: Entry) -> io::Result<()> {
        let signer = Signer::open(self.dirs)?;
        let earlier = self.trusted_head(open)?;
        if earlier
            .as_ref()
            .is_some_and(|seal| seal.head.seq > open.last.seq)
        {
            let message = "The journal was cut or deleted. `hookward log verify` says where.";
            alerts::raise(
                self.dirs,
                &self.dirs.state_dir(),
                Severity::Critical,
                message,
            )?;
        }
        // The head must be a record that is on the disk, or a power cut would look like tampering.
        open.push(entry)?;
        open.file.sync_data()?;
        let expired = self.expired(&open.firsts);
        // Only what retention removes here and now is vouched for, not whatever is missing.
        let kept_from = if expired > 0 {
            open.firsts[expired]
        } else {
            earlier.as_ref().map_or(1, |seal| seal.kept_from)
        };
        let seal = SignedHead::new(
            &signer,
            open.last.clone(),
            earlier.map(|seal| seal.head).unwrap_or_default(),
            kept_from,
        );
        open.push(Entry {
            seal: Some(seal.clone()),
            ..Entry::note("seal", String::new())
        })?;
        seal.keep(self.dirs)?;
        open.firsts
            .drain(..expired)
            .try_for_each(|first| storage::remove_if_present(&segments::path(self.dirs, first)))
    }

    /// How many of the oldest files must go. Room is left for the newest to fill.
    fn expired(&self, firsts: &[u64]) -> usize {
        let Some(retention) = self.retention else {
            return 0;
        };
        let (mut total, oldest) = (
            retention.segment_bytes(),
            clock::now().saturating_sub(retention.days.saturating_mul(DAY)),
        );
        let must_go = |first: &u64| {
            // A file that cannot be examined stays.
            let Ok(found) = fs::metadata(segments::path(self.dirs, *first)) else {
                return false;
            };
            total += found.len();
            total > retention.bytes() || (found.mtime() as u64) < oldest
        };
        firsts[..firsts.len() - 1]
            .iter()
            .rposition(must_go)
            .map_or(0, |newest| newest + 1)
    }
}

impl Open {
    /// Whether a signed head must have been kept by now. A seal at the very end may have been stopped before that.
    fn was_signed_before(&self) -> io::Result<bool> {
        let mut has_seal = false;
        segments::each_line(&self.file, 0, &mut |_, line| {
            let record = Record::parse(line);
            has_seal |= record
                .is_some_and(|record| record.entry.seal.is_some() && record.seq < self.last.seq);
            Ok(())
        })?;
        Ok(has_seal)
    }

    fn push(&mut self, entry: Entry) -> io::Result<()> {
        let (record, line) = Record::after(self.last.seq, &self.last.hash, entry)?;
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // On a full disk part of the line may be there. If this fails too, the next writer drops it.
            let _ = self.file.set_len(self.length);
            return Err(io::Error::new(
                error.kind(),
                format!("{error}; {}", storage::write_remedy(&error)),
            ));
        }
        self.length += line.len() as u64;
        self.last = Link {
            seq: record.seq,
            hash: record.hash,
        };
        Ok(())
    }
}
