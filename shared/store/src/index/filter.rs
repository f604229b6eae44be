//! The filter index, which stores one binary fuse filter for each page.
//!
//! A filter may name a page that lacks a term, and never misses a page that has it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xorf::{BinaryFuse16, Descriptor, Filter};

use super::{Index, Lookup};
use crate::Store;
use crate::analyser::Document;
use crate::pages::{PAGE_IDS, Segment};
use crate::rows::{Row, Table};

/// The implementation of [`super::IndexKind::Filter`].
pub struct FilterIndex;

/// A filter as it is stored. Its segments are the `xorf` crate's, not those of our index.
#[derive(Serialize, Deserialize)]
struct StoredFilter<'a> {
    seed: u64,
    segment_length: u32,
    segment_count_length: u32,
    fingerprints: &'a [u8],
}

/// Returns the stored form of a filter, or no bytes if none can be built from these terms.
fn encode(mut terms: Vec<u64>) -> Result<Vec<u8>> {
    terms.sort_unstable();
    terms.dedup();
    if terms.len() < 2 {
        return Ok(Vec::new());
    }
    let Ok(filter) = BinaryFuse16::try_from(&terms) else {
        return Ok(Vec::new());
    };
    let fingerprints = filter.fingerprints.iter().copied();
    let fingerprints: Vec<_> = fingerprints.flat_map(u16::to_le_bytes).collect();
    Ok(postcard::to_stdvec(&StoredFilter {
        seed: filter.descriptor.seed,
        segment_length: filter.descriptor.segment_length,
        segment_count_length: filter.descriptor.segment_count_length,
        fingerprints: &fingerprints,
    })?)
}

/// Returns the filter, or `None` if the bytes hold none that is safe to query.
fn decode(bytes: &[u8]) -> Option<BinaryFuse16> {
    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    let stored: StoredFilter = postcard::from_bytes(bytes).ok()?;
    let (pairs, _) = stored.fingerprints.as_chunks();
    let fingerprints: Box<[u16]> = pairs.iter().copied().map(u16::from_le_bytes).collect();
    let (length, count_length) = (stored.segment_length, stored.segment_count_length);
    let is_valid = length.is_power_of_two()
        && count_length.is_multiple_of(length)
        && count_length > 0
        && fingerprints.len() == count_length as usize + 2 * length as usize;
    is_valid.then(|| BinaryFuse16 {
        descriptor: Descriptor {
            seed: stored.seed,
            segment_length: length,
            segment_length_mask: length - 1,
            segment_count_length: count_length,
        },
        fingerprints,
    })
}

impl Index for FilterIndex {
    fn build(&self, segment: &Segment, documents: &[Document]) -> Result<Vec<Row>> {
        let start_of = |page| documents.partition_point(|document| document.id < page * PAGE_IDS);
        let mut rows = Vec::new();
        for page in segment.clone() {
            let in_page = &documents[start_of(page)..start_of(page + 1)];
            let terms = in_page.iter().flat_map(|document| &document.terms);
            rows.push(Row {
                table: Table::Filters,
                key: page,
                bytes: encode(terms.map(|(key, _)| *key).collect())?,
            });
        }
        Ok(rows)
    }

    fn look_up(&self, store: &Store, segment: &Segment, terms: &[u64]) -> Result<Lookup> {
        let mut pages = Vec::new();
        for page in segment.clone() {
            let Some(bytes) = store.read_row(Table::Filters, page)? else {
                return Ok(Lookup::Damaged);
            };
            // A page without a filter is always read.
            if decode(&bytes).is_none_or(|filter| terms.iter().any(|term| filter.contains(term))) {
                pages.push(page);
            }
        }
        Ok(Lookup::Pages(pages))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_never_misses_and_seldom_errs() {
        let mut random = fastrand::Rng::with_seed(50);
        for count in (2..40).chain([500, 3000]) {
            let terms: Vec<_> = (0..count).map(|_| random.u64(..)).collect();
            let filter = decode(&encode(terms.clone()).unwrap()).unwrap();
            assert!(terms.iter().all(|term| filter.contains(term)));
            assert!(
                (0..2000)
                    .filter(|_| filter.contains(&random.u64(..)))
                    .count()
                    < 5
            );
        }
    }
}
