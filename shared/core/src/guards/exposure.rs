//! Marks the conversations that hold a secret which no hook could replace.
//!
//! Some hosts keep such a result and send it with the next prompt. So the session is marked, its
//! next prompt is refused once, and its background notices are dropped until the person sends a
//! prompt again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hookward_support::digest::sha256_hex;
use hookward_support::text::{printable, shortened};
use serde::{Deserialize, Serialize};

use crate::hosts::Host;
use crate::journal::alerts;
use crate::journal::alerts::Severity;
use crate::repo::project::Project;
use crate::storage::dirs::Dirs;
use crate::storage::{self, if_present};

const MAX_SHOWN_CHARS: usize = 600;

/// What is said of a mark that cannot be read.
const UNKNOWN_SECRET: &str = "a secret";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// What each one is. Never a value.
    secrets: BTreeSet<String>,
}

/// How far the person has been told of an exposure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The person has not yet had a prompt refused.
    Pending,
    /// One prompt was refused, so the next goes through.
    Told,
}

/// The mark of one session. Its stage is in the file's name, so that it can move on even when the
/// disk is full.
pub struct Exposure<'a> {
    dirs: &'a Dirs,
    name: String,
}

impl<'a> Exposure<'a> {
    /// Returns a handle to a session's mark, which need not exist.
    pub fn of(dirs: &'a Dirs, session: &str) -> Self {
        // The id comes from the input, so only its hash goes into a path.
        Self {
            dirs,
            name: sha256_hex(session.as_bytes())[..32].to_owned(),
        }
    }

    fn folder(&self) -> PathBuf {
        self.dirs.state_dir().join("exposures")
    }

    fn file(&self, stage: Stage) -> PathBuf {
        let ending = match stage {
            Stage::Pending => "json",
            Stage::Told => "told.json",
        };
        self.folder().join(format!("{}.{ending}", self.name))
    }

    /// Marks the session, and raises an alert on the secrets that have none of their own. Returns a
    /// sentence for each of the two that failed.
    #[must_use]
    pub fn report(
        &self,
        host: Host,
        project: &Project,
        secrets: &[String],
        without_alert: &[String],
    ) -> String {
        let mut failures = String::new();
        if let Err(error) = self.mark(secrets) {
            failures +=
                &format!(" The next prompt cannot be held back, so type /clear first: {error}.");
        }
        if without_alert.is_empty() {
            return failures;
        }
        let message = format!(
            "A {} conversation holds {}, which could not be redacted. If the conversation went \
             on, rotate it.",
            host.title(),
            without_alert.join("; ")
        );
        if let Err(error) =
            alerts::raise(self.dirs, project.main_root(), Severity::Critical, &message)
        {
            failures += &format!(" No alert can be raised: {error}.");
        }
        failures
    }

    fn mark(&self, secrets: &[String]) -> io::Result<()> {
        let file = self.file(Stage::Pending);
        if self.folder().is_file() {
            fs::remove_file(self.folder())?;
        }
        // Hooks of parallel calls take turns. Without the lock a name may be lost, but the mark is
        // still made.
        let _lock = storage::lock(&self.folder());
        let mut record = match storage::read_json::<Record>(&file) {
            Ok(record) => record,
            Err(_) => remove(&file).map(|()| Record::default())?,
        };
        record.secrets.extend(secrets.iter().cloned());
        // An empty file needs no space, and marks the session all the same.
        storage::write_json(&file, &record).or_else(|_| storage::write_cache(&file, b""))
    }

    /// Returns the mark's stage, or `None` if the session is not marked.
    pub fn stage(&self) -> io::Result<Option<Stage>> {
        for stage in [Stage::Pending, Stage::Told] {
            if if_present(self.file(stage).symlink_metadata())?.is_some() {
                return Ok(Some(stage));
            }
        }
        Ok(None)
    }

    /// Says what the conversation holds, for a message.
    pub fn describe(&self, stage: Stage) -> String {
        match storage::read_json::<Record>(&self.file(stage)) {
            Ok(Record { secrets }) if !secrets.is_empty() => printable(&shortened(
                &Vec::from_iter(secrets).join("; "),
                MAX_SHOWN_CHARS,
            )),
            _ => UNKNOWN_SECRET.to_owned(),
        }
    }

    /// Records that a prompt has been refused.
    pub fn mark_told(&self) -> io::Result<()> {
        remove(&self.file(Stage::Told))?;
        fs::rename(self.file(Stage::Pending), self.file(Stage::Told))
    }

    /// Removes the mark.
    pub fn clear(&self) -> io::Result<()> {
        remove(&self.file(Stage::Pending))?;
        remove(&self.file(Stage::Told))
    }
}

/// Removes a mark, or a folder that stands in its place.
fn remove(path: &Path) -> io::Result<()> {
    match if_present(path.symlink_metadata())? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path),
        Some(_) => storage::remove_if_present(path),
        None => Ok(()),
    }
}
