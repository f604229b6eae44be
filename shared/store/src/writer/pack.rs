//! Writing a transaction's changes out, as recent rows or packed into pages and indexed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Change, Writer};
use crate::pages::{PAGE_IDS, Problems};
use crate::record::Record;
use crate::rows::Table;

/// Each recall reads all recent records, so long ones are packed before their page is full.
const MAX_RECENT_BYTES: i64 = 64 << 10;

impl Writer<'_> {
    /// Writes all pending changes and the head to the tables.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.needs_packing()? {
            self.pack()?;
        }
        for record in self.pending.values().filter_map(Change::record) {
            let bytes = postcard::to_stdvec(record)?;
            self.store.write_row(Table::Recent, record.id, &bytes)?;
        }
        self.head.write(&self.store.database)
    }

    /// Tells whether the pending changes cannot be kept as recent rows. Those must be few, short,
    /// consecutive and within one page that is not full.
    fn needs_packing(&self) -> Result<bool> {
        let (last_packed, last_id) = (self.head.last_packed, self.head.last_id);
        let select = "SELECT coalesce(sum(length(data)), 0) FROM recent";
        let recent_bytes: i64 = self
            .store
            .database
            .query_row(select, [], |row| row.get(0))?;
        let mut changes = self.pending.iter();
        let deletes_or_edits_a_page =
            changes.any(|(id, change)| *id <= last_packed || matches!(change, Change::Delete));
        let new_records = self.pending.range(self.last_written + 1..).count() as u64;
        let skips_ids = new_records != last_id - self.last_written;
        let fills_a_page = (last_packed + 1) / PAGE_IDS != (last_id + 1) / PAGE_IDS;
        let is_too_long = recent_bytes + self.pending_bytes as i64 > MAX_RECENT_BYTES;
        Ok(deletes_or_edits_a_page || skips_ids || fills_a_page || is_too_long)
    }

    /// Puts every record into a page and indexes it. Returns how many ids were in no page before.
    pub(crate) fn pack(&mut self) -> Result<u64> {
        let last_id = self.head.last_id;
        let newly_packed = last_id - self.head.last_packed;
        let mut pages = BTreeMap::new();
        for page in self.changed_pages() {
            pages.insert(page, self.assemble_page(page)?);
        }
        for (page, records) in &pages {
            self.store.write_page(*page, records)?;
        }
        self.store.delete_rows(Table::Recent, 0..last_id + 1)?;
        self.head.last_packed = last_id;
        self.last_written = last_id;
        self.pending_bytes = 0;
        self.cached_page = None;
        self.reindex(pages)?;
        Ok(newly_packed)
    }

    /// Returns the pages that have a pending change or an id that is not packed yet.
    fn changed_pages(&self) -> BTreeSet<u64> {
        let (last_packed, last_id) = (self.head.last_packed, self.head.last_id);
        let mut pages: BTreeSet<_> = self.pending.keys().map(|id| id / PAGE_IDS).collect();
        if last_id > last_packed {
            pages.extend((last_packed + 1) / PAGE_IDS..=last_id / PAGE_IDS);
        }
        pages
    }

    /// Returns a page's new contents: its stored and recent records, with the pending changes.
    fn assemble_page(&mut self, page: u64) -> Result<Vec<Record>> {
        let ids = page * PAGE_IDS..(page + 1) * PAGE_IDS;
        let mut records = BTreeMap::new();
        let mut is_damaged = false;
        if self.head.pages().contains(&page) {
            let stored = self.store.read_page(page)?;
            is_damaged |= stored.is_none();
            let stored = stored.into_iter().flatten();
            records.extend(stored.map(|record| (record.id, record)));
        }
        for id in ids.start.max(self.head.last_packed + 1)..ids.end.min(self.last_written + 1) {
            let recent = self.store.read_recent(id)?;
            is_damaged |= recent.is_none();
            records.extend(recent.map(|record| (id, record)));
        }
        if is_damaged {
            // What could not be read is about to be overwritten, and `validate` must still tell.
            let insert = "INSERT INTO lost VALUES (?)";
            self.store.database.execute(insert, [page as i64])?;
        }
        for (id, change) in self.pending.extract_if(ids, |_, _| true) {
            match change {
                Change::Put(record) => records.insert(id, *record),
                Change::Delete => records.remove(&id),
            };
        }
        Ok(records.into_values().collect())
    }

    /// Rebuilds each segment of the index that covers one of the pages that were just written.
    fn reindex(&mut self, mut written: BTreeMap<u64, Vec<Record>>) -> Result<()> {
        let store = self.store;
        for segment in self.head.segments_covering(written.keys().copied()) {
            let mut records = Vec::new();
            for page in segment.clone() {
                records.extend(match written.remove(&page) {
                    Some(records) => records,
                    None => store.read_pages([page], &mut Problems::default())?,
                });
            }
            let rows =
                store.build_index(self.head.index, &segment, &records, &mut self.analyser)?;
            store.replace_index(&segment, &rows)?;
        }
        Ok(())
    }
}
