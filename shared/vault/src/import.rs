//! Reads the secrets of a dotenv file or an export, and deletes the file once a vault has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::dotenv;
use hookward_analysis::content::dotenv::{Loader, Setting};
use hookward_core::storage;
use hookward_core::storage::cipher::Secret;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text;
use hookward_sys::fs::{FileStatus, OpenFlags};
use zeroize::Zeroizing;

use crate::export::Export;
use crate::version::FileVersion;
use crate::{MAX_VALUE_BYTES, check_name};

const MAX_BYTES: u64 = 16 << 20;
const MAX_PROBLEMS_SHOWN: usize = 5;
/// The loaders that must all read a line as Hookward does. Docker keeps even quotes, so it agrees
/// with none of them.
const DOTENV_LOADERS: [Loader; 3] = [Loader::Node, Loader::Python, Loader::Compose];
const NO_SETTING: &str = "is no `NAME=value` (a value of several lines needs quotes)";

/// A file to be imported, with all that the person must be warned of before it is deleted.
pub struct Source {
    pub path: PathBuf,
    bytes: Zeroizing<Vec<u8>>,
    pub secrets: BTreeMap<String, Secret>,
    /// The names that are set again with another value. The last one counts, as for the programs
    /// that load the file.
    pub repeated_names: BTreeSet<String>,
    /// By line, the names whose value some loaders change: they expand `$…`, or a shell takes out
    /// quotes and escapes.
    pub ambiguous_lines: BTreeMap<usize, String>,
    /// The lines with a secret in a comment, which the vault does not store.
    pub commented_secrets: BTreeSet<usize>,
    /// The public identity that signed the file, if it is an export.
    pub sender: Option<String>,
}

/// Returns why a vault cannot take the setting, in words that follow "line N".
fn invalid_setting(Setting { name, value, .. }: &Setting) -> Option<&'static str> {
    // The last line of an unquoted key looks like a name with `=` after it.
    let is_padded_base64 =
        name.len() >= 20 && !name.contains(['_', '.', '-']) && ["", "="].contains(&value.as_str());
    if is_padded_base64 && name.contains(char::is_lowercase) {
        Some(NO_SETTING)
    } else if check_name(name).is_err() {
        Some("has a name that is not made of ASCII letters, digits, `_`, `.` and `-`")
    } else {
        (value.len() > MAX_VALUE_BYTES).then_some("has a value of more than 100 KiB")
    }
}

/// Returns words that follow "line N" if a common loader reads another value from the line.
fn loader_disagreement(setting: &Setting) -> Option<String> {
    let loader = DOTENV_LOADERS
        .into_iter()
        .find(|loader| setting.reading(*loader).as_ref() != Some(&setting.value))?;
    Some(format!(
        "is read one way by {loader} and another way by other loaders (put exactly the value that \
         you mean in single quotes, or take the line out and use `hookward vault set`)"
    ))
}

/// Refuses the whole file if any line has a problem. A line of an unquoted key could otherwise pass
/// for a name, and names are not secret.
fn check_lines(file: &dotenv::Dotenv) -> Result<()> {
    let mut problems = BTreeMap::new();
    for setting in &file.settings {
        if let Some(problem) = invalid_setting(setting)
            .map(str::to_owned)
            .or_else(|| loader_disagreement(setting))
        {
            problems.insert(setting.line, problem);
        }
    }
    for line in &file.doubtful_lines {
        problems.insert(
            *line,
            "has a stray quote or `#`, which programs read differently".to_owned(),
        );
    }
    for line in &file.unread_lines {
        problems.insert(*line, NO_SETTING.to_owned());
    }
    let mut messages: Vec<_> = problems
        .iter()
        .take(MAX_PROBLEMS_SHOWN)
        .map(|(line, problem)| format!("line {line} {problem}"))
        .collect();
    if problems.len() > MAX_PROBLEMS_SHOWN {
        messages.push(format!(
            "{} more lines have faults",
            problems.len() - MAX_PROBLEMS_SHOWN
        ));
    }
    ensure!(
        messages.is_empty(),
        "{}. Mend that, and import it again",
        messages.join("; ")
    );
    Ok(())
}

/// Tells whether some loader would put a variable's value into this one. `line` is the setting's
/// first line.
fn may_be_expanded(setting: &Setting, line: &str, earlier: &BTreeMap<String, Secret>) -> bool {
    let is_single_quoted = line
        .split_once('=')
        .is_some_and(|(_, written)| written.trim_start().starts_with('\''));
    if !is_single_quoted && setting.value.contains("$$") {
        return true;
    }
    setting.value.split('$').skip(1).any(|rest| {
        let word = rest
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        // python-dotenv and dotenv-expand expand even inside single quotes.
        let is_reference = rest.starts_with('{') || earlier.contains_key(word);
        let shell_expands = !word.is_empty() || rest.starts_with('(');
        is_reference || shell_expands && !is_single_quoted
    })
}

