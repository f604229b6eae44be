//! Checks that the journal is as it was written, for `hookward log verify`.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::head::{Link, SignedHead};
use super::{Record, segments};
use crate::storage::dirs::Dirs;
use crate::storage::keys::Keyring;

const MAX_PROBLEMS: usize = 100;

/// The result of verifying the journal.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// How many records could be parsed.
    pub records: u64,
    /// The last record that one of this machine's keys has signed. Later ones are only chained.
    pub signed_through: u64,
    /// The signs of tampering. The journal is intact if there are none.
    pub problems: Vec<Remark>,
    /// What is worth knowing, but no sign of tampering.
    pub notes: Vec<Remark>,
}

/// One problem or note.
#[derive(Debug, Serialize)]
pub struct Remark {
    /// The file and line.
    pub place: String,
    /// The number of the record that it concerns.
    pub record: u64,
    /// The description, as a sentence.
    pub what: String,
}

/// Checks every record's hash, the order of the records, and every signature.
pub fn verify(dirs: &Dirs) -> io::Result<Report> {
    // This is read first: writers only add, so whatever it names must be found afterwards.
    let latest = SignedHead::latest(dirs);
    let mut files = Vec::new();
    for first in segments::list(dirs)? {
        files.push((segments::path(dirs, first), segments::open(dirs, first)?));
    }
    let mut verifier = Verifier {
        keyring: Keyring::load(dirs)?,
        kept_from: 1,
        ..Verifier::default()
    };
    for (index, (path, file)) in files.iter().enumerate() {
        let is_newest = index + 1 == files.len();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut line_number = 0;
        segments::each_line(file, 0, &mut |_, line| {
            line_number += 1;
            let place = || format!("{name}:{line_number}");
            if is_newest && !line.ends_with(b"\n") {
                verifier.note_torn_line(place());
            } else {
                verifier.check_line(line, &place);
            }
            if let Ok(Some(latest)) = &latest
                && [latest.head.seq, latest.earlier.seq].contains(&verifier.last.seq)
            {
                verifier.remember_last_hash();
            }
            Ok(())
        })?;
    }
    Ok(verifier.finish(latest))
}

/// The state of one pass over the journal's lines.
#[derive(Default)]
struct Verifier {
    keyring: Keyring,
    report: Report,
    /// The number of the first record that was parsed.
    first: Option<u64>,
    last: Link,
    /// Whether the line before was damaged, and has been reported.
    is_after_damage: bool,
    /// The hash of each record that a signature follows, or that the latest signed head names.
    signed_hashes: BTreeMap<u64, String>,
    /// The first record that retention has not removed, according to this machine's signatures.
    kept_from: u64,
    /// The problem of a signature by another key, until a later one by this machine covers it.
    foreign_signature: Option<Remark>,
}

impl Verifier {
    fn problem(&mut self, place: String, record: u64, what: String) {
        if self.report.problems.len() < MAX_PROBLEMS {
            self.report.problems.push(Remark {
                place,
                record,
                what,
            });
        }
    }

    fn note(&mut self, place: String, record: u64, what: String) {
        self.report.notes.push(Remark {
            place,
            record,
            what,
        });
    }

    fn note_torn_line(&mut self, place: String) {
        let what = "The last record is torn: its writer was stopped. The next writer drops it.";
        self.note(place, self.last.seq + 1, what.into());
    }

    fn remember_last_hash(&mut self) {
        self.signed_hashes
            .insert(self.last.seq, self.last.hash.clone());
    }

    fn check_line(&mut self, line: &[u8], place: &dyn Fn() -> String) {
        let expected = self.last.seq + 1;
        let Some(record) = Record::parse(line) else {
            self.is_after_damage = true;
            let what = format!("Record {expected} was edited: it cannot be read.");
            return self.problem(place(), expected, what);
        };
        let (seq, is_intact) = (record.seq, record.is_intact(line));
        if !is_intact {
            // The edit may be to the record's own number, so the expected one is named.
            let edited = if self.first.is_some() { expected } else { seq };
            self.problem(
                place(),
                expected.min(seq),
                format!("Record {edited} was edited."),
            );
        } else if self.first.is_some()
            && !self.is_after_damage
            && let Some(what) = chain_break(&self.last, &record)
        {
            self.problem(place(), expected.min(seq), what);
        }
        self.first.get_or_insert(seq);
        if let Some(signed) = &record.entry.seal {
            self.remember_last_hash();
            self.check_signed_head(signed, place());
        }
        self.last = record.link();
        self.is_after_damage = !is_intact;
        self.report.records += 1;
        if record.entry.records_damage() {
            self.note(place(), seq, record.entry.message);
        }
    }

