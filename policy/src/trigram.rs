//! The prefilter's table. The build script fills it through this same file, so the two cannot disagree.

const BITS: u32 = 14;

/// Marks the first three bytes, in any letter case, of everything that the detector looks for.
pub struct Trigrams(pub [u8; 1 << BITS]);

impl Trigrams {
    pub const TOKEN: u8 = 1;
    pub const NAME: u8 = 2;
    /// The fixed part in the middle of a token.
    pub const INNER: u8 = 8;
    /// A URL or a private key.
    pub const OTHER: u8 = 4;

    #[inline]
    pub fn slot(start: &[u8]) -> usize {
        // One load where a fourth byte is at hand; the shift drops that byte.
        let four = start
            .first_chunk()
            .copied()
            .unwrap_or_else(|| [start[0], start[1], start[2], 0]);
        let folded = (u32::from_le_bytes(four) | 0x0020_2020) << 8;
        (folded.wrapping_mul(0x009e_3779) >> (32 - BITS)) as usize
    }
}
