//! `hookward log verify`: is the journal as it was written?

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::head::{Link, SignedHead};
use super::record::{LOST_HEAD, LOST_RECORD, TORN_RECORD};
use super::{Record, segments};
use crate::storage::dirs::Dirs;
use crate::storage::keys::Keyring;

const MAX_PROBLEMS: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub records: u64,
    /// The last record that one of this machine's keys has signed. Later ones are only chained.
    pub signed_through: u64,
    pub problems: Vec<Remark>,
    /// Worth knowing, but no sign of tampering.
    pub notes: Vec<Remark>,
}

#[derive(Debug, Serialize)]
pub struct Remark {
    /// A file and line.
    pub place: String,
    pub record: u64,
    pub what: String,
}

struct Walk {
    keyring: Keyring,
    report: Report,
    first: Option<u64>,
    last: Link,
    /// The line before was unreadable, and has been reported.
    after_damage: bool,
    /// The hash of each record that a seal follows or that the latest seal names.
    signed: BTreeMap<u64, String>,
    kept_from: u64,
    /// A seal by a key that is not ours, unless a later one of ours covers it.
    foreign: Option<Remark>,
}

pub fn verify(dirs: &Dirs) -> io::Result<Report> {
    // Read first: writers only add, so whatever this names must be found afterwards.
    let latest = SignedHead::latest(dirs);
    let firsts = segments::list(dirs)?;
    let files: Vec<_> = firsts
        .iter()
        .map(|first| segments::path(dirs, *first))
        .collect();
    let opened: Vec<_> = firsts
        .iter()
        .map(|first| segments::open(dirs, *first))
        .collect::<io::Result<_>>()?;
    let wanted = match &latest {
        Ok(Some(seal)) => Some([seal.head.seq, seal.earlier.seq]),
        _ => None,
    };
    let mut walk = Walk {
        keyring: Keyring::load(dirs)?,
        report: Report::default(),
        first: None,
        last: Link::default(),
        after_damage: false,
        signed: BTreeMap::new(),
        kept_from: 1,
        foreign: None,
    };
    for (path, file) in files.iter().zip(&opened) {
        let (name, mut number) = (path.file_name().unwrap_or_default().to_string_lossy(), 0);
        segments::each_line(file, 0, &mut |_, line| {
            number += 1;
            walk.line(
                line,
                &|| format!("{name}:{number}"),
                Some(path) == files.last(),
            );
            if wanted.is_some_and(|wanted| wanted.contains(&walk.last.seq)) {
                walk.signed.insert(walk.last.seq, walk.last.hash.clone());
            }
            Ok(())
        })?;
    }
    Ok(walk.finish(latest))
}

impl Walk {
    fn problem(&mut self, place: String, record: u64, what: String) {
        if self.report.problems.len() < MAX_PROBLEMS {
            self.report.problems.push(Remark {
                place,
                record,
                what,
            });
        }
    }

    fn line(&mut self, line: &[u8], place: &dyn Fn() -> String, in_newest: bool) {
        let expected = self.last.seq + 1;
        if in_newest && !line.ends_with(b"\n") {
            let what =
                "The last record is torn: its writer was stopped. The next writer drops it.".into();
            return self.report.notes.push(Remark {
                place: place(),
                record: expected,
                what,
            });
        }
        let Some(record) = Record::parse(line) else {
            self.after_damage = true;
            return self.problem(
                place(),
                expected,
                format!("Record {expected} was edited: it cannot be read."),
            );
        };
        let (seq, is_intact) = (record.seq, record.is_intact(line));
        let fault = match () {
            () if !is_intact => Some(format!(
                "Record {} was edited.",
                if self.first.is_some() { expected } else { seq }
            )),
            () if self.first.is_none() || self.after_damage => None,
            () if seq == expected + 1 => Some(format!("Record {expected} was removed or moved.")),
            () if seq > expected => Some(format!(
                "Records {expected} to {} were removed or moved.",
                seq - 1
            )),
            () if seq < expected => Some(format!(
                "Record {seq} is out of order: it stands after {}.",
                self.last.seq
            )),
            () if record.prev != self.last.hash => Some(format!(
                "Record {} was edited, and given a new hash.",
                seq - 1
            )),
            () => None,
        };
        if let Some(what) = fault {
            self.problem(place(), expected.min(seq), what);
        }
        self.first.get_or_insert(seq);
        if let Some(seal) = &record.entry.seal {
            self.signed.insert(self.last.seq, self.last.hash.clone());
            self.seal(seal, place());
        }
        if [TORN_RECORD, LOST_RECORD, LOST_HEAD].contains(&record.entry.rule.as_str()) {
            self.report.notes.push(Remark {
                place: place(),
                record: seq,
                what: record.entry.message,
            });
        }
        (self.last, self.after_damage) = (
            Link {
                seq,
                hash: record.hash,
            },
            !is_intact,
        );
        self.report.records += 1;
    }

    fn seal(&mut self, seal: &SignedHead, place: String) {
        let seq = seal.head.seq;
        if !seal.is_signed() {
            return self.problem(
                place,
                seq,
                format!("The signature over record {seq} is not valid."),
            );
        }
        let is_known = |link: &&Link| {
            link.seq < self.first.unwrap_or(1)
                || self
                    .signed
                    .get(&link.seq)
                    .is_some_and(|hash| *hash == link.hash)
        };
        if let Some(Link { seq, .. }) = [&seal.head, &seal.earlier]
            .into_iter()
            .find(|link| !is_known(link))
        {
            let what = match *seq > self.last.seq {
                true => {
                    format!(
                        "The journal was cut: it was signed through record {seq}, and ends at {}.",
                        self.last.seq
                    )
                }
                false => format!(
                    "The journal was cut or rewritten at or before record {seq}, which was signed."
                ),
            };
            return self.problem(place, self.last.seq.min(*seq), what);
        }
        if self.keyring.is_own(&seal.by.key) {
            self.kept_from = self.kept_from.max(seal.kept_from);
            (self.report.signed_through, self.foreign) =
                (self.report.signed_through.max(seq), None);
        } else if seq > self.report.signed_through {
            let what =
                format!("Record {seq} was signed by a key that is revoked or not this machine's.");
            self.foreign = Some(Remark {
                place,
                record: seq,
                what,
            });
        }
    }

    fn finish(mut self, latest: io::Result<Option<SignedHead>>) -> Report {
        let place = || "journal-head.json".to_owned();
        match latest {
            Ok(Some(seal)) if seal.is_signed() && !self.keyring.is_own(&seal.by.key) => {
                let what =
                    "The head was signed by a key that is revoked or not this machine's.".into();
                self.problem(place(), seal.head.seq, what)
            }
            Ok(Some(seal)) => self.seal(&seal, place()),
            // The very first seal may have been stopped before it was kept.
            Ok(None)
                if self.signed.len() < 2
                    && self.signed.keys().all(|seq| seq + 1 == self.last.seq) => {}
            Ok(None) => self.problem(
                place(),
                self.last.seq,
                "The signed head is missing, so a cut would not show.".into(),
            ),
            Err(error) => self.problem(
                place(),
                self.last.seq,
                format!("The signed head cannot be read: {error}."),
            ),
        }
        if let Some(first) = self.first.filter(|first| *first > self.kept_from) {
            self.problem(
                "the start".into(),
                self.kept_from,
                format!("Records {} to {} were removed.", self.kept_from, first - 1),
            );
        }
        self.report.problems.extend(self.foreign);
        self.report
    }
}
