//! Starts git safely. Hookward runs outside the host's sandbox, so git must not run any program
//! that a repository's configuration names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use hookward_sys::fs::symlink;
use hookward_sys::path;
use hookward_sys::process::{TIMEOUT, output};
use tempfile::TempDir;

use crate::repo::config::{GitConfig, Setting, home_from_env, split_key};
use crate::repo::project::{GitDirs, read_pointer, work_tree_of};
use crate::storage;

/// The settings that every git command gets, whatever the repository's configuration says.
const FIXED_SETTINGS: [&str; 8] = [
    // Before git 2.35 this was a program's name, so `false` would be looked for and run.
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    // A submodule has a configuration of its own.
    "submodule.recurse=false",
    "status.submoduleSummary=false",
    "diff.submodule=short",
    "diff.ignoreSubmodules=dirty",
    "protocol.ext.allow=never",
];

/// The settings that say how a repository is stored. None of them names a program.
const FORMAT_SETTINGS: &str =
    "core.repositoryformatversion extensions.objectformat extensions.refstorage";
/// The settings that decide which files count as changed. None of them names a program.
const WORK_TREE_SETTINGS: &str = "core.filemode core.ignorecase core.symlinks \
    core.precomposeunicode core.autocrlf core.eol core.trustctime core.checkstat \
    core.excludesfile core.attributesfile core.sparsecheckout core.sparsecheckoutcone index.sparse";
/// The entries of a git folder that [`IsolatedGit`] links into its private one.
const SHARED_ENTRIES: [&str; 6] = [
    "objects",
    "refs",
    "packed-refs",
    "reftable",
    "info",
    "shallow",
];

/// Returns a git command for `folder`, with filters, drivers, hooks and lazy fetches switched off.
///
/// An explicit fetch or push still uses the repository's credential helper and ssh command. To
/// compare a work tree that an agent can write, use [`IsolatedGit`].
pub fn git_command(folder: &Path) -> Command {
    let keys = match configured_keys(folder) {
        Ok(keys) => keys,
        Err(error) => {
            return failing_command(&format!("git's configuration cannot be read: {error}"));
        }
    };
    let mut git = with_fixed_settings(folder);
    let mut overrides = BTreeSet::new();
    for key in &keys {
        match split_key(key) {
            (b"filter", Some(_), b"clean" | b"smudge" | b"process" | b"required")
            | (b"diff" | b"merge", Some(_), b"textconv" | b"command" | b"driver")
            | (b"diff", None, b"external")
            | (b"core", None, b"alternaterefscommand") => {
                overrides.insert(key.clone());
            }
            (b"hook", Some(name), b"command") => {
                overrides.insert([b"hook.", name, b".enabled"].concat());
            }
            // Older versions do not know GIT_NO_LAZY_FETCH.
            (b"extensions", None, b"partialclone")
            | (b"remote", Some(_), b"promisor" | b"partialclonefilter") => {
                git.env("GIT_ALLOW_PROTOCOL", "");
            }
            _ => {}
        }
    }
    for key in overrides {
        override_with_empty(&mut git, &key);
    }
    git
}

fn with_fixed_settings(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .env("GIT_NO_LAZY_FETCH", "1")
        .arg("--no-pager");
    for setting in FIXED_SETTINGS {
        git.args(["-c", setting]);
    }
    git
}

fn override_with_empty(git: &mut Command, key: &[u8]) {
    if key.contains(&b'=') {
        // `-c` would end the key at its first `=`.
        git.env("HOOKWARD_EMPTY", "").arg(path::from_bytes(
            &[b"--config-env=", key, b"=HOOKWARD_EMPTY"].concat(),
        ));
    } else {
        git.arg("-c").arg(path::from_bytes(&[key, b"="].concat()));
    }
}

