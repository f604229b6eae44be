//! The machines that write to the memory repository. Each shares a profile of itself, but whether
//! its key is trusted is decided on this machine alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Result, bail};
use hookward_support::text::{printable, printable_path, shortened};
use hookward_sys::machine;
use serde::{Deserialize, Serialize};

use super::layout::{self, Class};
use super::revocations::Revocations;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Status, parse_public};
use crate::storage::{FileProblem, ssh};

/// The word that takes the place of a key for a commit without a valid signature.
pub const UNSIGNED: &str = "unsigned";

/// A machine's description of itself. Anyone who can push can forge it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SignerProfile {
    pub key: String,
    pub name: String,
    /// The owner's addresses. With these, every machine and the CI agree on what is somebody else's
    /// data.
    pub emails: Vec<String>,
    /// The name of the owner's home folder.
    pub user: String,
    /// The owner's other names, for a home folder or at a forge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handles: Vec<String>,
    /// The patterns of personal data that this machine's policy allows.
    pub allow: Vec<String>,
}

impl SignerProfile {
    /// Returns the profile's path in the repository.
    pub fn path(&self) -> String {
        Self::path_of(&self.key)
    }

    /// Returns the path in the repository of a key's profile.
    pub fn path_of(key: &str) -> String {
        format!("signers/{}.json", short_key(key))
    }

    /// Parses a profile, if it is valid JSON with a valid key.
    #[expect(
        clippy::disallowed_methods,
        reason = "`find_damaged` reports a profile that does not parse"
    )]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes)
            .ok()
            .filter(|profile: &Self| parse_public(&profile.key).is_some())
    }

    /// Returns the path of each profile's file, with the profile if it is valid and has that path.
    fn read_files(root: &Path) -> Vec<(String, Option<Self>)> {
        let mut files = Vec::new();
        // A folder that cannot be listed approves nobody, and `doctor` reports it.
        let Ok(listed) = storage::list(&root.join("signers")) else {
            return files;
        };
        for file in listed {
            let path = format!("signers/{}", file.file_name().unwrap_or_default().display());
            if layout::class(&path) != Class::SignerProfile {
                continue;
            }
            let profile = match storage::read(&root.join(&path), layout::FILE_BYTES) {
                Ok(bytes) => Self::parse(&bytes).filter(|profile| profile.path() == path),
                Err(_) => None,
            };
            files.push((path, profile));
        }
        files
    }

    /// Returns the valid profiles in the clone at `root`, sorted by key.
    pub fn load_all(root: &Path) -> Vec<Self> {
        let mut profiles: Vec<_> = Self::read_files(root)
            .into_iter()
            .filter_map(|(_, profile)| profile)
            .collect();
        profiles.sort_by(|one, other| one.key.cmp(&other.key));
        profiles
    }

    /// Returns the paths of the profiles that cannot be read or are not valid.
    pub fn find_damaged(root: &Path) -> Vec<String> {
        Self::read_files(root)
            .into_iter()
            .filter(|(_, profile)| profile.is_none())
            .map(|(path, _)| path)
            .collect()
    }
}

/// Returns this machine's name: `MACHINE_NAME`, or else the host name without its domain.
pub fn machine_name() -> String {
    match env::var("MACHINE_NAME") {
        Ok(name) if !name.is_empty() => name,
        _ => {
            let host = machine::host_name();
            host.split('.').next().unwrap_or_default().to_owned()
        }
    }
}

/// Returns the first digits of a key, which are enough to tell it from others.
pub fn short_key(key: &str) -> String {
    key.rsplit(':')
        .next()
        .unwrap_or(key)
        .chars()
        .take(16)
        .collect()
}

/// How far this machine trusts a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignerStatus {
    /// It is this machine's key, or was so before a rotation.
    Own,
    /// The person has approved it here.
    Approved,
    /// The person has not decided on it.
    Unapproved,
    /// The person has revoked it here.
    Revoked,
}

/// The person's approvals and revocations, in `memory-signers.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Decisions {
    signers: BTreeMap<String, SignerStatus>,
}

impl Decisions {
    /// Returns the path of the file.
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("memory-signers.json")
    }

    /// Reads the decisions. A missing file has none.
    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }
}

/// All that this machine knows about signers: its own keys, the person's decisions, and the
/// profiles.
pub struct Signers {
    file: PathBuf,
    decisions: Decisions,
    revocations: Revocations,
    keyring: Keyring,
    pub profiles: Vec<SignerProfile>,
}

