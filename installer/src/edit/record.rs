//! What the installer remembers about each file it edited, so that it can take out exactly that.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hookward_core::storage::{self, StoredPath};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::read_if_present;
use super::undo::Undo;
use crate::hooks::Bins;
use crate::paths::HostPaths;

const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    pub file: StoredPath,
    /// Whether the file was there before the first install.
    pub existed: bool,
    /// How many of the folders above it were not.
    pub new_folders: usize,
    pub has_hooks: bool,
    pub added: Vec<(Purpose, Addition)>,
    pub undo: Option<Undo>,
}

impl Record {
    pub fn new(file: &Path, existed: bool) -> Self {
        let new_folders = file
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.exists())
            .count();
        let file = file.into();
        Self {
            version: VERSION,
            file,
            existed,
            new_folders,
            has_hooks: false,
            added: Vec::new(),
            undo: None,
        }
    }
}

/// Why something other than a hook entry was added. Each purpose is replaced or removed as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// Keeps the named file out of git.
    Exclude(String),
    Managed,
    NativeRules,
    /// Points Claude Code at the synced notes.
    Memory,
    /// The store's MCP server.
    Tools,
    /// Codex's trust in the hooks of the named file.
    Trust(String),
}

/// A value and the keys that lead to it. Unlike a hook entry, it does not show whose it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Addition {
    /// An element of a list.
    Item(Vec<String>, Value),
    /// A setting that gives way to one that is there.
    Default(Vec<String>, Value),
    /// A setting that replaces one that is there.
    Forced(Vec<String>, Value),
}

impl Addition {
    pub fn item(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Item(owned(keys), value.into())
    }

    pub fn default(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Default(owned(keys), value.into())
    }

    pub fn forced(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Forced(owned(keys), value.into())
    }
}

fn owned(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| key.to_string()).collect()
}

pub struct Records {
    pub folder: PathBuf,
    /// Left out of the names, so that a staged install can be undone where it is deployed.
    prefix: PathBuf,
}

impl Records {
    pub fn of(site: &HostPaths, bins: Bins) -> Self {
        let prefix = if bins == Bins::Managed {
            super::resolve(&site.prefix)
        } else {
            "/".into()
        };
        Self {
            folder: site.state_dir(bins).join("installs"),
            prefix,
        }
    }

    fn path(&self, file: &Path) -> PathBuf {
        let deployed = Path::new("/").join(file.strip_prefix(&self.prefix).unwrap_or(file));
        self.folder
            .join(storage::name_for(&deployed))
            .with_extension("json")
    }

    /// `None` also for a damaged record: without one, the hook entries can still be told from the person's own.
    pub fn load(&self, file: &Path) -> Result<Option<Record>> {
        match read(&self.path(file)) {
            Stored::Record(record) => Ok(Some(record)),
            Stored::Absent | Stored::Damaged => Ok(None),
            Stored::Newer => {
                bail!(
                    "a newer Hookward wrote the record of edits to {}; upgrade this one",
                    file.display()
                )
            }
        }
    }

    pub fn is_damaged(&self, file: &Path) -> bool {
        matches!(read(&self.path(file)), Stored::Damaged)
    }

    pub fn store(&self, file: &Path, record: Option<&Record>) -> Result<()> {
        let path = self.path(file);
        if self.is_damaged(file) {
            storage::set_aside(&path)?;
        }
        let stored = match record {
            _ if self.load(file)?.as_ref() == record => Ok(()),
            Some(record) => {
                // Others need to pass through a new /var/lib; our own folders below it stay private.
                let above = self
                    .folder
                    .ancestors()
                    .nth(2)
                    .filter(|_| self.prefix != Path::new("/"));
                above.map_or(Ok(()), |above| super::create_folders(above, 0o755))?;
                storage::write_private(&path, &serde_json::to_vec(record)?)
            }
            None => storage::remove_if_present(&path),
        };
        Ok(stored.map_err(|error| storage::unwritable(&path, error))?)
    }

    /// The files that were given hooks and are still there.
    pub fn files_with_hooks(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in storage::list(&self.folder)? {
            if let Stored::Record(record) = read(&path)
                && record.has_hooks
                && record.file.0.exists()
                && !storage::is_set_aside(&path)
            {
                files.push(record.file.0);
            }
        }
        files.sort();
        Ok(files)
    }
}

/// What is in a record's place.
enum Stored {
    Absent,
    Record(Record),
    Damaged,
    Newer,
}

fn read(path: &Path) -> Stored {
    let tree: Value =
        match read_if_present(path).map(|text| text.map(|text| serde_json::from_str(&text))) {
            Ok(None) => return Stored::Absent,
            Ok(Some(Ok(tree))) => tree,
            Ok(Some(Err(_))) | Err(_) => return Stored::Damaged,
        };
    if tree["version"].as_u64() > Some(VERSION) {
        return Stored::Newer;
    }
    serde_json::from_value(tree).map_or(Stored::Damaged, Stored::Record)
}
