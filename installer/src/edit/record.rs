//! The installer's record of each file that it edited, from which it takes out exactly its edits.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hookward_core::hosts::addition::Addition;
use hookward_core::hosts::format::read_if_present;
use hookward_core::hosts::hooks::Bins;
use hookward_core::hosts::paths::HostPaths;
use hookward_core::storage::{self, StoredPath};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::undo::Undo;

const VERSION: u64 = 1;

/// What the installer has done to one file.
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
    /// Returns the record of a file that has not been edited yet.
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

/// Why something other than a hook's entry was added. Each is replaced or removed as a whole.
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
    /// A host's trust in the hooks of the named file.
    Trust(String),
    /// The permission rule for shell-guard's line, on behalf of the named install.
    Wrapper(String),
}

/// The folder of records that belongs to one copy of the programs.
pub struct Records {
    pub folder: PathBuf,
    /// It is left out of the names, so that a staged install can be undone where it is deployed.
    prefix: PathBuf,
}

impl Records {
    /// Returns the records of personal or of managed installs.
    pub fn of(paths: &HostPaths, bins: Bins) -> Self {
        let prefix = if bins == Bins::Managed {
            super::resolve(&paths.prefix)
        } else {
            "/".into()
        };
        Self {
            folder: paths.state_dir(bins).join("installs"),
            prefix,
        }
    }

    fn path(&self, file: &Path) -> PathBuf {
        let deployed = Path::new("/").join(file.strip_prefix(&self.prefix).unwrap_or(file));
        self.folder
            .join(storage::name_for(&deployed))
            .with_extension("json")
    }

    /// Returns a file's record. A damaged one counts as absent, since the hooks' entries can be
    /// told from the person's own without it.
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

    /// Tells whether a file's record is there but cannot be read.
    pub fn is_damaged(&self, file: &Path) -> bool {
        matches!(read(&self.path(file)), Stored::Damaged)
    }

    /// Stores a file's record, or deletes it if `record` is `None`.
    pub fn store(&self, file: &Path, record: Option<&Record>) -> Result<()> {
        let path = self.path(file);
        if self.is_damaged(file) {
            storage::set_aside(&path)?;
        }
        if self.load(file)?.as_ref() == record {
            return Ok(());
        }
        let stored = match record {
            Some(record) => {
                self.create_staged_parent()?;
                storage::write_private(&path, &serde_json::to_vec(record)?)
            }
            None => storage::remove_if_present(&path),
        };
        Ok(stored.map_err(|error| storage::unwritable(&path, error))?)
    }

    /// Creates a staged `/var/lib` that everyone may enter. The folders below it stay private.
    fn create_staged_parent(&self) -> io::Result<()> {
        match self.folder.ancestors().nth(2) {
            Some(parent) if self.prefix != Path::new("/") => super::create_folders(parent, 0o755),
            _ => Ok(()),
        }
    }

    /// Returns the files that were given hooks and are still there.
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
    let text = match read_if_present(path) {
        Ok(Some(text)) => text,
        Ok(None) => return Stored::Absent,
        Err(_) => return Stored::Damaged,
    };
    let Ok(tree) = serde_json::from_str::<Value>(&text) else {
        return Stored::Damaged;
    };
    if tree["version"].as_u64() > Some(VERSION) {
        return Stored::Newer;
    }
    serde_json::from_value(tree).map_or(Stored::Damaged, Stored::Record)
}
