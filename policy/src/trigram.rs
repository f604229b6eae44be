//! Defines the table with which the secret detector skips most of a text.
//!
//! The build script fills the table through this same file, so the two cannot disagree.

const INDEX_BITS: u32 = 14;

/// A hash table of flags for the first three bytes, in any letter case, of everything that the
/// detector looks for. Other trigrams can share an entry, so a flag is only a reason to look.
pub struct Trigrams(pub [u8; 1 << INDEX_BITS]);

impl Trigrams {
    /// The flag for the prefix of a vendor's token.
    pub const TOKEN_START: u8 = 1;
    /// The flag for a keyword in a secret's name, such as `password`.
    pub const NAME_KEYWORD: u8 = 2;
    /// The flag for the punctuation of a login or of a private key, such as `://` or `-BEGIN`.
    pub const DELIMITER: u8 = 4;
    /// The flag for the fixed part in the middle of a vendor's token.
    pub const TOKEN_MIDDLE: u8 = 8;

    /// Returns the table's index for the first three bytes of a text, which must have that many.
    #[inline]
    pub fn index(text: &[u8]) -> usize {
        // Where there is a fourth byte, one load fetches them all.
        let four = text
            .first_chunk()
            .copied()
            .unwrap_or_else(|| [text[0], text[1], text[2], 0]);
        // Setting bit 5 puts a letter in lower case, and the shift drops the fourth byte.
        let trigram = (u32::from_le_bytes(four) | 0x0020_2020) << 8;
        // The top bits of the product depend on all three bytes.
        (trigram.wrapping_mul(0x009e_3779) >> (32 - INDEX_BITS)) as usize
    }
}
