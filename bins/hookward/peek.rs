//! `hookward peek`: a secret file's keys without its values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hookward_analysis::content::{mask, sniff};
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_core::storage;
use hookward_support::text;
use hookward_support::text::{printable, printable_path};
use serde_json::json;

use crate::Health;

/// The arguments of `hookward peek`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward peek .env")]
pub struct Peek {
    /// A dotenv, JSON, YAML, TOML, INI or netrc file
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Peek {
    /// Prints the names of the settings in the file.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let shown = printable_path(&self.file);
        let bytes = storage::read(&self.file, JUDGED_FILE_BYTES)
            .with_context(|| format!("cannot read {shown}"))?;
        let text = text::decode(&bytes).text;
        // Pieces of a key store could pass for names.
        ensure!(
            !sniff::is_binary(&text),
            "cannot read {shown}: it is not text. If it holds settings, save it as UTF-8"
        );
        let settings = mask::masked_settings(&text);
        let keys: Vec<_> = settings
            .iter()
            .filter_map(|setting| Some((setting.name.as_deref()?, setting.empty)))
            .collect();
        let withheld = settings.len() - keys.len();
        if self.json {
            let keys: Vec<_> = keys
                .iter()
                .map(|(name, empty)| json!({"name": name, "empty": empty}))
                .collect();
            writeln!(
                out,
                "{}",
                text::json(&json!({"version": 1, "keys": keys, "withheld": withheld}))?
            )?;
        } else {
            for (name, empty) in keys {
                let mask = if empty { "" } else { "********" };
                writeln!(out, "{}={mask}", printable(name))?;
            }
            if withheld > 0 {
                writeln!(out, "# Not shown: {withheld} more with no plain key.")?;
            }
        }
        Ok(Health::Good)
    }
}
