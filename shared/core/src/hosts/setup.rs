//! The part of a host's adapter that knows its files and installed lines.
//!
//! An adapter only reads and describes. The installer makes every edit, and integrity-check and
//! `doctor` draw every conclusion, from what the adapter states here.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::addition::Addition;
use super::extensions::Extensions;
use super::hooks::HookSpec;
use super::layers::Layer;
use super::paths::{HostPaths, Scope};
use super::switches::Switch;
use super::trust::TrustModel;
use crate::policy::HostPatterns;
use crate::storage::dirs::Dirs;

/// A host's settings files, hook lines, off switches and sandbox.
pub trait Setup {
    /// Returns the hooks that are installed for this host, in the order in which they are written.
    ///
    /// The entries are committed to repositories, and a host may trust one by its position and a
    /// hash of its text. So a row is only ever added at the end, with a new revision, and never
    /// changed.
    fn hooks(&self) -> &'static [HookSpec];

    /// Returns the shell in which the host runs a hook's line.
    fn line_shell(&self) -> LineShell;

    /// Returns the input that the host would give this hook for a made-up event.
    fn sample_input(&self, hook: &HookSpec, sample: &Sample, session: &str, cwd: &Path) -> Value;

    /// Returns how many copies of this hook the host runs for one event. It is called on a hook's
    /// passing path, so it must read no file in the usual case.
    fn count_copies(&self, paths: &HostPaths, hook: &HookSpec) -> usize;

    /// Returns where the host keeps its files.
    fn layout(&self) -> &'static Layout;

    /// Returns the folder that holds the person's own configuration of this host.
    fn user_folder<'a>(&self, dirs: &'a Dirs) -> &'a Path;

    /// Returns every settings file that an install of this scope may have edited. The first is the
    /// usual place of the hooks.
    fn files(&self, paths: &HostPaths, scope: Scope) -> Vec<PathBuf>;

    /// Returns the settings files that may bear on a session here although no install edits them.
    fn other_files(&self, paths: &HostPaths) -> Vec<(Scope, PathBuf)>;

    /// Returns why the host would ignore the whole of this JSON file, with the hooks in it. Only
    /// the common causes are known.
    fn rejection(&self, text: &str, settings: &Value) -> Option<String>;

    /// Returns the settings in `layer` that stop hooks, given all the `layers` of the session.
    fn off_switches(&self, paths: &HostPaths, layer: &Layer, layers: &[Layer]) -> Vec<Switch>;

    /// Returns what the host requires before it runs a hook that is in its settings.
    fn trust(&self) -> TrustModel;

    /// Returns the MCP servers, plugins and the like that the host loads for a session here.
    fn extensions(&self, paths: &HostPaths, layers: &[Layer]) -> Extensions;

    /// Returns the settings that a managed install writes beside the hooks.
    fn managed_settings(&self) -> Vec<ManagedSetting>;

    /// Returns where and how an MCP server of this name is registered in a scope.
    fn server_registration(
        &self,
        paths: &HostPaths,
        scope: Scope,
        name: &str,
    ) -> ServerRegistration;

    /// Returns the policy's patterns as the host's own deny and sandbox rules.
    fn native_rules(&self, paths: &HostPaths, scope: Scope, patterns: &HostPatterns)
    -> NativeRules;

    /// Returns whether the host's sandbox lets `hookward run` reach the vault's socket.
    fn socket_access(&self, paths: &HostPaths, layers: &[Layer]) -> SocketAccess;
}

/// The shell in which a host runs a hook's line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineShell {
    /// `/bin/sh`.
    Sh,
    /// The person's own, which `$SHELL` names.
    Personal,
}

/// The content of a made-up event, with which `doctor` tries a hook.
#[derive(Debug)]
pub enum Sample {
    /// The agent is about to run this shell command.
    Command(String),
    /// The person has typed this prompt.
    Prompt(String),
    /// A shell command has printed this text.
    Output(String),
    /// The event has no content of its own.
    Empty,
}

