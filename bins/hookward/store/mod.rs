//! `hookward store`.

mod access;
mod records;
mod transfer;
mod upkeep;

use std::io::Write;
use std::path::PathBuf;

pub use access::Access;
use anyhow::{Result, anyhow, ensure};
use hookward_core::hosts::agent_shell_variable;
use hookward_core::policy::context::Context;
use hookward_store::record::Status;
use hookward_store::{Author, IndexKind, Store, fail, kind_of};
use serde::Serialize;
use serde_json::json;

use crate::Health;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward store recall 'which database do we use'")]
pub struct Command {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    access: Access,
    /// Print JSON, also for an error
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Args)]
struct NewPassphrase {
    /// The variable that holds the new passphrase (default: ask)
    #[arg(long, value_name = "NAME")]
    new_passphrase_env: Option<String>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Make a store
    #[command(after_help = "Example:\n  hookward store init --encrypted")]
    Init {
        #[arg(long)]
        encrypted: bool,
        /// exact is faster; filter is smaller
        #[arg(long, value_name = "exact|filter")]
        index: Option<IndexKind>,
        /// If the store that is there cannot be read at all, keep its file under another name and start anew
        #[arg(long)]
        replace_damaged: bool,
    },
    /// Add a record
    Remember(records::Remember),
    /// Add a conversation, as one record for each turn
    RememberSession(records::RememberSession),
    /// Find records
    Recall(records::Recall),
    /// Add Markdown, JSON Lines, an export, or the synced notes
    Import(transfer::Import),
    /// Write out every record
    Export(transfer::Export),
    /// Hide a record as deprecated, rejected or superseded, or make it active again
    #[command(after_help = "Example:\n  hookward store mark 12 superseded --by 31")]
    Mark {
        id: u64,
        #[arg(required_unless_present = "named")]
        status: Option<Status>,
        /// The same as the second argument
        #[arg(long = "status", value_name = "STATUS", conflicts_with = "status")]
        named: Option<Status>,
        /// The record that replaces it
        #[arg(long, value_name = "ID")]
        by: Option<u64>,
    },
    /// Delete records for good
    #[command(after_help = "Example:\n  hookward store forget 12 13")]
    Forget {
        #[arg(required = true)]
        ids: Vec<u64>,
    },
    /// Empty the write-ahead log into the store's file; never needed
    #[command(after_help = "Example:\n  hookward store checkpoint")]
    Checkpoint,
    /// Put the recent records into a page now; never needed
    #[command(after_help = "Example:\n  hookward store seal")]
    Seal,
    /// Drop deprecated, rejected and superseded records
    #[command(after_help = "Example:\n  hookward store compact --apply --archive ~/old-store")]
    Compact {
        /// Do it (default: only count)
        #[arg(long)]
        apply: bool,
        /// First copy the store to this folder
        #[arg(long, value_name = "DIR")]
        archive: Option<PathBuf>,
    },
    /// Check every page; exits 1 for damage
    #[command(after_help = "Example:\n  hookward store validate --deep")]
    Validate {
        /// Also compare the index with the pages
        #[arg(long)]
        deep: bool,
    },
    /// Build the store anew from all that can be read
    #[command(
        visible_alias = "salvage",
        after_help = "Example:\n  hookward store rebuild-indexes --index filter"
    )]
    RebuildIndexes {
        #[arg(long, value_name = "exact|filter")]
        index: Option<IndexKind>,
    },
    /// Count the records
    #[command(after_help = "Example:\n  hookward store stats --json")]
    Stats,
    /// Change the passphrase
    #[command(after_help = "Example:\n  hookward store passwd")]
    Passwd(NewPassphrase),
    /// Encrypt a plain store
    #[command(after_help = "Example:\n  hookward store encrypt --passphrase-env STORE_PASSPHRASE")]
    Encrypt(NewPassphrase),
}

/// What each verb works with.
struct Call<'a> {
    context: &'a Context,
    access: &'a Access,
    author: Author,
    json: bool,
    out: &'a mut dyn Write,
}

impl Call<'_> {
    fn open(&self) -> Result<Store> {
        self.access.open(self.context, self.author)
    }

    fn report(&mut self, data: &impl Serialize, text: String) -> Result<Health> {
        writeln!(
            self.out,
            "{}",
            if self.json {
                hookward_support::text::json(data)?
            } else {
                text
            }
        )?;
        Ok(Health::Good)
    }

    fn run(&mut self, verb: Verb) -> Result<Health> {
        use Verb::*;
        let is_for_anyone = matches!(
            verb,
            Remember(_)
                | RememberSession(_)
                | Recall(_)
                | Checkpoint
                | Seal
                | Validate { .. }
                | Stats
        );
        let may = self.author == Author::Person || is_for_anyone && self.access.store.is_none();
        ensure!(
            may,
            fail(
                "invalid_request",
                "this is an agent's shell, and that verb, or another store, is for the person"
            )
        );
        match verb {
            Init {
                encrypted,
                index,
                replace_damaged,
            } => {
                if replace_damaged {
                    self.set_aside_damaged()?;
                }
                self.init(encrypted, index)
            }
            Remember(verb) => verb.run(self),
            RememberSession(verb) => verb.run(self),
            Recall(verb) => verb.run(self),
            Import(verb) => verb.run(self),
            Export(verb) => verb.run(self),
            Mark {
                id,
                status,
                named,
                by,
            } => {
                let status = status.or(named).unwrap_or_default();
                self.open()?.write(|writer| writer.mark(id, status, by))?;
                self.report(
                    &json!({"id": id, "status": status}),
                    format!("Record {id} is {}.", status.name()),
                )
            }
            Forget { ids } => self.forget(&ids),
            Checkpoint => self
                .open()?
                .checkpoint()
                .and_then(|()| self.report(&json!({"ok": true}), "The log is empty.".into())),
            Seal => {
                let sealed = self.open()?.write(|writer| writer.seal())?;
                self.report(
                    &json!({"sealed": sealed}),
                    format!("Sealed {sealed} records."),
                )
            }
            Compact { apply, archive } => self.compact(apply, archive),
            Validate { deep } => self.validate(deep),
            RebuildIndexes { index } => self.rebuild(index),
            Stats => self.stats(),
            Passwd(new) => self.passwd(new.new_passphrase_env.as_deref()),
            Encrypt(new) => self.encrypt(new.new_passphrase_env.as_deref()),
        }
    }
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> Result<Health> {
        let author = if agent_shell_variable().is_some() {
            Author::Agent
        } else {
            Author::Person
        };
        let mut call = Call {
            context: &crate::context()?,
            access: &self.access,
            author,
            json: self.json,
            out,
        };
        call.run(self.verb).map_err(|error| {
            let (kind, message) = (kind_of(&error), format!("{error:#}"));
            if self.json {
                let report = json!({"error": {"kind": kind, "message": message}});
                let _ = writeln!(
                    call.out,
                    "{}",
                    hookward_support::text::printable_json(&report.to_string())
                );
            }
            if kind == "tool_error" {
                error
            } else {
                anyhow!("{message} ({kind})")
            }
        })
    }
}
