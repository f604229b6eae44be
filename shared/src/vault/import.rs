//! A file whose secrets go into a vault, and its removal afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use zeroize::Zeroizing;

use super::export::Export;
use super::{VALUE_BYTES, check_name};
use crate::cipher::Secret;
use crate::content::dotenv;
use crate::places::Places;
use crate::storage;

const MOST_BYTES: u64 = 16 << 20;
const NO_SETTING: &str = "is no `NAME=value` (a value of several lines needs quotes)";

pub struct Source {
    pub path: PathBuf,
    text: Secret,
    pub secrets: BTreeMap<String, Secret>,
    /// The names that are set again with another value. The last one counts, as for the programs that load the file.
    pub repeated: BTreeSet<String>,
    /// The names whose value refers to another variable, which is not expanded.
    pub with_references: BTreeSet<String>,
    /// For an export.
    pub sender: Option<String>,
}

fn fault_in(dotenv::Setting { name, value, .. }: &dotenv::Setting) -> Option<&'static str> {
    let is_padded_base64 = name.len() >= 20 && !name.contains(['_', '.', '-']) && ["", "="].contains(&value.as_str());
    if is_padded_base64 && name.contains(char::is_lowercase) {
        Some(NO_SETTING)
    } else if check_name(name).is_err() {
        Some("has a name that is not made of ASCII letters, digits, `_`, `.` and `-`")
    } else {
        (value.len() > VALUE_BYTES).then_some("has a value of more than 100 KiB")
    }
}

/// All or nothing: the last line of a key without quotes can pass for a name, and names are not secret.
fn refuse_faults(file: &dotenv::Dotenv) -> Result<()> {
    let unread = file.unread_lines.iter().map(|line| (*line, NO_SETTING));
    let doubtful =
        file.doubtful_lines.iter().map(|line| (*line, "has a stray quote or `#`, which programs read differently"));
    let unfit = file.settings.iter().filter_map(|setting| Some((setting.line, fault_in(setting)?)));
    let faults: BTreeMap<_, _> = unread.chain(doubtful).chain(unfit).collect();
    let first: Vec<_> = faults.iter().take(5).map(|(line, fault)| format!("line {line} {fault}")).collect();
    ensure!(first.is_empty(), "{}. Mend that, and import it again", first.join("; "));
    Ok(())
}

impl Source {
    pub fn read(places: &Places, path: &Path) -> Result<Self> {
        let text = Zeroizing::new(storage::read_text(path, MOST_BYTES)?);
        let (secrets, repeated, with_references) = Default::default();
        let mut source = Self { path: path.to_owned(), text, secrets, repeated, with_references, sender: None };
        if source.text.trim_start().starts_with('{') {
            let export = Export::parse(&source.text)?;
            return Ok(Self { secrets: export.open(places)?, sender: Some(export.from), ..source });
        }
        let file = dotenv::parse(&source.text);
        ensure!(!file.settings.is_empty(), "it has no `NAME=value` lines");
        refuse_faults(&file)?;
        for dotenv::Setting { name, value, .. } in file.settings {
            let value = Zeroizing::new(value);
            let refers = |rest: &str| {
                let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
                rest.starts_with('{') || source.secrets.contains_key(word)
            };
            source.with_references.extend(value.split('$').skip(1).any(refers).then(|| name.clone()));
            let replaces = source.secrets.get(&name).is_some_and(|earlier| !earlier.is_empty() && *earlier != value);
            source.repeated.extend(replaces.then(|| name.clone()));
            source.secrets.insert(name, value);
        }
        Ok(source)
    }

    /// Overwrites it first, which is all that a program can do: a disk may keep old blocks, and a backup old files.
    pub fn destroy(&self) -> Result<()> {
        ensure!(
            Zeroizing::new(storage::read_text(&self.path, MOST_BYTES)?) == self.text,
            "it changed since it was read"
        );
        let metadata = fs::symlink_metadata(&self.path)?;
        ensure!(
            !metadata.is_symlink() && metadata.nlink() == 1,
            "it is a link, and the file that it shares may be in use elsewhere"
        );
        if let Ok(mut file) = OpenOptions::new().write(true).open(&self.path) {
            file.write_all(&vec![0; metadata.len() as usize])?;
            file.sync_all()?;
        }
        Ok(fs::remove_file(&self.path)?)
    }
}
