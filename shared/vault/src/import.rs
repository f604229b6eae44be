//! A file whose secrets go into a vault, and its removal afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::dotenv;
use hookward_analysis::content::dotenv::{Loader, Setting};
use hookward_core::storage;
use hookward_core::storage::cipher::Secret;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text;
use rustix::fs::OFlags;
use zeroize::Zeroizing;

use crate::export::Export;
use crate::{VALUE_BYTES, check_name};

const MAX_BYTES: u64 = 16 << 20;
const MAX_FAULTS_SHOWN: usize = 5;
/// The loaders that must all read a line as Hookward does. Docker keeps even quotes, so it agrees with none of them.
const DOTENV_LOADERS: [Loader; 3] = [Loader::Node, Loader::Python, Loader::Compose];
const NO_SETTING: &str = "is no `NAME=value` (a value of several lines needs quotes)";

pub struct Source {
    pub path: PathBuf,
    bytes: Zeroizing<Vec<u8>>,
    pub secrets: BTreeMap<String, Secret>,
    /// The names that are set again with another value. The last one counts, as for the programs that load the file.
    pub repeated: BTreeSet<String>,
    /// By line, the names whose value some loaders change: they expand `$…`, or a shell takes out quotes and escapes.
    pub literal: BTreeMap<usize, String>,
    /// The lines with a secret in a comment, which the vault does not store.
    pub commented_secrets: BTreeSet<usize>,
    /// For an export.
    pub sender: Option<String>,
}

fn fault_in(Setting { name, value, .. }: &Setting) -> Option<&'static str> {
    let is_padded_base64 =
        name.len() >= 20 && !name.contains(['_', '.', '-']) && ["", "="].contains(&value.as_str());
    if is_padded_base64 && name.contains(char::is_lowercase) {
        Some(NO_SETTING)
    } else if check_name(name).is_err() {
        Some("has a name that is not made of ASCII letters, digits, `_`, `.` and `-`")
    } else {
        (value.len() > VALUE_BYTES).then_some("has a value of more than 100 KiB")
    }
}

fn disagreement(setting: &Setting) -> Option<String> {
    let loader = DOTENV_LOADERS
        .into_iter()
        .find(|loader| setting.reading(*loader).as_ref() != Some(&setting.value))?;
    Some(format!(
        "is read one way by {loader} and another way by other loaders (put exactly the value that you mean in single \
         quotes, or take the line out and use `hookward vault set`)"
    ))
}

/// All or nothing: the last line of a key without quotes can pass for a name, and names are not secret.
fn refuse_faults(file: &dotenv::Dotenv) -> Result<()> {
    let mut faults = BTreeMap::new();
    for setting in &file.settings {
        if let Some(fault) = fault_in(setting)
            .map(str::to_owned)
            .or_else(|| disagreement(setting))
        {
            faults.insert(setting.line, fault);
        }
    }
    for line in &file.doubtful_lines {
        faults.insert(
            *line,
            "has a stray quote or `#`, which programs read differently".to_owned(),
        );
    }
    for line in &file.unread_lines {
        faults.insert(*line, NO_SETTING.to_owned());
    }
    let mut shown: Vec<_> = faults
        .iter()
        .take(MAX_FAULTS_SHOWN)
        .map(|(line, fault)| format!("line {line} {fault}"))
        .collect();
    if faults.len() > MAX_FAULTS_SHOWN {
        shown.push(format!(
            "{} more lines have faults",
            faults.len() - MAX_FAULTS_SHOWN
        ));
    }
    ensure!(
        shown.is_empty(),
        "{}. Mend that, and import it again",
        shown.join("; ")
    );
    Ok(())
}

/// Whether some loader would put a variable's value into this one. `line` is the setting's first line.
fn may_be_expanded(setting: &Setting, line: &str, earlier: &BTreeMap<String, Secret>) -> bool {
    let is_single_quoted = line
        .split_once('=')
        .is_some_and(|(_, written)| written.trim_start().starts_with('\''));
    setting.value.split('$').skip(1).any(|rest| {
        let word = rest
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        // python-dotenv and dotenv-expand expand even inside single quotes.
        let is_reference = rest.starts_with('{') || earlier.contains_key(word);
        is_reference || !is_single_quoted && (!word.is_empty() || rest.starts_with('('))
    }) || !is_single_quoted && setting.value.contains("$$")
}

