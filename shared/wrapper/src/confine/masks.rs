//! Plans the mounts that keep the values of secret files from a command.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_analysis::content::masked_copy::{self, NOTICE, SecretSetting};
use hookward_analysis::content::sniff;
use hookward_core::policy::context::Context;
use hookward_core::policy::{Location, Protection};
use hookward_core::sources::{self, places};
use hookward_core::storage;
use hookward_policy::{Class, Format, PATH_RULES, listed};
use hookward_support::text;
use hookward_sys::fs::{FileStatus, canonicalize};
use hookward_sys::mounts::{Mount, View};

use super::grants::{Access, Grants};
use super::tracked::{InGit, Tracked};

/// Of a larger file, the copy keeps no settings.
const MAX_SETTINGS_BYTES: u64 = 4 << 20;
/// Each mount costs time, and the kernel limits their number.
const MAX_MOUNTS: usize = 10_000;
/// The settings of tools that would act on a stand-in, as npm would on one for `node-options`.
const TOOL_SETTINGS: &str = ".npmrc .yarnrc.yml .pypirc pip.conf";

/// The secret files and folders, as one command is to see them.
#[derive(Default)]
pub struct Masks {
    pub mounts: Vec<Mount>,
    /// The path by which a rule names each hidden file or folder, by its path with links resolved.
    pub hidden: BTreeMap<PathBuf, PathBuf>,
    /// The project's masked files that git does not track, with links resolved.
    pub untracked: Vec<PathBuf>,
}

impl Masks {
    /// Plans the mounts for a command that starts in `cwd`.
    pub fn plan(context: &Context, grants: &Grants, cwd: &Path) -> Result<Self> {
        let roots = work_trees_around_start(context);
        let mut candidates = places::in_project(context, &roots, cwd)?;
        candidates.extend(places::outside_project(context)?);
        let mut planner = Planner {
            context,
            grants,
            roots,
            tracked: Tracked::load(context),
            masks: Self::default(),
        };
        for path in &candidates {
            planner.add(path)?;
        }
        Ok(planner.finish())
    }
}

/// Brings up to date the caches that planning reads.
pub fn refresh_caches(context: &Context) {
    // The wrapper meets any failure again, and reports it.
    let Ok(candidates) = places::in_project(
        context,
        &work_trees_around_start(context),
        &context.project.start,
    ) else {
        return;
    };
    let mut tracked = Tracked::load(context);
    for file in candidates
        .iter()
        .flat_map(canonicalize)
        .filter(|path| path.is_file())
    {
        tracked.in_git(&file);
    }
    tracked.store();
}

/// Returns the project's work trees, and any others around them that lie below the home folder. A
/// command can make a subfolder pass for the project, by putting a repository in it.
fn work_trees_around_start(context: &Context) -> Vec<PathBuf> {
    let Context { project, dirs, .. } = context;
    let below_home = project
        .start
        .ancestors()
        .take_while(|folder| !dirs.home.starts_with(folder));
    let mut roots: Vec<_> = below_home
        .filter(|folder| folder.join(".git/objects").is_dir())
        .map(Path::to_owned)
        .collect();
    roots.extend([project.root.clone(), project.main_root().to_owned()]);
    let linked = project.linked_work_trees().into_iter();
    roots.extend(linked.filter(|top| !dirs.home.starts_with(top)));
    roots.sort();
    roots.dedup();
    roots
}

struct Planner<'a> {
    context: &'a Context,
    grants: &'a Grants<'a>,
    roots: Vec<PathBuf>,
    tracked: Tracked<'a>,
    masks: Masks,
}

