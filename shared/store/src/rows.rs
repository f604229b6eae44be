//! The tables that map a number to a protected blob, and access to their rows.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{ErrorCode, OptionalExtension};

use crate::Store;

/// A table of blobs.
#[derive(Clone, Copy)]
pub enum Table {
    /// One row for each record that is not in a page yet.
    Recent,
    /// One row for each page of records.
    Pages,
    /// One row for each segment, with what filtering and ranking need of its records.
    Facets,
    /// The buckets of the exact index.
    Postings,
    /// One row for each page in the filter index.
    Filters,
}

impl Table {
    /// Every table, in the order in which a new store creates them.
    pub const ALL: [Self; 5] = [
        Self::Recent,
        Self::Pages,
        Self::Facets,
        Self::Postings,
        Self::Filters,
    ];

    /// Returns the table's name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recent => "recent",
            Self::Pages => "pages",
            Self::Facets => "facets",
            Self::Postings => "postings",
            Self::Filters => "filters",
        }
    }
}

/// A row's address and its bytes before encryption.
pub struct Row {
    pub table: Table,
    pub key: u64,
    pub bytes: Vec<u8>,
}

impl Store {
    /// Returns a row's bytes, or `None` if it is missing, or if it or SQLite's structure around it
    /// is damaged.
    pub(crate) fn read_row(&self, table: Table, key: u64) -> Result<Option<Vec<u8>>> {
        let select = format!("SELECT data FROM {} WHERE key = ?", table.name());
        let decode = |row: &rusqlite::Row| match row.get_ref(0)?.as_bytes() {
            Ok(stored) => Ok(self.keys.decode_row(table, key, stored)),
            Err(_) => Ok(None),
        };
        let mut select = self.database.prepare_cached(&select)?;
        match select.query_row([key as i64], decode).optional() {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => Ok(None),
            read => Ok(read?.flatten()),
        }
    }

    /// Adds or replaces a row.
    pub(crate) fn write_row(&self, table: Table, key: u64, plain: &[u8]) -> Result<()> {
        let insert = format!("INSERT OR REPLACE INTO {} VALUES (?, ?)", table.name());
        let stored = self.keys.encode_row(table, key, plain)?;
        let mut insert = self.database.prepare_cached(&insert)?;
        insert.execute((key as i64, stored))?;
        Ok(())
    }

    /// Deletes the rows whose keys are in a range.
    pub(crate) fn delete_rows(&self, table: Table, keys: Range<u64>) -> Result<()> {
        let delete = format!("DELETE FROM {} WHERE key >= ? AND key < ?", table.name());
        let mut delete = self.database.prepare_cached(&delete)?;
        delete.execute([keys.start as i64, keys.end as i64])?;
        Ok(())
    }
}
