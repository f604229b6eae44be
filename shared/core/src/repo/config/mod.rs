//! Reads git's configuration without starting git. Nothing else in Hookward reads those files.

mod condition;
mod environment;
mod syntax;

use std::path::{Path, PathBuf};
use std::{env, io};

use hookward_support::text::printable_path;
use hookward_sys::path;

use self::condition::Outcome;
use super::project::GitDirs;
use crate::storage;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Files that include each other several times would otherwise be read millions of times.
const MAX_FILES: usize = 200;
/// The system's file is wherever git was built to look. These count only if that git is the one in
/// use.
const OTHER_SYSTEM_FILES: [&str; 2] = ["/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];

/// What the configuration says of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting<T> {
    /// No file sets the key.
    Unset,
    /// The key has this value.
    Value(T),
    /// A file could not be read, or sets the key under a condition that cannot be evaluated.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Certainty {
    Applies,
    MayApply,
}

#[derive(Debug)]
enum Item {
    Assignment(syntax::Assignment, Certainty),
    /// Stands for settings that could not be read, and says why.
    Unreadable(String),
}

/// Git's settings, in the order in which git reads them. Keys must be given with their section and
/// name in lower case.
#[derive(Debug)]
pub struct GitConfig {
    home: PathBuf,
    items: Vec<Item>,
    files_read: usize,
}

impl GitConfig {
    fn empty(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            items: Vec::new(),
            files_read: 0,
        }
    }

    /// Reads every scope: system, global, local, worktree and the environment.
    pub fn load(home: &Path, git: Option<&GitDirs>) -> Self {
        let mut config = Self::empty(home);
        config.add_system_files(git);
        let global = env::var_os("GIT_CONFIG_GLOBAL")
            .map_or_else(|| personal_files(home), |file| vec![file.into()]);
        for file in global {
            config.add_file(&file, git, Certainty::Applies, 0);
        }
        if let Some(git) = git {
            config.add_repository_files(git);
        }
        config.items.extend(environment::items());
        config
    }

    /// Reads only the local and worktree scopes.
    pub fn of_repository(home: &Path, git: &GitDirs) -> Self {
        let mut config = Self::empty(home);
        config.add_repository_files(git);
        config
    }

    /// Reads the repository's own file without its includes, which is where git looks for
    /// `extensions.*`.
    pub fn repository_format(git: &GitDirs) -> Self {
        Self::without_includes(Path::new("/"), &[git.common.join("config")])
    }

    /// Reads the two global files without their includes, which is as much as ripgrep reads.
    pub fn personal(home: &Path) -> Self {
        Self::without_includes(home, &personal_files(home))
    }

    fn without_includes(home: &Path, files: &[PathBuf]) -> Self {
        let mut config = Self::empty(home);
        for file in files {
            for assignment in config.read(file) {
                config
                    .items
                    .push(Item::Assignment(assignment, Certainty::Applies));
            }
        }
        config
    }

    /// Returns the last value of a key. A name without a value reads as `true`.
    pub fn get(&self, key: &str) -> Setting<&[u8]> {
        for item in self.items.iter().rev() {
            match item {
                Item::Assignment(assignment, _) if assignment.key != key.as_bytes() => {}
                Item::Assignment(assignment, Certainty::Applies) => {
                    return Setting::Value(assignment.value.as_deref().unwrap_or(b"true"));
                }
                Item::Assignment(_, Certainty::MayApply) | Item::Unreadable(_) => {
                    return Setting::Unknown;
                }
            }
        }
        Setting::Unset
    }

    /// Returns a key's value as a boolean.
    pub fn flag(&self, key: &str) -> Setting<bool> {
        match self.get(key) {
            Setting::Value(value) => parse_flag(value).map_or(Setting::Unknown, Setting::Value),
            Setting::Unset => Setting::Unset,
            Setting::Unknown => Setting::Unknown,
        }
    }

    /// Returns a key's value as a path, with `~/` expanded. The path may be relative, or empty.
    pub fn path(&self, key: &str) -> Setting<PathBuf> {
        match self.get(key) {
            Setting::Value(value) => self.expand(value).map_or(Setting::Unknown, Setting::Value),
            Setting::Unset => Setting::Unset,
            Setting::Unknown => Setting::Unknown,
        }
    }

    /// Returns each key and value that is known to apply.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.items.iter().filter_map(|item| match item {
            Item::Assignment(assignment, Certainty::Applies) => {
                Some((assignment.key.as_slice(), assignment.value.as_deref()))
            }
            _ => None,
        })
    }

    /// Returns every key that may be set, or the reason why they cannot all be listed.
    pub fn possible_keys(&self) -> Result<Vec<Vec<u8>>, &str> {
        let keys = self.items.iter().map(|item| match item {
            Item::Assignment(assignment, _) => Ok(assignment.key.clone()),
            Item::Unreadable(cause) => Err(cause.as_str()),
        });
        keys.collect()
    }

    fn add_system_files(&mut self, git: Option<&GitDirs>) {
        if env::var_os("GIT_CONFIG_NOSYSTEM")
            .is_some_and(|value| parse_flag(path::as_bytes(&value)) == Some(true))
        {
            return;
        }
        if let Some(file) = env::var_os("GIT_CONFIG_SYSTEM") {
            return self.add_file(Path::new(&file), git, Certainty::Applies, 0);
        }
        self.add_file(Path::new("/etc/gitconfig"), git, Certainty::Applies, 0);
        for file in OTHER_SYSTEM_FILES {
            self.add_file(Path::new(file), git, Certainty::MayApply, 0);
        }
    }

    fn add_repository_files(&mut self, git: &GitDirs) {
        self.add_file(&git.common.join("config"), Some(git), Certainty::Applies, 0);
        let file = git.own.join("config.worktree");
        if matches!(storage::if_present(file.symlink_metadata()), Ok(None)) {
            return;
        }
        match Self::repository_format(git).flag("extensions.worktreeconfig") {
            Setting::Value(true) => self.add_file(&file, Some(git), Certainty::Applies, 0),
            Setting::Unknown => self.add_file(&file, Some(git), Certainty::MayApply, 0),
            Setting::Value(false) | Setting::Unset => {}
        }
    }

    /// Adds a file's settings, with those of each file that it includes in their place.
    fn add_file(&mut self, file: &Path, git: Option<&GitDirs>, certainty: Certainty, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || self.files_read >= MAX_FILES {
            return self.add_unreadable(file, "there are too many includes");
        }
        for assignment in self.read(file) {
            let inclusion = match split_key(&assignment.key) {
                (b"include", None, b"path") => Outcome::Holds,
                (b"includeif", Some(condition), b"path") => {
                    condition::evaluate(condition, file, &self.home, git)
                }
                _ => Outcome::Fails,
            };
            let included_certainty = match inclusion {
                Outcome::Holds => certainty,
                Outcome::Unknown => Certainty::MayApply,
                Outcome::Fails => {
                    self.items.push(Item::Assignment(assignment, certainty));
                    continue;
                }
            };
            let target = assignment
                .value
                .as_deref()
                .and_then(|value| self.expand(value));
            self.items.push(Item::Assignment(assignment, certainty));
            match target {
                Some(target) => {
                    let included = file.parent().unwrap_or(file).join(target);
                    self.add_file(&included, git, included_certainty, depth + 1);
                }
                None => self.add_unreadable(file, "an included file cannot be located"),
            }
        }
    }

    fn read(&mut self, file: &Path) -> Vec<syntax::Assignment> {
        self.files_read += 1;
        read_optional(file, MAX_FILE_BYTES)
            .and_then(|bytes| syntax::parse(&bytes))
            .unwrap_or_else(|error| {
                self.add_unreadable(file, &error.to_string());
                Vec::new()
            })
    }

    fn add_unreadable(&mut self, file: &Path, cause: &str) {
        self.items.push(Item::Unreadable(format!(
            "{}: {cause}",
            printable_path(file)
        )));
    }

    /// Expands a leading `~/`. Returns `None` for `~user/`, `%(prefix)/` and `:(optional)`, which
    /// only git can resolve.
    fn expand(&self, value: &[u8]) -> Option<PathBuf> {
        match value {
            [b'~', b'/', rest @ ..] => Some(path::from_vec(
                [path::as_bytes(&self.home), b"/", rest].concat(),
            )),
            [b'~', ..] | [b'%' | b':', b'(', ..] => None,
            _ => Some(path::from_bytes(value).into()),
        }
    }
}

