//! `hookward store import` and `export`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hookward_core::storage;
use hookward_memory::SyncedNotes;
use hookward_store::record::{Record, Trust};
use hookward_store::transfer::{Exported, Format, Imported};
use hookward_store::{Intake, Store, transfer};
use hookward_support::text::printable;
use hookward_sys::terminal::Terminal;
use indicatif::ProgressBar;
use serde_json::json;

use super::Call;
use super::access::passphrase;
use super::records::Labels;
use crate::Health;

const RECORDS_PER_UPDATE: u64 = 4096;

/// The arguments of `hookward store import`.
#[derive(clap::Args)]
#[command(
    after_help = "A malformed record stops the import, and nothing is added. One with a secret \
    is left out, and the exit is 1.\n\n\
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

/// Returns the variable that holds an export's passphrase: its own, or else the store's.
fn export_variable<'a>(own: &'a Option<String>, call: &'a Call) -> Option<&'a str> {
    own.as_deref().or(call.access.passphrase_env.as_deref())
}

fn is_encrypted_export(path: &Path) -> bool {
    // Reading the start of a pipe would take it from the import.
    path.is_file() && File::open(path).is_ok_and(transfer::is_encrypted_export)
}

impl Import {
    /// Imports every path in one transaction, and prints the counts.
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let store = if self.paths.iter().any(|path| is_encrypted_export(path)) {
            call.open_plain_or_encrypted()?
        } else {
            call.open()?
        };
        let spinner = ProgressBar::new_spinner();
        let imported = self.import_into(&store, call, &spinner);
        spinner.finish_and_clear();
        let imported = imported.context("nothing was imported")?;
        call.report(&imported, import_summary(&imported))?;
        Ok(Health::good_if(imported.refused == 0))
    }

    fn import_into(&self, store: &Store, call: &Call, spinner: &ProgressBar) -> Result<Imported> {
        let intake = Intake::new(call.context, call.author);
        let variable = export_variable(&self.export_passphrase_env, call);
        let ask = |terminal: &Terminal| terminal.ask_secret("The export's passphrase");
        let progress = |imported: &Imported| {
            let count = imported.added + imported.merged;
            if count.is_multiple_of(RECORDS_PER_UPDATE) {
                spinner.set_message(format!("{count} records"));
            }
        };
        store.write(|writer| {
            let mut import = transfer::Import {
                context: call.context,
                synced_notes: &SyncedNotes::new(call.context),
                intake: &intake,
                writer,
                defaults: self.labels.apply_to(Record::default()),
                max_trust: self.labels.trust.unwrap_or(Trust::UserConfirmed),
                passphrase: &|| passphrase(variable, call.author, ask),
                progress: &progress,
                outcome: Imported::default(),
            };
            if self.notes {
                import.add_notes(Path::new(""))?;
            }
            for path in &self.paths {
                if path == "-" {
                    import.add_stream(io::stdin(), path)?;
                } else {
                    import.add_path(path)?;
                }
            }
            Ok(import.outcome)
        })
    }
}

fn import_summary(imported: &Imported) -> String {
    let mut summary = String::new();
    for reason in &imported.reasons {
        summary += &format!("Refused {}\n", printable(reason));
    }
    for key in &imported.ignored_keys {
        summary += &format!("Ignored the key `{key}`, which is no field of a record\n");
    }
    format!(
        "{summary}{} added, {} there already, {} marked as possible injection, {} refused.",
        imported.added, imported.merged, imported.flagged, imported.refused
    )
}

/// The arguments of `hookward store export`.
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

fn is_store_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    file.exists() && name.to_string_lossy().starts_with("store.sqlite")
}

impl Export {
    /// Writes the export to its file or to stdout.
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let store = if self.encrypts() {
            call.open_plain_or_encrypted()?
        } else {
            call.open()?
        };
        ensure!(
            !self.output.as_deref().is_some_and(is_store_file),
            "that would overwrite a store"
        );
        let exported = self.export_from(&store, call)?;
        for lost in &exported.lost {
            eprintln!("hookward: not exported: {lost}");
        }
        if let Some(file) = &self.output {
            self.report(file, &exported, call)?;
        }
        Ok(Health::good_if(exported.lost.is_empty()))
    }

    fn encrypts(&self) -> bool {
        self.encrypt || self.export_passphrase_env.is_some()
    }

    fn format(&self, call: &Call) -> Format {
        let extension = self
            .output
            .as_ref()
            .and_then(|file| file.extension()?.to_str());
        let is_json = match self.format.as_deref().or(extension) {
            Some(name) => name.to_lowercase().contains("json"),
            None => call.json,
        };
        if is_json {
            Format::JsonLines
        } else {
            Format::Markdown
        }
    }

    fn export_from(&self, store: &Store, call: &mut Call) -> Result<Exported> {
        let (format, author) = (self.format(call), call.author);
        let passphrase = if self.encrypts() {
            let variable = export_variable(&self.export_passphrase_env, call);
            let ask = |terminal: &Terminal| terminal.new_password("passphrase for the export");
            Some(passphrase(variable, author, ask)?)
        } else {
            None
        };
        let passphrase = passphrase.as_deref().map(String::as_str);
        let notes = SyncedNotes::new(call.context);
        let export = |out: &mut dyn Write| store.export(format, passphrase, author, &notes, out);
        if let Some(file) = &self.output {
            return storage::write_output(file, export);
        }
        let mut out = BufWriter::new(&mut *call.out);
        let exported = export(&mut out)?;
        out.flush()?;
        Ok(exported)
    }

    fn report(&self, file: &Path, exported: &Exported, call: &mut Call) -> Result<Health> {
        let Exported { records, lost } = exported;
        let how = if self.encrypts() {
            "encrypted"
        } else {
            "in the clear"
        };
        let name = call.context.display(file);
        let data = json!({
            "records": records,
            "path": file.to_string_lossy(),
            "encrypted": self.encrypts(),
            "lost": lost,
        });
        call.report(&data, format!("Wrote {records} records to {name}, {how}."))
    }
}
