//! Bringing the index up to date with the journal.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::Path;

use hookward_core::journal::{Entry, Record, segments};
use hookward_sys::fs::read_exact_at;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::{Index, Location, index_error, unsigned};

/// How much of a segment is indexed.
#[derive(Default)]
struct Progress {
    length: u64,
    last_line: Vec<u8>,
}

impl Progress {
    fn read(database: &Connection, segment: u64) -> rusqlite::Result<Self> {
        let select = "SELECT length, last_line FROM segments WHERE first = ?";
        let mut select = database.prepare_cached(select)?;
        let progress = select.query_row([segment as i64], |row| {
            Ok(Self {
                length: unsigned(row, 0)?,
                last_line: row.get(1)?,
            })
        });
        Ok(progress.optional()?.unwrap_or_default())
    }

    fn write(&self, database: &Connection, segment: u64) -> rusqlite::Result<()> {
        let values = params![segment as i64, self.length as i64, self.last_line];
        database.execute("REPLACE INTO segments VALUES (?, ?, ?)", values)?;
        Ok(())
    }

    /// Tells whether the last indexed line is still where it was.
    fn matches(&self, file: &File) -> bool {
        let mut found = vec![0; self.last_line.len()];
        let start = self.length.saturating_sub(found.len() as u64);
        read_exact_at(file, &mut found, start).is_ok() && found == self.last_line
    }
}

impl Index<'_> {
    /// Drops the segments that retention has removed, and indexes all new lines.
    pub(super) fn update(&mut self) -> io::Result<()> {
        let segments = segments::list(self.dirs)?;
        let oldest = segments.first().map_or(i64::MAX, |oldest| *oldest as i64);
        self.drop_segments_before(oldest).map_err(index_error)?;
        for segment in segments {
            self.index_new_lines(segment)?;
        }
        Ok(())
    }

    fn drop_segments_before(&mut self, oldest: i64) -> rusqlite::Result<()> {
        let select = "SELECT 1 FROM segments WHERE first < ?";
        if !self.database.prepare(select)?.exists([oldest])? {
            return Ok(());
        }
        let transaction = self.database.transaction()?;
        for delete in [
            "DELETE FROM touches WHERE record <= (SELECT max(id) FROM records WHERE segment < ?)",
            "DELETE FROM records WHERE segment < ?",
            "DELETE FROM segments WHERE first < ?",
        ] {
            transaction.execute(delete, [oldest])?;
        }
        transaction.execute(
            "DELETE FROM names WHERE id NOT IN (
                SELECT path FROM touches UNION SELECT project FROM records
                UNION SELECT session FROM records UNION SELECT verdict FROM records
            )",
            [],
        )?;
        transaction.commit()
    }

    fn index_new_lines(&mut self, segment: u64) -> io::Result<()> {
        let file = segments::open(self.dirs, segment)?;
        let mut progress = Progress::read(&self.database, segment).map_err(index_error)?;
        if !progress.matches(&file) {
            let message = "the journal changed under its index";
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        if file.metadata()?.len() == progress.length {
            return Ok(());
        }
        let transaction = self
            .database
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map_err(index_error)?;
        let mut inserter = Inserter {
            database: &transaction,
            name_ids: HashMap::new(),
        };
        segments::each_line(&file, progress.length, &mut |start, line| {
            // A hook may be in the middle of writing the last line.
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            let length = line.len() as u64;
            progress.length = start + length;
            line.clone_into(&mut progress.last_line);
            let location = Location {
                segment,
                start,
                length,
            };
            inserter.insert_line(line, &location).map_err(index_error)
        })?;
        progress.write(&transaction, segment).map_err(index_error)?;
        transaction.commit().map_err(index_error)
    }
}

/// Adds records within one transaction.
struct Inserter<'a> {
    database: &'a Connection,
    name_ids: HashMap<String, i64>,
}

impl Inserter<'_> {
    /// Returns the id of a text in the table `names`, adding it if it is new.
    fn name_id(&mut self, name: &str) -> rusqlite::Result<i64> {
        if let Some(id) = self.name_ids.get(name) {
            return Ok(*id);
        }
        let upsert = "INSERT INTO names (name) VALUES (?) \
                      ON CONFLICT DO UPDATE SET name = name RETURNING id";
        let mut upsert = self.database.prepare_cached(upsert)?;
        let id = upsert.query_row([name], |row| row.get(0))?;
        self.name_ids.insert(name.to_owned(), id);
        Ok(id)
    }

    /// Indexes a line, unless it is damaged or is one of the journal's own signatures.
    fn insert_line(&mut self, line: &[u8], location: &Location) -> rusqlite::Result<()> {
        let entry = match Record::parse(line) {
            Some(record) if record.entry.seal.is_none() => record.entry,
            _ => return Ok(()),
        };
        let time = entry.time as i64;
        let row = [
            time,
            self.name_id(&entry.project)?,
            self.name_id(&entry.session)?,
            self.name_id(&entry.verdict)?,
            location.segment as i64,
            location.start as i64,
            location.length as i64,
        ];
        let insert = "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
        let record_id = self.database.prepare_cached(insert)?.insert(row)?;
        for path in paths_and_folders(&entry) {
            let row = [self.name_id(&path.to_string_lossy())?, time, record_id];
            let insert = "INSERT INTO touches VALUES (?, ?, ?)";
            self.database.prepare_cached(insert)?.execute(row)?;
        }
        Ok(())
    }
}

/// Returns an entry's paths and their ancestors, without the project's root and what is above it.
fn paths_and_folders(entry: &Entry) -> BTreeSet<&Path> {
    let project = Path::new(&entry.project);
    let mut paths = BTreeSet::new();
    for accessed in &entry.paths {
        let ancestors = Path::new(&accessed.path).ancestors();
        paths.extend(ancestors.take_while(|folder| !project.starts_with(folder)));
    }
    paths
}
