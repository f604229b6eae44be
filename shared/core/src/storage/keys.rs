//! Keeps this machine's Ed25519 signing key, and the list of its current and former public keys.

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
    /// An exception or a gate in a project's policy.
    PolicyEntry,
    /// The latest record of the journal.
    JournalHead,
    /// The record of the installed hooks that integrity-check compares with.
    Baseline,
    /// A memory note that the person has promoted to verified.
    Note,
    /// The list of a team vault's members.
    Roster,
    /// Secrets exported from a vault for one recipient.
    Export,
    /// A value in a team's vault, signed by the member who set it.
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

/// An Ed25519 signature, with the key that made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The public key, in the form of [`public_text`].
    pub key: String,
    /// The signature in hex.
    pub signature: String,
}

/// Returns a public key as it is stored and shown: `ed25519:` and 64 hex digits.
pub fn public_text(key: &[u8; 32]) -> String {
    format!("{PUBLIC_PREFIX}{}", hex(key))
}

/// Parses what [`public_text`] returns.
#[expect(
    clippy::disallowed_methods,
    reason = "text that is no key has no further cause"
)]
pub fn parse_public(key: &str) -> Option<VerifyingKey> {
    VerifyingKey::from_bytes(&unhex(key.strip_prefix(PUBLIC_PREFIX)?)?).ok()
}

impl Signature {
    /// Tells whether its key signed this text for this purpose. The caller must decide whether that
    /// key is trusted.
    pub fn verify(&self, purpose: Purpose, text: &str) -> bool {
        let (Some(key), Some(bytes)) = (parse_public(&self.key), unhex(&self.signature)) else {
            return false;
        };
        let signature = ed25519_dalek::Signature::from_bytes(&bytes);
        key.verify_strict(&purpose.message(text), &signature)
            .is_ok()
    }
}

/// A private signing key.
pub struct Signer(pub(super) SigningKey);

impl Signer {
    /// Returns this machine's key. A new one is generated if there is none, or if it is revoked.
    pub fn open(dirs: &Dirs) -> io::Result<Self> {
        let _lock = storage::lock(&Keyring::file(dirs))?;
        let mut keyring = Keyring::load_or_read_backup(dirs)?;
        let Some(seed) = Self::read_seed(&Self::file(dirs))? else {
            return Self::generate(dirs, keyring);
        };
        let signer = Self::from_seed(seed.bytes());
        match keyring.status(&signer.public()) {
            Some(Status::Current) if Keyring::file(dirs).exists() => Ok(signer),
            Some(Status::Revoked) => Self::generate(dirs, keyring),
            _ => keyring.make_current(dirs, signer.public()).map(|()| signer),
        }
    }

    /// Reads the private key from its file. Returns `None` if there is no file.
    pub fn read_seed(path: &Path) -> io::Result<Option<cipher::Key>> {
        cipher::Key::load(
            path,
            SECRET_PREFIX,
            "the signing key is damaged (`hookward trust rotate` makes a new one)",
        )
        .map_err(|error| storage::unusable(path, error))
    }

    /// Returns the key that this seed determines.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Replaces this machine's key. The old key's signatures stay valid until it is revoked.
    pub fn rotate(dirs: &Dirs) -> io::Result<Self> {
        let _lock = storage::lock(&Keyring::file(dirs))?;
        if Self::read_seed(&Self::file(dirs)).is_err() {
            storage::set_aside(&Self::file(dirs))?;
        }
        Self::generate(dirs, Keyring::load_or_read_backup(dirs)?)
    }

    fn generate(dirs: &Dirs, mut keyring: Keyring) -> io::Result<Self> {
        let signer =
            Self::from_seed(cipher::Key::create(&Self::file(dirs), SECRET_PREFIX)?.bytes());
        keyring.make_current(dirs, signer.public()).map(|()| signer)
    }

