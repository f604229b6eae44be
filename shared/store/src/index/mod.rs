//! Which records hold a term. Both kinds give the same answer.

mod exact;
mod filter;

use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::blobs::Table;
use crate::database::Head;
use crate::pages::{Damage, PAGE, Segment};
use crate::record::{Record, choices};
use crate::words::{Analyser, Document, Weight};
use crate::{Store, facets};

choices!(IndexKind, default Exact: Exact "exact", Filter "filter");

/// For each term that was asked for, the records that hold it.
pub struct Postings<'a> {
    terms: &'a [u64],
    pub lists: Vec<Vec<(u32, Weight)>>,
}

impl Postings<'_> {
    fn add(&mut self, document: &Document) {
        for (term, list) in self.terms.iter().zip(&mut self.lists) {
            let found = document.terms.binary_search_by_key(term, |(key, _)| *key);
            list.extend(found.map(|at| (document.id as u32, document.terms[at].1)));
        }
    }
}

/// A row that a segment needs.
pub type Row = (Table, u64, Vec<u8>);

trait Index {
    fn rows(&self, segment: &Segment, documents: &[Document]) -> Result<Vec<Row>>;

    /// Adds the postings that it knows, and gives the pages that must be read for the rest. `None` if it is damaged,
    /// and then it has added nothing.
    fn look_up(
        &self,
        store: &Store,
        segment: &Segment,
        postings: &mut Postings,
    ) -> Result<Option<Vec<u64>>>;
}

impl IndexKind {
    fn index(self) -> &'static dyn Index {
        match self {
            IndexKind::Exact => &exact::Exact,
            IndexKind::Filter => &filter::Filters,
        }
    }
}

impl Store {
    pub(super) fn index_rows(
        &self,
        kind: IndexKind,
        segment: &Segment,
        records: &[&Record],
        analyser: &mut Analyser,
    ) -> Result<Vec<Row>> {
        let documents: Vec<_> = records
            .iter()
            .map(|record| analyser.document(record))
            .collect();
        let mut rows = kind.index().rows(segment, &documents)?;
        rows.push((
            Table::Facets,
            segment.start,
            facets::pack(&self.keys, segment.start * PAGE, records, &documents)?,
        ));
        Ok(rows)
    }

    pub(super) fn put_index(&self, segment: &Segment, rows: &[Row]) -> Result<()> {
        self.delete(Table::Facets, segment.clone())?;
        self.delete(Table::Filters, segment.clone())?;
        self.delete(
            Table::Postings,
            exact::row(segment.start, 0)..exact::row(segment.end, 0),
        )?;
        rows.iter()
            .try_for_each(|(table, key, bytes)| self.put(*table, *key, bytes))
    }

    /// Each list is in the order of the ids.
    pub(super) fn postings<'a>(
        &self,
        head: &Head,
        terms: &'a [u64],
        recent: &[Document],
        analyser: &mut Analyser,
        damage: &mut Damage,
    ) -> Result<Postings<'a>> {
        let mut postings = Postings {
            terms,
            lists: vec![Vec::new(); terms.len()],
        };
        for segment in head.segments().into_iter().filter(|_| !terms.is_empty()) {
            let pages = head
                .index
                .index()
                .look_up(self, &segment, &mut postings)?
                .unwrap_or_else(|| {
                    damage.index(&segment);
                    segment.collect()
                });
            for page in pages {
                self.in_pages(page..page + 1, damage)?
                    .iter()
                    .for_each(|record| postings.add(&analyser.document(record)));
            }
        }
        recent.iter().for_each(|document| postings.add(document));
        Ok(postings)
    }
}
