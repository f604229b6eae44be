//! An SQLite index of where each record lies. The journal stays the truth: the index catches up by itself,
//! and starts again if it is damaged or the journal no longer matches it.

use std::collections::{BTreeSet, HashMap, hash_map};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookward_core::journal::{Journal, Record, segments};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use rusqlite::types::Value;
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, TransactionBehavior, params, params_from_iter,
};

/// Texts are kept once, in `names`. `touches` has a row for each path and for each folder above it in its project.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS segments (first INTEGER PRIMARY KEY, length INTEGER, last_line BLOB);
    CREATE TABLE IF NOT EXISTS names (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS records (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time INT, project INT, session INT, verdict INT, segment INT, start INT, length INT
    );
    CREATE TABLE IF NOT EXISTS touches (path INT, time INT, record INT, PRIMARY KEY (path, time, record)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS by_time ON records (time);
    CREATE INDEX IF NOT EXISTS by_project ON records (project, time);
    CREATE INDEX IF NOT EXISTS by_session ON records (session, time);
    CREATE INDEX IF NOT EXISTS by_verdict ON records (verdict, time);
    PRAGMA user_version = 1;";

const INDEXING_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Filter {
    /// Milliseconds since 1970.
    pub since: Option<u64>,
    pub until: Option<u64>,
    pub project: Option<String>,
    /// Its start is enough.
    pub session: Option<String>,
    /// A file, or a folder for all below it.
    pub path: Option<String>,
    pub verdict: Option<String>,
    pub limit: Option<u64>,
}

impl Filter {
    pub fn takes(&self, Record { entry, .. }: &Record) -> bool {
        let touches = |wanted: &String| {
            entry
                .paths
                .iter()
                .any(|touched| Path::new(&touched.path).starts_with(wanted))
        };
        entry.seal.is_none()
            && (self.since.unwrap_or(0)..=self.until.unwrap_or(u64::MAX)).contains(&entry.time)
            && self
                .project
                .as_ref()
                .is_none_or(|project| *project == entry.project)
            && self
                .session
                .as_ref()
                .is_none_or(|session| entry.session.starts_with(session))
            && self
                .verdict
                .as_ref()
                .is_none_or(|verdict| *verdict == entry.verdict)
            && self.path.as_ref().is_none_or(touches)
    }
}

pub struct Index<'a> {
    dirs: &'a Dirs,
    database: Connection,
}

fn failed(error: rusqlite::Error) -> io::Error {
    let is_damage = matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    );
    let kind = if is_damage {
        io::ErrorKind::InvalidData
    } else {
        io::ErrorKind::Other
    };
    io::Error::new(
        kind,
        format!("the journal's index failed ({error}); `hookward log --reindex` rebuilds it"),
    )
}

impl<'a> Index<'a> {
    fn file(dirs: &Dirs, suffix: &str) -> PathBuf {
        dirs.state_dir()
            .join(format!("journal-index-1.sqlite{suffix}"))
    }

    pub fn discard(dirs: &Dirs) -> io::Result<()> {
        for suffix in ["", "-wal", "-shm"] {
            let file = Self::file(dirs, suffix);
            storage::remove_if_present(&file).or_else(|_| storage::set_aside(&file).map(drop))?;
        }
        Ok(())
    }

    /// Checks the index's own structure, and changes nothing in it.
    pub fn check(dirs: &Dirs) -> io::Result<()> {
        let file = Self::file(dirs, "");
        let opened = storage::if_present(storage::open_regular(&file));
        if opened
            .map_err(|error| storage::unusable(&file, error))?
            .is_none()
        {
            return Ok(());
        }
        let verdict = Connection::open(&file).and_then(|database| {
            database.busy_timeout(storage::LOCK_TIMEOUT)?;
            database.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
        });
        match verdict {
            Ok(verdict) if verdict == "ok" => Ok(()),
            Ok(_) => Err(storage::unusable(&file, io::Error::other("it is damaged"))),
            Err(error) => Err(storage::unusable(&file, io::Error::other(error))),
        }
    }