impl Signers {
    /// Reads this machine's keys and decisions, and the profiles in the clone at `root`.
    pub fn load(dirs: &Dirs, root: &Path) -> io::Result<Self> {
        let revocations = Revocations::load(dirs).map_err(|error| {
            let FileProblem {
                path,
                problem,
                repair,
            } = Revocations::file_problem(dirs, &error);
            io::Error::new(
                error.kind(),
                format!("{}: {problem}; run `{repair}`", printable_path(&path)),
            )
        })?;
        let mut signers = Self {
            decisions: Decisions::load(dirs)?,
            file: Decisions::file(dirs),
            revocations,
            keyring: Keyring::load(dirs)?,
            profiles: SignerProfile::load_all(root),
        };
        signers.add_lost_revocations();
        Ok(signers)
    }

    fn add_lost_revocations(&mut self) {
        for key in &self.revocations.keys {
            self.decisions
                .signers
                .entry(key.clone())
                .or_insert(SignerStatus::Revoked);
        }
    }

    /// Makes the second record of the revocations that an earlier release wrote only once.
    pub fn back_up_revocations(&mut self) -> io::Result<()> {
        self.decisions
            .signers
            .iter()
            .try_for_each(|(key, status)| self.revocations.set(key, *status))
    }

    /// Returns how far this machine trusts a key. A revocation wins over everything else.
    pub fn status(&self, key: &str) -> SignerStatus {
        let decision = self.decisions.signers.get(key).copied();
        match (self.keyring.status(key), decision) {
            (Some(Status::Revoked), _) | (_, Some(SignerStatus::Revoked)) => SignerStatus::Revoked,
            (Some(_), _) => SignerStatus::Own,
            (None, Some(decision)) => decision,
            (None, None) => SignerStatus::Unapproved,
        }
    }

    /// Tells whether the key is this machine's own, or approved.
    pub fn is_trusted(&self, key: &str) -> bool {
        matches!(self.status(key), SignerStatus::Own | SignerStatus::Approved)
    }

    /// Tells whether this machine signs with the key now.
    pub fn is_current(&self, key: &str) -> bool {
        self.keyring.status(key) == Some(Status::Current)
    }

    /// Stores the person's decision on a key.
    pub fn set_status(&mut self, key: &str, status: SignerStatus) -> io::Result<()> {
        let _lock = storage::lock(&self.file)?;
        self.decisions = storage::read_json(&self.file)?;
        self.add_lost_revocations();
        self.revocations.set(key, status)?;
        self.decisions.signers.insert(key.to_owned(), status);
        storage::write_json(&self.file, &self.decisions)
    }

    /// Returns the keys that have a profile or a decision, together with the `others`, sorted.
    pub fn keys(&self, others: impl IntoIterator<Item = String>) -> Vec<String> {
        let known = self
            .profiles
            .iter()
            .map(|profile| &profile.key)
            .chain(self.decisions.signers.keys())
            .cloned();
        let mut keys: Vec<_> = known.chain(others).filter(|key| key != UNSIGNED).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Returns the name in a key's profile as a terminal may show it, or an empty string.
    pub fn name(&self, key: &str) -> String {
        let profile = self.profiles.iter().find(|profile| profile.key == key);
        profile
            .map(|profile| printable(&shortened(&profile.name, 40)))
            .unwrap_or_default()
    }

    /// Returns the key that a person gave: whole, as an SSH line or fingerprint, or by 12 or more
    /// of its first digits. Anyone who can push can write a name, so a name is accepted only for a
    /// key that `may_go_by_name`.
    pub fn find(
        &self,
        given: &str,
        among: &[String],
        may_go_by_name: impl Fn(&str) -> bool,
    ) -> Result<String> {
        let digits = given.trim().trim_start_matches("ed25519:").to_lowercase();
        let whole = format!("ed25519:{digits}");
        if let Some(key) = parse_public(&whole)
            .map(|_| whole.clone())
            .or_else(|| ssh::parse_public_line(given))
        {
            return Ok(key);
        }
        let is_match = |key: &&String| {
            digits.len() >= 12 && key.starts_with(&whole)
                || ssh::fingerprint(key) == given
                || self.name(key) == given && may_go_by_name(key)
        };
        match among.iter().filter(is_match).collect::<Vec<_>>()[..] {
            [key] => Ok(key.clone()),
            [] => bail!(
                "no signer has that key. Give it as `hookward memory signer list` shows it \
                 on the machine itself."
            ),
            _ => bail!("more than one signer fits; give the whole key"),
        }
    }
}