impl Planner<'_> {
    fn add(&mut self, path: &Path) -> Result<()> {
        let found = match storage::if_present(fs::metadata(path)) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(()),
            Err(_) => return Ok(places::ensure_not_own(self.context, path)?),
        };
        ensure!(
            self.masks.mounts.len() < MAX_MOUNTS,
            "it would need more than {MAX_MOUNTS} masked files; put them in a folder that \
             hookward.toml marks secret as a whole, and that git does not track"
        );
        let real = canonicalize(path)?;
        if found.is_dir() {
            self.add_folder(path, real)
        } else {
            self.add_file(path, real, &found);
            Ok(())
        }
    }

    fn add_folder(&mut self, path: &Path, real: PathBuf) -> Result<()> {
        let Context { policy, disk, .. } = self.context;
        let any_file = path.join("any");
        // A link that is named as a secret file may lead to a folder of anything.
        let Some(protection) =
            policy.protection(disk, &any_file, Class::Secret, Location::Untracked)
        else {
            return Ok(());
        };
        if let Some(access) = self.grants.access(&any_file, &protection) {
            self.open(path, access);
            return Ok(());
        }
        // An empty folder would look to git as if its files were deleted, and leave no room for a
        // file that the person has opened.
        let has_open_files = || self.grants.has_any_from_policy() || policy.has_exceptions();
        if self.is_in_project(&real) && (has_open_files() || disk.may_track_below(&real)) {
            let files = places::files_below(self.context, path, usize::MAX)?;
            return files
                .iter()
                .filter(|file| !file.is_dir())
                .try_for_each(|file| self.add(file));
        }
        self.hide(path, real, View::EmptyFolder);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, real: PathBuf, found: &fs::Metadata) {
        let Context { policy, disk, .. } = self.context;
        let Some(protection) = policy.protection(disk, path, Class::Secret, Location::Untracked)
        else {
            return;
        };
        if !protection.fixed && policy.is_excepted(&real) {
            return;
        }
        let is_in_project = self.is_in_project(&real);
        let in_git = if is_in_project {
            self.tracked.in_git(&real)
        } else {
            InGit::Nothing
        };
        if matches!(in_git, InGit::Same) {
            return;
        }
        // A grant for a file holds under the name of any link to it.
        let access = self.grants.access(path, &protection);
        if let Some(access) = access.or_else(|| self.grants.access(&real, &protection)) {
            return self.open(path, access);
        }
        let copy = |content| View::File {
            content,
            permissions: found.permission_bits(),
        };
        let view = match in_git {
            InGit::Other(staged) if is_plain_dotenv(path, &protection, &staged) => return,
            InGit::Nothing if is_in_project && is_plain_dotenv(path, &protection, b"") => return,
            // git-crypt would encrypt its own ciphertext again, and so see a change.
            InGit::Other(content) if !content.starts_with(b"\0") => copy(content),
            InGit::Other(_) | InGit::Unknown => View::Unopenable,
            InGit::Nothing | InGit::Same if is_in_project => {
                self.masks.untracked.push(real.clone());
                copy(masked_text(path, &protection, SecretSetting::Masked).into())
            }
            InGit::Nothing | InGit::Same => {
                copy(masked_text(path, &protection, SecretSetting::Omitted).into())
            }
        };
        self.hide(path, real, view);
    }

    fn is_in_project(&self, real: &Path) -> bool {
        self.roots.iter().any(|root| real.starts_with(root))
    }

    fn open(&mut self, path: &Path, access: Access) {
        // Tools replace their own files by renaming, which a mount on the file would refuse.
        if access == Access::Read {
            let (path, view) = (path.to_owned(), View::ReadOnly);
            self.masks.mounts.push(Mount { path, view });
        }
    }

    fn hide(&mut self, path: &Path, real: PathBuf, view: View) {
        self.masks.hidden.insert(real, path.to_owned());
        let path = path.to_owned();
        self.masks.mounts.push(Mount { path, view });
    }

    fn finish(self) -> Masks {
        self.tracked.store();
        self.masks
    }
}

/// Tells whether a mask would hide nothing of a dotenv file, which the agent may then edit. `staged`
/// is what git's index has of it, whose comments are no secret.
fn is_plain_dotenv(path: &Path, protection: &Protection, staged: &[u8]) -> bool {
    // A copy that a command has staged says nothing of the real file.
    if protection.format != Format::Dotenv
        || protection.fixed
        || staged.starts_with(NOTICE.as_bytes())
    {
        return false;
    }
    let Some(text) = settings_text(path, protection) else {
        return false;
    };
    let mut shown = copy_of(path, &text, protection, SecretSetting::Masked);
    let staged = text::decode(staged).text;
    shown.extend(
        staged
            .split_inclusive('\n')
            .filter(|line| line.starts_with('#')),
    );
    masked_copy::shows_all(&shown, &text)
}

/// Returns the text of a file's masked copy. Only a file of settings keeps anything.
fn masked_text(path: &Path, protection: &Protection, secrets: SecretSetting) -> String {
    match settings_text(path, protection) {
        Some(text) => copy_of(path, &text, protection, secrets),
        None => NOTICE.into(),
    }
}

/// Returns the text of a file of which a copy may keep something.
fn settings_text(path: &Path, protection: &Protection) -> Option<String> {
    // What a policy's own pattern marks may be secret in every word.
    let is_built_in = PATH_RULES.iter().any(|rule| rule.id == protection.rule);
    let (true, Ok(bytes)) = (is_built_in, storage::read(path, MAX_SETTINGS_BYTES)) else {
        return None;
    };
    Some(text::decode(&bytes).text.to_string())
}

fn copy_of(path: &Path, text: &str, protection: &Protection, secrets: SecretSetting) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let copy = match protection.format {
        Format::Dotenv => masked_copy::of_dotenv(text),
        _ if sniff::is_binary(text) || text.trim_start().starts_with("-----") => NOTICE.into(),
        _ if listed(TOOL_SETTINGS, &name) => {
            masked_copy::of_settings(&name, text, SecretSetting::Omitted)
        }
        Format::Settings | Format::Any => masked_copy::of_settings(&name, text, secrets),
    };
    // This cannot happen unless the two ways of judging a value disagree.
    let keeps_secret = sources::values_in(text)
        .iter()
        .any(|value| copy.contains(value));
    if keeps_secret { NOTICE.into() } else { copy }
}
