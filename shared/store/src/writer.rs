//! One transaction's changes, sealed into pages and indexed as pages fill.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use hookward_sys::clock;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;

use crate::blobs::Table;
use crate::database::{Head, MAX_IDS};
use crate::error::with_remedy;
use crate::pages::{BLOCK, Damage, PAGE, segment_of};
use crate::record::{Kind, Record, Sensitivity, Status};
use crate::words::Analyser;
use crate::{Author, Store, fail};

/// Each recall reads the recent records whole, so long ones are sealed before their page is full.
const RECENT_BYTES: i64 = 64 << 10;
const HELD_BYTES: usize = 16 << 20;

#[derive(Serialize)]
pub struct Remembered {
    pub id: u64,
    /// It was there already.
    pub merged: bool,
    pub status: Status,
    pub flags: BTreeSet<String>,
}

pub struct Writer<'a> {
    store: &'a Store,
    pub(super) head: Head,
    analyser: Analyser<'a>,
    /// New or changed, and not written yet. `None` for one that is forgotten.
    held: BTreeMap<u64, Option<Record>>,
    held_bytes: usize,
    /// The highest id that the tables have.
    written: u64,
    last_read: Option<(u64, Vec<Record>)>,
    /// A turn merges only into a record up to this id: a second "yes" in a conversation is another answer.
    repeats_up_to: u64,
}

impl Store {
    /// All of it is on the disk when this returns, or none of it.
    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        self.write_locked(work)
    }

    pub(super) fn write_locked<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?;
        let head = self.head()?;
        let mut writer = Writer {
            store: self,
            written: head.last,
            head,
            analyser: Analyser::new(&self.keys),
            held: BTreeMap::new(),
            held_bytes: 0,
            last_read: None,
            repeats_up_to: 0,
        };
        let result = work(&mut writer)
            .and_then(|result| writer.finish().map(|()| result))
            .map_err(with_remedy)?;
        Ok(transaction.commit().map(|()| result)?)
    }

    /// Two records with the same one are the same record. Turns and references keep theirs apart.
    pub(super) fn digest(&self, record: &Record) -> i64 {
        let [subject, session, reference] = [&record.subject, &record.session, &record.reference]
            .map(|part| part.as_deref().unwrap_or_default());
        let hidden = if record.sensitivity == Sensitivity::SecretReference {
            "hidden"
        } else {
            ""
        };
        let mut text = [&*record.scope, subject, session, reference, hidden].join("\0");
        for line in record.text.trim().lines() {
            // Indentation can be meaning.
            text.extend(["\n", &line[..line.len() - line.trim_start().len()]]);
            line.split_ascii_whitespace()
                .for_each(|word| text.extend([word, " "]));
        }
        self.keys.term("record", &text) as i64
    }

    pub(super) fn id_with(&self, digest: i64) -> Result<Option<u64>> {
        let mut select = self
            .database
            .prepare_cached("SELECT id FROM digests WHERE digest = ?")?;
        Ok(select
            .query_row([digest], |row| row.get::<_, i64>(0))
            .optional()?
            .map(|id| id as u64))
    }
}

