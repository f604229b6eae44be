//! Checking a store for damage.

use anyhow::Result;
use serde::Serialize;

use crate::Store;
use crate::analyser::Analyser;
use crate::head::Head;
use crate::pages::Problems;
use crate::record::Record;

/// How thoroughly a store is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Every page is read.
    Quick,
    /// The index is also built again and compared with the stored one.
    Deep,
}

/// What a check found.
#[derive(Serialize)]
pub struct Validation {
    /// Whether there are no errors.
    pub ok: bool,
    /// The number of records that can be read.
    pub records: u64,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Store {
    /// Checks the store for damage, and changes nothing.
    pub fn validate(&self, depth: Depth) -> Result<Validation> {
        let (_snapshot, head) = self.snapshot()?;
        let mut analyser = Analyser::new(&self.keys);
        let mut problems = Problems::default();
        self.check_sqlite(depth, &mut problems);
        self.report_lost_pages(&head, &mut problems)?;

        let (facets, _) = self.read_facets(&head, &mut analyser, &mut problems)?;
        let (mut records, mut dangling_links, mut lacks_digests) = (0, 0, false);
        self.for_each_record(&head, &mut problems, |record| {
            records += 1;
            dangling_links += record
                .links
                .iter()
                .filter(|id| !facets.contains(**id))
                .count();
            lacks_digests |= depth == Depth::Deep && self.lacks_digest(&record);
            Ok(())
        })?;
        if lacks_digests {
            problems.add("the table of duplicates is incomplete");
        }
        if depth == Depth::Deep {
            self.check_index(&head, &mut analyser, &mut problems)?;
        }

        let mut warnings = Vec::new();
        for name in self.other_files()? {
            warnings.push(format!(
                "{name} lies in the store's folder, and is no part of it"
            ));
        }
        if dangling_links > 0 {
            warnings.push(format!(
                "{dangling_links} links lead to records that are gone"
            ));
        }
        Ok(Validation {
            ok: problems.is_empty(),
            records,
            errors: problems.into_messages(),
            warnings,
        })
    }

    fn check_sqlite(&self, depth: Depth, problems: &mut Problems) {
        let pragma = match depth {
            Depth::Quick => "PRAGMA quick_check(1)",
            Depth::Deep => "PRAGMA integrity_check(1)",
        };
        let answer = self.database.query_row(pragma, [], |row| row.get(0));
        if !answer.is_ok_and(|answer: String| answer == "ok") {
            problems.add("SQLite's own structure is damaged");
        }
    }

    /// Reports the pages that a writer found damaged and has since overwritten.
    fn report_lost_pages(&self, head: &Head, problems: &mut Problems) -> Result<()> {
        let mut select = self.database.prepare("SELECT page FROM lost")?;
        for page in select.query_map([], |row| row.get::<_, i64>(0))? {
            let Ok(page) = page else {
                problems.add("the list of lost pages is damaged");
                break;
            };
            // The number may itself be damaged, and must not overflow.
            problems.add_damaged_page(page.unsigned_abs().min(head.last_id));
        }
        Ok(())
    }

    /// Tells whether a duplicate of this record would go unnoticed. Equal turns share one digest,
    /// which goes when one of them is deleted, so they need not have one.
    fn lacks_digest(&self, record: &Record) -> bool {
        !record.is_unnamed_turn()
            && !matches!(self.id_with_digest(self.digest(record)), Ok(Some(_)))
    }

    fn check_index(
        &self,
        head: &Head,
        analyser: &mut Analyser,
        problems: &mut Problems,
    ) -> Result<()> {
        for segment in head.segments() {
            let mut damaged_pages = Problems::default();
            let records = self.read_pages(segment.clone(), &mut damaged_pages)?;
            for expected in self.build_index(head.index, &segment, &records, analyser)? {
                let is_damaged = match self.read_row(expected.table, expected.key)? {
                    // Without all of its pages, an index cannot be built the same again.
                    Some(stored) => damaged_pages.is_empty() && stored != expected.bytes,
                    None => true,
                };
                if is_damaged {
                    problems.add_damaged_index(&segment);
                }
            }
        }
        Ok(())
    }
}
