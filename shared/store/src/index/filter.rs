//! One binary fuse filter for each page. It may name a page that lacks a term, and never misses one that has it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xorf::{BinaryFuse16, Descriptor, Filter};

use super::{Index, Postings, Row};
use crate::Store;
use crate::blobs::Table;
use crate::pages::{PAGE, Segment};
use crate::words::Document;

pub struct Filters;

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    seed: u64,
    segment_length: u32,
    segment_count_length: u32,
    fingerprints: &'a [u8],
}

/// Where no filter can be built, the page is always read.
fn encode(mut terms: Vec<u64>) -> Result<Vec<u8>> {
    terms.sort_unstable();
    terms.dedup();
    #[expect(
        clippy::disallowed_methods,
        reason = "without a filter the page is always read"
    )]
    let Some(filter) = (terms.len() > 1)
        .then(|| BinaryFuse16::try_from(&terms).ok())
        .flatten()
    else {
        return Ok(Vec::new());
    };
    let fingerprints: Vec<_> = filter
        .fingerprints
        .iter()
        .flat_map(|print| print.to_le_bytes())
        .collect();
    let Descriptor {
        seed,
        segment_length,
        segment_count_length,
        ..
    } = filter.descriptor;
    Ok(postcard::to_stdvec(&Stored {
        seed,
        segment_length,
        segment_count_length,
        fingerprints: &fingerprints,
    })?)
}

fn decode(bytes: &[u8]) -> Option<BinaryFuse16> {
    #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
    let Stored {
        seed,
        segment_length,
        segment_count_length,
        fingerprints,
    } = postcard::from_bytes(bytes).ok()?;
    let fingerprints: Box<[u16]> = fingerprints
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u16::from_le_bytes)
        .collect();
    let is_whole = segment_length.is_power_of_two()
        && segment_count_length.is_multiple_of(segment_length)
        && segment_count_length > 0
        && fingerprints.len() == segment_count_length as usize + 2 * segment_length as usize;
    let descriptor = Descriptor {
        seed,
        segment_length,
        segment_length_mask: segment_length.wrapping_sub(1),
        segment_count_length,
    };
    is_whole.then_some(BinaryFuse16 {
        descriptor,
        fingerprints,
    })
}

impl Index for Filters {
    fn rows(&self, segment: &Segment, documents: &[Document]) -> Result<Vec<Row>> {
        let row = |page: u64| {
            let [start, end] = [page, page + 1]
                .map(|page| documents.partition_point(|document| document.id < page * PAGE));
            let terms = documents[start..end]
                .iter()
                .flat_map(|document| &document.terms)
                .map(|(term, _)| *term);
            Ok((Table::Filters, page, encode(terms.collect())?))
        };
        segment.clone().map(row).collect()
    }

    fn look_up(
        &self,
        store: &Store,
        segment: &Segment,
        postings: &mut Postings,
    ) -> Result<Option<Vec<u64>>> {
        let mut pages = Vec::new();
        for page in segment.clone() {
            let Some(bytes) = store.get(Table::Filters, page)? else {
                return Ok(None);
            };
            pages.extend(
                decode(&bytes)
                    .is_none_or(|filter| postings.terms.iter().any(|term| filter.contains(term)))
                    .then_some(page),
            );
        }
        Ok(Some(pages))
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
