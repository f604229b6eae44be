//! The machine's key in OpenSSH's forms, in which git signs commits.
//!
//! An SSH signature's message starts with `SSHSIG` and ours with `hookward`, so one key can make both.

#![expect(
    clippy::disallowed_methods,
    reason = "a key or signature that does not parse counts for nothing"
)]

use std::path::PathBuf;

use anyhow::Result;
use ssh_key::private::Ed25519Keypair;
use ssh_key::public::{Ed25519PublicKey, KeyData};
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use super::keys::{Signer, parse_public, public_text};
use crate::storage;
use crate::storage::dirs::Dirs;

const NAMESPACE: &str = "git";

pub fn key_file(dirs: &Dirs) -> PathBuf {
    dirs.data_dir().join("keys/memory-ssh.key")
}

impl Signer {
    fn for_ssh(&self) -> PrivateKey {
        Ed25519Keypair::from_seed(self.0.as_bytes()).into()
    }

    /// Keeps [`key_file`] current, for commits that the person makes by hand.
    pub fn export_for_git(&self, dirs: &Dirs) -> Result<()> {
        Ok(storage::write_if_other(
            &key_file(dirs),
            self.for_ssh().to_openssh(LineEnding::LF)?.as_bytes(),
        )?)
    }

    pub fn sign_commit(&self, commit: &[u8]) -> Result<String> {
        Ok(self
            .for_ssh()
            .sign(NAMESPACE, HashAlg::Sha512, commit)?
            .to_pem(LineEnding::LF)?)
    }
}

/// The key that signed a commit, if the signature fits.
pub fn commit_signer(commit: &[u8], armoured: &[u8]) -> Option<String> {
    let signature = SshSig::from_pem(armoured).ok()?;
    let key = signature.public_key().ed25519()?;
    PublicKey::from(KeyData::Ed25519(*key))
        .verify(NAMESPACE, commit, &signature)
        .ok()?;
    Some(public_text(&key.0))
}

fn public(key: &str) -> Option<PublicKey> {
    Some(KeyData::Ed25519(Ed25519PublicKey(parse_public(key)?.to_bytes())).into())
}

/// As a forge asks for it: `ssh-ed25519 AAAA…`.
pub fn public_line(key: &str) -> String {
    public(key)
        .and_then(|key| key.to_openssh().ok())
        .unwrap_or_default()
}

pub fn fingerprint(key: &str) -> String {
    public(key)
        .map(|key| key.fingerprint(HashAlg::Sha256).to_string())
        .unwrap_or_default()
}

pub fn parse_public_line(line: &str) -> Option<String> {
    Some(public_text(
        &PublicKey::from_openssh(line.trim())
            .ok()?
            .key_data()
            .ed25519()?
            .0,
    ))
}
