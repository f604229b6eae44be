//! Finding the journal's records through the index.

use std::collections::{HashMap, hash_map};
use std::io;
use std::path::Path;

use hookward_core::journal::{Record, segments};
use hookward_core::storage;
use hookward_sys::fs::read_exact_at;
use rusqlite::types::Value;
use rusqlite::{OptionalExtension, params_from_iter};

use super::{Index, Location, index_error, unsigned};

/// A damaged index must not make us allocate more than this for a line.
const MAX_LINE_BYTES: u64 = 4 << 20;

/// The conditions that a record must meet. The default matches every record.
#[derive(Default)]
pub struct Filter {
    /// The earliest time, in milliseconds since 1970.
    pub since: Option<u64>,
    /// The latest time, in milliseconds since 1970.
    pub until: Option<u64>,
    /// The root of the project.
    pub project: Option<String>,
    /// A session's id, or the start of one.
    pub session: Option<String>,
    /// A file that the call accessed, or a folder above one.
    pub path: Option<String>,
    pub verdict: Option<String>,
    /// The number of records after which to stop.
    pub limit: Option<u64>,
}

impl Filter {
    /// Tells whether a record meets the conditions. The journal's own signatures never do.
    pub fn matches(&self, record: &Record) -> bool {
        let entry = &record.entry;
        let accesses = |folder: &String| {
            let mut paths = entry.paths.iter();
            paths.any(|accessed| Path::new(&accessed.path).starts_with(folder))
        };
        let is_in_session = |start: &String| entry.session.starts_with(start);
        entry.seal.is_none()
            && self.since.is_none_or(|since| entry.time >= since)
            && self.until.is_none_or(|until| entry.time <= until)
            && self
                .project
                .as_ref()
                .is_none_or(|root| *root == entry.project)
            && self
                .verdict
                .as_ref()
                .is_none_or(|name| *name == entry.verdict)
            && self.session.as_ref().is_none_or(is_in_session)
            && self.path.as_ref().is_none_or(accesses)
    }
}

/// The SQL index that drives a query.
#[derive(Clone, Copy)]
enum Plan {
    Session,
    Path,
    Project,
    Verdict,
    Time,
}

impl Plan {
    /// Chooses the most selective index. `path` is the filter's, if the index can be used for it.
    fn choose(filter: &Filter, path: Option<&String>) -> Self {
        let wants_rare_verdict = filter.verdict.as_ref().is_some_and(|name| name != "pass");
        if filter.session.is_some() {
            Self::Session
        } else if path.is_some() {
            Self::Path
        } else if filter.project.is_some() && !wants_rare_verdict {
            Self::Project
        } else if filter.verdict.is_some() {
            Self::Verdict
        } else {
            Self::Time
        }
    }

    fn tables(self) -> &'static str {
        match self {
            Self::Session => "records r INDEXED BY by_session",
            Self::Path => "touches t CROSS JOIN records r NOT INDEXED ON r.id = t.record",
            Self::Project => "records r INDEXED BY by_project",
            Self::Verdict => "records r INDEXED BY by_verdict",
            Self::Time => "records r INDEXED BY by_time",
        }
    }

    /// Returns the columns that hold a record's time and its id in the driving table.
    fn order_columns(self) -> (&'static str, &'static str) {
        match self {
            Self::Path => ("t.time", "t.record"),
            _ => ("r.time", "r.id"),
        }
    }
}