    /// Up to date with the journal.
    pub fn open(dirs: &'a Dirs) -> io::Result<Self> {
        Journal {
            dirs,
            retention: None,
        }
        .settle()?;
        // Another reader may be indexing a large journal.
        let _lock = storage::lock_within(&Self::file(dirs, ""), INDEXING_TIMEOUT)?;
        match Self::caught_up(dirs) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Self::discard(dirs).and_then(|()| Self::caught_up(dirs))
            }
            index => index,
        }
    }

    fn caught_up(dirs: &'a Dirs) -> io::Result<Self> {
        // SQLite would make it readable by others. Its side files take this one's mode.
        if !Self::file(dirs, "").exists() {
            storage::write_cache(&Self::file(dirs, ""), b"")?;
        }
        let database = Connection::open(Self::file(dirs, "")).map_err(failed)?;
        database.busy_timeout(INDEXING_TIMEOUT).map_err(failed)?;
        if database
            .pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))
            .map_err(failed)?
            == 0
        {
            database.execute_batch(SCHEMA).map_err(failed)?;
        }
        database
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768")
            .map_err(failed)?;
        let mut index = Self { dirs, database };
        let firsts = segments::list(dirs)?;
        index
            .forget_before(firsts.first().map_or(i64::MAX, |oldest| *oldest as i64))
            .map_err(failed)?;
        firsts
            .into_iter()
            .try_for_each(|first| index.take_in(first))?;
        Ok(index)
    }

    fn forget_before(&mut self, oldest: i64) -> rusqlite::Result<()> {
        if self
            .database
            .prepare("SELECT 1 FROM segments WHERE first < ?")?
            .exists([oldest])?
        {
            let batch = self.database.transaction()?;
            batch.execute(
                "DELETE FROM touches WHERE record <= (SELECT max(id) FROM records WHERE segment < ?)",
                [oldest],
            )?;
            batch.execute("DELETE FROM records WHERE segment < ?", [oldest])?;
            batch.execute("DELETE FROM segments WHERE first < ?", [oldest])?;
            let used = "SELECT path FROM touches UNION SELECT project FROM records UNION SELECT session FROM records UNION SELECT verdict FROM records";
            batch.execute(&format!("DELETE FROM names WHERE id NOT IN ({used})"), [])?;
            batch.commit()?;
        }
        Ok(())
    }

    fn take_in(&mut self, first: u64) -> io::Result<()> {
        let file = segments::open(self.dirs, first)?;
        let known = self
            .database
            .prepare_cached("SELECT length, last_line FROM segments WHERE first = ?")
            .and_then(|mut query| {
                query
                    .query_row([first as i64], |row| {
                        Ok((row.get::<_, i64>(0)? as u64, row.get::<_, Vec<u8>>(1)?))
                    })
                    .optional()
            });
        let (mut length, mut last_line) = known.map_err(failed)?.unwrap_or_default();
        let mut there = vec![0; last_line.len()];
        if file
            .read_exact_at(&mut there, length.saturating_sub(last_line.len() as u64))
            .is_err()
            || there != last_line
        {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the journal changed under its index",
            ));
        }
        if file.metadata()?.len() == length {
            return Ok(());
        }
        let batch = self
            .database
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map_err(failed)?;
        let mut names = HashMap::new();
        segments::each_line(&file, length, &mut |start, line| {
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            length = start + line.len() as u64;
            line.clone_into(&mut last_line);
            let record = Record::parse(line).filter(|record| record.entry.seal.is_none());
            record.map_or(Ok(()), |record| {
                insert(
                    &batch,
                    &mut names,
                    &record,
                    [first, start, line.len() as u64],
                )
                .map_err(failed)
            })
        })?;
        batch
            .execute(
                "REPLACE INTO segments VALUES (?, ?, ?)",
                params![first as i64, length as i64, last_line],
            )
            .map_err(failed)?;
        batch.commit().map_err(failed)
    }

    /// Where the indexed records end: a segment, and an offset in it.
    pub fn end(&self) -> io::Result<(u64, u64)> {
        let newest = self.database.query_row(
            "SELECT first, length FROM segments ORDER BY first DESC",
            [],
            |row| Ok((row.get::<_, i64>(0)? as u64, row.get::<_, i64>(1)? as u64)),
        );
        Ok(newest.optional().map_err(failed)?.unwrap_or_default())
    }

    /// The newest first.
    pub fn each(
        &self,
        filter: &Filter,
        visit: &mut dyn FnMut(Record) -> io::Result<()>,
    ) -> io::Result<()> {
        let (sql, values) = self.select(filter).map_err(failed)?;
        let mut query = self.database.prepare(&sql).map_err(failed)?;
        let place = |row: &rusqlite::Row| {
            Ok([row.get::<_, i64>(0)?, row.get(1)?, row.get(2)?].map(|number| number as u64))
        };
        let mut files = HashMap::new();
        let mut left = filter.limit.unwrap_or(u64::MAX);
        for row in query
            .query_map(params_from_iter(values), place)
            .map_err(failed)?
        {
            let [segment, start, length] = row.map_err(failed)?;
            let file = match files.entry(segment) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    new.insert(storage::if_present(segments::open(self.dirs, segment))?)
                }
            };
            // Retention has removed the segment since it was indexed.
            let Some(file) = file else { continue };
            let mut line = vec![0; length.min(4 << 20) as usize];
            file.read_exact_at(&mut line, start)?;
            if let Some(record) =
                Record::parse(&line).filter(|record| left > 0 && filter.takes(record))
            {
                visit(record)?;
                left -= 1;
            }
            if left == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Narrows the search by the most selective index. `Filter::takes` has the last word.
    fn select(&self, filter: &Filter) -> rusqlite::Result<(String, Vec<Value>)> {
        const NAMED: &str = "(SELECT id FROM names WHERE name = ?)";
        let bounds = [filter.since.unwrap_or(0), filter.until.unwrap_or(u64::MAX)];
        let mut values =
            Vec::from(bounds.map(|time| Value::from(time.min(i64::MAX as u64) as i64)));
        let mut sessions = None;
        if let Some(start) = &filter.session {
            let mut query = self
                .database
                .prepare("SELECT id FROM names WHERE name >= ?1 AND name < ?1 || char(1114111)")?;
            let ids = query.query_map([start], |row| Ok(row.get::<_, i64>(0)?.to_string()))?;
            sessions = Some(ids.collect::<Result<Vec<_>, _>>()?).map(|ids| {
                if ids.is_empty() {
                    "0".into()
                } else {
                    ids.join(",")
                }
            });
        }
        // A folder at or above a project's root has no rows of its own.
        let above_projects = |path: &&String| {
            let query = "SELECT 1 FROM names WHERE name >= ?1 AND name < ?1 || '0' AND (name = ?1 OR name > ?1 || '/') AND EXISTS (SELECT 1 FROM records INDEXED BY by_project WHERE project = names.id)";
            self.database
                .prepare(query)
                .and_then(|mut query| query.exists([path.trim_end_matches('/')]))
                .unwrap_or(true)
        };
        // A session is few records, which `Filter::takes` sorts out sooner than a busy folder's rows could be.
        let path = filter
            .path
            .as_ref()
            .filter(|path| sessions.is_none() && !above_projects(path))
            .cloned();
        let is_rare = filter
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict != "pass");
        let (source, order) = match () {
            () if sessions.is_some() => {
                ("records r INDEXED BY by_session", "r.time DESC, r.id DESC")
            }
            () if path.is_some() => (
                "touches t CROSS JOIN records r NOT INDEXED ON r.id = t.record",
                "t.time DESC, t.record DESC",
            ),

            () if filter.project.is_some() && !is_rare => {
                ("records r INDEXED BY by_project", "r.time DESC, r.id DESC")
            }
            () if filter.verdict.is_some() => {
                ("records r INDEXED BY by_verdict", "r.time DESC, r.id DESC")
            }
            () => ("records r INDEXED BY by_time", "r.time DESC, r.id DESC"),
        };
        let mut sql = format!(
            "SELECT segment, start, length FROM {source} WHERE {}.time BETWEEN ? AND ?",
            &order[..1]
        );
        sql.extend(sessions.map(|ids| format!(" AND session IN ({ids})")));
        for (column, name) in [
            ("path", &path),
            ("project", &filter.project),
            ("verdict", &filter.verdict),
        ] {
            if let Some(name) = name {
                sql += &format!(" AND {column} = {NAMED}");
                values.push(name.clone().into());
            }
        }
        Ok((format!("{sql} ORDER BY {order}"), values))
    }
}

