//! Exact postings. A segment's terms are spread over buckets by their keys, and each bucket is one sealed row, so the
//! disk shows no term and no term's frequency.

use anyhow::Result;

use super::{Index, Postings, Row};
use crate::Store;
use crate::blobs::Table;
use crate::pages::{PAGE, Segment};
use crate::words::{Document, Weight};

pub struct Exact;

/// Each term's key, and for each record its distance from the one before and the term's weight there.
type Bucket<'a> = Vec<([u8; 8], &'a [u8])>;

pub fn row(page: u64, bucket: u64) -> u64 {
    page << 8 | bucket
}

/// Four for each page, which makes rows of a few kilobytes.
fn bucket_of(term: u64, segment: &Segment) -> u64 {
    ((term >> 56) * 4 * (segment.end - segment.start)) >> 8
}

impl Index for Exact {
    fn rows(&self, segment: &Segment, documents: &[Document]) -> Result<Vec<Row>> {
        let mut buckets = vec![Vec::new(); bucket_of(u64::MAX, segment) as usize + 1];
        for document in documents {
            let id = (document.id - segment.start * PAGE) as u16;
            document.terms.iter().for_each(|(term, weight)| {
                buckets[bucket_of(*term, segment) as usize].push((*term, id, weight.0))
            });
        }
        let encode = |(number, mut postings): (u64, Vec<(u64, u16, u8)>)| {
            postings.sort_unstable();
            let (mut bytes, mut ends) = (Vec::with_capacity(postings.len() * 3), Vec::new());
            for same in postings.chunk_by(|one, next| one.0 == next.0) {
                let (start, mut before) = (bytes.len(), 0);
                for (_, id, weight) in same {
                    bytes = postcard::to_extend(
                        &(id - std::mem::replace(&mut before, *id), weight),
                        bytes,
                    )?;
                }
                ends.push((same[0].0.to_le_bytes(), start..bytes.len()));
            }
            let bucket: Bucket = ends
                .into_iter()
                .map(|(term, span)| (term, &bytes[span]))
                .collect();
            Ok((
                Table::Postings,
                row(segment.start, number),
                postcard::to_stdvec(&bucket)?,
            ))
        };
        (0..).zip(buckets).map(encode).collect()
    }

    fn look_up(
        &self,
        store: &Store,
        segment: &Segment,
        postings: &mut Postings,
    ) -> Result<Option<Vec<u64>>> {
        let decode = |term: u64, bytes: Vec<u8>| {
            #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
            let bucket: Bucket = postcard::from_bytes(&bytes).ok()?;
            let mut rest = bucket
                .iter()
                .find(|(key, _)| *key == term.to_le_bytes())
                .map_or(&[][..], |(_, list)| list);
            let (mut id, mut list) = (segment.start * PAGE, Vec::new());
            while !rest.is_empty() {
                #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
                let ((distance, weight), after) =
                    postcard::take_from_bytes::<(u16, u8)>(rest).ok()?;
                (id, rest) = (id + u64::from(distance), after);
                list.push((id as u32, Weight(weight)));
            }
            Some(list)
        };
        let read = |term: &u64| {
            Ok(store
                .get(
                    Table::Postings,
                    row(segment.start, bucket_of(*term, segment)),
                )?
                .and_then(|bytes| decode(*term, bytes)))
        };
        let Some(found) = postings
            .terms
            .iter()
            .map(read)
            .collect::<Result<Option<Vec<_>>>>()?
        else {
            return Ok(None);
        };
        postings
            .lists
            .iter_mut()
            .zip(found)
            .for_each(|(list, found)| list.extend(found));
        Ok(Some(Vec::new()))
    }
}
