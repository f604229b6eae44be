//! The SQLite file: making it, opening it, and its rows.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_core::storage;
use hookward_core::storage::cipher;
use hookward_core::storage::cipher::{Bytes, Key, Secret};
use hookward_password::WrappedKey;
use hookward_support::digest;
use hookward_support::text::printable_path;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Transaction};
use serde::{Deserialize, Serialize};

use crate::blobs::{Keys, Table};
use crate::{IndexKind, fail, health};

pub const FILE: &str = "store.sqlite";
const FORMAT: u32 = 1;
/// Without the head nothing can be read, so it is kept twice, in different pages of the file.
const HEADS: [&str; 2] = ["head", "spare_head"];
/// How long a writer waits for others, such as a long import.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Ids index arrays in memory.
pub const MAX_IDS: u64 = 50_000_000;

/// The one row that is not sealed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    pub format: u32,
    pub id: Bytes,
    pub slot: Option<WrappedKey>,
    pub index: IndexKind,
    /// The highest id given out, and the highest that is in a page.
    pub last: u64,
    pub sealed: u64,
}

#[derive(Debug)]
pub(super) struct NewerFormat;

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("it needs a newer Hookward")
    }
}

#[derive(Default)]
pub struct Setup {
    pub passphrase: Option<Secret>,
    pub index: IndexKind,
}

pub struct Store {
    pub folder: PathBuf,
    pub(super) database: Connection,
    pub(super) keys: Keys,
    /// The device and inode of the file that was opened.
    file: Option<(u64, u64)>,
}

#[expect(
    clippy::disallowed_methods,
    reason = "opening the store reports why its file cannot be examined"
)]
fn file_in(folder: &Path) -> Option<(u64, u64)> {
    folder
        .join(FILE)
        .metadata()
        .ok()
        .map(|file| (file.dev(), file.ino()))
}

impl Head {
    pub(super) fn read(database: &Connection) -> Result<Self> {
        let copy = |table| {
            let row =
                database.query_row(&format!("SELECT json, checksum FROM {table}"), [], |row| {
                    Ok((row.get(0)?, row.get(1)?))
                });
            let (text, checksum): (String, String) = row?;
            ensure!(
                digest::sha256_hex(text.as_bytes()) == checksum,
                "its head is damaged"
            );
            Ok(text)
        };
        let text = copy(HEADS[0]).or_else(|_| copy(HEADS[1]))?;
        let format = serde_json::from_str::<serde_json::Value>(&text)?["format"].as_u64();
        ensure!(format == Some(FORMAT.into()), NewerFormat);
        let head: Self = serde_json::from_str(&text)?;
        ensure!(
            head.sealed <= head.last && head.last <= MAX_IDS,
            "its head is damaged"
        );
        Ok(head)
    }

    pub fn keys(&self, data: Option<Key>) -> Result<Keys> {
        Ok(Keys::new(
            &Key::from_bytes(&self.id.0).context("its head is damaged")?,
            data,
        ))
    }

    /// Wraps the data key, or a new one, under a passphrase.
    pub fn protect(&mut self, data: Option<Key>, passphrase: &str) -> Result<Key> {
        ensure!(
            !passphrase.is_empty(),
            fail("invalid_params", "the passphrase is empty")
        );
        let key = data.map_or_else(Key::generate, Ok)?;
        self.slot = Some(WrappedKey::wrap(&key, passphrase, &self.id.0)?);
        Ok(key)
    }
}

pub(super) fn connect(file: &Path) -> Result<Connection> {
    let database = Connection::open_with_flags(
        file,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    // Otherwise SQLite refuses all of a file that has lost its end.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    database.execute_batch(
        "PRAGMA trusted_schema = OFF; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000",
    )?;
    // On macOS a plain fsync leaves the data in the drive's cache, where a power cut loses it.
    database.execute_batch("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON")?;
    Ok(database)
}

