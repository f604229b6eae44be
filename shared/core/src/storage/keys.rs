//! This machine's Ed25519 signing key, and the list of those that it has had.

use std::io;
use std::path::{Path, PathBuf};

use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use hookward_support::digest::{hex, unhex};
use hookward_sys::clock;
use serde::{Deserialize, Serialize};

use crate::storage;
use crate::storage::cipher;
use crate::storage::dirs::Dirs;

const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "hookward-signing-key-1:";

/// What a signature is for. One made for one purpose is worthless for another.
#[derive(Clone, Copy)]
pub enum Purpose {
    PolicyEntry,
    JournalHead,
    Baseline,
    Note,
    Roster,
    Export,
    Authorship,
}

impl Purpose {
    fn message(self, text: &str) -> Vec<u8> {
        let name = match self {
            Purpose::PolicyEntry => "policy entry",
            Purpose::JournalHead => "journal head",
            Purpose::Baseline => "baseline",
            Purpose::Note => "note",
            Purpose::Roster => "roster",
            Purpose::Export => "export",
            Purpose::Authorship => "authorship",
        };
        format!("hookward {name} 1\n{text}").into_bytes()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub key: String,
    pub signature: String,
}

pub fn public_text(key: &[u8; 32]) -> String {
    format!("{PUBLIC_PREFIX}{}", hex(key))
}

#[expect(
    clippy::disallowed_methods,
    reason = "text that is no key has no further cause"
)]
pub fn parse_public(key: &str) -> Option<VerifyingKey> {
    VerifyingKey::from_bytes(&unhex(key.strip_prefix(PUBLIC_PREFIX)?)?).ok()
}

impl Signature {
    /// Whether its key made it. Whether that key counts is the caller's question.
    pub fn verify(&self, purpose: Purpose, text: &str) -> bool {
        let signature =
            unhex(&self.signature).map(|bytes| ed25519_dalek::Signature::from_bytes(&bytes));
        let pair = parse_public(&self.key).zip(signature);
        pair.is_some_and(|(key, signature)| {
            key.verify_strict(&purpose.message(text), &signature)
                .is_ok()
        })
    }
}

pub struct Signer(pub(super) SigningKey);

impl Signer {
    /// Makes a key if there is none, or if the one there has been revoked.
    pub fn open(dirs: &Dirs) -> io::Result<Self> {
        let _lock = storage::lock(&Keyring::file(dirs))?;
        let mut keyring = Keyring::load_or_copy(dirs)?;
        let Some(seed) = Self::read_seed(&Self::file(dirs))? else {
            return Self::generate(dirs, keyring);
        };
        let signer = Self::from_seed(seed.bytes());
        match keyring.status(&signer.public()) {
            Some(Status::Current) if Keyring::file(dirs).exists() => Ok(signer),
            Some(Status::Revoked) => Self::generate(dirs, keyring),
            _ => keyring.adopt(dirs, signer.public()).map(|()| signer),
        }
    }

    /// Reads the secret key from its file. `None` if there is no file.
    pub fn read_seed(path: &Path) -> io::Result<Option<cipher::Key>> {
        cipher::Key::load(
            path,
            SECRET_PREFIX,
            "the signing key is damaged (`hookward trust rotate` makes a new one)",
        )
        .map_err(|error| storage::unusable(path, error))
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// What the old key signed goes on counting until that key is revoked.
    pub fn rotate(dirs: &Dirs) -> io::Result<Self> {
        let _lock = storage::lock(&Keyring::file(dirs))?;
        if Self::read_seed(&Self::file(dirs)).is_err() {
            storage::set_aside(&Self::file(dirs))?;
        }
        Self::generate(dirs, Keyring::load_or_copy(dirs)?)
    }

    fn generate(dirs: &Dirs, mut keyring: Keyring) -> io::Result<Self> {
        let signer =
            Self::from_seed(cipher::Key::create(&Self::file(dirs), SECRET_PREFIX)?.bytes());
        keyring.adopt(dirs, signer.public()).map(|()| signer)
    }

    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keys/signing.key")
    }

    pub fn public(&self) -> String {
        public_text(self.0.verifying_key().as_bytes())
    }

    pub fn sign(&self, purpose: Purpose, text: &str) -> Signature {
        Signature {
            key: self.public(),
            signature: hex(&self.0.sign(&purpose.message(text)).to_bytes()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Current,
    Retired,
    Revoked,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Current => "current",
            Status::Retired => "retired",
            Status::Revoked => "revoked",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    pub key: String,
    pub status: Status,
    /// When it got that status, in seconds since 1970.
    pub since: u64,
}

/// The public halves, kept apart so that signatures can be checked when the key itself is lost.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Keyring {
    pub keys: Vec<Key>,
}

impl Keyring {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keyring.json")
    }

    /// A second copy. Without one, a damaged keyring would bring every revoked key back.
    pub fn copy_file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keyring-copy.json")
    }

    /// Checks that a keyring's file can be read, and changes nothing.
    pub fn check(path: &Path) -> io::Result<()> {
        storage::read_json::<Self>(path).map(drop)
    }

    /// Reads the keyring, or its copy if the keyring is gone.
    fn load_or_copy(dirs: &Dirs) -> io::Result<Self> {
        let keyring = Self::load(dirs)?;
        if keyring.keys.is_empty() {
            storage::read_json(&Self::copy_file(dirs))
        } else {
            Ok(keyring)
        }
    }

    /// Writes the keyring and its copy again, from whichever of them is there.
    pub fn restore(dirs: &Dirs) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let keyring = Self::load_or_copy(dirs)?;
        let json = storage::versioned_json(&keyring)?;
        for file in [Self::file(dirs), Self::copy_file(dirs)] {
            storage::write_if_other(&file, &json)
                .map_err(|error| storage::unwritable(&file, error))?;
        }
        Ok(())
    }

    fn save(&self, dirs: &Dirs) -> io::Result<()> {
        storage::write_json(&Self::file(dirs), self)?;
        storage::write_json(&Self::copy_file(dirs), self)
    }

    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }

    pub fn status(&self, key: &str) -> Option<Status> {
        self.keys
            .iter()
            .find(|known| known.key == key)
            .map(|known| known.status)
    }

    /// Whether it is, or was, this machine's and has not been revoked.
    pub fn is_own(&self, key: &str) -> bool {
        matches!(self.status(key), Some(Status::Current | Status::Retired))
    }

    fn set(&mut self, key: String, status: Status) {
        self.keys.retain(|known| known.key != key);
        self.keys.push(Key {
            key,
            status,
            since: clock::now(),
        });
    }

    fn adopt(&mut self, dirs: &Dirs, key: String) -> io::Result<()> {
        if let Some(old) = self
            .keys
            .iter()
            .find(|known| known.status == Status::Current && known.key != key)
        {
            self.set(old.key.clone(), Status::Retired);
        }
        self.set(key, Status::Current);
        self.save(dirs)
    }

    /// For one of this machine's keys or a team's.
    pub fn revoke(dirs: &Dirs, key: &str) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let mut keyring = Self::load_or_copy(dirs)?;
        keyring.set(key.to_owned(), Status::Revoked);
        keyring.save(dirs)
    }
}
