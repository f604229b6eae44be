//! Hashes and keys as text.

pub use base16ct::lower::encode_string as hex;
use sha2::{Digest, Sha256};

pub fn unhex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    base16ct::mixed::decode(digits, &mut bytes)
        .is_ok_and(|decoded| decoded.len() == N)
        .then_some(bytes)
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}
