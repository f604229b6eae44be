//! An SQLite index of where each record of the journal lies.
//!
//! The journal stays the source of truth. The index catches up when it is opened, and starts again
//! if it is damaged or the journal no longer matches it.

mod query;
mod update;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use hookward_core::journal::Journal;
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use rusqlite::{Connection, ErrorCode};

pub use self::query::Filter;

/// Each text is kept once, in `names`. `touches` has a row for each path of a record, and for each
/// folder above that path within its project.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS segments (first INTEGER PRIMARY KEY, length INTEGER, last_line BLOB);
    CREATE TABLE IF NOT EXISTS names (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS records (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time INT, project INT, session INT, verdict INT,
        segment INT, start INT, length INT
    );
    CREATE TABLE IF NOT EXISTS touches (
        path INT, time INT, record INT, PRIMARY KEY (path, time, record)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS by_time ON records (time);
    CREATE INDEX IF NOT EXISTS by_project ON records (project, time);
    CREATE INDEX IF NOT EXISTS by_session ON records (session, time);
    CREATE INDEX IF NOT EXISTS by_verdict ON records (verdict, time);
    PRAGMA user_version = 1;";

const FILE: &str = "journal-index-1.sqlite";
/// How long to wait for another reader, which may be indexing a large journal.
const INDEXING_TIMEOUT: Duration = Duration::from_secs(60);

/// The open index of the journal.
pub struct Index<'a> {
    dirs: &'a Dirs,
    database: Connection,
}

/// Where a record's line lies in the journal.
struct Location {
    /// The sequence number of the segment's first record, which names its file.
    segment: u64,
    start: u64,
    length: u64,
}

fn index_file(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join(FILE)
}

/// Converts SQLite's error. Damage becomes `InvalidData`, which makes [`Index::open`] start again.
fn index_error(error: rusqlite::Error) -> io::Error {
    let kind = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => io::ErrorKind::InvalidData,
        _ => io::ErrorKind::Other,
    };
    let message =
        format!("the journal's index failed ({error}); `hookward log --reindex` rebuilds it");
    io::Error::new(kind, message)
}

fn connect(dirs: &Dirs) -> rusqlite::Result<Connection> {
    let database = Connection::open(index_file(dirs))?;
    database.busy_timeout(INDEXING_TIMEOUT)?;
    let version: i64 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        database.execute_batch(SCHEMA)?;
    }
    database.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768")?;
    Ok(database)
}

impl<'a> Index<'a> {
    /// Opens the index and brings it up to date with the journal.
    pub fn open(dirs: &'a Dirs) -> io::Result<Self> {
        let journal = Journal {
            dirs,
            retention: None,
        };
        journal.flush()?;
        let _lock = storage::lock_within(&index_file(dirs), INDEXING_TIMEOUT)?;
        match Self::open_and_update(dirs) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Self::discard(dirs)?;
                Self::open_and_update(dirs)
            }
            opened => opened,
        }
    }

    fn open_and_update(dirs: &'a Dirs) -> io::Result<Self> {
        // SQLite would make the file readable by others. Its side files take this one's mode.
        let file = index_file(dirs);
        if !file.exists() {
            storage::write_cache(&file, b"")?;
        }
        let database = connect(dirs).map_err(index_error)?;
        let mut index = Self { dirs, database };
        index.update()?;
        Ok(index)
    }

    /// Deletes the index, which the next [`Index::open`] builds again.
    pub fn discard(dirs: &Dirs) -> io::Result<()> {
        for suffix in ["", "-wal", "-shm"] {
            let file = dirs.state_dir().join(format!("{FILE}{suffix}"));
            if storage::remove_if_present(&file).is_err() {
                storage::set_aside(&file)?;
            }
        }
        Ok(())
    }

    /// Checks the structure of the index, if there is one, and changes nothing in it.
    pub fn check(dirs: &Dirs) -> io::Result<()> {
        let file = index_file(dirs);
        let unusable = |error| storage::unusable(&file, error);
        let opened = storage::if_present(storage::open_regular(&file));
        if opened.map_err(unusable)?.is_none() {
            return Ok(());
        }
        let answer = Connection::open(&file).and_then(|database| {
            database.busy_timeout(storage::LOCK_TIMEOUT)?;
            database.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
        });
        match answer {
            Ok(answer) if answer == "ok" => Ok(()),
            Ok(_) => Err(unusable(io::Error::other("it is damaged"))),
            Err(error) => Err(unusable(io::Error::other(error))),
        }
    }
}

/// Reads a column as an unsigned number, which SQLite does not have.
fn unsigned(row: &rusqlite::Row, column: usize) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)? as u64)
}
