//! Building a store anew, which is how it is salvaged, compacted, re-indexed or encrypted.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_core::storage;
use hookward_core::storage::cipher::Key;
use rusqlite::backup::{Backup, StepResult};
use serde::Serialize;

use super::Depth;
use crate::database::{FILE, connect};
use crate::head::Head;
use crate::pages::Problems;
use crate::{ErrorKind, IndexKind, Store, fail, health};

const COPY_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// The new store is always built in this folder, so that each run removes what a killed one left.
const SCRATCH_FOLDER: &str = "rebuilding";

/// What a rewrite changes. The default only salvages what can be read.
#[derive(Default)]
pub struct Rewrite<'a> {
    /// The kind of index to change to.
    pub index: Option<IndexKind>,
    /// The passphrase to encrypt a plain store with.
    pub passphrase: Option<&'a str>,
    /// Whether to leave out deprecated, rejected and superseded records.
    pub drops_obsolete: bool,
    /// A folder for a copy of the store as it was.
    pub archive: Option<&'a Path>,
    /// Whether to count only, and change nothing.
    pub dry_run: bool,
}

/// The outcome of a rewrite.
#[derive(Default, Serialize)]
pub struct Rewritten {
    /// Whether the store was replaced, which a dry run does not do.
    pub applied: bool,
    pub kept: u64,
    pub dropped: u64,
    /// What could not be read, and so is not in the store any more.
    pub lost: Vec<String>,
    /// The store as it was: the archive, or a copy that was kept because of damage.
    pub copy: Option<PathBuf>,
}

/// What a first reading of the old store found.
struct Plan {
    head: Head,
    kept: u64,
    dropped_ids: BTreeSet<u64>,
    lost: Vec<String>,
}

impl Store {
    /// Builds a new store from all that can be read, checks it, and only then replaces this one.
    pub fn rewrite(&self, options: &Rewrite) -> Result<Rewritten> {
        let _lock = self.lock()?;
        let plan = self.plan_rewrite(options)?;
        let copy = if options.dry_run {
            None
        } else {
            self.apply_rewrite(options, &plan)?
        };
        Ok(Rewritten {
            applied: !options.dry_run,
            kept: plan.kept,
            dropped: plan.dropped_ids.len() as u64,
            lost: plan.lost,
            copy,
        })
    }

    fn plan_rewrite(&self, options: &Rewrite) -> Result<Plan> {
        let head = self.head()?;
        let mut problems = Problems::default();
        let mut dropped_ids = BTreeSet::new();
        let mut kept = 0;
        self.for_each_record(&head, &mut problems, |record| {
            if options.drops_obsolete && record.status.is_obsolete() {
                dropped_ids.insert(record.id);
            } else {
                kept += 1;
            }
            Ok(())
        })?;
        Ok(Plan {
            head,
            kept,
            dropped_ids,
            lost: problems.into_messages(),
        })
    }

    /// Replaces the store, and returns where a copy of the old one was kept.
    fn apply_rewrite(&self, options: &Rewrite, plan: &Plan) -> Result<Option<PathBuf>> {
        ensure!(
            options.passphrase.is_none() || plan.lost.is_empty(),
            "the store is damaged; `hookward store rebuild-indexes` salvages it first"
        );
        let mut head = plan.head.clone();
        head.index = options.index.unwrap_or(head.index);
        let data_key = match options.passphrase {
            Some(passphrase) => Some(head.generate_key(passphrase)?),
            None => self.keys.data_key.clone(),
        };
        let scratch = self.folder.join(SCRATCH_FOLDER);
        let _ = fs::remove_dir_all(&scratch);
        storage::create_private_dir(&scratch)?;
        let rebuilt = self.build_in(&scratch, &head, data_key, plan);
        let copy = rebuilt.and_then(|rebuilt| {
            let copy = self.keep_copy(options, plan)?;
            self.replace_with(&rebuilt)?;
            Ok(copy)
        });
        fs::remove_dir_all(&scratch)?;
        copy
    }

    /// Builds and validates a store that has the records which the plan keeps.
    fn build_in(
        &self,
        folder: &Path,
        head: &Head,
        data_key: Option<Key>,
        plan: &Plan,
    ) -> Result<Self> {
        let rebuilt = Self::create_empty(folder, head, data_key)?;
        rebuilt.write(|writer| {
            self.for_each_record(&plan.head, &mut Problems::default(), |mut record| {
                if !plan.dropped_ids.contains(&record.id) {
                    record.links.retain(|id| !plan.dropped_ids.contains(id));
                    let digest = rebuilt.digest(&record);
                    writer.append(record, digest)?;
                }
                Ok(())
            })?;
            // No id is given out twice.
            writer.head.last_id = plan.head.last_id;
            writer.pack()
        })?;
        let validation = rebuilt.validate(Depth::Quick)?;
        ensure!(
            validation.ok && validation.records == plan.kept,
            "the rebuilt store does not validate, so nothing was changed"
        );
        Ok(rebuilt)
    }

    /// Copies the store if an archive was asked for or something will be lost, and returns where.
    fn keep_copy(&self, options: &Rewrite, plan: &Plan) -> Result<Option<PathBuf>> {
        let file = match options.archive {
            Some(folder) => folder.join(FILE),
            None if plan.lost.is_empty() => return Ok(None),
            None => self.folder.join(health::damaged_copy_name(&self.folder)),
        };
        self.copy_to(&file)?;
        Ok(Some(file))
    }

    fn copy_to(&self, file: &Path) -> Result<()> {
        ensure!(!file.exists(), "{} is there already", file.display());
        self.checkpoint()?;
        if let Some(folder) = file.parent() {
            storage::create_private_dir(folder)?;
        }
        // If this process opened and closed the file again, it would lose SQLite's locks on it.
        let mut cp = Command::new("cp");
        cp.args(["-p", "--"]).arg(self.folder.join(FILE)).arg(file);
        let finished = hookward_sys::process::run(&mut cp, b"", COPY_TIMEOUT)?;
        ensure!(
            finished.code() == Some(0),
            "the store cannot be copied to {}: cp {}",
            file.display(),
            finished.outcome()
        );
        Ok(File::open(file)?.sync_all()?)
    }

    /// Overwrites this store's contents through SQLite, so that open readers stay valid.
    fn replace_with(&self, rebuilt: &Self) -> Result<()> {
        const ALL_PAGES: i32 = -1;
        let mut target = connect(&self.folder.join(FILE))?;
        let step = Backup::new(&rebuilt.database, &mut target)?.step(ALL_PAGES)?;
        ensure!(
            step == StepResult::Done,
            fail(ErrorKind::Busy, "the store is busy")
        );
        self.checkpoint()
            .context("the new store is in use, but the file still holds the old one's contents")
    }
}
