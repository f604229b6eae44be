//! Counting, checking, deleting and rebuilding.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_core::storage;
use rusqlite::backup::{Backup, StepResult};
use serde::Serialize;

use crate::database::{FILE, Head, connect};
use crate::pages::Damage;
use crate::record::Record;
use crate::words::Analyser;
use crate::{IndexKind, Store, fail, health};

const COPY_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default, Serialize)]
pub struct Stats {
    pub records: usize,
    /// Not in a page yet.
    pub recent: usize,
    pub pages: u64,
    pub scopes: usize,
    pub by_kind: BTreeMap<&'static str, usize>,
    pub by_status: BTreeMap<&'static str, usize>,
    pub by_trust: BTreeMap<&'static str, usize>,
    pub flagged: usize,
    pub index: IndexKind,
    pub encrypted: bool,
    pub bytes: u64,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Validation {
    pub ok: bool,
    pub records: u64,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Rewrite<'a> {
    pub index: Option<IndexKind>,
    /// Encrypts a plain store.
    pub passphrase: Option<&'a str>,
    pub drops_obsolete: bool,
    /// A folder for a copy of the store as it was.
    pub archive: Option<&'a Path>,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Rewritten {
    pub applied: bool,
    pub kept: u64,
    pub dropped: u64,
    /// What could not be read, and so is not in the store any more.
    pub lost: Vec<String>,
    /// The store as it was: the archive, or a copy that was kept because of damage.
    pub copy: Option<PathBuf>,
}

impl Store {
    pub fn stats(&self) -> Result<Stats> {
        let ((_snapshot, head), mut damage) = (self.snapshot()?, Damage::default());
        let (facets, recent) = self.facets(&head, &mut Analyser::new(&self.keys), &mut damage)?;
        let mut stats = Stats {
            recent: recent.len(),
            pages: head.pages().end,
            scopes: facets
                .groups
                .iter()
                .map(|(scope, _)| scope)
                .collect::<BTreeSet<_>>()
                .len(),
            index: head.index,
            encrypted: self.is_encrypted(),
            bytes: self.folder.join(FILE).metadata()?.len(),
            warnings: damage.0.into_iter().collect(),
            ..Stats::default()
        };
        for traits in facets
            .all
            .iter()
            .map(|facet| facet.traits)
            .filter(|traits| traits.exists())
        {
            (stats.records, stats.flagged) = (
                stats.records + 1,
                stats.flagged + usize::from(traits.is_flagged()),
            );
            *stats.by_kind.entry(traits.kind().name()).or_default() += 1;
            *stats.by_status.entry(traits.status().name()).or_default() += 1;
            *stats.by_trust.entry(traits.trust().name()).or_default() += 1;
        }
        Ok(stats)
    }

