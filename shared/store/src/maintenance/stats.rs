//! Counting a store's records from their facets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use crate::analyser::Analyser;
use crate::database::FILE;
use crate::facets::Attributes;
use crate::pages::Problems;
use crate::{IndexKind, Store};

/// The numbers that `hookward store stats` prints.
#[derive(Default, Serialize)]
pub struct Stats {
    pub records: usize,
    /// The number of records that are not in a page yet.
    pub recent: usize,
    pub pages: u64,
    pub scopes: usize,
    pub by_kind: BTreeMap<&'static str, usize>,
    pub by_status: BTreeMap<&'static str, usize>,
    pub by_trust: BTreeMap<&'static str, usize>,
    /// The number of records that show a sign of prompt injection.
    pub flagged: usize,
    pub index: IndexKind,
    pub encrypted: bool,
    /// The size of the SQLite file.
    pub bytes: u64,
    pub warnings: Vec<String>,
}

impl Stats {
    fn count(&mut self, record: Attributes) {
        self.records += 1;
        self.flagged += usize::from(record.is_flagged());
        *self.by_kind.entry(record.kind().name()).or_default() += 1;
        *self.by_status.entry(record.status().name()).or_default() += 1;
        *self.by_trust.entry(record.trust().name()).or_default() += 1;
    }
}

impl Store {
    /// Counts the records.
    pub fn stats(&self) -> Result<Stats> {
        let (_snapshot, head) = self.snapshot()?;
        let mut analyser = Analyser::new(&self.keys);
        let mut problems = Problems::default();
        let (facets, recent) = self.read_facets(&head, &mut analyser, &mut problems)?;
        let scopes: BTreeSet<_> = facets.groups.iter().map(|group| group.scope).collect();
        let mut stats = Stats {
            recent: recent.len(),
            pages: head.pages().end,
            scopes: scopes.len(),
            index: head.index,
            encrypted: self.is_encrypted(),
            bytes: self.folder.join(FILE).metadata()?.len(),
            warnings: problems.into_messages(),
            ..Stats::default()
        };
        for facet in &facets.by_id {
            if facet.attributes.exists() {
                stats.count(facet.attributes);
            }
        }
        Ok(stats)
    }
}
