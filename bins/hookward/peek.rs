//! `hookward peek`: a secret file's keys without its values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use hookward_core::content::mask;
use hookward_core::limits::JUDGED_FILE_BYTES;
use hookward_core::storage;
use hookward_core::text::{printable, printable_path};
use serde_json::json;

use crate::Health;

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
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let text = storage::read_text(&self.file, JUDGED_FILE_BYTES)
            .with_context(|| format!("cannot read {}", printable_path(&self.file)))?;
        let settings = mask::masked(&text);
        let keys: Vec<_> =
            settings.iter().filter_map(|setting| Some((setting.name.as_deref()?, setting.empty))).collect();
        let withheld = settings.len() - keys.len();
        if self.json {
            let keys: Vec<_> = keys.iter().map(|(name, empty)| json!({"name": name, "empty": empty})).collect();
            writeln!(out, "{}", json!({"version": 1, "keys": keys, "withheld": withheld}))?;
        } else {
            keys.iter().try_for_each(|(name, empty)| {
                writeln!(out, "{}={}", printable(name), if *empty { "" } else { "********" })
            })?;
            if withheld > 0 {
                writeln!(out, "# Not shown: {withheld} more with no plain key.")?;
            }
        }
        Ok(Health::Good)
    }
}