/// Where a host keeps its files. A name is relative to the checkout's top unless it says otherwise.
#[derive(Debug)]
pub struct Layout {
    /// The host's folder in a repository. By default its folder in the home has the same name.
    pub folder: &'static str,
    /// The names in either of those folders that decide which hooks run.
    pub hook_settings: &'static [&'static str],
    /// The name, in the person's folder, of the file that holds their login.
    pub credentials_file: &'static str,
    /// The names, in the person's folder, under which a secret may have been kept by accident.
    pub history: &'static [&'static str],
    /// The folders in either of those folders that hold the agent's own work. A confined command may
    /// write these, and nothing else there.
    pub work_folders: &'static [&'static str],
    /// The file of hooks that is meant to be committed.
    pub shared_file: &'static str,
    /// The sessions that load `shared_file`.
    pub reach: Reach,
    /// The file for hooks that are not committed.
    pub local_file: LocalFile,
    /// The folder that holds a folder for each skill.
    pub skills_folder: &'static str,
}

/// The sessions that load a repository's shared file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only those that start in the folder that has it. Others need the local file.
    StartFolder,
    /// All of them, but in a linked work tree only if that has this folder, even an empty one.
    Repository { work_tree_marker: &'static str },
}

/// The file in which a host finds hooks that git does not track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalFile {
    /// The host has a file for one clone's settings. Every install in a repository writes it.
    Dedicated(&'static str),
    /// The host has none. `--local` keeps the shared file out of git or, if git already tracks
    /// that, uses this other file.
    Fallback(&'static str),
}

impl LocalFile {
    /// Returns the file's name in the checkout.
    pub fn name(self) -> &'static str {
        let (Self::Dedicated(name) | Self::Fallback(name)) = self;
        name
    }
}

impl Layout {
    /// Returns the folder that each linked work tree needs, if the host needs one.
    pub fn work_tree_marker(&self) -> Option<&'static str> {
        match self.reach {
            Reach::StartFolder => None,
            Reach::Repository { work_tree_marker } => Some(work_tree_marker),
        }
    }

    /// Tells whether `path` is a file that the host sets apart for one clone's settings.
    pub fn is_dedicated_local_file(&self, path: &Path) -> bool {
        matches!(self.local_file, LocalFile::Dedicated(name) if path.ends_with(name))
    }
}

/// A file that the installer is to edit.
#[derive(Debug)]
pub enum Target {
    /// A file of this name in the checkout. `--local` must keep it out of git.
    InCheckout(&'static str),
    /// A file that needs nothing more done about git.
    At(PathBuf),
}

impl Target {
    /// Returns the file's full path.
    pub fn path(&self, paths: &HostPaths) -> PathBuf {
        match self {
            Self::InCheckout(name) => paths.in_checkout(name),
            Self::At(path) => path.clone(),
        }
    }
}

/// A setting that a managed install writes beside the hooks.
#[derive(Debug)]
pub struct ManagedSetting {
    pub addition: Addition,
    /// If the install must fail where the file has another value, the words that say why. They
    /// follow the file's name.
    pub conflict: Option<&'static str>,
}

/// Where and how a host is told of an MCP server.
#[derive(Debug)]
pub struct ServerRegistration {
    pub file: Target,
    /// The top-level key under which the servers are listed by name.
    pub table: &'static str,
    /// For a host that hands a server only the listed variables, the key of that list.
    pub variables_key: Option<&'static str>,
    /// For a host that asks before it starts the server, the file and the setting that approve it.
    pub approval: Option<(PathBuf, Addition)>,
}

/// The policy in a host's own terms, which also binds scripts that no hook can see into.
#[derive(Debug)]
pub struct NativeRules {
    /// The files that each get all of the rules.
    pub files: Vec<Target>,
    pub rules: Vec<Addition>,
}

/// Whether a command in the host's sandbox can connect to a Unix socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketAccess {
    Allowed,
    /// It cannot, until the person follows this advice.
    Refused {
        advice: &'static str,
    },
}
