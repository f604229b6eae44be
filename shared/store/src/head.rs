//! The head: the one row that describes the whole store, and the only one never encrypted.

use std::fmt;

use anyhow::{Context, Result, ensure};
use hookward_core::storage::cipher::{Bytes, Key};
use hookward_password::WrappedKey;
use hookward_support::digest::sha256_hex;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::keys::Keys;
use crate::{ErrorKind, IndexKind, fail};

const FORMAT: u32 = 1;
/// Nothing can be read without the head, so a spare lies in another page of the SQLite file.
const TABLE: &str = "head";
const SPARE_TABLE: &str = "spare_head";
const DAMAGED: &str = "its head is damaged";
/// The highest id that a store gives out. Ids are indexes into arrays in memory.
pub const MAX_ID: u64 = 50_000_000;

/// A store's identity, settings and size.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    format: u32,
    /// Random bytes that tell this store from every other.
    pub id: Bytes,
    /// The data key, encrypted under the passphrase. A plain store has none.
    #[serde(rename = "slot")]
    pub wrapped_key: Option<WrappedKey>,
    pub index: IndexKind,
    /// The highest id that was given out.
    #[serde(rename = "last")]
    pub last_id: u64,
    /// The highest id that is in a page. Higher ones are recent.
    #[serde(rename = "sealed")]
    pub last_packed: u64,
}

/// The error for a store that a later version of Hookward wrote.
#[derive(Debug)]
pub struct NewerFormat;

impl fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("it needs a newer Hookward")
    }
}

impl Head {
    /// Returns the head of an empty, plain store.
    pub fn new(id: [u8; 32], index: IndexKind) -> Self {
        Self {
            format: FORMAT,
            id: Bytes(id.into()),
            wrapped_key: None,
            index,
            last_id: 0,
            last_packed: 0,
        }
    }

    /// Reads the head, or its spare if the first copy is damaged.
    pub fn read(database: &Connection) -> Result<Self> {
        let json = read_copy(database, TABLE).or_else(|_| read_copy(database, SPARE_TABLE))?;
        let format = serde_json::from_str::<serde_json::Value>(&json)?["format"].as_u64();
        ensure!(format == Some(FORMAT.into()), NewerFormat);
        let head: Self = serde_json::from_str(&json)?;
        ensure!(
            head.last_packed <= head.last_id && head.last_id <= MAX_ID,
            DAMAGED
        );
        Ok(head)
    }

    /// Writes both copies.
    pub fn write(&self, database: &Connection) -> Result<()> {
        let json = serde_json::to_string(self)?;
        let checksum = sha256_hex(json.as_bytes());
        for table in [TABLE, SPARE_TABLE] {
            let replace =
                format!("INSERT OR REPLACE INTO {table} (rowid, json, checksum) VALUES (1, ?, ?)");
            database.execute(&replace, [&json, &checksum])?;
        }
        Ok(())
    }

    /// Derives this store's keys. A plain store has no data key.
    pub fn keys(&self, data_key: Option<Key>) -> Result<Keys> {
        let id = Key::from_bytes(&self.id.0).context(DAMAGED)?;
        Ok(Keys::new(&id, data_key))
    }

    /// Stores the data key, encrypted under a passphrase.
    pub fn wrap_key(&mut self, data_key: &Key, passphrase: &str) -> Result<()> {
        ensure!(
            !passphrase.is_empty(),
            fail(ErrorKind::InvalidParams, "the passphrase is empty")
        );
        self.wrapped_key = Some(WrappedKey::wrap(data_key, passphrase, &self.id.0)?);
        Ok(())
    }

    /// Generates a data key, stores it encrypted under a passphrase, and returns it.
    pub fn generate_key(&mut self, passphrase: &str) -> Result<Key> {
        let data_key = Key::generate()?;
        self.wrap_key(&data_key, passphrase)?;
        Ok(data_key)
    }
}

fn read_copy(database: &Connection, table: &str) -> Result<String> {
    let select = format!("SELECT json, checksum FROM {table}");
    let (json, checksum): (String, String) =
        database.query_row(&select, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    ensure!(sha256_hex(json.as_bytes()) == checksum, DAMAGED);
    Ok(json)
}
