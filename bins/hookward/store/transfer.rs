//! `hookward store import` and `export`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookward_core::storage;
use hookward_memory::SyncedNotes;
use hookward_store::record::Trust;
use hookward_store::transfer::{Format, Imported};
use hookward_store::{Intake, transfer};
use hookward_support::text::printable;
use indicatif::ProgressBar;
use serde_json::json;

use super::Call;
use super::access::passphrase;
use super::records::Labels;
use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "A malformed record stops the import, and nothing is added. One with a secret is left out, and the exit is 1.\n\n\
    Example:\n  hookward store import docs/ --scope shop"
)]
pub struct Import {
    /// Files or folders; `-` is stdin
    #[arg(required_unless_present = "notes")]
    paths: Vec<PathBuf>,
    /// The notes of `hookward memory`, with their tiers
    #[arg(long)]
    notes: bool,
    #[command(flatten)]
    labels: Labels,
    /// The variable that holds an encrypted export's passphrase (default: as --passphrase-env)
    #[arg(long, value_name = "NAME")]
    export_passphrase_env: Option<String>,
}

impl Import {
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let Call {
            context,
            access,
            author,
            ..
        } = *call;
        let is_sealed = |path: &PathBuf| std::fs::File::open(path).is_ok_and(transfer::is_sealed);
        let store = if self
            .paths
            .iter()
            .any(|path| path.is_file() && is_sealed(path))
        {
            access.open_any(context, author)?
        } else {
            call.open()?
        };
        let (intake, bar) = (Intake::new(context, author), ProgressBar::new_spinner());
        let variable = self
            .export_passphrase_env
            .as_deref()
            .or(access.passphrase_env.as_deref());
        let passphrase = || {
            passphrase(variable, author, |terminal| {
                terminal.hidden("The export's passphrase")
            })
        };
        let progress = |done: &Imported| {
            if (done.added + done.merged).is_multiple_of(4096) {
                bar.set_message(format!("{} records", done.added + done.merged));
            }
        };
        let done = store.write(|writer| {
            let most_trust = self.labels.trust.unwrap_or(Trust::UserConfirmed);
            let usual = self.labels.record(Default::default());
            let mut import = transfer::Import {
                context,
                synced_notes: &SyncedNotes::new(context),
                intake: &intake,
                writer,
                usual,
                most_trust,
                passphrase: &passphrase,
                progress: &progress,
                done: Imported::default(),
            };
            if self.notes {
                import.notes(Path::new(""))?;
            }
            self.paths.iter().try_for_each(|path| {
                if path == "-" {
                    import.file(io::stdin(), path)
                } else {
                    import.path(path)
                }
            })?;
            Ok(import.done)
        });
        bar.finish_and_clear();
        let done = done.context("nothing was imported")?;
        let Imported {
            added,
            merged,
            flagged,
            refused,
            ..
        } = done;
        let mut reasons: String = done
            .reasons
            .iter()
            .map(|reason| format!("Refused {}\n", printable(reason)))
            .collect();
        reasons.extend(
            done.ignored_keys
                .iter()
                .map(|key| format!("Ignored the key `{key}`, which is no field of a record\n")),
        );
        call.report(&done, format!("{reasons}{added} added, {merged} there already, {flagged} marked as possible injection, {refused} refused."))?;
        Ok(Health::good_if(refused == 0))
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward store export --encrypt -o backup.jsonl")]
pub struct Export {
    /// The file (default: stdout)
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: jsonl with --json or a file named so, else markdown]
    #[arg(long, value_parser = ["markdown", "jsonl", "json"])]
    format: Option<String>,
    /// Under a passphrase
    #[arg(long, alias = "encrypted")]
    encrypt: bool,
    /// The variable that holds that passphrase (default: as --passphrase-env)
    #[arg(long, value_name = "NAME")]
    export_passphrase_env: Option<String>,
}

impl Export {
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let Call {
            context,
            access,
            author,
            ..
        } = *call;
        let encrypts = self.encrypt || self.export_passphrase_env.is_some();
        let store = if encrypts {
            access.open_any(context, author)?
        } else {
            call.open()?
        };
        let is_store = |file: &PathBuf| {
            file.exists()
                && file
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with("store.sqlite"))
        };
        anyhow::ensure!(
            !self.output.as_ref().is_some_and(is_store),
            "that would overwrite a store"
        );
        let ending = self
            .output
            .as_ref()
            .and_then(|file| file.extension()?.to_str())
            .map(str::to_lowercase);
        let is_json = self
            .format
            .or(ending)
            .map_or(call.json, |name| name.contains("json"));
        let variable = self
            .export_passphrase_env
            .as_deref()
            .or(access.passphrase_env.as_deref());
        let passphrase = encrypts
            .then(|| {
                passphrase(variable, author, |terminal| {
                    terminal.new_password("passphrase for the export")
                })
            })
            .transpose()?;
        let export = |out: &mut dyn Write| {
            store.export(
                if is_json {
                    Format::Lines
                } else {
                    Format::Markdown
                },
                passphrase.as_deref().map(String::as_str),
                author,
                &SyncedNotes::new(context),
                out,
            )
        };
        let (records, lost) = match &self.output {
            Some(file) => storage::write_output(file, export)?,
            None => {
                let mut out = BufWriter::new(&mut *call.out);
                export(&mut out).and_then(|done| Ok(out.flush().map(|()| done)?))?
            }
        };
        lost.iter()
            .for_each(|what| eprintln!("hookward: not exported: {what}"));
        if let Some(file) = &self.output {
            let text = format!(
                "Wrote {records} records to {}, {}.",
                context.display(file),
                if encrypts {
                    "encrypted"
                } else {
                    "in the clear"
                }
            );
            call.report(
                &json!({"records": records, "path": file.to_string_lossy(), "encrypted": encrypts, "lost": lost}),
                text,
            )?;
        }
        Ok(Health::good_if(lost.is_empty()))
    }
}
