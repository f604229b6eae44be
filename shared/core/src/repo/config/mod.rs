//! Git's configuration, read without starting git. Nothing else in Hookward reads those files.

mod condition;
mod syntax;

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use hookward_support::text::printable_path;

use super::project::GitDirs;
use crate::storage;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Files that include each other several times would otherwise be read millions of times.
const MAX_FILES: usize = 200;
/// The system's file is wherever git was built to look. These count only if that git is the one in use.
const OTHER_SYSTEM_FILES: [&str; 2] = ["/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];

/// What the configuration says of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting<T> {
    Unset,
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
    Gap(String),
}

/// Settings in the order in which git reads them. Keys are given with their section and name in lower case.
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

    /// Every scope: system, global, local, worktree and the environment.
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
        config.add_environment();
        config
    }

    /// The local and worktree scopes alone.
    pub fn of_repository(home: &Path, git: &GitDirs) -> Self {
        let mut config = Self::empty(home);
        config.add_repository_files(git);
        config
    }

    /// The repository's own file without its includes, which is where git looks for `extensions.*`.
    pub fn repository_format(git: &GitDirs) -> Self {
        Self::without_includes(Path::new("/"), &[git.common.join("config")])
    }

    /// The person's two files without their includes, which is as much as ripgrep reads.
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

    /// The last value of a key. A name without a value reads as `true`.
    pub fn get(&self, key: &str) -> Setting<&[u8]> {
        for item in self.items.iter().rev() {
            match item {
                Item::Assignment(assignment, _) if assignment.key != key.as_bytes() => {}
                Item::Assignment(assignment, Certainty::Applies) => {
                    return Setting::Value(assignment.value.as_deref().unwrap_or(b"true"));
                }
                Item::Assignment(_, Certainty::MayApply) | Item::Gap(_) => return Setting::Unknown,
            }
        }
        Setting::Unset
    }

    pub fn flag(&self, key: &str) -> Setting<bool> {
        match self.get(key) {
            Setting::Value(value) => parse_flag(value).map_or(Setting::Unknown, Setting::Value),
            Setting::Unset => Setting::Unset,
            Setting::Unknown => Setting::Unknown,
        }
    }

    /// A path with its `~/` expanded. It may be relative, or empty.
    pub fn path(&self, key: &str) -> Setting<PathBuf> {
        match self.get(key) {
            Setting::Value(value) => self.expand(value).map_or(Setting::Unknown, Setting::Value),
            Setting::Unset => Setting::Unset,
            Setting::Unknown => Setting::Unknown,
        }
    }

    /// Each key and value that is known to apply.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.items.iter().filter_map(|item| match item {
            Item::Assignment(it, Certainty::Applies) => {
                Some((it.key.as_slice(), it.value.as_deref()))
            }
            _ => None,
        })
    }

    /// Every key that may be set, or why they cannot all be listed.
    pub fn possible_keys(&self) -> Result<Vec<Vec<u8>>, &str> {
        let keys = self.items.iter().map(|item| match item {
            Item::Assignment(assignment, _) => Ok(assignment.key.clone()),
            Item::Gap(cause) => Err(cause.as_str()),
        });
        keys.collect()
    }

    fn add_system_files(&mut self, git: Option<&GitDirs>) {
        if env::var_os("GIT_CONFIG_NOSYSTEM")
            .is_some_and(|value| parse_flag(value.as_bytes()) == Some(true))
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

    fn add_environment(&mut self) {
        let count = env::var_os("GIT_CONFIG_COUNT")
            .and_then(|count| count.to_str().map(str::parse::<usize>));
        for index in 0..count.map_or(0, |count| count.unwrap_or(0)) {
            let variable =
                |name| env::var_os(format!("GIT_CONFIG_{name}_{index}")).map(OsStringExt::into_vec);
            let Some(key) = variable("KEY").map(canonical_key) else {
                break;
            };
            if key.starts_with(b"include") {
                self.items
                    .push(Item::Gap("the environment includes a file".into()));
            }
            self.items.push(Item::Assignment(
                syntax::Assignment {
                    key,
                    value: variable("VALUE"),
                },
                Certainty::Applies,
            ));
        }
        // This is how `git -c` reaches the programs that git starts. Its format is git's own business.
        if let Some(parameters) = env::var_os("GIT_CONFIG_PARAMETERS") {
            let parameters = parameters.as_bytes().to_ascii_lowercase();
            let sections = [
                "'core.", "'include", "'filter.", "'diff.", "'merge.", "'hook.", "'remote.",
            ];
            if sections
                .iter()
                .any(|section| memchr::memmem::find(&parameters, section.as_bytes()).is_some())
            {
                self.items
                    .push(Item::Gap("GIT_CONFIG_PARAMETERS is set".into()));
            }
        }
    }

    fn add_file(&mut self, file: &Path, git: Option<&GitDirs>, certainty: Certainty, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || self.files_read >= MAX_FILES {
            return self.add_gap(file, "there are too many includes");
        }
        for assignment in self.read(file) {
            let included = match split_key(&assignment.key) {
                (b"include", None, b"path") => Some(certainty),
                (b"includeif", Some(condition), b"path") => {
                    match condition::holds(condition, file, &self.home, git) {
                        Some(true) => Some(certainty),
                        Some(false) => None,
                        None => Some(Certainty::MayApply),
                    }
                }
                _ => None,
            };
            let target = assignment
                .value
                .as_deref()
                .filter(|_| included.is_some())
                .and_then(|it| self.expand(it));
            self.items.push(Item::Assignment(assignment, certainty));
            match (included, target) {
                (Some(certainty), Some(target)) => {
                    self.add_file(
                        &file.parent().unwrap_or(file).join(target),
                        git,
                        certainty,
                        depth + 1,
                    );
                }
                (Some(_), None) => self.add_gap(file, "an included file cannot be located"),
                (None, _) => {}
            }
        }
    }

    fn read(&mut self, file: &Path) -> Vec<syntax::Assignment> {
        self.files_read += 1;
        read_optional(file, MAX_FILE_BYTES)
            .and_then(|bytes| syntax::parse(&bytes))
            .unwrap_or_else(|error| {
                self.add_gap(file, &error.to_string());
                Vec::new()
            })
    }

    fn add_gap(&mut self, file: &Path, cause: &str) {
        self.items
            .push(Item::Gap(format!("{}: {cause}", printable_path(file))));
    }

    /// `None` for `~user/`, `%(prefix)/` and `:(optional)`, which only git can resolve.
    fn expand(&self, value: &[u8]) -> Option<PathBuf> {
        match value {
            [b'~', b'/', rest @ ..] => Some(
                OsStr::from_bytes(&[self.home.as_os_str().as_bytes(), b"/", rest].concat()).into(),
            ),
            [b'~', ..] | [b'%' | b':', b'(', ..] => None,
            _ => Some(OsStr::from_bytes(value).into()),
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

/// The folder of the person's `config` and `ignore`.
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

fn canonical_key(mut key: Vec<u8>) -> Vec<u8> {
    let (section, _, name) = split_key(&key);
    let (section_end, name_start) = (section.len(), key.len() - name.len());
    key[..section_end].make_ascii_lowercase();
    key[name_start..].make_ascii_lowercase();
    key
}

fn parse_flag(value: &[u8]) -> Option<bool> {
    match value.to_ascii_lowercase().as_slice() {
        b"true" | b"yes" | b"on" | b"1" => Some(true),
        b"false" | b"no" | b"off" | b"0" | b"" => Some(false),
        _ => None,
    }
}
