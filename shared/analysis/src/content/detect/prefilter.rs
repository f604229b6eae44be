//! Marks the places where a secret could start, in one fast pass over the text.

use hookward_policy::{TRIGRAMS, Trigrams};

/// How many places are hashed together.
const BLOCK_PLACES: usize = 64;
/// How many places are looked up together.
const GROUP_PLACES: usize = 8;

/// Calls `visit` with each marked place, in order, and with its `Trigrams` flags. At least four
/// bytes start at every place.
///
/// Few places are marked. So a block's hashes are worked out first, which the compiler does with
/// vector instructions, and one comparison with zero then skips a whole group of lookups.
pub fn for_each_mark(text: &[u8], mut visit: impl FnMut(usize, u8)) {
    let mut at = 0;
    let mut indexes = [0; BLOCK_PLACES];
    while let Some(block) = text[at..].first_chunk() {
        hash_block(block, &mut indexes);
        for group in indexes.as_chunks::<GROUP_PLACES>().0 {
            let marks = group.iter().map(|index| TRIGRAMS.flags(*index));
            if marks.fold(0, |all, marks| all | marks) != 0 {
                visit_group(at, group, &mut visit);
            }
            at += GROUP_PLACES;
        }
    }
    for (place, trigram) in text[at..].array_windows().enumerate() {
        match TRIGRAMS.flags(Trigrams::index(*trigram)) {
            0 => {}
            marks => visit(at + place, marks),
        }
    }
}

fn hash_block(block: &[u8; BLOCK_PLACES + 3], indexes: &mut [u16; BLOCK_PLACES]) {
    for (at, index) in indexes.iter_mut().enumerate() {
        *index = Trigrams::index([block[at], block[at + 1], block[at + 2], block[at + 3]]);
    }
}

/// It is kept apart, or the compiler would assemble the marks of every group.
#[inline(never)]
fn visit_group(at: usize, group: &[u16; GROUP_PLACES], visit: &mut impl FnMut(usize, u8)) {
    let mut unvisited = u64::from_le_bytes(group.map(|index| TRIGRAMS.flags(index)));
    while unvisited != 0 {
        // The lowest set bit, rounded down to a whole byte, is the first marked place.
        let shift = unvisited.trailing_zeros() & !7;
        visit(at + shift as usize / 8, (unvisited >> shift) as u8);
        unvisited &= !(0xff << shift);
    }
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
            let trigrams = text.as_bytes().array_windows();
            let marks_at = |trigram: &[u8; 4]| TRIGRAMS.flags(Trigrams::index(*trigram));
            let mut expected: Vec<_> = trigrams.map(marks_at).enumerate().collect();
            let mut visited = Vec::new();
            for_each_mark(text.as_bytes(), |at, marks| visited.push((at, marks)));
            expected.retain(|(_, marks)| *marks != 0);
            assert_eq!(visited, expected, "{text}");
        }
    }
}
