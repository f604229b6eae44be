//! Secret keys: made, stored, and used to encrypt and to authenticate.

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

const NONCE: usize = 24;

/// Wiped when dropped.
pub type Secret = Zeroizing<String>;

fn fill_at_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|error| anyhow!("the system gives no random bytes: {error}"))
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill_at_random(&mut bytes).map(|()| bytes)
}

/// In JSON, base64.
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

/// On the heap, so that a move leaves no copy behind.
#[derive(Clone)]
pub struct Key(Box<Zeroizing<[u8; 32]>>);

impl Key {
    /// A key of zeros, to be filled through [`Key::bytes_mut`].
    pub fn blank() -> Self {
        Self(Box::default())
    }

    pub fn generate() -> Result<Self> {
        let mut key = Self::blank();
        fill_at_random(&mut **key.0).map(|()| key)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut key = Self::blank();
        (bytes.len() == 32)
            .then(|| key.0.copy_from_slice(bytes))
            .map(|()| key)
    }

    /// From a file of one line: `prefix`, and the key in hex. `None` if there is no file.
    pub fn load(path: &Path, prefix: &str, if_damaged: &str) -> io::Result<Option<Self>> {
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
            .ok_or_else(|| io::Error::other(if_damaged))
    }

    /// A new one, in the file that [`Key::load`] reads.
    pub fn create(path: &Path, prefix: &str) -> io::Result<Self> {
        let key = Self::generate().map_err(io::Error::other)?;
        let digits = Zeroizing::new(digest::hex(key.bytes()));
        storage::write_private(
            path,
            Zeroizing::new([prefix, &digits, "\n"].concat()).as_bytes(),
        )
        .map(|()| key)
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub fn bytes_mut(&mut self) -> &mut [u8; 32] {
        &mut self.0
    }

    /// XChaCha20-Poly1305, after a random nonce. It opens only in the same `place`.
    pub fn seal(&self, place: &[u8], plain: &[u8]) -> Result<Vec<u8>> {
        let nonce = random::<NONCE>()?;
        let sealed = XChaCha20Poly1305::new(self.bytes().into()).encrypt(
            &nonce.into(),
            Payload {
                msg: plain,
                aad: place,
            },
        );
        Ok([
            &nonce[..],
            &sealed.map_err(|_| anyhow!("it is too long to encrypt"))?,
        ]
        .concat())
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "a failed decryption has no cause to give"
    )]
    pub fn open(&self, place: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE>()?;
        XChaCha20Poly1305::new(self.bytes().into())
            .decrypt(nonce.into(), Payload { msg, aad: place })
            .ok()
            .map(Zeroizing::new)
    }

    pub fn tagger(&self) -> Tagger {
        Tagger(Hmac::new_from_slice(self.bytes()).expect("HMAC takes a key of any length"))
    }

    /// An independent key for one purpose.
    pub fn derive(&self, purpose: &str) -> Self {
        Self(Box::new(Zeroizing::new(
            self.tagger().tag(purpose.as_bytes()),
        )))
    }
}

/// HMAC-SHA-256.
#[derive(Clone)]
pub struct Tagger(Hmac<Sha256>);

impl Tagger {
    pub fn tag(&self, text: &[u8]) -> [u8; 32] {
        self.0
            .clone()
            .chain_update(text)
            .finalize()
            .into_bytes()
            .into()
    }
}

/// On Linux, keeps debuggers, `/proc/PID/mem` and core files away from a process that is about to hold keys.
pub fn harden_process() -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}