    fn check_signed_head(&mut self, signed: &SignedHead, place: String) {
        let seq = signed.head.seq;
        if !signed.has_valid_signature() {
            let what = format!("The signature over record {seq} is not valid.");
            return self.problem(place, seq, what);
        }
        for link in [&signed.head, &signed.earlier] {
            if !self.is_accounted_for(link) {
                return self.report_cut(place, link.seq);
            }
        }
        if self.keyring.is_own(&signed.by.key) {
            self.kept_from = self.kept_from.max(signed.kept_from);
            self.report.signed_through = self.report.signed_through.max(seq);
            self.foreign_signature = None;
        } else if seq > self.report.signed_through {
            let what =
                format!("Record {seq} was signed by a key that is revoked or not this machine's.");
            self.foreign_signature = Some(Remark {
                place,
                record: seq,
                what,
            });
        }
    }

    /// Tells whether a signed record was seen with this hash, or is older than the first record.
    fn is_accounted_for(&self, link: &Link) -> bool {
        link.seq < self.first.unwrap_or(1) || self.signed_hashes.get(&link.seq) == Some(&link.hash)
    }

    /// Reports that the record with the number `signed` is missing, or has another hash.
    fn report_cut(&mut self, place: String, signed: u64) {
        let last = self.last.seq;
        let what = if signed > last {
            format!(
                "The journal was cut: it was signed through record {signed}, and ends at {last}."
            )
        } else {
            format!(
                "The journal was cut or rewritten at or before record {signed}, which was signed."
            )
        };
        self.problem(place, last.min(signed), what);
    }

    fn check_latest_head(&mut self, latest: io::Result<Option<SignedHead>>) {
        let (place, last) = ("journal-head.json".to_owned(), self.last.seq);
        match latest {
            Ok(Some(signed))
                if signed.has_valid_signature() && !self.keyring.is_own(&signed.by.key) =>
            {
                let what = "The head was signed by a key that is revoked or not this machine's.";
                self.problem(place, signed.head.seq, what.into());
            }
            Ok(Some(signed)) => self.check_signed_head(&signed, place),
            // The writer of the very first signature may have been stopped before saving it.
            Ok(None) if self.signed_hashes.keys().all(|seq| seq + 1 == last) => {}
            Ok(None) => {
                let what = "The signed head is missing, so a cut would not show.";
                self.problem(place, last, what.into());
            }
            Err(error) => {
                let what = format!("The signed head cannot be read: {error}.");
                self.problem(place, last, what);
            }
        }
    }

    fn finish(mut self, latest: io::Result<Option<SignedHead>>) -> Report {
        self.check_latest_head(latest);
        if let Some(first) = self.first.filter(|first| *first > self.kept_from) {
            let what = format!("Records {} to {} were removed.", self.kept_from, first - 1);
            self.problem("the start".into(), self.kept_from, what);
        }
        self.report.problems.extend(self.foreign_signature);
        self.report
    }
}

/// Describes why `record` cannot follow `last`. Returns `None` if it can.
fn chain_break(last: &Link, record: &Record) -> Option<String> {
    let (expected, seq) = (last.seq + 1, record.seq);
    let what = if seq == expected + 1 {
        format!("Record {expected} was removed or moved.")
    } else if seq > expected {
        format!("Records {expected} to {} were removed or moved.", seq - 1)
    } else if seq < expected {
        format!(
            "Record {seq} is out of order: it stands after {}.",
            last.seq
        )
    } else if record.prev != last.hash {
        format!("Record {} was edited, and given a new hash.", last.seq)
    } else {
        return None;
    };
    Some(what)
}