impl Writer<'_> {
    pub fn find(&mut self, id: u64) -> Result<Option<Record>> {
        if let Some(held) = self.held.get(&id) {
            return Ok(held.clone());
        }
        if id > self.head.sealed {
            return self.store.recent_one(id);
        }
        if self
            .last_read
            .as_ref()
            .is_none_or(|(page, _)| *page != id / PAGE)
        {
            self.last_read = Some((id / PAGE, self.store.page(id / PAGE)?.unwrap_or_default()));
        }
        Ok(self
            .last_read
            .iter()
            .flat_map(|(_, records)| records)
            .find(|record| record.id == id)
            .cloned())
    }

    /// For a conversation that may have been stored before.
    pub(super) fn expect_repeats(&mut self) {
        self.repeats_up_to = self.head.last;
    }

    pub(super) fn has(&self, record: &Record) -> Result<bool> {
        Ok(self.store.id_with(self.store.digest(record))?.is_some())
    }

    fn get(&mut self, id: u64) -> Result<Record> {
        self.find(id)?
            .ok_or_else(|| fail("invalid_params", format!("there is no record {id}")))
    }

    pub(super) fn keep(&mut self, record: Record) -> Result<()> {
        let is_due = record.id > self.written && (record.id + 1).is_multiple_of(BLOCK);
        self.held_bytes += record.text.len() + 500;
        self.held.insert(record.id, Some(record));
        if is_due || self.held_bytes > HELD_BYTES {
            self.seal().map(drop)
        } else {
            Ok(())
        }
    }

    /// Under the next id, or under its own if that is higher.
    pub(super) fn append(&mut self, mut record: Record, digest: i64) -> Result<u64> {
        record.id = record.id.max(self.head.last + 1);
        ensure!(record.id <= MAX_IDS, "a store holds {MAX_IDS} records");
        self.store
            .database
            .prepare_cached("INSERT OR REPLACE INTO digests VALUES (?, ?)")?
            .execute([digest, record.id as i64])?;
        self.head.last = record.id;
        self.keep(record).map(|()| self.head.last)
    }

    /// For a record that [`crate::Intake`] has passed.
    pub fn remember(&mut self, record: Record, author: Author) -> Result<Remembered> {
        for id in record.links.iter().chain(&record.supersedes) {
            let other = self.get(*id)?;

            let may = author == Author::Person
                || !other.is_the_persons()
                || !record.supersedes.contains(id);
            ensure!(
                may,
                fail(
                    "invalid_request",
                    format!("record {id} is the person's, and only they can replace it")
                )
            );
        }
        let (digest, mut replaced, flags) = (
            self.store.digest(&record),
            record.supersedes.clone(),
            record.flags.clone(),
        );
        let earlier = self
            .store
            .id_with(digest)?
            .map(|id| self.find(id))
            .transpose()?
            .flatten();
        let remembered = match earlier
            .filter(|earlier| !record.is_bare_turn() || earlier.id <= self.repeats_up_to)
        {
            Some(earlier) => {
                let merged = merged(&earlier, record, author);
                let remembered = Remembered {
                    id: earlier.id,
                    merged: true,
                    status: merged.status,
                    flags,
                };
                if merged != earlier {
                    self.keep(Record {
                        updated: clock::now(),
                        ..merged
                    })?;
                }
                remembered
            }
            None => Remembered {
                status: record.status,
                id: self.append(record, digest)?,
                merged: false,
                flags,
            },
        };
        replaced.remove(&remembered.id);
        replaced
            .into_iter()
            .try_for_each(|id| self.mark(id, Status::Superseded, Some(remembered.id)))
            .map(|()| remembered)
    }

    pub fn mark(&mut self, id: u64, status: Status, by: Option<u64>) -> Result<()> {
        let mut record = self.get(id)?;
        record.mark(status);
        if let Some(by) = by {
            ensure!(
                by != id && status == Status::Superseded,
                fail("invalid_params", "only another record supersedes one")
            );
            let mut successor = self.get(by)?;
            successor.supersedes.insert(id);
            self.keep(successor)?;
        }
        self.keep(Record {
            superseded_by: by.or(record.superseded_by),
            updated: clock::now(),
            ..record
        })
    }

    pub(super) fn forget(&mut self, id: u64) -> Result<()> {
        let digest = self.store.digest(&self.get(id)?);
        self.store
            .database
            .execute("DELETE FROM digests WHERE digest = ?", [digest])?;
        self.held.insert(id, None);
        Ok(())
    }

    /// Puts every record into a page, and says how many were in none.
    pub fn seal(&mut self) -> Result<u64> {
        let (store, sealed) = (self.store, self.head.sealed);
        let newly = (self.head.last > sealed).then(|| (sealed + 1) / PAGE..=self.head.last / PAGE);
        let numbers: BTreeSet<_> = self
            .held
            .keys()
            .map(|id| id / PAGE)
            .chain(newly.into_iter().flatten())
            .collect();
        let mut pages = BTreeMap::new();
        for page in numbers {
            let ids = page * PAGE..(page + 1) * PAGE;
            let stored = if self.head.pages().contains(&page) {
                store.page(page)?
            } else {
                Some(Vec::new())
            };
            let mut is_whole = stored.is_some();
            let mut records: BTreeMap<_, _> = stored
                .into_iter()
                .flatten()
                .map(|record| (record.id, Some(record)))
                .collect();
            for id in ids.start.max(sealed + 1)..ids.end.min(self.written + 1) {
                let recent = store.recent_one(id)?;
                is_whole &= recent.is_some();
                records.insert(id, recent);
            }
            if !is_whole {
                // What was unreadable goes now, and `validate` still tells of it.
                store
                    .database
                    .execute("INSERT INTO lost VALUES (?)", [page as i64])?;
            }
            records.extend(self.held.extract_if(ids, |_, _| true));
            pages.insert(page, records.into_values().flatten().collect::<Vec<_>>());
        }
        pages
            .iter()
            .try_for_each(|(page, records)| store.put_page(*page, records))?;
        store.delete(Table::Recent, 0..self.head.last + 1)?;
        (
            self.head.sealed,
            self.written,
            self.held_bytes,
            self.last_read,
        ) = (self.head.last, self.head.last, 0, None);
        let mut segments: Vec<_> = pages
            .keys()
            .map(|page| segment_of(*page, self.head.sealed))
            .collect();
        segments.dedup();
        for segment in segments {
            let read = |page| {
                pages.remove(&page).map_or_else(
                    || store.in_pages(page..page + 1, &mut Damage::default()),
                    Ok,
                )
            };
            let records = segment.clone().map(read).collect::<Result<Vec<_>>>()?;
            let rows = store.index_rows(
                self.head.index,
                &segment,
                &records.iter().flatten().collect::<Vec<_>>(),
                &mut self.analyser,
            )?;
            store.put_index(&segment, &rows)?;
        }
        Ok(self.head.last - sealed)
    }

    fn finish(&mut self) -> Result<()> {
        let Head { sealed, last, .. } = self.head;
        let recent_bytes: i64 = self.store.database.query_row(
            "SELECT coalesce(sum(length(data)), 0) FROM recent",
            [],
            |row| row.get(0),
        )?;
        let are_all_recent = self
            .held
            .iter()
            .all(|(id, record)| *id > sealed && record.is_some());
        let has_gaps = self.held.range(self.written + 1..).count() as u64 != last - self.written;
        if !are_all_recent
            || has_gaps
            || (sealed + 1) / PAGE != (last + 1) / PAGE
            || recent_bytes + self.held_bytes as i64 > RECENT_BYTES
        {
            self.seal()?;
        }
        for record in self.held.values().flatten() {
            self.store
                .put(Table::Recent, record.id, &postcard::to_stdvec(record)?)?;
        }
        self.store.set_head(&self.head)
    }
}

/// An agent's repetition raises nothing, and adds nothing to what the person confirmed.
fn merged(earlier: &Record, again: Record, author: Author) -> Record {
    let mut merged = earlier.clone();
    if author == Author::Agent && earlier.is_the_persons() {
        return merged;
    }
    if merged.markers.len() + merged.links.len() < 512 {
        merged.markers.extend(again.markers);
        merged
            .links
            .extend(again.links.into_iter().filter(|id| *id != earlier.id));
    }
    merged.source = merged.source.or(again.source);
    merged.kind = if earlier.kind == Kind::default() {
        again.kind
    } else {
        earlier.kind
    };
    if author == Author::Person {
        (merged.trust, merged.sensitivity) = (
            earlier.trust.max(again.trust),
            earlier.sensitivity.max(again.sensitivity),
        );
        merged.status = if again.status == Status::Verified && !earlier.status.is_obsolete() {
            again.status
        } else {
            earlier.status
        };
    }
    // Going back to an earlier fact makes it the current one again.
    if earlier.status == Status::Superseded
        && earlier
            .superseded_by
            .is_some_and(|by| again.supersedes.contains(&by))
    {
        merged.mark(Status::Active);
    }
    merged
}