/// Reads a file that git treats as empty when it is missing or is `/dev/null`.
pub fn read_optional(file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if file == Path::new("/dev/null") {
        return Ok(Vec::new());
    }
    Ok(storage::if_present(storage::read(file, limit))?.unwrap_or_default())
}

/// Splits a key into its section, subsection and name.
pub fn split_key(key: &[u8]) -> (&[u8], Option<&[u8]>, &[u8]) {
    match (memchr::memchr(b'.', key), memchr::memrchr(b'.', key)) {
        (Some(first), Some(last)) => (&key[..first], key.get(first + 1..last), &key[last + 1..]),
        _ => (b"", None, key),
    }
}

/// Returns `$HOME`, or `/` if it is not set.
pub(super) fn home_from_env() -> PathBuf {
    env::var_os("HOME").map_or_else(|| PathBuf::from("/"), PathBuf::from)
}

/// Returns the folder that holds git's global `config` and `ignore`.
pub fn personal_folder(home: &Path) -> PathBuf {
    let configured = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    configured
        .map_or_else(|| home.join(".config"), PathBuf::from)
        .join("git")
}

fn personal_files(home: &Path) -> Vec<PathBuf> {
    vec![
        personal_folder(home).join("config"),
        home.join(".gitconfig"),
    ]
}

fn parse_flag(value: &[u8]) -> Option<bool> {
    match value.to_ascii_lowercase().as_slice() {
        b"true" | b"yes" | b"on" | b"1" => Some(true),
        b"false" | b"no" | b"off" | b"0" | b"" => Some(false),
        _ => None,
    }
}