/// Whether `source FILE` would give another value. `\n` in double quotes is the usual way to write a key, and passes.
fn shell_differs(setting: &Setting) -> bool {
    let Some(reading) = setting.reading(Loader::Shell) else {
        return false;
    };
    reading != setting.value && reading.replace(r"\n", "\n").replace(r"\r", "\r") != setting.value
}

fn has_commented_secret(line: &str, stored: &BTreeMap<String, Secret>) -> bool {
    let Some((_, comment)) = line.split_once('#') else {
        return false;
    };
    let findings = Detector::default().find(comment.as_bytes());
    findings
        .iter()
        .filter(|finding| finding.counts())
        .any(|finding| {
            let secret = &comment.as_bytes()[finding.span.clone()];
            stored
                .values()
                .all(|value| memchr::memmem::find(value.as_bytes(), secret).is_none())
        })
}

impl Source {
    pub fn read(dirs: &Dirs, path: &Path) -> Result<Self> {
        let bytes = Zeroizing::new(storage::read(path, MAX_BYTES)?);
        let text = Zeroizing::new(text::with_line_feeds(&text::decode(&bytes).exact()?));
        let mut source = Self {
            path: path.to_owned(),
            bytes,
            secrets: BTreeMap::new(),
            repeated: BTreeSet::new(),
            literal: BTreeMap::new(),
            commented_secrets: BTreeSet::new(),
            sender: None,
        };
        if text.trim_start().starts_with('{') {
            let export = Export::parse(&text)?;
            source.secrets = export.open(dirs)?;
            source.sender = Some(export.from);
        } else {
            source.read_dotenv(&text)?;
        }
        Ok(source)
    }

    fn read_dotenv(&mut self, text: &str) -> Result<()> {
        let file = dotenv::parse(text);
        ensure!(!file.settings.is_empty(), "it has no `NAME=value` lines");
        refuse_faults(&file)?;
        let lines: Vec<_> = text.split('\n').collect();
        for setting in file.settings {
            let line = lines.get(setting.line - 1).copied().unwrap_or_default();
            if may_be_expanded(&setting, line, &self.secrets) || shell_differs(&setting) {
                self.literal.insert(setting.line, setting.name.clone());
            }
            let value = Zeroizing::new(setting.value);
            if self
                .secrets
                .get(&setting.name)
                .is_some_and(|earlier| !earlier.is_empty() && *earlier != value)
            {
                self.repeated.insert(setting.name.clone());
            }
            self.secrets.insert(setting.name, value);
        }
        for (index, line) in lines.iter().enumerate() {
            if has_commented_secret(line, &self.secrets) {
                self.commented_secrets.insert(index + 1);
            }
        }
        Ok(())
    }

    /// Deletes the file if it is as it was read, and then overwrites its blocks. That is all that a program can do: a
    /// disk may keep old blocks, and a backup old files.
    pub fn destroy(&self) -> Result<()> {
        let named = fs::symlink_metadata(&self.path)?;
        ensure!(
            !named.is_symlink() && named.nlink() == 1,
            "it is a link, and the file that it shares may be in use elsewhere"
        );
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
        let writable = OpenOptions::new()
            .write(true)
            .custom_flags(flags)
            .open(&self.path);
        let now = Zeroizing::new(storage::read(&self.path, MAX_BYTES)?);
        let version = |file: &fs::Metadata| {
            (
                file.dev(),
                file.ino(),
                file.len(),
                file.ctime(),
                file.ctime_nsec(),
            )
        };
        let is_same =
            now == self.bytes && version(&fs::symlink_metadata(&self.path)?) == version(&named);
        ensure!(is_same, "it changed since it was read");
        // Overwriting comes last, so that a file that cannot be deleted stays whole.
        fs::remove_file(&self.path)?;
        let overwrite = |mut file: fs::File| -> io::Result<()> {
            if file.metadata()?.nlink() == 0 {
                file.write_all(&vec![0; now.len()])?;
            }
            file.sync_all()
        };
        // The file is gone either way, and a read-only one cannot be overwritten.
        let _ = writable.and_then(overwrite);
        Ok(())
    }
}
