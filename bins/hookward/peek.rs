//! `hookward peek`: a secret file's keys, without its secret values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hookward_analysis::content::dotenv_edit::Document;
use hookward_analysis::content::values::is_plain_setting;
use hookward_analysis::content::{mask, sniff};
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_core::sources::dotenv_file::DotenvFile;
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
    /// Prints the names of the settings in the file, and the plain values of a dotenv file.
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
        let document = Document::new(&bytes);
        let dotenv = crate::context().and_then(|context| DotenvFile::find(&context, &self.file));
        let settings = match dotenv {
            Ok(file) => {
                let secret_names = file.secret_names(&document);
                mask::masked_settings(&text, |name, value| {
                    !value.is_empty()
                        && !secret_names.contains(name)
                        && is_plain_setting(name, value)
                        && file.secret_in(name, value).is_none()
                })
            }
            // In any other file, and under a policy that cannot be read, every value is masked.
            Err(_) => mask::masked_settings(&text, |_, _| false),
        };
        let keys: Vec<_> = settings
            .iter()
            .filter_map(|setting| Some((setting.name.as_deref()?, setting)))
            .collect();
        let withheld = settings.len() - keys.len();
        if self.json {
            let keys: Vec<_> = keys
                .iter()
                .map(|(name, setting)| match &setting.value {
                    Some(value) => json!({"name": name, "empty": setting.empty, "value": value}),
                    None => json!({"name": name, "empty": setting.empty}),
                })
                .collect();
            writeln!(
                out,
                "{}",
                text::json(&json!({"version": 1, "keys": keys, "withheld": withheld}))?
            )?;
        } else {
            for (name, setting) in keys {
                let mask = if setting.empty { "" } else { "********" };
                let value = setting.value.as_deref().unwrap_or(mask);
                writeln!(out, "{}={}", printable(name), printable(value))?;
            }
            if withheld > 0 {
                writeln!(out, "# Not shown: {withheld} more with no plain key.")?;
            }
        }
        Ok(Health::Good)
    }
}
