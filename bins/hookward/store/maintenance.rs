//! The verbs that create, check, encrypt and rebuild a store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_analysis::disk::LastLink;
use hookward_core::storage::cipher::Secret;
use hookward_store::{Depth, ErrorKind, IndexKind, Rewrite, Rewritten, Setup, Store, fail, health};
use indicatif::HumanBytes;
use serde_json::json;

use super::Call;
use super::access::passphrase;
use crate::Health;

/// Returns a line for each item, which starts with the label.
fn labelled_lines(label: &str, items: &[String]) -> String {
    items
        .iter()
        .map(|item| format!("{label} {item}\n"))
        .collect()
}

fn refusal(message: &str) -> anyhow::Error {
    fail(ErrorKind::InvalidRequest, message)
}

/// The arguments of `hookward store init`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward store init --encrypted")]
pub struct Init {
    #[arg(long)]
    encrypted: bool,
    /// exact is faster; filter is smaller
    #[arg(long, value_name = "exact|filter")]
    index: Option<IndexKind>,
    /// If the store that is there cannot be read at all, keep its file under another name and start
    /// anew
    #[arg(long)]
    replace_damaged: bool,
}

impl Init {
    /// Creates the store unless there is one.
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let folder = call.access.folder(call.context);
        if self.replace_damaged
            && let Some(kept) = health::set_aside_if_unrecoverable(&folder)?
        {
            let kept = call.context.display(&kept);
            eprintln!("The damaged store is kept as {kept}.");
        }
        let variable = call.access.passphrase_env.as_deref();
        let wants_encryption = self.encrypted || variable.is_some();
        let mut setup = Setup {
            passphrase: None,
            index: self.index.unwrap_or_default(),
        };
        if wants_encryption && !Store::exists(&folder) {
            setup.passphrase = Some(call.new_passphrase(variable)?);
        }
        let created = Store::create(&folder, &setup)?;
        let encrypted = Store::is_encrypted_at(&folder)?;
        ensure!(
            encrypted || !wants_encryption,
            refusal("a plain store is there already; `hookward store encrypt` converts it")
        );
        let kind = if encrypted { "an encrypted" } else { "a plain" };
        let name = call.context.display(&folder);
        let message = if created {
            format!("Made {kind} store in {name}.")
        } else {
            format!("There is {kind} store in {name} already; nothing was changed.")
        };
        let path = folder.to_string_lossy();
        let data = json!({"path": path, "created": created, "encrypted": encrypted});
        call.report(&data, message)
    }
}

/// The arguments of `hookward store compact`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward store compact --apply --archive ~/old-store")]
pub struct Compact {
    /// Do it (default: only count)
    #[arg(long)]
    apply: bool,
    /// First copy the store to this folder
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,
}

impl Compact {
    /// Counts the obsolete records, and with `--apply` drops them.
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let store = call.open()?;
        let context = call.context;
        let real = |path: &Path| {
            context
                .disk
                .resolve(&context.project.start.join(path), LastLink::Follow)
        };
        if let Some(archive) = &self.archive {
            ensure!(
                !real(archive).starts_with(real(&store.folder)),
                fail(
                    ErrorKind::InvalidParams,
                    "the archive must lie outside the store"
                )
            );
        }
        let rewritten = store.rewrite(&Rewrite {
            drops_obsolete: true,
            dry_run: !self.apply,
            archive: self.archive.as_deref(),
            ..Rewrite::default()
        })?;
        let Rewritten { kept, dropped, .. } = rewritten;
        let summary = if self.apply {
            format!("Dropped {dropped} records and kept {kept}.")
        } else {
            format!("With --apply, it would drop {dropped} records and keep {kept}.")
        };
        call.report_rewrite(&rewritten, &summary)
    }
}

/// The arguments of `hookward store validate`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward store validate --deep")]
pub struct Validate {
    /// Also compare the index with the pages
    #[arg(long)]
    deep: bool,
}

impl Validate {
    /// Checks the store, and prints what is wrong with it.
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let depth = if self.deep { Depth::Deep } else { Depth::Quick };
        let validation = call.open()?.validate(depth)?;
        let conclusion = if validation.ok {
            "The store is sound"
        } else {
            "`hookward store rebuild-indexes` salvages the rest"
        };
        let errors = labelled_lines("error  ", &validation.errors);
        let warnings = labelled_lines("warning", &validation.warnings);
        let records = validation.records;
        let message = format!("{errors}{warnings}{conclusion}: {records} records.");
        call.report(&validation, message)?;
        Ok(Health::good_if(validation.ok))
    }
}

