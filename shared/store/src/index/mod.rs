//! The inverted index, which says which records hold a term. Both kinds give the same answers.

mod exact;
mod filter;

use anyhow::Result;

use crate::analyser::{Analyser, Document, Frequency};
use crate::choice::named_enum;
use crate::head::Head;
use crate::pages::{PAGE_IDS, Problems, Segment};
use crate::record::Record;
use crate::rows::{Row, Table};
use crate::{Store, facets};

named_enum! {
    /// The form in which a store keeps its index.
    pub enum IndexKind {
        /// A list of records for each term, which is faster.
        #[default]
        Exact = "exact",
        /// A filter of the terms of each page, which is smaller.
        Filter = "filter",
    }
}

/// A record that holds some term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Posting {
    pub id: u32,
    pub frequency: Frequency,
}

/// The records that hold one term, in the order of their ids.
pub type PostingList = Vec<Posting>;

/// What a segment of an index knows about some terms.
enum Lookup {
    /// A list for each term.
    Postings(Vec<PostingList>),
    /// The pages that may hold one of the terms.
    Pages(Vec<u64>),
    Damaged,
}

trait Index {
    /// Returns the rows that index these documents, which are all those of the segment.
    fn build(&self, segment: &Segment, documents: &[Document]) -> Result<Vec<Row>>;

    /// Looks terms up in one segment.
    fn look_up(&self, store: &Store, segment: &Segment, terms: &[u64]) -> Result<Lookup>;
}

impl IndexKind {
    fn implementation(self) -> &'static dyn Index {
        match self {
            Self::Exact => &exact::ExactIndex,
            Self::Filter => &filter::FilterIndex,
        }
    }
}

/// Adds a document to the list of each term that it holds.
fn add_postings(lists: &mut [PostingList], terms: &[u64], document: &Document) {
    for (term, list) in terms.iter().zip(lists) {
        if let Ok(at) = document.terms.binary_search_by_key(term, |(key, _)| *key) {
            let (_, frequency) = document.terms[at];
            let id = document.id as u32;
            list.push(Posting { id, frequency });
        }
    }
}

impl Store {
    /// Returns the rows that index a segment with these records, its facets included.
    pub(crate) fn build_index(
        &self,
        kind: IndexKind,
        segment: &Segment,
        records: &[Record],
        analyser: &mut Analyser,
    ) -> Result<Vec<Row>> {
        let documents = analyser.documents(records);
        let mut rows = kind.implementation().build(segment, &documents)?;
        rows.push(Row {
            table: Table::Facets,
            key: segment.start,
            bytes: facets::encode(&self.keys, segment.start * PAGE_IDS, records, &documents)?,
        });
        Ok(rows)
    }

    /// Replaces all index rows within a segment's pages.
    pub(crate) fn replace_index(&self, segment: &Segment, rows: &[Row]) -> Result<()> {
        self.delete_rows(Table::Facets, segment.clone())?;
        self.delete_rows(Table::Filters, segment.clone())?;
        self.delete_rows(Table::Postings, exact::row_keys(segment))?;
        for row in rows {
            self.write_row(row.table, row.key, &row.bytes)?;
        }
        Ok(())
    }

    /// Returns a posting list for each term. Where the index is damaged, the pages are searched.
    pub(crate) fn postings(
        &self,
        head: &Head,
        terms: &[u64],
        recent: &[Document],
        analyser: &mut Analyser,
        problems: &mut Problems,
    ) -> Result<Vec<PostingList>> {
        let mut lists = vec![Vec::new(); terms.len()];
        if terms.is_empty() {
            return Ok(lists);
        }
        for segment in head.segments() {
            let pages = match head.index.implementation().look_up(self, &segment, terms)? {
                Lookup::Postings(found) => {
                    for (list, found) in lists.iter_mut().zip(found) {
                        list.extend(found);
                    }
                    continue;
                }
                Lookup::Pages(pages) => pages,
                Lookup::Damaged => {
                    problems.add_damaged_index(&segment);
                    segment.collect()
                }
            };
            for page in pages {
                for record in self.read_pages([page], problems)? {
                    add_postings(&mut lists, terms, &analyser.document(&record));
                }
            }
        }
        for document in recent {
            add_postings(&mut lists, terms, document);
        }
        Ok(lists)
    }
}
