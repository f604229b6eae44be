//! A key wrapped under a password, for the vault and the store. No hook depends on this crate or on Argon2.

use anyhow::{Result, anyhow, ensure};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use hookward_core::storage::cipher::{Bytes, Key, random};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

const MIN_MEMORY_KIB: u32 = 64 << 10;
const MIN_PASSES: u32 = 3;

/// A key under a password, with the Argon2id parameters that were used.
#[derive(Clone, Serialize, Deserialize)]
pub struct WrappedKey {
    memory_kib: u32,
    passes: u32,
    lanes: u32,
    salt: Bytes,
    key: Bytes,
}

impl WrappedKey {
    pub fn wrap(key: &Key, password: &str, place: &[u8]) -> Result<Self> {
        let salt = Bytes(random::<16>()?.into());
        let slot = Self {
            memory_kib: MIN_MEMORY_KIB,
            passes: MIN_PASSES,
            lanes: 1,
            salt,
            key: Bytes::default(),
        };
        Ok(Self {
            key: Bytes(slot.stretch(password)?.seal(place, key.bytes())?),
            ..slot
        })
    }

    /// `None` for a wrong password.
    pub fn open(&self, password: &str, place: &[u8]) -> Result<Option<Key>> {
        Ok(self
            .stretch(password)?
            .open(place, &self.key.0)
            .and_then(|key| Key::from_bytes(&key)))
    }

    fn stretch(&self, password: &str) -> Result<Key> {
        let is_sane = (MIN_MEMORY_KIB..=1 << 20).contains(&self.memory_kib)
            && (MIN_PASSES..=16).contains(&self.passes);
        ensure!(
            is_sane && self.lanes <= 16,
            "authentication failed: its key derivation is set too weak or too costly"
        );
        let failed =
            |error| anyhow!("authentication failed: its key derivation is not valid ({error})");
        let params =
            Params::new(self.memory_kib, self.passes, self.lanes, Some(32)).map_err(failed)?;
        // Keyboards differ in how they compose an accent.
        let mut composed = Zeroizing::new(String::with_capacity(password.len() * 3));
        composed.extend(password.nfc());
        let (mut key, mut memory) = (
            Key::blank(),
            Zeroizing::new(vec![Block::default(); params.block_count()].into_boxed_slice()),
        );
        let argon = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        argon
            .hash_password_into_with_memory(
                composed.as_bytes(),
                &self.salt.0,
                key.bytes_mut(),
                &mut **memory,
            )
            .map_err(failed)?;
        Ok(key)
    }
}