fn list_counts(counts: &BTreeMap<&str, usize>) -> String {
    let counts = counts.iter().map(|(name, count)| format!("{count} {name}"));
    counts.collect::<Vec<_>>().join(", ")
}

impl Call<'_> {
    fn new_passphrase(&self, variable: Option<&str>) -> Result<Secret> {
        passphrase(variable, self.author, |terminal| {
            terminal.new_password("passphrase")
        })
    }

    fn report_rewrite(&mut self, rewritten: &Rewritten, summary: &str) -> Result<Health> {
        let mut message = labelled_lines("Lost:", &rewritten.lost) + summary;
        if let Some(copy) = &rewritten.copy {
            message += &format!(" The store as it was is {}.", self.context.display(copy));
        }
        self.report(rewritten, message)
    }

    /// Runs `forget`, and names the files that may still hold the records.
    pub fn forget(&mut self, ids: &[u64]) -> Result<Health> {
        let store = self.open()?;
        store.forget(ids)?;
        let files = store.other_files()?;
        let warnings = labelled_lines("It may still be in the store's folder, in", &files);
        let data = json!({"forgotten": ids, "other_files": files});
        self.report(&data, warnings + "Forgotten.")
    }

    /// Runs `checkpoint`.
    pub fn checkpoint(&mut self) -> Result<Health> {
        self.open()?.checkpoint()?;
        self.report(&json!({"ok": true}), "The log is empty.".into())
    }

    /// Runs `seal`.
    pub fn seal(&mut self) -> Result<Health> {
        let count = self.open()?.seal()?;
        self.report(
            &json!({"sealed": count}),
            format!("Sealed {count} records."),
        )
    }

    /// Runs `rebuild-indexes`.
    pub fn rebuild(&mut self, index: Option<IndexKind>) -> Result<Health> {
        let rewritten = self.open()?.rewrite(&Rewrite {
            index,
            ..Rewrite::default()
        })?;
        let summary = format!("Rebuilt the store from {} records.", rewritten.kept);
        self.report_rewrite(&rewritten, &summary)
    }

    /// Runs `encrypt`. `variable` holds the new passphrase.
    pub fn encrypt(&mut self, variable: Option<&str>) -> Result<Health> {
        ensure!(
            !Store::is_encrypted_at(&self.access.folder(self.context))?,
            refusal("the store is encrypted already")
        );
        let store = self.open_plain_or_encrypted()?;
        let passphrase = self.new_passphrase(variable.or(self.access.passphrase_env.as_deref()))?;
        let rewritten = store.rewrite(&Rewrite {
            passphrase: Some(&passphrase),
            ..Rewrite::default()
        })?;
        let files = store.other_files()?;
        let warnings = labelled_lines("Still in the clear in the store's folder:", &files);
        let summary = format!(
            "{warnings}Encrypted {} records. Backups of the plain store still hold them. For the \
             agents, run `hookward install --memory-tools --passphrase-env NAME`.",
            rewritten.kept
        );
        self.report_rewrite(&rewritten, &summary)
    }

    /// Runs `passwd`. `variable` holds the new passphrase.
    pub fn passwd(&mut self, variable: Option<&str>) -> Result<Health> {
        let store = self.open()?;
        ensure!(
            store.is_encrypted(),
            refusal("the store is not encrypted; `hookward store encrypt` does that")
        );
        store.set_passphrase(&self.new_passphrase(variable)?)?;
        self.report(&json!({"ok": true}), "The passphrase is changed.".into())
    }

    /// Runs `stats`.
    pub fn stats(&mut self) -> Result<Health> {
        let stats = self.open()?.stats()?;
        let mut message = labelled_lines("warning", &stats.warnings);
        message += &format!(
            "{} records in {} scopes, {} of them flagged; {} pages and {} recent records\n",
            stats.records, stats.scopes, stats.flagged, stats.pages, stats.recent
        );
        for counts in [&stats.by_kind, &stats.by_status, &stats.by_trust] {
            message += &format!("{}\n", list_counts(counts));
        }
        let kind = if stats.encrypted {
            "Encrypted"
        } else {
            "Plain"
        };
        let (index, size) = (stats.index.name(), HumanBytes(stats.bytes));
        message += &format!("{kind}, {index} index, {size}");
        self.report(&stats, message)
    }
}
