//! What was installed and what has been seen, signed. There is one for the machine and one for each repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use hookward_sys::clock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts::Host;
use crate::hosts::hooks::Revision;
use crate::hosts::paths::{HostPaths, Scope};
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Purpose, Signature, Signer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    /// The hosts that are meant to be guarded.
    pub hosts: BTreeMap<Host, Expected>,
    pub programs: BTreeMap<String, Program>,
    /// While programs are being swapped, the hashes that each may also have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub incoming: BTreeMap<String, BTreeSet<String>>,
    /// In the machine's baseline, the file names of the repositories' baselines, so that a missing one shows.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub repositories: BTreeSet<String>,
    /// Hashes of the foreign hooks, servers and other news that the person knows of.
    pub seen: BTreeSet<String>,
    /// The project policy's rules that tighten.
    pub rules: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    /// Milliseconds since 1970.
    pub since: u64,
    /// The hooks are only in a file that git may take away.
    pub by_git: bool,
    /// The hook set that was installed. A row of a later one is not missed.
    #[serde(default)]
    pub revision: Revision,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub sha256: String,
    /// Size, inode and timestamps, while which the hash need not be taken again.
    pub stamp: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Envelope {
    baseline: Value,
    by: Option<Signature>,
}

/// With the file's name, so that one repository's baseline cannot stand in for another's.
fn message(file: &Path, baseline: &Value) -> String {
    format!(
        "{}\n{baseline}",
        file.file_name().unwrap_or_default().display()
    )
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("integrity")
}

impl Baseline {
    pub fn machine_file(dirs: &Dirs) -> PathBuf {
        folder(dirs).join("machine.json")
    }

    pub fn project_file(site: &HostPaths) -> PathBuf {
        Self::file_of(&site.dirs, &site.project)
    }

    pub fn file_of(dirs: &Dirs, project: &Project) -> PathBuf {
        folder(dirs).join(Self::name_of(project))
    }

    pub fn name_of(project: &Project) -> String {
        storage::name_for(project.main_root()) + ".json"
    }

    /// Whether this, the machine's baseline, lists one for the repository that is no longer there.
    pub fn misses(&self, site: &HostPaths) -> bool {
        self.repositories.contains(&Self::name_of(&site.project))
            && !Self::project_file(site).exists()
    }

    pub fn of_machine(dirs: &Dirs) -> io::Result<Self> {
        Self::read(dirs, &Self::machine_file(dirs))
    }

    pub fn of_project(site: &HostPaths) -> io::Result<Self> {
        Self::read(&site.dirs, &Self::project_file(site))
    }

    /// Checks that a baseline can be read and was signed by this machine, and changes nothing.
    pub fn check(dirs: &Dirs, file: &Path) -> io::Result<()> {
        Self::read(dirs, file).map(drop)
    }

    fn read(dirs: &Dirs, file: &Path) -> io::Result<Self> {
        if storage::if_present(file.symlink_metadata())
            .map_err(|error| storage::unusable(file, error))?
            .is_none()
        {
            return Ok(Self::default());
        }
        let Envelope { baseline, by } = storage::read_json(file)?;
        let keyring = Keyring::load(dirs)?;
        let verified = match by.filter(|by| by.verify(Purpose::Baseline, &message(file, &baseline)))
        {
            Some(by) if keyring.is_own(&by.key) => {
                serde_json::from_value(baseline).map_err(io::Error::from)
            }
            Some(_) => Err(io::Error::other(
                "the baseline was signed by a key that is revoked or not this machine's",
            )),
            None => Err(io::Error::other("the baseline was altered")),
        };
        verified.map_err(|error| storage::unusable(file, error))
    }

    /// Edits a baseline and signs it again. One that cannot be trusted is an error, until it is repaired.
    pub fn change(dirs: &Dirs, file: &Path, edit: impl FnOnce(&mut Self)) -> io::Result<()> {
        let _lock = storage::lock(&Self::machine_file(dirs))?;
        let before = Self::read(dirs, file)?;
        let mut after = before.clone();
        edit(&mut after);
        if after != before {
            after.write(&Signer::open(dirs)?, file)
        } else {
            Ok(())
        }
    }

    fn write(&self, signer: &Signer, file: &Path) -> io::Result<()> {
        let baseline = serde_json::to_value(self)?;
        let by = Some(signer.sign(Purpose::Baseline, &message(file, &baseline)));
        storage::write_json(file, &Envelope { baseline, by })
    }

    /// Signs every sound baseline with the current key, so that an old key can be revoked without tripping a latch.
    pub fn sign_all_again(dirs: &Dirs) -> io::Result<()> {
        let (_lock, signer) = (
            storage::lock(&Self::machine_file(dirs))?,
            Signer::open(dirs)?,
        );
        for file in storage::list(&folder(dirs))? {
            // A baseline that cannot be trusted must not gain a good signature.
            if file
                .extension()
                .is_some_and(|extension| extension == "json")
                && let Ok(baseline) = Self::read(dirs, &file)
            {
                baseline.write(&signer, &file)?;
            }
        }
        Ok(())
    }

    pub fn expect(&mut self, host: Host, scope: Scope, site: &HostPaths) {
        let by_git = scope == Scope::Project && host == Host::Codex && site.project.git.is_some();
        let revision = super::installed_revision(site, scope, host).unwrap_or_default();
        self.hosts.insert(
            host,
            Expected {
                since: clock::now_millis(),
                by_git,
                revision,
            },
        );
    }
}