/// Writers wait here in turn, where SQLite would have them poll.
pub(super) fn lock(folder: &Path) -> Result<File> {
    storage::lock_within(&folder.join(FILE), BUSY_TIMEOUT).map_err(|error| match error.kind() {
        std::io::ErrorKind::TimedOut => fail("store_busy", error),
        _ => error.into(),
    })
}

impl Store {
    /// A store that cannot be examined counts as there, so that no new one takes its place.
    pub fn exists(folder: &Path) -> bool {
        !matches!(
            storage::if_present(folder.join(FILE).symlink_metadata()),
            Ok(None)
        )
    }

    /// An empty one at `file`, which nobody else knows of yet.
    pub(super) fn draft(file: &Path, head: &Head, keys: Keys) -> Result<Self> {
        // SQLite gives its other files the same mode.
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(file)?;
        Self::with_tables(
            connect(file)?,
            file.parent().unwrap_or(file).to_owned(),
            head,
            keys,
        )
    }

    pub(super) fn with_tables(
        database: Connection,
        folder: PathBuf,
        head: &Head,
        keys: Keys,
    ) -> Result<Self> {
        let tables = Table::ALL
            .map(|table| {
                format!(
                    "CREATE TABLE {} (key INTEGER PRIMARY KEY, data BLOB NOT NULL);",
                    table.name()
                )
            })
            .concat();
        database.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; BEGIN; CREATE TABLE head (json TEXT NOT NULL, checksum TEXT NOT NULL); {tables}
            CREATE TABLE spare_head (json TEXT NOT NULL, checksum TEXT NOT NULL);
            CREATE TABLE digests (digest INTEGER PRIMARY KEY, id INTEGER NOT NULL);
            CREATE TABLE lost (page INTEGER NOT NULL); COMMIT"
        ))?;
        let store = Self {
            folder,
            database,
            keys,
            file: None,
        };
        store
            .set_head(&Head {
                last: 0,
                sealed: 0,
                ..head.clone()
            })
            .map(|()| store)
    }

    /// False if there is one already.
    pub fn create(folder: &Path, setup: &Setup) -> Result<bool> {
        let _lock = lock(folder)?;
        if Self::exists(folder) {
            return Ok(false);
        }
        let mut head = Head {
            format: FORMAT,
            id: Bytes(cipher::random::<32>()?.into()),
            slot: None,
            index: setup.index,
            last: 0,
            sealed: 0,
        };
        let data = setup
            .passphrase
            .as_ref()
            .map(|passphrase| head.protect(None, passphrase))
            .transpose()?;
        let scratch = tempfile::tempdir_in(folder)?;
        drop(Self::draft(
            &scratch.path().join(FILE),
            &head,
            head.keys(data)?,
        )?);
        std::fs::rename(scratch.path().join(FILE), folder.join(FILE))?;
        Ok(File::open(folder)?.sync_all().map(|()| true)?)
    }

    fn peek(folder: &Path) -> Result<(Connection, Head)> {
        let shown = printable_path(folder);
        ensure!(
            Self::exists(folder),
            fail(
                "store_open_failed",
                format!("there is no store in {shown}; `hookward store init` makes one")
            )
        );
        health::open(folder).map_err(|unusable| fail("store_open_failed", unusable.message(folder)))
    }

    pub fn is_encrypted_at(folder: &Path) -> Result<bool> {
        Ok(Self::peek(folder)?.1.slot.is_some())
    }

    /// `passphrase` is asked for only if the store is encrypted.
    pub fn open(folder: &Path, passphrase: impl FnOnce() -> Result<Secret>) -> Result<Self> {
        let (file, (database, head)) = (file_in(folder), Self::peek(folder)?);
        let unwrap = |slot: &WrappedKey| {
            cipher::harden_process()?;
            let opened = slot
                .open(&passphrase()?, &head.id.0)
                .map_err(|error| fail("auth_failed", error))?;
            opened.ok_or_else(|| fail("auth_failed", "wrong passphrase"))
        };
        Ok(Self {
            keys: head.keys(head.slot.as_ref().map(unwrap).transpose()?)?,
            folder: folder.to_owned(),
            database,
            file,
        })
    }

    /// False once another process has deleted, replaced or encrypted it.
    pub fn is_current(&self) -> bool {
        self.file == file_in(&self.folder) && self.head().is_ok()
    }

    pub fn is_encrypted(&self) -> bool {
        self.keys.data.is_some()
    }

    /// As it is now: another process may have changed it.
    pub(super) fn head(&self) -> Result<Head> {
        let head = Head::read(&self.database)?;
        ensure!(
            head.slot.is_some() == self.is_encrypted(),
            fail(
                "store_locked",
                "the store's encryption changed since it was opened"
            )
        );
        Ok(head)
    }

    pub(super) fn set_head(&self, head: &Head) -> Result<()> {
        let text = serde_json::to_string(head)?;
        let write = |table| {
            let replace =
                format!("INSERT OR REPLACE INTO {table} (rowid, json, checksum) VALUES (1, ?, ?)");
            self.database
                .execute(&replace, [&text, &digest::sha256_hex(text.as_bytes())])
                .map(drop)
        };
        Ok(HEADS.into_iter().try_for_each(write)?)
    }

    /// While it is held, every read sees the same store.
    pub(super) fn snapshot(&self) -> Result<(Transaction<'_>, Head)> {
        Ok((self.database.unchecked_transaction()?, self.head()?))
    }

    pub(super) fn lock(&self) -> Result<File> {
        lock(&self.folder)
    }

    /// `None` if it is missing or damaged, in the row or in SQLite's own structure.
    #[expect(
        clippy::disallowed_methods,
        reason = "a row that holds no bytes is damaged, which `None` says"
    )]
    pub(super) fn get(&self, table: Table, key: u64) -> Result<Option<Vec<u8>>> {
        let mut select = self
            .database
            .prepare_cached(&format!("SELECT data FROM {} WHERE key = ?", table.name()))?;
        match select
            .query_row([key as i64], |row| {
                Ok(row
                    .get_ref(0)?
                    .as_bytes()
                    .ok()
                    .and_then(|blob| self.keys.open(table, key, blob)))
            })
            .optional()
        {
            Err(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt) =>
            {
                Ok(None)
            }
            read => Ok(read?.flatten()),
        }
    }

    pub(super) fn put(&self, table: Table, key: u64, plain: &[u8]) -> Result<()> {
        let mut insert = self.database.prepare_cached(&format!(
            "INSERT OR REPLACE INTO {} VALUES (?, ?)",
            table.name()
        ))?;
        Ok(insert
            .execute((key as i64, self.keys.seal(table, key, plain)?))
            .map(drop)?)
    }

    pub(super) fn delete(&self, table: Table, keys: std::ops::Range<u64>) -> Result<()> {
        let delete = format!("DELETE FROM {} WHERE key >= ? AND key < ?", table.name());
        Ok(self
            .database
            .prepare_cached(&delete)?
            .execute([keys.start as i64, keys.end as i64])
            .map(drop)?)
    }

    /// Moves the write-ahead log into the file, and empties it.
    pub fn checkpoint(&self) -> Result<()> {
        let is_busy: bool =
            self.database
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        ensure!(
            !is_busy,
            fail(
                "store_busy",
                "a reader keeps old data in the log; run `hookward store checkpoint` when it has ended"
            )
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_connection_asks_the_drive_to_empty_its_cache() {
        let folder = tempfile::tempdir().unwrap();
        Store::create(folder.path(), &Setup::default()).unwrap();
        let database = connect(&folder.path().join(FILE)).unwrap();
        for pragma in ["fullfsync", "checkpoint_fullfsync"] {
            assert!(
                database
                    .pragma_query_value(None, pragma, |row| row.get::<_, bool>(0))
                    .unwrap()
            );
        }
    }
}