    /// Returns the path of the private key.
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keys/signing.key")
    }

    /// Returns the public key, in the form of [`public_text`].
    pub fn public(&self) -> String {
        public_text(self.0.verifying_key().as_bytes())
    }

    /// Signs a text for one purpose.
    pub fn sign(&self, purpose: Purpose, text: &str) -> Signature {
        Signature {
            key: self.public(),
            signature: hex(&self.0.sign(&purpose.message(text)).to_bytes()),
        }
    }
}

/// Whether a key signs, and whether its signatures count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// This machine signs with it.
    Current,
    /// It has been replaced, and its signatures still count.
    Retired,
    /// Its signatures no longer count.
    Revoked,
}

impl Status {
    /// Returns the word that is stored and shown.
    pub fn name(self) -> &'static str {
        match self {
            Status::Current => "current",
            Status::Retired => "retired",
            Status::Revoked => "revoked",
        }
    }
}

/// One public key in the keyring.
#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    /// The key, in the form of [`public_text`].
    pub key: String,
    /// Whether it signs, and whether its signatures count.
    pub status: Status,
    /// When it got that status, in seconds since 1970.
    pub since: u64,
}

/// This machine's public keys, and every key that the person has revoked. They are kept apart from
/// the private key, so that signatures can be checked when that is lost.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Keyring {
    /// The keys, in the order in which their status last changed.
    pub keys: Vec<Key>,
}

impl Keyring {
    /// Returns the path of the keyring.
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keyring.json")
    }

    /// Returns the path of a second copy. Without one, a damaged keyring would bring every revoked
    /// key back.
    pub fn backup_path(dirs: &Dirs) -> PathBuf {
        dirs.data_dir().join("keyring-copy.json")
    }

    /// Checks that a keyring's file can be read, and changes nothing.
    pub fn check(path: &Path) -> io::Result<()> {
        storage::read_json::<Self>(path).map(drop)
    }

    /// Reads the keyring, or its backup if the keyring has no keys.
    fn load_or_read_backup(dirs: &Dirs) -> io::Result<Self> {
        let keyring = Self::load(dirs)?;
        if keyring.keys.is_empty() {
            storage::read_json(&Self::backup_path(dirs))
        } else {
            Ok(keyring)
        }
    }

    /// Writes the keyring and its copy again, from whichever of them is there.
    pub fn restore(dirs: &Dirs) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let keyring = Self::load_or_read_backup(dirs)?;
        let json = storage::versioned_json(&keyring)?;
        for file in [Self::file(dirs), Self::backup_path(dirs)] {
            storage::write_if_changed(&file, &json)
                .map_err(|error| storage::unwritable(&file, error))?;
        }
        Ok(())
    }

    fn save(&self, dirs: &Dirs) -> io::Result<()> {
        storage::write_json(&Self::file(dirs), self)?;
        storage::write_json(&Self::backup_path(dirs), self)
    }

    /// Reads the keyring. A missing one is empty.
    pub fn load(dirs: &Dirs) -> io::Result<Self> {
        storage::read_json(&Self::file(dirs))
    }

    /// Returns a key's status, or `None` if the key is not listed.
    pub fn status(&self, key: &str) -> Option<Status> {
        self.keys
            .iter()
            .find(|known| known.key == key)
            .map(|known| known.status)
    }

    /// Tells whether the key is, or was, this machine's and has not been revoked.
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

    /// Records `key` as the current one, retires the one before, and saves the keyring.
    fn make_current(&mut self, dirs: &Dirs, key: String) -> io::Result<()> {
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

    /// Revokes one of this machine's keys, or a team's.
    pub fn revoke(dirs: &Dirs, key: &str) -> io::Result<()> {
        let _lock = storage::lock(&Self::file(dirs))?;
        let mut keyring = Self::load_or_read_backup(dirs)?;
        keyring.set(key.to_owned(), Status::Revoked);
        keyring.save(dirs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_holds_only_for_its_text_and_purpose() {
        let signature = Signer::from_seed(&[1; 32]).sign(Purpose::Note, "text");
        assert!(signature.verify(Purpose::Note, "text"));
        assert!(!signature.verify(Purpose::Note, "other"));
        assert!(!signature.verify(Purpose::Baseline, "text"));
    }
}
