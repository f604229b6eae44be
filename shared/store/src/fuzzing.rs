//! The fuzzer's way to the decoders of rows, past the checksum that would reject its input.

use anyhow::Result;
use hookward_core::notes::source::NoNotes;
use rusqlite::Connection;

use crate::head::Head;
use crate::record::Record;
use crate::rows::Table;
use crate::{Author, IndexKind, Query, Store};

/// Searches a store in memory that has `bytes` in the rows of one table, which their length
/// chooses. Errors are expected; only a panic is a failure.
#[doc(hidden)]
pub fn read_as_every_row(index: IndexKind, bytes: &[u8]) {
    let table = Table::ALL[bytes.len() % Table::ALL.len()];
    let _ = use_store_with_row(index, table, bytes);
    if let (Table::Pages, Ok(compressed)) = (table, zstd::bulk::compress(bytes, 1)) {
        let _ = use_store_with_row(index, table, &compressed);
    }
}

fn use_store_with_row(index: IndexKind, table: Table, row: &[u8]) -> Result<()> {
    let head = Head::new([0; 32], index);
    let database = Connection::open_in_memory()?;
    let store = Store::initialize(database, Default::default(), &head, head.keys(None)?)?;
    let record = Record {
        text: "a word".into(),
        session: Some("s".into()),
        ..Record::default()
    };
    store.write_locked(|writer| {
        writer.append(record.clone(), 1)?;
        writer.pack()
    })?;
    store.write_locked(|writer| writer.append(record, 2))?;
    for key in 0..4 {
        store.write_row(table, key, row)?;
    }
    let query = Query {
        query: "word".into(),
        ..Query::default()
    };
    store.recall(&query, Author::Person, &NoNotes)?;
    store.write_locked(|writer| writer.pack())?;
    Ok(())
}
