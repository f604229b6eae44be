//! Where each record lies, and reading it from there.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::Store;
use crate::blobs::Table;
use crate::database::Head;
use crate::record::Record;

pub const PAGE: u64 = 128;
pub const BLOCK: u64 = 64 * PAGE;
const PAGE_BYTES: u64 = 64 << 20;

/// The pages that one part of an index covers.
pub type Segment = Range<u64>;

pub fn segment_of(page: u64, sealed: u64) -> Segment {
    let first = page * PAGE / BLOCK * BLOCK;
    if sealed >= first + BLOCK - 1 {
        first / PAGE..(first + BLOCK) / PAGE
    } else {
        page..page + 1
    }
}

impl Head {
    pub fn pages(&self) -> Range<u64> {
        0..if self.sealed == 0 {
            0
        } else {
            self.sealed / PAGE + 1
        }
    }

    pub fn segments(&self) -> Vec<Segment> {
        let mut segments: Vec<_> = self
            .pages()
            .map(|page| segment_of(page, self.sealed))
            .collect();
        segments.dedup();
        segments
    }
}

/// What could not be read, in words.
#[derive(Default)]
pub struct Damage(pub std::collections::BTreeSet<String>);

impl Damage {
    pub fn page(&mut self, page: u64) {
        self.0.insert(format!(
            "page {page} (ids {} to {}) is damaged or fails authentication",
            (page * PAGE).max(1),
            (page + 1) * PAGE - 1
        ));
    }

    pub fn index(&mut self, segment: &Segment) {
        self.0.insert(format!(
            "the index from page {} is damaged; `hookward store rebuild-indexes` mends it",
            segment.start
        ));
    }
}

pub fn decode_page(page: u64, compressed: &[u8]) -> Option<Vec<Record>> {
    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    let size = zstd::zstd_safe::get_frame_content_size(compressed)
        .ok()?
        .filter(|size| *size <= PAGE_BYTES)?;
    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    let records: Vec<Record> =
        postcard::from_bytes(&zstd::bulk::decompress(compressed, size as usize).ok()?).ok()?;
    (records.is_sorted_by(|one, next| one.id < next.id)
        && records.iter().all(|record| record.id / PAGE == page))
    .then_some(records)
}

impl Store {
    /// `None` if it is damaged.
    pub(super) fn page(&self, page: u64) -> Result<Option<Vec<Record>>> {
        Ok(self
            .get(Table::Pages, page)?
            .and_then(|compressed| decode_page(page, &compressed)))
    }

    pub(super) fn put_page(&self, page: u64, records: &[Record]) -> Result<()> {
        let bytes = postcard::to_stdvec(records)?;
        ensure!(
            bytes.len() as u64 <= PAGE_BYTES,
            "page {page} would be too large to read back; forget some of its records"
        );
        self.put(Table::Pages, page, &zstd::bulk::compress(&bytes, 1)?)
    }

    /// Those that can be read.
    pub(super) fn in_pages(&self, pages: Range<u64>, damage: &mut Damage) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for page in pages {
            match self.page(page)? {
                Some(mut read) => records.append(&mut read),
                None => damage.page(page),
            }
        }
        Ok(records)
    }

    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    pub(super) fn recent_one(&self, id: u64) -> Result<Option<Record>> {
        Ok(self
            .get(Table::Recent, id)?
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .filter(|record: &Record| record.id == id))
    }

    pub(super) fn recent(&self, head: &Head, damage: &mut Damage) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for id in (head.sealed + 1..=head.last).take(PAGE as usize) {
            match self.recent_one(id)? {
                Some(record) => records.push(record),
                None => drop(
                    damage
                        .0
                        .insert(format!("record {id} is damaged or fails authentication")),
                ),
            }
        }
        Ok(records)
    }

    /// In the order of their ids, one page in memory at a time.
    pub(super) fn each(
        &self,
        head: &Head,
        damage: &mut Damage,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for page in head.pages() {
            self.in_pages(page..page + 1, damage)?
                .into_iter()
                .try_for_each(&mut visit)?;
        }
        self.recent(head, damage)?.into_iter().try_for_each(visit)
    }
}
