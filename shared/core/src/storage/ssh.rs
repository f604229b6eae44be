//! Converts the machine's key to OpenSSH's formats, in which git signs commits.
//!
//! An SSH signature's message starts with `SSHSIG` and ours with `hookward`, so one key can make
//! both.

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

/// Returns the path of the private key in OpenSSH's format.
pub fn key_file(dirs: &Dirs) -> PathBuf {
    dirs.data_dir().join("keys/memory-ssh.key")
}

impl Signer {
    fn to_ssh_key(&self) -> PrivateKey {
        Ed25519Keypair::from_seed(self.0.as_bytes()).into()
    }

    /// Keeps [`key_file`] current, for commits that the person makes by hand.
    pub fn export_for_git(&self, dirs: &Dirs) -> Result<()> {
        Ok(storage::write_if_changed(
            &key_file(dirs),
            self.to_ssh_key().to_openssh(LineEnding::LF)?.as_bytes(),
        )?)
    }

    /// Returns the armoured SSH signature over a commit's bytes.
    pub fn sign_commit(&self, commit: &[u8]) -> Result<String> {
        Ok(self
            .to_ssh_key()
            .sign(NAMESPACE, HashAlg::Sha512, commit)?
            .to_pem(LineEnding::LF)?)
    }
}

/// Returns the public key that signed a commit, if the signature is valid.
pub fn commit_signer(commit: &[u8], armoured: &[u8]) -> Option<String> {
    let signature = SshSig::from_pem(armoured).ok()?;
    let key = signature.public_key().ed25519()?;
    PublicKey::from(KeyData::Ed25519(*key))
        .verify(NAMESPACE, commit, &signature)
        .ok()?;
    Some(public_text(&key.0))
}

fn to_ssh_public_key(key: &str) -> Option<PublicKey> {
    Some(KeyData::Ed25519(Ed25519PublicKey(parse_public(key)?.to_bytes())).into())
}

/// Returns a public key as `ssh-ed25519 AAAA…`, or an empty string if it is not valid.
pub fn public_line(key: &str) -> String {
    to_ssh_public_key(key)
        .and_then(|key| key.to_openssh().ok())
        .unwrap_or_default()
}

/// Returns a public key's SHA-256 fingerprint, or an empty string if it is not valid.
pub fn fingerprint(key: &str) -> String {
    to_ssh_public_key(key)
        .map(|key| key.fingerprint(HashAlg::Sha256).to_string())
        .unwrap_or_default()
}

/// Converts a line such as `ssh-ed25519 AAAA…` to Hookward's form of a public key.
pub fn parse_public_line(line: &str) -> Option<String> {
    let key = PublicKey::from_openssh(line.trim()).ok()?;
    Some(public_text(&key.key_data().ed25519()?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_names_its_key_only_for_the_commit_that_was_signed() {
        let signer = Signer::from_seed(&[7; 32]);
        let signature = signer.sign_commit(b"commit").unwrap();
        assert_eq!(
            commit_signer(b"commit", signature.as_bytes()),
            Some(signer.public())
        );
        assert_eq!(commit_signer(b"another", signature.as_bytes()), None);
        assert_eq!(
            parse_public_line(&public_line(&signer.public())),
            Some(signer.public())
        );
    }
}
