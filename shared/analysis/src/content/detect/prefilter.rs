//! Marks the places where a secret could start, in one fast pass over the text.

use hookward_policy::{TRIGRAMS, Trigrams};

/// How many places are looked up together. Their marks, a byte each, fill one `u64`.
const PLACES: usize = 8;
/// A lookup loads four bytes, so the last place of a block needs three more.
const BLOCK_BYTES: usize = PLACES + 3;

/// Calls `visit` with each marked place, in order, and with its `Trigrams` flags. Near the end of
/// the text it is also called with no flag set. At least three bytes follow every place.
///
/// Few places are marked, so the lookups of a block are made with no branch between them, and one
/// comparison with zero then skips the whole block.
pub fn for_each_mark(text: &[u8], mut visit: impl FnMut(usize, u8)) {
    let mut at = 0;
    while let Some(block) = text[at..].first_chunk::<BLOCK_BYTES>() {
        let marks: [u8; PLACES] = std::array::from_fn(|place| marks_at(&block[place..]));
        let mut unvisited = u64::from_le_bytes(marks);
        while unvisited != 0 {
            // The lowest set bit, rounded down to a whole byte, is the first marked place.
            let shift = unvisited.trailing_zeros() & !7;
            visit(at + shift as usize / 8, (unvisited >> shift) as u8);
            unvisited &= !(0xff << shift);
        }
        at += PLACES;
    }
    for (place, trigram) in text[at..].windows(3).enumerate() {
        visit(at + place, marks_at(trigram));
    }
}

#[inline(always)]
fn marks_at(text: &[u8]) -> u8 {
    TRIGRAMS.0[Trigrams::index(text)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_give_the_same_marks_as_single_lookups() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["key", "://", "ghp_", "TOKEN", "a", " ", "é"];
        for length in 0..60 {
            let text: String = (0..length)
                .map(|_| random.choice(pieces).unwrap())
                .collect();
            let trigrams = text.as_bytes().windows(3);
            let mut expected: Vec<_> = trigrams.map(marks_at).enumerate().collect();
            let mut visited = Vec::new();
            for_each_mark(text.as_bytes(), |at, marks| visited.push((at, marks)));
            expected.retain(|(_, marks)| *marks != 0);
            visited.retain(|(_, marks)| *marks != 0);
            assert_eq!(visited, expected, "{text}");
        }
    }
}
