//! The machines that write to the repository. What one says of itself is shared; whether it counts is decided here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::places::Places;
use crate::storage;
use crate::text::{printable, shortened};
use crate::trust::keys::{Keyring, Status, parse_public};
use crate::trust::ssh;

/// Stands for a key where a commit has no signature that fits.
pub const UNSIGNED: &str = "unsigned";

/// A machine's word on itself, which nothing vouches for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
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

impl Card {
    pub fn path(&self) -> String {
        format!("signers/{}.json", short(&self.key))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|card: &Self| parse_public(&card.key).is_some())
    }

    pub fn all_in(root: &Path) -> Vec<Self> {
        let files = fs::read_dir(root.join("signers")).into_iter().flatten().flatten();
        let read = |file: PathBuf| {
            Self::parse(&storage::read(&file, 1 << 16).ok()?).filter(|card| file.ends_with(card.path()))
        };
        let mut cards: Vec<_> = files.filter_map(|file| read(file.path())).collect();
        cards.sort_by(|one, other| one.key.cmp(&other.key));
        cards
    }
}

pub fn machine_name() -> String {
    let host = || rustix::system::uname().nodename().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
    env::var("MACHINE_NAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(host)
}

/// Enough of a key to tell it from others.
pub fn short(key: &str) -> String {
    key.rsplit(':').next().unwrap_or(key).chars().take(16).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Own,
    Approved,
    Unapproved,
    Revoked,
}

#[derive(Default, Serialize, Deserialize)]
struct Decisions {
    signers: BTreeMap<String, Standing>,
}

pub struct Signers {
    file: PathBuf,
    decisions: Decisions,
    keyring: Keyring,
    pub cards: Vec<Card>,
}

impl Signers {
    pub fn load(places: &Places, root: &Path) -> io::Result<Self> {
        let file = places.data_dir().join("memory-signers.json");
        Ok(Self {
            decisions: storage::read_json(&file)?,
            file,
            keyring: Keyring::load(places)?,
            cards: Card::all_in(root),
        })
    }

    pub fn standing(&self, key: &str) -> Standing {
        match self.keyring.status(key) {
            Some(Status::Revoked) => Standing::Revoked,
            Some(_) => {
                self.decisions.signers.get(key).copied().filter(|it| *it == Standing::Revoked).unwrap_or(Standing::Own)
            }
            None => self.decisions.signers.get(key).copied().unwrap_or(Standing::Unapproved),
        }
    }

    pub fn counts(&self, key: &str) -> bool {
        matches!(self.standing(key), Standing::Own | Standing::Approved)
    }

    pub fn is_current(&self, key: &str) -> bool {
        self.keyring.status(key) == Some(Status::Current)
    }

    pub fn decide(&mut self, key: &str, standing: Standing) -> io::Result<()> {
        let _lock = storage::lock(&self.file)?;
        self.decisions = storage::read_json(&self.file)?;
        self.decisions.signers.insert(key.to_owned(), standing);
        storage::write_json(&self.file, &self.decisions)
    }

    /// Those with a card or a decision, and the `others`.
    pub fn keys(&self, others: impl IntoIterator<Item = String>) -> Vec<String> {
        let known = self.cards.iter().map(|card| &card.key).chain(self.decisions.signers.keys()).cloned();
        let mut keys: Vec<_> = known.chain(others).filter(|key| key != UNSIGNED).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Fit for a terminal.
    pub fn name(&self, key: &str) -> String {
        let card = self.cards.iter().find(|card| card.key == key);
        card.map(|card| printable(&shortened(&card.name, 40))).unwrap_or_default()
    }

    /// A key as a person gives it: whole, as an SSH line or fingerprint, or by 12 or more of its first digits.
    /// A name, which any machine can claim, is enough only `by_name`.
    pub fn find(&self, given: &str, among: &[String], by_name: bool) -> Result<String> {
        let digits = given.trim().trim_start_matches("ed25519:").to_lowercase();
        let whole = format!("ed25519:{digits}");
        if let Some(key) = parse_public(&whole).map(|_| whole.clone()).or_else(|| ssh::parse_public_line(given)) {
            return Ok(key);
        }
        let fits = |key: &&String| {
            digits.len() >= 12 && key.starts_with(&whole)
                || ssh::fingerprint(key) == given
                || by_name && self.name(key) == given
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
