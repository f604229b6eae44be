//! Defines the table with which the secret detector skips most of a text.
//!
//! The build script fills the table through this same file, so the two cannot disagree.

const INDEX_BITS: u32 = 15;

/// A hash table of flags for the first bytes, in any letter case, of everything that the
/// detector looks for. Other text can share an entry, so a flag is only a reason to look.
///
/// Only the lower half is used, which fits the fastest cache. The upper half lets any `u16` be an
/// index, and so spares a bounds check for each byte of a text.
pub struct Trigrams(pub [u8; 1 << u16::BITS]);

impl Trigrams {
    /// The flag for the prefix of a vendor's token.
    pub const TOKEN_START: u8 = 1;
    /// The flag for a keyword in a secret's name, such as `password`.
    pub const NAME_KEYWORD: u8 = 2;
    /// The flag for the punctuation of a login or of a private key, such as `://` or `-BEGIN`.
    pub const DELIMITER: u8 = 4;
    /// The flag for the fixed part of a vendor's token, where that need not start a word.
    pub const TOKEN_MIDDLE: u8 = 8;

    /// Returns the table's index for three bytes and the byte after them. It uses only 16-bit
    /// arithmetic, so that the compiler can work out eight at once.
    ///
    /// Any odd multipliers are correct. Of some millions drawn at random, these marked the fewest
    /// places in a sample of code, logs and prose.
    #[inline(always)]
    pub fn index(bytes: [u8; 4]) -> u16 {
        // Setting bit 5 puts a letter in lower case.
        let [first, second, third, next] = bytes.map(|byte| u16::from(byte | 0x20));
        // The next byte adds only two bits, since a key of three bytes is marked for all of them.
        let next = next.wrapping_mul(0x648d) & 0xc000;
        let sum = (first.wrapping_mul(0x8793))
            .wrapping_add(second.wrapping_mul(0xcb75))
            .wrapping_add(third.wrapping_mul(0x25cb));
        (sum ^ next) >> (u16::BITS - INDEX_BITS)
    }

    /// Returns the flags at an index.
    #[inline(always)]
    pub fn flags(&self, index: u16) -> u8 {
        self.0[usize::from(index)]
    }
}