/// Tells whether `source FILE` would give another value. `\n` in double quotes is the usual way to
/// write a key, and passes.
fn shell_differs(setting: &Setting) -> bool {
    let Some(reading) = setting.reading(Loader::Shell) else {
        return false;
    };
    reading != setting.value && reading.replace(r"\n", "\n").replace(r"\r", "\r") != setting.value
}

/// Tells whether the line's comment holds a secret that is in none of the stored values.
fn has_commented_secret(line: &str, stored: &BTreeMap<String, Secret>) -> bool {
    let Some((_, comment)) = line.split_once('#') else {
        return false;
    };
    let findings = Detector::default().find(comment.as_bytes());
    findings
        .iter()
        .filter(|finding| finding.is_actionable())
        .any(|finding| {
            let secret = &comment.as_bytes()[finding.span.clone()];
            stored
                .values()
                .all(|value| memchr::memmem::find(value.as_bytes(), secret).is_none())
        })
}

impl Source {
    /// Reads a dotenv file or an export. No error quotes the file.
    pub fn read(dirs: &Dirs, path: &Path) -> Result<Self> {
        let bytes = Zeroizing::new(storage::read(path, MAX_BYTES)?);
        let text = Zeroizing::new(text::with_line_feeds(&text::decode(&bytes).exact()?));
        let mut source = Self {
            path: path.to_owned(),
            bytes,
            secrets: BTreeMap::new(),
            repeated_names: BTreeSet::new(),
            ambiguous_lines: BTreeMap::new(),
            commented_secrets: BTreeSet::new(),
            sender: None,
        };
        if text.trim_start().starts_with('{') {
            let export = Export::parse(&text)?;
            source.secrets = export.decrypt(dirs)?;
            source.sender = Some(export.from);
        } else {
            source.read_dotenv(&text)?;
        }
        Ok(source)
    }

    /// Tells whether the file is an export, and not a dotenv file.
    pub fn is_export(&self) -> bool {
        self.sender.is_some()
    }

    fn read_dotenv(&mut self, text: &str) -> Result<()> {
        let file = dotenv::parse(text);
        ensure!(!file.settings.is_empty(), "it has no `NAME=value` lines");
        check_lines(&file)?;
        let lines: Vec<_> = text.split('\n').collect();
        for setting in file.settings {
            let line = lines.get(setting.line - 1).copied().unwrap_or_default();
            if may_be_expanded(&setting, line, &self.secrets) || shell_differs(&setting) {
                self.ambiguous_lines
                    .insert(setting.line, setting.name.clone());
            }
            let value = Zeroizing::new(setting.value);
            if self
                .secrets
                .get(&setting.name)
                .is_some_and(|earlier| !earlier.is_empty() && *earlier != value)
            {
                self.repeated_names.insert(setting.name.clone());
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

    /// Deletes the file if it is as it was read, and then overwrites its blocks. That is all that a
    /// program can do: a disk may keep old blocks, and a backup old files.
    pub fn delete(&self) -> Result<()> {
        let named = fs::symlink_metadata(&self.path)?;
        ensure!(
            !named.is_symlink() && named.link_count() == 1,
            "it is a link, and the file that it shares may be in use elsewhere"
        );
        let writable = OpenOptions::new()
            .write(true)
            .nonblocking_no_follow()
            .open(&self.path);
        let bytes = Zeroizing::new(storage::read(&self.path, MAX_BYTES)?);
        let is_same = bytes == self.bytes
            && FileVersion::of(&fs::symlink_metadata(&self.path)?) == FileVersion::of(&named);
        ensure!(is_same, "it changed since it was read");
        // Overwriting comes last, so that a file that cannot be deleted stays whole.
        fs::remove_file(&self.path)?;
        // The file is gone either way, and a read-only one cannot be overwritten.
        let _ = writable.and_then(|file| overwrite_if_unlinked(file, bytes.len()));
        Ok(())
    }
}

fn overwrite_if_unlinked(mut file: fs::File, length: usize) -> io::Result<()> {
    if file.metadata()?.link_count() == 0 {
        file.write_all(&vec![0; length])?;
    }
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_quotes_keep_only_a_shell_from_expanding() {
        for (line, expected) in [
            ("A=pa$word", true),
            ("A=pa$$", true),
            ("A='${HOST}'", true),
            ("A='pa$word'", false),
            ("A=5$", false),
        ] {
            let setting = &dotenv::parse(line).settings[0];
            assert_eq!(
                may_be_expanded(setting, line, &BTreeMap::new()),
                expected,
                "{line}"
            );
        }
    }
}
