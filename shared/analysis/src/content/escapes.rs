//! Removes colour codes and other escape sequences, to give text as a terminal shows it.

use std::ops::Range;

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// The UTF-8 of U+009B, which stands for `ESC [`, the control sequence introducer.
pub const SHORT_CSI: [u8; 2] = [0xc2, 0x9b];
/// The bytes that may stand between `ESC` and a sequence's final byte.
const INTERMEDIATE_BYTES: Range<u8> = 0x20..0x30;
/// The bytes that may stand between `ESC [` and a sequence's final byte.
const CSI_PARAMETER_BYTES: Range<u8> = 0x20..0x40;

/// A text without its escape sequences, whose offsets can be mapped back to the original.
pub struct Visible {
    /// The bytes that a terminal would show.
    pub text: Vec<u8>,
    /// The parts of the original that `text` was joined from, in order.
    segments: Vec<Segment>,
}

/// Where some text between two escape sequences starts.
struct Segment {
    visible_start: usize,
    original_start: usize,
}

impl Visible {
    /// Returns the visible text, or `None` if there is no escape sequence to remove. A sequence
    /// that the end of the text cuts short is removed too.
    pub fn of(original: &[u8]) -> Option<Self> {
        let mut visible = Self {
            text: Vec::new(),
            segments: Vec::new(),
        };
        // The offset after the last escape sequence.
        let mut copied = 0;
        for at in memchr::memchr2_iter(ESCAPE, SHORT_CSI[1], original) {
            let (start, end) = match original[..=at] {
                _ if at < copied => continue,
                [.., ESCAPE] => (at, at + 1 + escape_length(&original[at + 1..])),
                _ if original[copied..=at].ends_with(&SHORT_CSI) => {
                    (at - 1, at + 1 + csi_length(&original[at + 1..]))
                }
                _ => continue,
            };
            visible.push(original, copied..start);
            copied = end;
        }
        if copied == 0 {
            return None;
        }
        visible.push(original, copied..original.len());
        Some(visible)
    }

    fn push(&mut self, original: &[u8], segment: Range<usize>) {
        if !segment.is_empty() {
            self.segments.push(Segment {
                visible_start: self.text.len(),
                original_start: segment.start,
            });
            self.text.extend_from_slice(&original[segment]);
        }
    }

    /// Returns where a byte of `text` is in the original.
    pub fn original_offset(&self, offset: usize) -> usize {
        let next = self
            .segments
            .partition_point(|segment| segment.visible_start <= offset);
        let segment = &self.segments[next - 1];
        segment.original_start + offset - segment.visible_start
    }

    /// Returns where a span of `text`, which must not be empty, is in the original.
    pub fn original_span(&self, span: &Range<usize>) -> Range<usize> {
        self.original_offset(span.start)..self.original_offset(span.end - 1) + 1
    }
}

impl Drop for Visible {
    fn drop(&mut self) {
        zeroize::Zeroize::zeroize(&mut self.text);
    }
}

/// Returns how much of what follows an `ESC` belongs to its sequence.
fn escape_length(rest: &[u8]) -> usize {
    match rest {
        [b'[', parameters @ ..] => 1 + csi_length(parameters),
        // A title, a link or another string for the terminal itself.
        [b']' | b'P' | b'X' | b'^' | b'_', string @ ..] => {
            let length = string.iter().take_while(|byte| **byte >= b' ').count();
            match string[length..] {
                [] | [ESCAPE, ..] => 1 + length,
                [BELL, ..] => 2 + length,
                // The string is never closed, so its text is kept and searched.
                _ => 1,
            }
        }
        _ => sequence_length(rest, INTERMEDIATE_BYTES),
    }
}

fn csi_length(rest: &[u8]) -> usize {
    sequence_length(rest, CSI_PARAMETER_BYTES)
}

/// Returns the length of a run of `leading` bytes and of the final byte that ends it.
fn sequence_length(rest: &[u8], leading: Range<u8>) -> usize {
    let length = rest
        .iter()
        .take_while(|byte| leading.contains(byte))
        .count();
    length + usize::from(rest.get(length).is_some_and(u8::is_ascii_graphic))
}

/// One escape sequence of each kind, for tests.
#[cfg(test)]
pub(super) const SAMPLES: [&str; 9] = [
    "\x1b[m",
    "\x1b[01;31m\x1b[K",
    "\x1b[38:2::10:20:30m",
    "\x1b[?25l",
    "\x1b(B",
    "\x1b7",
    "\u{9b}0m",
    "\x1b]0;a title\x07",
    "\x1b]8;;https://host.invalid\x1b\\",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_is_the_text_and_maps_back_to_it() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..500 {
            let (mut plain, mut original) = (String::new(), String::new());
            for _ in 0..random.usize(1..12) {
                let piece = random
                    .choice(["", "a", "[0m", "\n", "\u{db}", "9"])
                    .unwrap();
                plain += piece;
                original += piece;
                original += random.choice(SAMPLES).unwrap();
            }
            let visible = Visible::of(original.as_bytes()).unwrap();
            assert_eq!(visible.text, plain.as_bytes(), "{original:?}");
            for (offset, byte) in plain.bytes().enumerate() {
                assert_eq!(original.as_bytes()[visible.original_offset(offset)], byte);
            }
            assert!(Visible::of(plain.as_bytes()).is_none());
        }
    }
}
