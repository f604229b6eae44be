//! JSON escapes that stand for half of a character.

/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// Replaces each `\uXXXX` escape that is half of a UTF-16 pair with the replacement character.
pub fn replace_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let mut mended = json.to_vec();
    let mut at = 0;
    while at < json.len() {
        let is_pair = || matches!(escape_at(json, at + ESCAPE_BYTES), Some(0xdc00..=0xdfff));
        match escape_at(json, at) {
            Some(0xd800..=0xdbff) if is_pair() => at += 2 * ESCAPE_BYTES,
            Some(0xd800..=0xdfff) => {
                mended[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                at += ESCAPE_BYTES;
            }
            _ if json[at] == b'\\' => at += 2,
            _ => at += 1,
        }
    }
    mended
}

/// Returns the number of the `\uXXXX` escape that starts at this offset.
fn escape_at(json: &[u8], at: usize) -> Option<u32> {
    let digits = json.get(at..)?.strip_prefix(br"\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| {
        Some(unit * 16 + char::from(*digit).to_digit(16)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_pairs_are_replaced() {
        let json = br#""\ud83d\ude00 \ud83d \\ud83d \ude00""#;
        let expected = br#""\ud83d\ude00 \ufffd \\ud83d \ufffd""#;
        assert_eq!(replace_lone_surrogates(json), expected);
    }
}