    /// What lies in the folder besides the store: exports, and copies of a damaged store.
    pub fn other_files(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.folder).context("the store's folder cannot be listed")? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !["", "-wal", "-shm", ".lock"]
                .iter()
                .any(|end| name == format!("{FILE}{end}"))
            {
                names.push(hookward_support::text::printable(&name));
            }
        }
        Ok(names)
    }

    /// Reads every page. `deep` also builds each index again and compares.
    pub fn validate(&self, deep: bool) -> Result<Validation> {
        let ((_snapshot, head), mut damage, mut analyser) = (
            self.snapshot()?,
            Damage::default(),
            Analyser::new(&self.keys),
        );
        let check = if deep {
            "PRAGMA integrity_check(1)"
        } else {
            "PRAGMA quick_check(1)"
        };
        if !self
            .database
            .query_row(check, [], |row| row.get(0))
            .is_ok_and(|said: String| said == "ok")
        {
            damage.0.insert("SQLite's own structure is damaged".into());
        }
        for page in self
            .database
            .prepare("SELECT page FROM lost")?
            .query_map([], |row| row.get::<_, i64>(0))?
        {
            let Ok(page) = page else {
                damage.0.insert("the list of lost pages is damaged".into());
                break;
            };
            damage.page(page.unsigned_abs().min(head.last));
        }
        let (facets, _) = self.facets(&head, &mut analyser, &mut damage)?;
        let (mut records, mut dangling, mut undigested) = (0, 0, false);
        self.each(&head, &mut damage, |record| {
            records += 1;
            dangling += record
                .links
                .iter()
                .filter(|id| {
                    facets
                        .all
                        .get(**id as usize)
                        .is_none_or(|facet| !facet.traits.exists())
                })
                .count();
            undigested |= deep
                && !record.is_bare_turn()
                && !self
                    .id_with(self.digest(&record))
                    .is_ok_and(|id| id.is_some());
            Ok(())
        })?;
        damage
            .0
            .extend(undigested.then(|| "the table of duplicates is incomplete".to_owned()));
        for segment in head.segments().into_iter().filter(|_| deep) {
            let mut in_pages = Damage::default();
            let inside = self.in_pages(segment.clone(), &mut in_pages)?;
            for (table, key, bytes) in self.index_rows(
                head.index,
                &segment,
                &inside.iter().collect::<Vec<_>>(),
                &mut analyser,
            )? {
                if self
                    .get(table, key)?
                    .is_none_or(|stored| in_pages.0.is_empty() && stored != bytes)
                {
                    damage.index(&segment);
                }
            }
        }
        let mut warnings: Vec<_> = self
            .other_files()?
            .iter()
            .map(|name| format!("{name} lies in the store's folder, and is no part of it"))
            .collect();
        warnings.extend(
            (dangling > 0).then(|| format!("{dangling} links lead to records that are gone")),
        );
        Ok(Validation {
            ok: damage.0.is_empty(),
            records,
            errors: damage.0.into_iter().collect(),
            warnings,
        })
    }

    /// From the pages, the index, the file's free space and the log.
    pub fn forget(&self, ids: &[u64]) -> Result<()> {
        let _lock = self.lock()?;
        self.write_locked(|writer| {
            BTreeSet::from_iter(ids)
                .into_iter()
                .try_for_each(|id| writer.forget(*id))
        })?;
        self.scrub()
            .context("it is deleted, but traces may be left in the file until `hookward store rebuild-indexes` runs")
    }

    /// SQLite can leave a moved row's bytes in a page that is still in use.
    fn scrub(&self) -> Result<()> {
        self.database.execute_batch("VACUUM")?;
        self.checkpoint()
    }

    /// Only the key's wrapping changes.
    pub fn set_passphrase(&self, passphrase: &str) -> Result<()> {
        let key = self
            .keys
            .data
            .clone()
            .context("the store is not encrypted")?;
        self.write(|writer| writer.head.protect(Some(key), passphrase).map(drop))?;
        self.checkpoint()
            .context("the passphrase is changed, but the old one still opens a copy of the file")
    }

    fn copy_to(&self, file: PathBuf) -> Result<PathBuf> {
        ensure!(!file.exists(), "{} is there already", file.display());
        self.checkpoint()?;
        file.parent().map_or(Ok(()), storage::create_private_dir)?;
        // Through another descriptor of our own, closing the file would drop SQLite's locks on it.
        let mut copy = std::process::Command::new("cp");
        copy.arg("-p")
            .arg("--")
            .arg(self.folder.join(FILE))
            .arg(&file);
        let copied = hookward_sys::process::run(&mut copy, b"", COPY_TIMEOUT)?;
        ensure!(
            copied.code() == Some(0),
            "the store cannot be copied to {}: cp {}",
            file.display(),
            copied.outcome()
        );
        Ok(fs::File::open(&file)?.sync_all().map(|()| file)?)
    }

    /// Builds the store anew from what can be read, checks it, and only then puts it in the old one's place.
    pub fn rewrite(&self, how: &Rewrite) -> Result<Rewritten> {
        let _lock = self.lock()?;
        let (head, mut damage, mut done) = (self.head()?, Damage::default(), Rewritten::default());
        let is_dropped = |record: &Record| how.drops_obsolete && record.status.is_obsolete();
        let mut gone = BTreeSet::new();
        self.each(&head, &mut damage, |record| {
            gone.extend(is_dropped(&record).then_some(record.id));
            done.kept += u64::from(!is_dropped(&record));
            Ok(())
        })?;
        (done.dropped, done.lost) = (gone.len() as u64, damage.0.into_iter().collect());
        if how.dry_run {
            return Ok(done);
        }
        ensure!(
            how.passphrase.is_none() || done.lost.is_empty(),
            "the store is damaged; `hookward store rebuild-indexes` salvages it first"
        );
        let mut new_head = Head {
            index: how.index.unwrap_or(head.index),
            ..head.clone()
        };
        let data = how
            .passphrase
            .map(|passphrase| new_head.protect(None, passphrase))
            .transpose()?
            .or(self.keys.data.clone());
        // One name, so that what a killed run left is removed by the next.
        let scratch = self.folder.join("rebuilding");
        let _ = fs::remove_dir_all(&scratch);
        storage::create_private_dir(&scratch)?;
        let replaced =
            Self::draft(&scratch.join(FILE), &new_head, new_head.keys(data)?).and_then(|fresh| {
                fresh.write(|writer| {
                    self.each(&head, &mut Damage::default(), |mut record| {
                        record.links.retain(|id| !gone.contains(id));
                        let digest = fresh.digest(&record);
                        if gone.contains(&record.id) {
                            Ok(())
                        } else {
                            writer.append(record, digest).map(drop)
                        }
                    })?;
                    // No id is given out twice.
                    writer.head.last = head.last;
                    writer.seal()
                })?;
                let checked = fresh.validate(false)?;
                ensure!(
                    checked.ok && checked.records == done.kept,
                    "the rebuilt store does not validate, so nothing was changed"
                );
                let kept_for_damage = (!done.lost.is_empty())
                    .then(|| self.folder.join(health::damaged_copy_name(&self.folder)));
                done.copy = how
                    .archive
                    .map(|folder| folder.join(FILE))
                    .or(kept_for_damage)
                    .map(|file| self.copy_to(file))
                    .transpose()?;
                let mut target = connect(&self.folder.join(FILE))?;
                let step = Backup::new(&fresh.database, &mut target)?.step(-1)?;
                ensure!(
                    step == StepResult::Done,
                    fail("store_busy", "the store is busy")
                );
                self.checkpoint().context(
                    "the new store is in use, but the file still holds the old one's contents",
                )
            });
        fs::remove_dir_all(&scratch)?;
        replaced.map(|()| Rewritten {
            applied: true,
            ..done
        })
    }
}
