//! The machines that write to the repository. What one says of itself is shared; whether it counts is decided here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Result, bail};
use hookward_support::text::{printable, printable_path, shell_quoted, shortened};
use serde::{Deserialize, Serialize};

use super::layout::{self, Class};
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Status, parse_public};
use crate::storage::{FileProblem, ssh};

/// Stands for a key where a commit has no signature that fits.
pub const UNSIGNED: &str = "unsigned";

/// A machine's word on itself, which nothing vouches for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SignerProfile {
    pub key: String,
    pub name: String,
    /// With these, every machine and the CI agree on what is somebody else's data.
    pub emails: Vec<String>,
    pub user: String,
    /// The owner's other names, for a home folder or at a forge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handles: Vec<String>,
    pub allow: Vec<String>,
}

impl SignerProfile {
    pub fn path(&self) -> String {
        Self::path_of(&self.key)
    }

    pub fn path_of(key: &str) -> String {
        format!("signers/{}.json", short(key))
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "`damaged_in` reports a card that does not parse"
    )]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes)
            .ok()
            .filter(|card: &Self| parse_public(&card.key).is_some())
    }

    /// Each card's path, and the card if it is sound.
    fn files_in(root: &Path) -> Vec<(String, Option<Self>)> {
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
            let card = match storage::read(&root.join(&path), layout::FILE_BYTES) {
                Ok(bytes) => Self::parse(&bytes).filter(|card| card.path() == path),
                Err(_) => None,
            };
            files.push((path, card));
        }
        files
    }

    pub fn all_in(root: &Path) -> Vec<Self> {
        let mut cards: Vec<_> = Self::files_in(root)
            .into_iter()
            .filter_map(|(_, card)| card)
            .collect();
        cards.sort_by(|one, other| one.key.cmp(&other.key));
        cards
    }

    /// The paths of the cards that cannot be read or parsed.
    pub fn damaged_in(root: &Path) -> Vec<String> {
        Self::files_in(root)
            .into_iter()
            .filter(|(_, card)| card.is_none())
            .map(|(path, _)| path)
            .collect()
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "the host's name stands in for a variable that is not set"
)]
pub fn machine_name() -> String {
    let host = || {
        rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .split('.')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    env::var("MACHINE_NAME")
        .ok()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(host)
}

/// Enough of a key to tell it from others.
pub fn short(key: &str) -> String {
    key.rsplit(':')
        .next()
        .unwrap_or(key)
        .chars()
        .take(16)
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignerStatus {
    Own,
    Approved,
    Unapproved,
    Revoked,
}

/// The person's approvals and revocations, in `memory-signers.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Decisions {
    signers: BTreeMap<String, SignerStatus>,
}

impl Decisions {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("memory-signers.json")
    }

    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }
}

/// Each revoked key again, as the name of an empty file. A lost approval is safe, and a lost revocation is not.
pub struct Revocations {
    folder: PathBuf,
    keys: BTreeSet<String>,
}

impl Revocations {
    fn folder(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("memory-revoked")
    }

    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        let (folder, mut keys) = (Self::folder(dirs), BTreeSet::new());
        for entry in storage::if_present(fs::read_dir(&folder))?
            .into_iter()
            .flatten()
        {
            // The ending is that of a file which was set aside.
            let name = entry?
                .path()
                .file_prefix()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            keys.insert(format!("ed25519:{name}"));
        }
        keys.retain(|key| parse_public(key).is_some());
        Ok(Self { folder, keys })
    }

    pub fn fault(dirs: &Dirs, error: &io::Error) -> FileProblem {
        let path = Self::folder(dirs);
        FileProblem {
            repair: format!("chmod u+rwx {}", shell_quoted(&printable_path(&path))),
            problem: error.to_string(),
            path,
        }
    }

    fn set(&mut self, key: &str, standing: SignerStatus) -> io::Result<()> {
        let file = self.folder.join(key.trim_start_matches("ed25519:"));
        if standing == SignerStatus::Revoked
            && parse_public(key).is_some()
            && self.keys.insert(key.to_owned())
        {
            storage::write_private(&file, b"")?;
        } else if standing != SignerStatus::Revoked && self.keys.remove(key) {
            storage::remove_if_present(&file)?;
        }
        Ok(())
    }
}

pub struct Signers {
    file: PathBuf,
    decisions: Decisions,
    revocations: Revocations,
    keyring: Keyring,
    pub cards: Vec<SignerProfile>,
}

impl Signers {
    pub fn load(dirs: &Dirs, root: &Path) -> io::Result<Self> {
        let revocations = Revocations::load(dirs).map_err(|error| {
            let FileProblem {
                path,
                problem,
                repair,
            } = Revocations::fault(dirs, &error);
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
            cards: SignerProfile::all_in(root),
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

    /// Gives a second copy to the revocations that an earlier release recorded.
    pub fn back_up_revocations(&mut self) -> io::Result<()> {
        self.decisions
            .signers
            .iter()
            .try_for_each(|(key, standing)| self.revocations.set(key, *standing))
    }

    pub fn standing(&self, key: &str) -> SignerStatus {
        match self.keyring.status(key) {
            Some(Status::Revoked) => SignerStatus::Revoked,
            Some(_) => self
                .decisions
                .signers
                .get(key)
                .copied()
                .filter(|it| *it == SignerStatus::Revoked)
                .unwrap_or(SignerStatus::Own),
            None => self
                .decisions
                .signers
                .get(key)
                .copied()
                .unwrap_or(SignerStatus::Unapproved),
        }
    }

    pub fn counts(&self, key: &str) -> bool {
        matches!(
            self.standing(key),
            SignerStatus::Own | SignerStatus::Approved
        )
    }

    pub fn is_current(&self, key: &str) -> bool {
        self.keyring.status(key) == Some(Status::Current)
    }

    pub fn decide(&mut self, key: &str, standing: SignerStatus) -> io::Result<()> {
        let _lock = storage::lock(&self.file)?;
        self.decisions = storage::read_json(&self.file)?;
        self.add_lost_revocations();
        self.revocations.set(key, standing)?;
        self.decisions.signers.insert(key.to_owned(), standing);
        storage::write_json(&self.file, &self.decisions)
    }

    /// Those with a card or a decision, and the `others`.
    pub fn keys(&self, others: impl IntoIterator<Item = String>) -> Vec<String> {
        let known = self
            .cards
            .iter()
            .map(|card| &card.key)
            .chain(self.decisions.signers.keys())
            .cloned();
        let mut keys: Vec<_> = known.chain(others).filter(|key| key != UNSIGNED).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Fit for a terminal.
    pub fn name(&self, key: &str) -> String {
        let card = self.cards.iter().find(|card| card.key == key);
        card.map(|card| printable(&shortened(&card.name, 40)))
            .unwrap_or_default()
    }

    /// A key as a person gives it: whole, as an SSH line or fingerprint, or by 12 or more of its first digits.
    /// Anyone who can push can write a name, so one is enough only for a key that `may_go_by_name`.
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
        let fits = |key: &&String| {
            digits.len() >= 12 && key.starts_with(&whole)
                || ssh::fingerprint(key) == given
                || self.name(key) == given && may_go_by_name(key)
        };
        match among.iter().filter(fits).collect::<Vec<_>>()[..] {
            [key] => Ok(key.clone()),
            [] => bail!(
                "no signer has that key. Give it as `hookward memory signer list` shows it on the machine itself."
            ),
            _ => bail!("more than one signer fits; give the whole key"),
        }
    }
}
