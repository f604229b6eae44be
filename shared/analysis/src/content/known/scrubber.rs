//! Replaces known values in a stream with placeholders, however the stream is cut into chunks.
//!
//! Output is not delayed, except for an ending that could be the start of a value.

use std::cmp::Reverse;

use zeroize::Zeroize;

use super::{KnownValues, is_blank};
use crate::content::escapes::{SHORT_CSI, Visible};
use crate::content::redact::{self, push_placeholder};
use crate::content::values::MIN_SECRET_BYTES;

/// A value's parts are looked for across this much white space.
const MAX_GAP_BYTES: usize = 32 << 10;
/// The gap may be this much wider for each byte of the value, which may have a colour of its own.
const MAX_GAP_PER_BYTE: usize = 48;
/// A pause releases the ending of a word only if it is shorter than this.
const MAX_RELEASED_WORD_ENDING: usize = 4;

/// Where the output that has been released so far ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputPosition {
    /// After a letter or a digit, so that what is held back is the ending of a longer word.
    InWord,
    /// At the start, or after any other character.
    BetweenWords,
}

/// A filter that takes chunks of a stream and gives them back without the known values.
pub struct Scrubber<'a> {
    known: &'a KnownValues,
    /// Every form of every value without white space, sorted so that a prefix can be looked up.
    sorted_forms: Vec<Vec<u8>>,
    /// The end of the stream, from the earliest place where an unfinished value could start.
    buffer: Vec<u8>,
    /// How much of the buffer has already been written out or replaced.
    released: usize,
}

impl<'a> Scrubber<'a> {
    /// Returns a scrubber at the start of a stream.
    pub fn new(known: &'a KnownValues) -> Self {
        let mut sorted_forms: Vec<Vec<u8>> = Vec::new();
        for form in known.forms.iter().chain(&known.short_forms) {
            let non_blank = form.bytes.iter().filter(|byte| !is_blank(**byte));
            sorted_forms.push(non_blank.copied().collect());
        }
        sorted_forms.sort_unstable();
        Self {
            known,
            sorted_forms,
            buffer: Vec::new(),
            released: 0,
        }
    }

    /// Returns a complete text with the known values replaced.
    pub fn whole(known: &KnownValues, text: &str) -> String {
        let mut scrubber = Scrubber {
            known,
            // Nothing more will come, so no prefix is ever looked up.
            sorted_forms: Vec::new(),
            buffer: text.into(),
            released: 0,
        };
        let mut out = Vec::new();
        scrubber.finish(&mut out);
        redact::into_text(&out)
    }

    /// Takes the next chunk, and appends to `out` all that cannot be the start of a value.
    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        self.buffer.extend_from_slice(chunk);
        let safe_length = self.unfinished_value_start().unwrap_or(self.buffer.len());
        self.release(safe_length, out);
        self.buffer.drain(..safe_length);
        self.released -= safe_length;
    }

    /// Tells whether any bytes are being held back.
    pub fn is_holding(&self) -> bool {
        self.released < self.buffer.len()
    }

    /// Releases a short ending of a line or a word that only happens to start like a value. Call
    /// it when the program has gone quiet, so that a prompt is shown whole. If the value does
    /// follow, its rest is still replaced.
    pub fn pause(&mut self, position: OutputPosition, out: &mut Vec<u8>) {
        let visible = Visible::of(&self.buffer);
        let held = match &visible {
            Some(visible) => &visible.text,
            None => &self.buffer,
        };
        let length = held.iter().filter(|byte| !is_blank(**byte)).count();
        let ends_in_blank = held.last().is_some_and(|last| is_blank(*last));
        if (position == OutputPosition::InWord && length < MAX_RELEASED_WORD_ENDING)
            || (ends_in_blank && length < MIN_SECRET_BYTES)
        {
            self.finish(out);
        }
    }

    /// Appends to `out` all that is still held back, with its values replaced.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.release(self.buffer.len(), out);
    }

    /// Writes the buffer out up to `end`. A value that starts before `end` is replaced whole.
    fn release(&mut self, end: usize, out: &mut Vec<u8>) {
        let mut found = self.known.find(&self.buffer);
        found.sort_by_key(|finding| (finding.span.start, Reverse(finding.span.end)));
        for finding in found.iter().filter(|finding| finding.span.start < end) {
            if finding.span.end > self.released {
                let start = finding.span.start.max(self.released);
                out.extend_from_slice(&self.buffer[self.released..start]);
                push_placeholder(out, &finding.name, &self.buffer[start..finding.span.end]);
                self.released = finding.span.end;
            }
        }
        if self.released < end {
            out.extend_from_slice(&self.buffer[self.released..end]);
            self.released = end;
        }
    }

    /// Returns the earliest offset from which the rest of the buffer, read with or without its
    /// escape sequences, is the start of a value.
    fn unfinished_value_start(&self) -> Option<usize> {
        let longest = self.sorted_forms.iter().map(Vec::len).max().unwrap_or(0);
        let reach = MAX_GAP_BYTES + MAX_GAP_PER_BYTE * longest;
        let from = self.buffer.len().saturating_sub(reach);
        let text = &self.buffer[from..];

        let start_in = |text: &[u8]| self.form_prefix_start(text, longest);
        let start_in_visible =
            |visible: Visible| start_in(&visible.text).map(|at| visible.original_offset(at));
        let as_written = start_in(text);
        let as_shown = Visible::of(text).and_then(start_in_visible);
        // A chunk may end between the two bytes of U+009B, which starts an escape sequence.
        let before_cut_escape = text
            .strip_suffix(&SHORT_CSI[..1])
            .and_then(|text| Visible::of(text).map_or_else(|| start_in(text), start_in_visible));
        let starts = [as_written, as_shown, before_cut_escape];
        Some(from + starts.into_iter().flatten().min()?)
    }

    /// Returns where the longest ending of a text starts that is a proper prefix of some form.
    fn form_prefix_start(&self, text: &[u8], longest_form: usize) -> Option<usize> {
        let mut offsets: Vec<_> = (0..text.len())
            .rev()
            .filter(|at| !is_blank(text[*at]))
            .take(longest_form)
            .collect();
        offsets.reverse();
        let ending: Vec<_> = offsets.iter().map(|at| text[*at]).collect();
        let skipped = (0..ending.len()).find(|skipped| self.is_form_prefix(&ending[*skipped..]))?;
        Some(offsets[skipped])
    }

    fn is_form_prefix(&self, prefix: &[u8]) -> bool {
        // If any longer form starts with the prefix, the first one that sorts after it does.
        let next = self.sorted_forms.partition_point(|form| **form <= *prefix);
        let form = self.sorted_forms.get(next);
        form.is_some_and(|form| form.starts_with(prefix))
    }
}

