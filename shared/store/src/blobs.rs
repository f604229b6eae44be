//! Every blob is bound to its store and its place: by a cipher if the store is encrypted, else by a checksum.

use anyhow::Result;
use hookward_core::storage::cipher::{Key, Tagger};
use sha2::{Digest, Sha256};

const CHECKSUM: usize = 8;

#[derive(Clone, Copy)]
pub enum Table {
    Recent,
    Pages,
    Facets,
    Postings,
    Filters,
}

impl Table {
    pub const ALL: [Table; 5] = [
        Table::Recent,
        Table::Pages,
        Table::Facets,
        Table::Postings,
        Table::Filters,
    ];

    pub fn name(self) -> &'static str {
        ["recent", "pages", "facets", "postings", "filters"][self as usize]
    }
}

#[derive(Clone)]
pub struct Keys {
    store: [u8; 32],
    pub data: Option<Key>,
    contents: Option<Key>,
    terms: Tagger,
}

impl Keys {
    /// A plain store's terms are keyed too, by its id, which is no secret.
    pub fn new(store: &Key, data: Option<Key>) -> Self {
        let terms = data.as_ref().unwrap_or(store).derive("terms").tagger();
        Self {
            store: *store.bytes(),
            contents: data.as_ref().map(|key| key.derive("contents")),
            terms,
            data,
        }
    }

    /// What stands for a word, a marker, a scope or a record's text in an index.
    pub fn term(&self, what: &str, text: &str) -> u64 {
        let [a, b, c, d, e, f, g, h, ..] = self.terms.tag([what, "\0", text].concat().as_bytes());
        u64::from_le_bytes([a, b, c, d, e, f, g, h])
    }

    fn place(&self, table: Table, key: u64) -> Vec<u8> {
        [&self.store[..], &key.to_le_bytes(), table.name().as_bytes()].concat()
    }

    fn checksum(place: &[u8], plain: &[u8]) -> Vec<u8> {
        Sha256::new()
            .chain_update(place)
            .chain_update(plain)
            .finalize()[..CHECKSUM]
            .to_vec()
    }

    pub fn seal(&self, table: Table, key: u64, plain: &[u8]) -> Result<Vec<u8>> {
        let place = self.place(table, key);
        self.contents.as_ref().map_or_else(
            || Ok([plain, &Self::checksum(&place, plain)].concat()),
            |cipher| cipher.seal(&place, plain),
        )
    }

    pub fn open(&self, table: Table, key: u64, blob: &[u8]) -> Option<Vec<u8>> {
        let place = self.place(table, key);
        match &self.contents {
            Some(cipher) => cipher
                .open(&place, blob)
                .map(|mut plain| std::mem::take(&mut *plain)),
            None => {
                let (plain, checksum) = blob.split_last_chunk::<CHECKSUM>()?;
                (Self::checksum(&place, plain) == checksum).then(|| plain.to_vec())
            }
        }
    }
}