impl Index<'_> {
    /// Returns where the indexed records end: a segment, and an offset in it.
    pub fn end(&self) -> io::Result<(u64, u64)> {
        let newest = self.database.query_row(
            "SELECT first, length FROM segments ORDER BY first DESC",
            [],
            |row| Ok((unsigned(row, 0)?, unsigned(row, 1)?)),
        );
        Ok(newest.optional().map_err(index_error)?.unwrap_or_default())
    }

    /// Visits the records that match a filter, the newest first.
    pub fn each(
        &self,
        filter: &Filter,
        visit: &mut dyn FnMut(Record) -> io::Result<()>,
    ) -> io::Result<()> {
        let (sql, values) = self.candidates_sql(filter).map_err(index_error)?;
        let mut select = self.database.prepare(&sql).map_err(index_error)?;
        let locations = select.query_map(params_from_iter(values), location_in);
        let mut files = HashMap::new();
        let mut remaining = filter.limit.unwrap_or(u64::MAX);
        for location in locations.map_err(index_error)? {
            if remaining == 0 {
                break;
            }
            let location = location.map_err(index_error)?;
            let file = match files.entry(location.segment) {
                hash_map::Entry::Occupied(entry) => entry.into_mut(),
                hash_map::Entry::Vacant(entry) => {
                    let opened = segments::open(self.dirs, location.segment);
                    entry.insert(storage::if_present(opened)?)
                }
            };
            // Retention may have removed the segment since it was indexed.
            let Some(file) = file else { continue };
            let mut line = vec![0; location.length.min(MAX_LINE_BYTES) as usize];
            read_exact_at(file, &mut line, location.start)?;
            if let Some(record) = Record::parse(&line).filter(|record| filter.matches(record)) {
                visit(record)?;
                remaining -= 1;
            }
        }
        Ok(())
    }

    /// Returns a query for the locations of all records that may match, with its parameters.
    /// [`Filter::matches`] has the last word.
    fn candidates_sql(&self, filter: &Filter) -> rusqlite::Result<(String, Vec<Value>)> {
        // A session has few records, and reading them is faster than reading a busy folder's rows.
        let path = filter.path.as_ref();
        let path = path.filter(|path| filter.session.is_none() && !self.contains_a_project(path));
        let plan = Plan::choose(filter, path);
        let (time, id) = plan.order_columns();
        let mut sql = format!(
            "SELECT segment, start, length FROM {} WHERE {time} BETWEEN ? AND ?",
            plan.tables()
        );
        let bounds = [filter.since.unwrap_or(0), filter.until.unwrap_or(u64::MAX)];
        let bounds = bounds.map(|time| Value::from(i64::try_from(time).unwrap_or(i64::MAX)));
        let mut values = Vec::from(bounds);
        if let Some(start) = &filter.session {
            sql += &format!(" AND session IN ({})", self.names_starting_with(start)?);
        }
        for (column, name) in [
            ("path", path),
            ("project", filter.project.as_ref()),
            ("verdict", filter.verdict.as_ref()),
        ] {
            if let Some(name) = name {
                sql += &format!(" AND {column} = (SELECT id FROM names WHERE name = ?)");
                values.push(name.clone().into());
            }
        }
        Ok((format!("{sql} ORDER BY {time} DESC, {id} DESC"), values))
    }

    /// Returns the ids of the names that start with a text, as a list for SQL's `IN`.
    fn names_starting_with(&self, start: &str) -> rusqlite::Result<String> {
        // 1114111 is the highest code point.
        let select = "SELECT id FROM names WHERE name >= ?1 AND name < ?1 || char(1114111)";
        let mut select = self.database.prepare(select)?;
        let ids = select.query_map([start], |row| Ok(unsigned(row, 0)?.to_string()))?;
        let ids = ids.collect::<rusqlite::Result<Vec<_>>>()?;
        // No name has the id 0. With an empty list, SQLite could not use the index it is given.
        Ok(if ids.is_empty() {
            "0".into()
        } else {
            ids.join(",")
        })
    }

    /// Tells whether a folder is a project's root or above one, and so has no rows in `touches`. In
    /// doubt it says so, which only makes the query slower.
    fn contains_a_project(&self, folder: &str) -> bool {
        // `0` is the character after `/`.
        let select = "
            SELECT 1 FROM names
            WHERE name >= ?1 AND name < ?1 || '0' AND (name = ?1 OR name > ?1 || '/')
            AND EXISTS (SELECT 1 FROM records INDEXED BY by_project WHERE project = names.id)";
        self.database
            .prepare(select)
            .and_then(|mut select| select.exists([folder.trim_end_matches('/')]))
            .unwrap_or(true)
    }
}

fn location_in(row: &rusqlite::Row) -> rusqlite::Result<Location> {
    Ok(Location {
        segment: unsigned(row, 0)?,
        start: unsigned(row, 1)?,
        length: unsigned(row, 2)?,
    })
}
