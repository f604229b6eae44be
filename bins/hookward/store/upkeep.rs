//! The verbs that make, check and rebuild a store.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hookward_core::storage::cipher::Secret;
use hookward_store::{IndexKind, Rewrite, Rewritten, Setup, Store, fail, health};
use indicatif::HumanBytes;
use serde_json::json;

use super::Call;
use super::access::passphrase;
use crate::Health;

fn lines(label: &str, items: &[String]) -> String {
    items
        .iter()
        .map(|item| format!("{label} {item}\n"))
        .collect()
}

impl Call<'_> {
    fn new_passphrase(&self, variable: Option<&str>) -> Result<Secret> {
        passphrase(variable, self.author, |terminal| {
            terminal.new_password("passphrase")
        })
    }

    pub fn set_aside_damaged(&self) -> Result<()> {
        if let Some(kept) = health::set_aside_if_ruined(&self.access.folder(self.context))? {
            eprintln!(
                "The damaged store is kept as {}.",
                self.context.display(&kept)
            );
        }
        Ok(())
    }

    pub fn init(&mut self, encrypted: bool, index: Option<IndexKind>) -> Result<Health> {
        let (folder, variable) = (
            self.access.folder(self.context),
            self.access.passphrase_env.as_deref(),
        );
        let encrypted = encrypted || variable.is_some();
        let passphrase = (encrypted && !Store::exists(&folder))
            .then(|| self.new_passphrase(variable))
            .transpose()?;
        let created = Store::create(
            &folder,
            &Setup {
                passphrase,
                index: index.unwrap_or_default(),
            },
        )?;
        let is_encrypted = Store::is_encrypted_at(&folder)?;
        ensure!(
            is_encrypted || !encrypted,
            fail(
                "invalid_request",
                "a plain store is there already; `hookward store encrypt` converts it"
            )
        );
        let (which, shown) = (
            if is_encrypted {
                "an encrypted"
            } else {
                "a plain"
            },
            self.context.display(&folder),
        );
        let text = if created {
            format!("Made {which} store in {shown}.")
        } else {
            format!("There is {which} store in {shown} already; nothing was changed.")
        };
        self.report(&json!({"path": folder.to_string_lossy(), "created": created, "encrypted": is_encrypted}), text)
    }

    pub fn forget(&mut self, ids: &[u64]) -> Result<Health> {
        let store = self.open()?;
        store.forget(ids)?;
        let copies = store.other_files()?;
        self.report(
            &json!({"forgotten": ids, "other_files": copies}),
            lines("It may still be in the store's folder, in", &copies) + "Forgotten.",
        )
    }

    fn rewritten(&mut self, done: &Rewritten, news: String) -> Result<Health> {
        let copy = done
            .copy
            .as_ref()
            .map(|copy| format!(" The store as it was is {}.", self.context.display(copy)))
            .unwrap_or_default();
        self.report(done, lines("Lost:", &done.lost) + &news + &copy)
    }

    pub fn compact(&mut self, apply: bool, archive: Option<PathBuf>) -> Result<Health> {
        let store = self.open()?;
        let real = |path| {
            self.context
                .disk
                .real(&self.context.project.start.join(path), true)
        };
        ensure!(
            archive
                .as_ref()
                .is_none_or(|archive| !real(archive).starts_with(real(&store.folder))),
            fail("invalid_params", "the archive must lie outside the store")
        );
        let done = store.rewrite(&Rewrite {
            drops_obsolete: true,
            dry_run: !apply,
            archive: archive.as_deref(),
            ..Rewrite::default()
        })?;
        let Rewritten { kept, dropped, .. } = done;
        self.rewritten(
            &done,
            if apply {
                format!("Dropped {dropped} records and kept {kept}.")
            } else {
                format!("With --apply, it would drop {dropped} records and keep {kept}.")
            },
        )
    }

    pub fn rebuild(&mut self, index: Option<IndexKind>) -> Result<Health> {
        let done = self.open()?.rewrite(&Rewrite {
            index,
            ..Rewrite::default()
        })?;
        self.rewritten(
            &done,
            format!("Rebuilt the store from {} records.", done.kept),
        )
    }

    pub fn encrypt(&mut self, variable: Option<&str>) -> Result<Health> {
        ensure!(
            !Store::is_encrypted_at(&self.access.folder(self.context))?,
            fail("invalid_request", "the store is encrypted already")
        );
        let store = self.access.open_any(self.context, self.author)?;
        let passphrase = self.new_passphrase(variable.or(self.access.passphrase_env.as_deref()))?;
        let done = store.rewrite(&Rewrite {
            passphrase: Some(&passphrase),
            ..Rewrite::default()
        })?;
        let left = lines(
            "Still in the clear in the store's folder:",
            &store.other_files()?,
        );
        self.rewritten(
            &done,
            format!("{left}Encrypted {} records. Backups of the plain store still hold them. For the agents, run `hookward install --memory-tools --passphrase-env NAME`.", done.kept),
        )
    }

    pub fn passwd(&mut self, variable: Option<&str>) -> Result<Health> {
        let store = self.open()?;
        ensure!(
            store.is_encrypted(),
            fail(
                "invalid_request",
                "the store is not encrypted; `hookward store encrypt` does that"
            )
        );
        store.set_passphrase(&self.new_passphrase(variable)?)?;
        self.report(&json!({"ok": true}), "The passphrase is changed.".into())
    }

    pub fn validate(&mut self, deep: bool) -> Result<Health> {
        let found = self.open()?.validate(deep)?;
        let verdict = if found.ok {
            "The store is sound"
        } else {
            "`hookward store rebuild-indexes` salvages the rest"
        };
        self.report(
            &found,
            format!(
                "{}{}{verdict}: {} records.",
                lines("error  ", &found.errors),
                lines("warning", &found.warnings),
                found.records
            ),
        )?;
        Ok(Health::good_if(found.ok))
    }

    pub fn stats(&mut self) -> Result<Health> {
        let stats = self.open()?.stats()?;
        let counts = [&stats.by_kind, &stats.by_status, &stats.by_trust].map(|counts| {
            counts
                .iter()
                .map(|(name, count)| format!("{count} {name}"))
                .collect::<Vec<_>>()
                .join(", ")
        });
        let text = format!(
            "{}{} records in {} scopes, {} of them flagged; {} pages and {} recent records\n{}\n{}, {} index, {}",
            lines("warning", &stats.warnings),
            stats.records,
            stats.scopes,
            stats.flagged,
            stats.pages,
            stats.recent,
            counts.join("\n"),
            if stats.encrypted {
                "Encrypted"
            } else {
                "Plain"
            },
            stats.index.name(),
            HumanBytes(stats.bytes)
        );
        self.report(&stats, text)
    }
}
