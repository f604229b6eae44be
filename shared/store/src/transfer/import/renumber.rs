//! Translating a file's ids to the store's, so that its records still refer to each other.

use std::collections::BTreeSet;
use std::mem;

use anyhow::Result;

use super::{Import, Origin};
use crate::record::{Record, Status};

/// An export's ids are kept where they are free and leave no wider gap than this.
const MAX_ID_GAP: u64 = 100_000;

/// Consecutive ids in the file that became consecutive ids in the store.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    file_start: u64,
    store_start: u64,
    length: u64,
}

/// The ids that a record refers to, as the file numbers them.
struct References {
    links: BTreeSet<u64>,
    supersedes: BTreeSet<u64>,
    superseded_by: Option<u64>,
}

impl References {
    fn take_from(record: &mut Record) -> Self {
        Self {
            links: mem::take(&mut record.links),
            supersedes: mem::take(&mut record.supersedes),
            superseded_by: record.superseded_by.take(),
        }
    }

    fn is_empty(&self) -> bool {
        self.links.is_empty() && self.supersedes.is_empty() && self.superseded_by.is_none()
    }
}

/// The map from one file's ids to the store's.
pub struct Renumbering {
    /// The store's highest id before the file was read.
    last_id_before: u64,
    runs: Vec<Run>,
    /// The store's id of each new record whose references must wait for the end of the file.
    unresolved: Vec<(u64, References)>,
}

impl Renumbering {
    /// Starts the map for a file that is read into a store whose highest id is `last_id_before`.
    pub fn new(last_id_before: u64) -> Self {
        Self {
            last_id_before,
            runs: Vec::new(),
            unresolved: Vec::new(),
        }
    }

    /// Tells whether a record may keep its id, which it does in a store that was empty for as long
    /// as the records before it kept theirs.
    fn can_keep(&self, file_id: u64, last_id: u64) -> bool {
        let were_kept = match self.runs.last() {
            Some(run) => run.file_start == run.store_start,
            None => last_id == 0,
        };
        were_kept && file_id <= last_id + MAX_ID_GAP
    }

    fn insert(&mut self, file_id: u64, store_id: u64) {
        if let Some(run) = self.runs.last_mut()
            && run.file_start.wrapping_add(run.length) == file_id
            && run.store_start + run.length == store_id
        {
            run.length += 1;
        } else {
            self.runs.push(Run {
                file_start: file_id,
                store_start: store_id,
                length: 1,
            });
        }
    }

    /// Returns the store's id for one of the file's. The runs must be sorted.
    fn store_id(&self, file_id: u64) -> Option<u64> {
        let end = self.runs.partition_point(|run| run.file_start <= file_id);
        let run = self.runs[..end].last()?;
        let offset = file_id - run.file_start;
        (offset < run.length).then(|| run.store_start + offset)
    }

    fn store_ids(&self, file_ids: &BTreeSet<u64>) -> BTreeSet<u64> {
        file_ids
            .iter()
            .filter_map(|id| self.store_id(*id))
            .collect()
    }
}

impl Import<'_, '_> {
    /// Adds a record that may have an id. If it has, its references are to the file's own records,
    /// and are held back for [`Import::resolve_references`].
    pub(super) fn add_renumbered(
        &mut self,
        mut record: Record,
        ids: &mut Renumbering,
        origin: Origin,
    ) -> Result<()> {
        let file_id = record.id;
        if file_id == 0 {
            self.add(record, origin)?;
            return Ok(());
        }
        let last_id = self.writer.head.last_id;
        let references = References::take_from(&mut record);
        if !ids.can_keep(file_id, last_id) {
            record.id = 0;
        }
        if let Some(store_id) = self.add(record, origin)? {
            ids.insert(file_id, store_id);
            if store_id > last_id && !references.is_empty() {
                ids.unresolved.push((store_id, references));
            }
        }
        Ok(())
    }

    /// Gives a file's records their references back, with the store's ids.
    pub(super) fn resolve_references(&mut self, mut ids: Renumbering) -> Result<()> {
        ids.runs.sort_unstable();
        for (id, references) in &ids.unresolved {
            let Some(mut record) = self.writer.find(*id)? else {
                continue;
            };
            record.links = ids.store_ids(&references.links);
            record.supersedes = ids.store_ids(&references.supersedes);
            record.superseded_by = references.superseded_by.and_then(|by| ids.store_id(by));
            // An export gives each record's own status. A file written by hand may say only that
            // the newer record supersedes the older.
            for &older in &record.supersedes {
                if older != *id && older > ids.last_id_before && self.is_active(older)? {
                    self.writer.mark(older, Status::Superseded, Some(*id))?;
                }
            }
            self.writer.put(record)?;
        }
        Ok(())
    }

    fn is_active(&mut self, id: u64) -> Result<bool> {
        let record = self.writer.find(id)?;
        Ok(record.is_some_and(|record| record.status == Status::Active))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ids_that_the_file_has_are_translated() {
        let mut ids = Renumbering::new(10);
        for (file_id, store_id) in [(7, 11), (8, 12), (2, 13), (u64::MAX, 14)] {
            ids.insert(file_id, store_id);
        }
        ids.runs.sort_unstable();
        let translated = [1, 2, 3, 8, 9, u64::MAX].map(|id| ids.store_id(id));
        assert_eq!(translated, [None, Some(13), None, Some(12), None, Some(14)]);
    }
}
