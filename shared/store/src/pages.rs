//! Where each record is stored, and reading it from there.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::Store;
use crate::head::Head;
use crate::record::Record;
use crate::rows::Table;

/// The number of ids in a page.
pub const PAGE_IDS: u64 = 128;
const BLOCK_PAGES: u64 = 64;
/// The number of ids in a block.
pub const BLOCK_IDS: u64 = BLOCK_PAGES * PAGE_IDS;
const MAX_PAGE_BYTES: u64 = 64 << 20;

/// The pages that one part of an index covers.
pub type Segment = Range<u64>;

/// Returns the segment that covers a page: its whole block once that is full, else the page alone.
fn segment_of(page: u64, last_packed: u64) -> Segment {
    let start = page / BLOCK_PAGES * BLOCK_PAGES;
    let end = start + BLOCK_PAGES;
    if last_packed + 1 >= end * PAGE_IDS {
        start..end
    } else {
        page..page + 1
    }
}

impl Head {
    /// Returns the numbers of all stored pages.
    pub fn pages(&self) -> Range<u64> {
        match self.last_packed {
            0 => 0..0,
            last => 0..last / PAGE_IDS + 1,
        }
    }

    /// Returns all segments of the index.
    pub fn segments(&self) -> Vec<Segment> {
        self.segments_covering(self.pages())
    }

    /// Returns the segments that cover some pages, which must be in ascending order.
    pub fn segments_covering(&self, pages: impl Iterator<Item = u64>) -> Vec<Segment> {
        let segments = pages.map(|page| segment_of(page, self.last_packed));
        let mut segments: Vec<_> = segments.collect();
        segments.dedup();
        segments
    }
}

/// Messages about what could not be read or was left out, sorted and without repeats.
#[derive(Default)]
pub struct Problems(BTreeSet<String>);

impl Problems {
    /// Adds a message.
    pub fn add(&mut self, message: impl Into<String>) {
        self.0.insert(message.into());
    }

    /// Reports that a page cannot be read.
    pub fn add_damaged_page(&mut self, page: u64) {
        let first = (page * PAGE_IDS).max(1);
        let last = (page + 1) * PAGE_IDS - 1;
        self.add(format!(
            "page {page} (ids {first} to {last}) is damaged or fails authentication"
        ));
    }

    /// Reports that a segment of the index cannot be read.
    pub fn add_damaged_index(&mut self, segment: &Segment) {
        self.add(format!(
            "the index from page {} is damaged; `hookward store rebuild-indexes` mends it",
            segment.start
        ));
    }

    /// Tells whether nothing was reported.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the messages.
    pub fn into_messages(self) -> Vec<String> {
        self.0.into_iter().collect()
    }
}

#[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
fn decode_page(page: u64, compressed: &[u8]) -> Option<Vec<Record>> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    if size > MAX_PAGE_BYTES {
        return None;
    }
    let bytes = zstd::bulk::decompress(compressed, size as usize).ok()?;
    let records: Vec<Record> = postcard::from_bytes(&bytes).ok()?;
    let is_valid = records.is_sorted_by(|one, next| one.id < next.id)
        && records.iter().all(|record| record.id / PAGE_IDS == page);
    is_valid.then_some(records)
}

impl Store {
    /// Returns a page's records, or `None` if it is damaged.
    pub(crate) fn read_page(&self, page: u64) -> Result<Option<Vec<Record>>> {
        let row = self.read_row(Table::Pages, page)?;
        Ok(row.and_then(|compressed| decode_page(page, &compressed)))
    }

    /// Compresses and stores a page.
    pub(crate) fn write_page(&self, page: u64, records: &[Record]) -> Result<()> {
        let bytes = postcard::to_stdvec(records)?;
        ensure!(
            bytes.len() as u64 <= MAX_PAGE_BYTES,
            "page {page} would be too large to read back; forget some of its records"
        );
        self.write_row(Table::Pages, page, &zstd::bulk::compress(&bytes, 1)?)
    }

    /// Returns the records of the pages that can be read, and reports the other pages.
    pub(crate) fn read_pages(
        &self,
        pages: impl IntoIterator<Item = u64>,
        problems: &mut Problems,
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for page in pages {
            match self.read_page(page)? {
                Some(mut read) => records.append(&mut read),
                None => problems.add_damaged_page(page),
            }
        }
        Ok(records)
    }

    /// Returns a recent record, or `None` if it is missing or damaged.
    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    pub(crate) fn read_recent(&self, id: u64) -> Result<Option<Record>> {
        let row = self.read_row(Table::Recent, id)?;
        let record = row.and_then(|bytes| postcard::from_bytes::<Record>(&bytes).ok());
        Ok(record.filter(|record| record.id == id))
    }

    /// Returns the recent records that can be read, and reports the others.
    pub(crate) fn read_all_recent(
        &self,
        head: &Head,
        problems: &mut Problems,
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for id in (head.last_packed + 1..=head.last_id).take(PAGE_IDS as usize) {
            match self.read_recent(id)? {
                Some(record) => records.push(record),
                None => problems.add(format!("record {id} is damaged or fails authentication")),
            }
        }
        Ok(records)
    }

    /// Visits every readable record in the order of the ids, with one page in memory at a time.
    pub(crate) fn for_each_record(
        &self,
        head: &Head,
        problems: &mut Problems,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for page in head.pages() {
            for record in self.read_pages([page], problems)? {
                visit(record)?;
            }
        }
        let recent = self.read_all_recent(head, problems)?;
        recent.into_iter().try_for_each(visit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_becomes_one_segment_when_its_last_id_is_packed() {
        assert_eq!(segment_of(5, BLOCK_IDS - 2), 5..6);
        assert_eq!(segment_of(5, BLOCK_IDS - 1), 0..BLOCK_PAGES);
        assert_eq!(segment_of(64, BLOCK_IDS), 64..65);
    }
}
