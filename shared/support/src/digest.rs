//! Writes and reads hashes and keys as hexadecimal text.

pub use base16ct::lower::encode_string as hex;
use sha2::{Digest, Sha256};

/// Decodes hexadecimal digits of either case. Returns `None` unless they are exactly `N` bytes.
pub fn unhex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    base16ct::mixed::decode(digits, &mut bytes)
        .is_ok_and(|decoded| decoded.len() == N)
        .then_some(bytes)
}

/// Returns the SHA-256 digest of some bytes, in lower-case hexadecimal.
pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}