/// Lists every configuration key that may be set for git in `folder`.
fn configured_keys(folder: &Path) -> io::Result<Vec<Vec<u8>>> {
    let mut git_dirs = work_tree_of(folder).map(|(_, git_dirs)| git_dirs);
    // Git obeys a `commondir` file in any git folder, not only in that of a linked work tree.
    if let Some(git_dirs) = &mut git_dirs
        && let Some(common) = read_pointer(&git_dirs.own.join("commondir"), "")
    {
        git_dirs.common = common;
    }
    let config = GitConfig::load(&home_from_env(), git_dirs.as_ref());
    let cause = match config.possible_keys() {
        Ok(keys) => return Ok(keys),
        Err(cause) => cause,
    };
    // Git can read some configurations that Hookward cannot, and listing one runs nothing.
    match output(
        with_fixed_settings(folder).args(["config", "-z", "--name-only", "--list"]),
        TIMEOUT,
    ) {
        Ok(listed) if listed.status.success() => Ok(listed
            .stdout
            .split(|byte| *byte == 0)
            .map(Vec::from)
            .collect()),
        _ => Err(io::Error::other(cause)),
    }
}

/// Returns a stand-in for a git that is not safe to start. Whatever its arguments, it fails as git
/// would, with this message.
fn failing_command(message: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"printf '%s\n' "$0" >&2; exit 128"#, message]);
    command
}

/// Runs git with a private copy of the few settings that it needs.
///
/// Git then never opens the repository's configuration, so a filter that is added after a check
/// cannot run either.
pub struct IsolatedGit {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: TempDir,
}

impl IsolatedGit {
    /// Sets up a temporary git folder inside `private_folder`, which the agent must not be able to
    /// write.
    pub fn new(
        root: &Path,
        git_dirs: &GitDirs,
        home: &Path,
        private_folder: &Path,
    ) -> io::Result<Self> {
        let format = GitConfig::repository_format(git_dirs);
        format.possible_keys().map_err(io::Error::other)?;
        let mut settings = copy_settings(&format, FORMAT_SETTINGS);
        settings.extend(copy_settings(
            &GitConfig::load(home, Some(git_dirs)),
            WORK_TREE_SETTINGS,
        ));

        storage::create_private_dir(private_folder)?;
        let common_dir = tempfile::Builder::new()
            .prefix(".git-")
            .tempdir_in(private_folder)?;
        fs::write(common_dir.path().join("config"), settings)?;
        for name in SHARED_ENTRIES {
            symlink(git_dirs.common.join(name), common_dir.path().join(name))?;
        }
        Ok(Self {
            root: root.to_owned(),
            git_dir: git_dirs.own.clone(),
            common_dir,
        })
    }

    /// Returns a git command for the work tree that uses only the private configuration.
    pub fn command(&self) -> Command {
        let mut git = with_fixed_settings(&self.root);
        for (name, _) in
            env::vars_os().filter(|(name, _)| path::as_bytes(name).starts_with(b"GIT_"))
        {
            git.env_remove(name);
        }
        git.env("GIT_DIR", &self.git_dir)
            .env("GIT_COMMON_DIR", self.common_dir.path());
        git.env("GIT_WORK_TREE", &self.root)
            .env("GIT_OPTIONAL_LOCKS", "0");
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "");
        git
    }
}

/// Returns a configuration file with the values of these space-separated keys. A key whose value is
/// unknown is left to git's default.
fn copy_settings(config: &GitConfig, keys: &str) -> Vec<u8> {
    let mut file = Vec::new();
    for key in keys.split_ascii_whitespace() {
        let (Setting::Value(value), Some((section, name))) = (config.get(key), key.split_once('.'))
        else {
            continue;
        };
        file.extend(format!("[{section}]\n{name} = \"").bytes());
        for byte in value {
            match byte {
                b'\n' => file.extend(b"\\n"),
                b'"' | b'\\' => file.extend([b'\\', *byte]),
                _ => file.push(*byte),
            }
        }
        file.extend(b"\"\n");
    }
    file
}
