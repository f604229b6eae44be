//! Wraps a key under a password, for the vault and the store.
//!
//! No hook depends on this crate or on Argon2.

use anyhow::{Result, anyhow, ensure};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use hookward_core::storage::cipher::{Bytes, Key, random};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

const MIN_MEMORY_KIB: u32 = 64 << 10;
const MAX_MEMORY_KIB: u32 = 1 << 20;
const MIN_PASSES: u32 = 3;
const MAX_PASSES: u32 = 16;
const MAX_LANES: u32 = 16;

/// A key that is encrypted under a password, with the Argon2id parameters that were used.
#[derive(Clone, Serialize, Deserialize)]
pub struct WrappedKey {
    memory_kib: u32,
    passes: u32,
    lanes: u32,
    salt: Bytes,
    key: Bytes,
}

impl WrappedKey {
    /// Encrypts the key under the password. The same associated data is needed to get it back.
    pub fn wrap(key: &Key, password: &str, aad: &[u8]) -> Result<Self> {
        let salt = Bytes(random::<16>()?.into());
        let mut wrapped = Self {
            memory_kib: MIN_MEMORY_KIB,
            passes: MIN_PASSES,
            lanes: 1,
            salt,
            key: Bytes::default(),
        };
        wrapped.key = Bytes(wrapped.derive_key(password)?.encrypt(aad, key.bytes())?);
        Ok(wrapped)
    }

    /// Returns the key, or `None` if the password or the associated data is wrong.
    pub fn decrypt(&self, password: &str, aad: &[u8]) -> Result<Option<Key>> {
        Ok(self
            .derive_key(password)?
            .decrypt(aad, &self.key.0)
            .and_then(|key| Key::from_bytes(&key)))
    }

    fn derive_key(&self, password: &str) -> Result<Key> {
        // The parameters come from a file that is not authenticated yet.
        let is_in_range = (MIN_MEMORY_KIB..=MAX_MEMORY_KIB).contains(&self.memory_kib)
            && (MIN_PASSES..=MAX_PASSES).contains(&self.passes);
        ensure!(
            is_in_range && self.lanes <= MAX_LANES,
            "authentication failed: its key derivation is set too weak or too costly"
        );
        let invalid =
            |error| anyhow!("authentication failed: its key derivation is not valid ({error})");
        let params =
            Params::new(self.memory_kib, self.passes, self.lanes, Some(32)).map_err(invalid)?;
        // Keyboards differ in how they compose an accent.
        let mut composed = Zeroizing::new(String::with_capacity(password.len() * 3));
        composed.extend(password.nfc());
        let mut key = Key::blank();
        let mut memory =
            Zeroizing::new(vec![Block::default(); params.block_count()].into_boxed_slice());
        let argon = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        argon
            .hash_password_into_with_memory(
                composed.as_bytes(),
                &self.salt.0,
                key.bytes_mut(),
                &mut **memory,
            )
            .map_err(invalid)?;
        Ok(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_needs_its_password_and_its_associated_data_and_sound_parameters() {
        let key = Key::generate().unwrap();
        let wrapped = WrappedKey::wrap(&key, "caf\u{e9}", b"one").unwrap();
        let unwrapped = wrapped.decrypt("cafe\u{301}", b"one").unwrap().unwrap();
        assert_eq!(unwrapped.bytes(), key.bytes());
        assert!(wrapped.decrypt("cafe", b"one").unwrap().is_none());
        assert!(wrapped.decrypt("caf\u{e9}", b"two").unwrap().is_none());
        let weakened = WrappedKey {
            passes: 1,
            ..wrapped
        };
        assert!(weakened.decrypt("caf\u{e9}", b"one").is_err());
    }
}
