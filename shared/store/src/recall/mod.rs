//! Recall: from a query to the records that answer it.
//!
//! `query` turns the request into terms, `filter` decides which records it may see, `rank` scores
//! them from the index alone, `collect` reads the best from their pages, and `frame` prints them.

mod collect;
mod filter;
mod frame;
mod query;
mod rank;

use anyhow::Result;
use hookward_core::notes::source::NoteSource;
use serde::Serialize;

use self::collect::Collector;
pub use self::frame::Scores;
pub use self::query::{Mode, Query};
use self::rank::{Corpus, ScoreParts};
use crate::analyser::Analyser;
use crate::pages::Problems;
use crate::record::Record;
use crate::{Author, Store};

/// One record in an answer.
#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub record: Record,
    pub score: f32,
    pub explanation: ScoreParts,
    /// The words of the query that the record itself holds.
    pub matched: Vec<String>,
    /// Whether the text was cut to fit the byte budget.
    pub truncated: bool,
}

/// The answer to a query.
#[derive(Serialize)]
pub struct Recalled {
    /// The records, the best first; in full scope, the oldest first.
    pub items: Vec<Item>,
    /// Whether the byte budget left something out.
    pub over_budget: bool,
    pub warnings: Vec<String>,
}

impl Store {
    /// Returns the records that best match a query, of those that the reader may see.
    pub fn recall(
        &self,
        query: &Query,
        reader: Author,
        notes: &dyn NoteSource,
    ) -> Result<Recalled> {
        query.validate(reader)?;
        let (_snapshot, head) = self.snapshot()?;
        let mut analyser = Analyser::new(&self.keys);
        let mut problems = Problems::default();

        let words = query.words(&mut analyser)?;
        let mut terms: Vec<_> = words.iter().map(|word| word.term).collect();
        terms.extend(query.marker_terms(&self.keys)?);
        let (facets, recent) = self.read_facets(&head, &mut analyser, &mut problems)?;
        let postings = self.postings(&head, &terms, &recent, &mut analyser, &mut problems)?;
        let (word_postings, marker_postings) = postings.split_at(words.len());

        let visible = filter::visible_records(query, &self.keys, &facets, marker_postings);
        let corpus = Corpus::new(&facets, visible);
        let scored = if words.is_empty() {
            corpus.unscored()
        } else {
            corpus.score(word_postings)
        };
        let collector = Collector {
            store: self,
            head: &head,
            query,
            reader,
            notes,
            words: &words,
            word_postings,
            problems,
            pages: Default::default(),
        };
        collector.collect(rank::best_first(&scored, query.mode))
    }
}