fn insert(
    batch: &Connection,
    names: &mut HashMap<String, i64>,
    record: &Record,
    place: [u64; 3],
) -> rusqlite::Result<()> {
    let mut id_of = |name: &str| -> rusqlite::Result<i64> {
        if let Some(id) = names.get(name) {
            return Ok(*id);
        }
        let upsert = "INSERT INTO names (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING id";
        let id = batch
            .prepare_cached(upsert)?
            .query_row([name], |row| row.get(0))?;
        names.insert(name.to_owned(), id);
        Ok(id)
    };
    let (entry, [segment, start, length]) = (&record.entry, place.map(|number| number as i64));
    let row = [
        entry.time as i64,
        id_of(&entry.project)?,
        id_of(&entry.session)?,
        id_of(&entry.verdict)?,
        segment,
        start,
        length,
    ];
    let id = batch
        .prepare_cached("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(row)?;
    let below_project = |folder: &&Path| !Path::new(&entry.project).starts_with(folder);
    let paths = entry.paths.iter().flat_map(|touched| {
        Path::new(&touched.path)
            .ancestors()
            .take_while(below_project)
    });
    for path in paths.collect::<BTreeSet<_>>() {
        batch
            .prepare_cached("INSERT INTO touches VALUES (?, ?, ?)")?
            .execute([id_of(&path.to_string_lossy())?, row[0], id])?;
    }
    Ok(())
}