impl Drop for Scrubber<'_> {
    fn drop(&mut self) {
        self.sorted_forms.zeroize();
        self.buffer.zeroize();
    }
}

#[cfg(test)]
mod tests {
    use hookward_support::digest::hex;

    use super::*;

    #[test]
    fn the_result_is_the_same_however_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(31);
        let values = [
            "Qx7rT2mZ",
            "Qx7rT2mZ-and-longer",
            "pin42",
            "two\nlines of it",
        ];
        let known = KnownValues::new(
            values.map(|value| (format!("V{}", value.len()), String::new(), value.to_owned())),
        );
        for _ in 0..400 {
            let (mut text, mut wanted) = (Vec::new(), Vec::new());
            for _ in 0..random.usize(1..8) {
                let noise: Vec<_> = (0..random.usize(1..20))
                    .map(|_| random.u8(0x80..))
                    .collect();
                let (value, start) = (
                    random.choice(values).unwrap(),
                    random.choice(["", "Qx7rT2", "pin", " \n"]).unwrap(),
                );
                let form = if random.bool() {
                    hex(value.as_bytes())
                } else {
                    value.to_owned()
                };
                text.extend([start.as_bytes(), &noise, form.as_bytes()].concat());
                wanted.extend([start.as_bytes(), &noise].concat());
                push_placeholder(&mut wanted, &format!("V{}", value.len()), form.as_bytes());
            }
            let (mut scrubber, mut out) = (Scrubber::new(&known), Vec::new());
            text.chunks(random.usize(1..30))
                .for_each(|chunk| scrubber.push(chunk, &mut out));
            scrubber.finish(&mut out);
            assert_eq!(out, wanted);
        }
    }

    #[test]
    fn escape_sequences_hide_no_value_however_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(32);
        let value = "Qx7rT2mZpw9Lk";
        let known = KnownValues::new([("V".into(), String::new(), value.into())]);
        for _ in 0..600 {
            let mut coloured = String::from(&value[..1]);
            for letter in value[1..].chars() {
                coloured += if random.bool() {
                    random.choice(crate::content::escapes::SAMPLES).unwrap()
                } else {
                    ""
                };
                coloured.push(letter);
            }
            let text = format!("\x1b[1mQx7\x1b[0m is {coloured}\x1b[0m\n");
            let (mut scrubber, mut out) = (Scrubber::new(&known), Vec::new());
            text.as_bytes()
                .chunks(random.usize(1..20))
                .for_each(|chunk| scrubber.push(chunk, &mut out));
            scrubber.finish(&mut out);
            assert_eq!(
                out, b"\x1b[1mQx7\x1b[0m is [hookward:redacted V]\x1b[0m\n",
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_pause_frees_a_line_and_never_a_value() {
        let known = KnownValues::new([("V".into(), String::new(), "yQx7rT2mZpw9".into())]);
        let (mut scrubber, mut out) = (Scrubber::new(&known), Vec::new());
        for (chunk, so_far) in [
            ("ready\n", "ready\n"),
            ("yQx", "ready\n"),
            ("7rT2mZpw9", "ready\n[hookward:redacted V]"),
        ] {
            scrubber.push(chunk.as_bytes(), &mut out);
            scrubber.pause(OutputPosition::BetweenWords, &mut out);
            assert_eq!(out, so_far.as_bytes());
        }
    }
}
