//! Generates and stores symmetric keys, and encrypts and authenticates with them.

use std::io;
use std::path::Path;

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use hmac::{Hmac, Mac};
use hookward_support::digest;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::storage;

const NONCE_BYTES: usize = 24;

/// A string that is wiped from memory when it is dropped.
pub type Secret = Zeroizing<String>;

fn fill_at_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|error| anyhow!("the system gives no random bytes: {error}"))
}

/// Returns bytes from the system's secure random generator.
pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill_at_random(&mut bytes).map(|()| bytes)
}

/// Bytes that are written as base64 in JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD
            .decode(String::deserialize(deserializer)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

/// A 256-bit secret key, which is wiped when it is dropped. It lies on the heap, so that a move
/// leaves no copy behind.
#[derive(Clone)]
pub struct Key(Box<Zeroizing<[u8; 32]>>);

impl Key {
    /// Returns a key of zeros, to be filled through [`Key::bytes_mut`].
    pub fn blank() -> Self {
        Self(Box::default())
    }

    /// Returns a new random key.
    pub fn generate() -> Result<Self> {
        let mut key = Self::blank();
        fill_at_random(&mut **key.0).map(|()| key)
    }

    /// Copies a key from its bytes. Returns `None` unless there are exactly 32.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.len() != 32 {
            return None;
        }
        let mut key = Self::blank();
        key.0.copy_from_slice(bytes);
        Some(key)
    }

    /// Reads a file of one line, which is `prefix` and the key in hex. Returns `None` if there is
    /// no file, and an error with `damage_message` if the line is anything else.
    pub fn load(path: &Path, prefix: &str, damage_message: &str) -> io::Result<Option<Self>> {
        let text = match storage::read_text(path, 4096) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => Zeroizing::new(text?),
        };
        let bytes = Zeroizing::new(
            text.trim()
                .strip_prefix(prefix)
                .and_then(digest::unhex::<32>),
        );
        bytes
            .as_ref()
            .map(|bytes| Self::from_bytes(bytes))
            .ok_or_else(|| io::Error::other(damage_message))
    }

    /// Generates a key, and writes it to a private file that [`Key::load`] can read.
    pub fn create(path: &Path, prefix: &str) -> io::Result<Self> {
        let key = Self::generate().map_err(io::Error::other)?;
        let digits = Zeroizing::new(digest::hex(key.bytes()));
        let line = Zeroizing::new([prefix, &digits, "\n"].concat());
        storage::write_private(path, line.as_bytes())?;
        Ok(key)
    }

    /// Returns the key's bytes.
    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Returns the key's bytes, for a key derivation to fill.
    pub fn bytes_mut(&mut self) -> &mut [u8; 32] {
        &mut self.0
    }

    /// Encrypts with XChaCha20-Poly1305, and returns a random nonce followed by the ciphertext.
    /// Decryption succeeds only with the same associated data, `aad`.
    pub fn encrypt(&self, aad: &[u8], plaintext: &[u8]) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: plaintext,
            aad,
        };
        let ciphertext = XChaCha20Poly1305::new(self.bytes().into())
            .encrypt(&nonce.into(), payload)
            .map_err(|_| anyhow!("it is too long to encrypt"))?;
        Ok([&nonce[..], &ciphertext].concat())
    }

    /// Decrypts what [`Key::encrypt`] returned. Returns `None` if the key or `aad` differs, or the
    /// bytes were changed.
    #[expect(
        clippy::disallowed_methods,
        reason = "a failed decryption has no cause to give"
    )]
    pub fn decrypt(&self, aad: &[u8], encrypted: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, msg) = encrypted.split_first_chunk::<NONCE_BYTES>()?;
        XChaCha20Poly1305::new(self.bytes().into())
            .decrypt(nonce.into(), Payload { msg, aad })
            .ok()
            .map(Zeroizing::new)
    }

    /// Returns an HMAC under this key.
    pub fn tagger(&self) -> Tagger {
        Tagger(Hmac::new_from_slice(self.bytes()).expect("HMAC takes a key of any length"))
    }

    /// Returns an independent key for one purpose.
    pub fn derive(&self, purpose: &str) -> Self {
        Self(Box::new(Zeroizing::new(
            self.tagger().tag(purpose.as_bytes()),
        )))
    }
}

/// HMAC-SHA-256 under one key.
#[derive(Clone)]
pub struct Tagger(Hmac<Sha256>);

impl Tagger {
    /// Returns the authentication tag of `text`.
    pub fn tag(&self, text: &[u8]) -> [u8; 32] {
        self.0
            .clone()
            .chain_update(text)
            .finalize()
            .into_bytes()
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decryption_needs_the_same_key_and_aad_and_every_byte() {
        let key = Key::generate().unwrap();
        let encrypted = key.encrypt(b"aad", b"text").unwrap();
        assert_eq!(*key.decrypt(b"aad", &encrypted).unwrap(), b"text");
        assert!(key.decrypt(b"other", &encrypted).is_none());
        assert!(key.derive("other").decrypt(b"aad", &encrypted).is_none());
        for index in 0..encrypted.len() {
            let mut changed = encrypted.clone();
            changed[index] ^= 1;
            assert!(key.decrypt(b"aad", &changed).is_none());
            assert!(key.decrypt(b"aad", &encrypted[..index]).is_none());
        }
    }
}
