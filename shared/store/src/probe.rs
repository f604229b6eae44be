//! For the fuzzer: the readers of every row, behind the seal that would otherwise turn its input away.

use hookward_core::storage::cipher::{Bytes, Key};

use crate::blobs::{Keys, Table};
use crate::database::Head;
use crate::{Author, IndexKind, Query, Store};

/// Recalls from stores in memory that have `bytes` in one kind of row. Only a panic is a failure.
#[doc(hidden)]
pub fn read_as_every_row(index: IndexKind, bytes: &[u8]) {
    let attempt = |table: Table, row: &[u8]| -> anyhow::Result<()> {
        let head = Head {
            format: 1,
            id: Bytes(vec![0; 32]),
            slot: None,
            index,
            last: 0,
            sealed: 0,
        };
        let keys = Keys::new(&Key::from_bytes(&head.id.0).ok_or(std::fmt::Error)?, None);
        let store = Store::with_tables(
            rusqlite::Connection::open_in_memory()?,
            Default::default(),
            &head,
            keys,
        )?;
        let record = || crate::record::Record {
            text: "a word".into(),
            session: Some("s".into()),
            ..Default::default()
        };
        store.write_locked(|writer| writer.append(record(), 1).and_then(|_| writer.seal()))?;
        store.write_locked(|writer| writer.append(record(), 2))?;
        (0..4).try_for_each(|key| store.put(table, key, row))?;
        store.recall(
            &Query {
                query: "word".into(),
                ..Query::default()
            },
            Author::Person,
            &hookward_core::notes::source::NoNotes,
        )?;
        store.write_locked(|writer| writer.seal()).map(drop)
    };
    let table = Table::ALL[bytes.len() % Table::ALL.len()];
    let _ = attempt(table, bytes);
    if let (Table::Pages, Ok(compressed)) = (table, zstd::bulk::compress(bytes, 1)) {
        let _ = attempt(table, &compressed);
    }
}
