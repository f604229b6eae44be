//! Known values taken out of a stream. Only an end that could be the start of a value is held back.

use super::{KnownValues, is_blank};
use crate::content::escapes::Visible;
use crate::content::redact::{self, push_placeholder};
use crate::content::values::SHORTEST;

/// A value's parts are looked for across this much white space.
const WIDEST_GAP: usize = 32 << 10;
/// And across this much more for each of its bytes, since a program may give each one a colour of its own.
const MAX_GAP_PER_BYTE: usize = 48;

pub struct Scrubber<'a> {
    known: &'a KnownValues,
    /// Every form, in order.
    forms: Vec<Vec<u8>>,
    /// From where a value could still be growing.
    recent: Vec<u8>,
    /// How much of that has been passed on, or replaced.
    done: usize,
}

impl<'a> Scrubber<'a> {
    pub fn new(known: &'a KnownValues) -> Self {
        let packed = |form: &super::Form| {
            form.bytes
                .iter()
                .copied()
                .filter(|byte| !is_blank(*byte))
                .collect()
        };
        let mut forms: Vec<Vec<u8>> = known.forms.iter().chain(&known.short).map(packed).collect();
        forms.sort_unstable();
        Self {
            known,
            forms,
            recent: Vec::new(),
            done: 0,
        }
    }

    pub fn whole(known: &KnownValues, text: &str) -> String {
        let (mut scrubber, mut out) = (
            Scrubber {
                known,
                forms: Vec::new(),
                recent: text.into(),
                done: 0,
            },
            Vec::new(),
        );
        scrubber.finish(&mut out);
        redact::into_text(&out)
    }

    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        self.recent.extend_from_slice(bytes);
        let open = self.open_end();
        self.pass_on(open, out);
        self.recent.drain(..open);
        self.done -= open;
    }

    pub fn is_holding(&self) -> bool {
        self.done < self.recent.len()
    }

    /// For when the program has gone quiet: a line or a word that only happens to end as a value starts is let go.
    /// If a value does follow, its rest is still replaced.
    pub fn pause(&mut self, is_mid_word: bool, out: &mut Vec<u8>) {
        let visible = Visible::of(&self.recent);
        let shown = visible
            .as_ref()
            .map_or(&self.recent, |visible| &visible.text);
        let length = shown.iter().filter(|byte| !is_blank(**byte)).count();
        if length < 4 && is_mid_word
            || length < SHORTEST && shown.last().is_some_and(|last| is_blank(*last))
        {
            self.finish(out);
        }
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.pass_on(self.recent.len(), out);
    }

    fn pass_on(&mut self, end: usize, out: &mut Vec<u8>) {
        let mut found = self.known.find(&self.recent);
        found.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.span.end)));
        for finding in found.iter().filter(|finding| finding.span.start < end) {
            if finding.span.end > self.done {
                let start = finding.span.start.max(self.done);
                out.extend_from_slice(&self.recent[self.done..start]);
                push_placeholder(out, &finding.name, &self.recent[start..finding.span.end]);
                self.done = finding.span.end;
            }
        }
        out.extend_from_slice(&self.recent[self.done.min(end)..end]);
        self.done = self.done.max(end);
    }

    /// Where the longest end starts that some form goes on from, with or without its escape sequences.
    fn open_end(&self) -> usize {
        let longest = self.forms.iter().map(Vec::len).max().unwrap_or(0);
        let from = self
            .recent
            .len()
            .saturating_sub(WIDEST_GAP + MAX_GAP_PER_BYTE * longest);
        // The first byte of U+009B, which starts an escape sequence, may come at the very end of a chunk.
        let whole = &self.recent[from..];
        let mut open = self.open_end_of(whole, longest);
        for text in [Some(whole), whole.strip_suffix(b"\xc2")]
            .into_iter()
            .flatten()
        {
            let place = match Visible::of(text) {
                Some(visible) => self
                    .open_end_of(&visible.text, longest)
                    .map(|place| visible.original_place(place)),
                None if text.len() < whole.len() => self.open_end_of(text, longest),
                None => None,
            };
            open = open.into_iter().chain(place).min();
        }
        open.map_or(self.recent.len(), |place| from + place)
    }

    fn open_end_of(&self, text: &[u8], longest: usize) -> Option<usize> {
        let mut positions: Vec<_> = (0..text.len())
            .rev()
            .filter(|at| !is_blank(text[*at]))
            .take(longest)
            .collect();
        positions.reverse();
        let packed: Vec<_> = positions.iter().map(|at| text[*at]).collect();
        let goes_on = |end: &[u8]| {
            self.forms
                .get(self.forms.partition_point(|form| **form <= *end))
                .is_some_and(|form| form.starts_with(end))
        };
        (0..packed.len())
            .find(|skip| goes_on(&packed[*skip..]))
            .map(|skip| positions[skip])
    }
}

impl Drop for Scrubber<'_> {
    fn drop(&mut self) {
        zeroize::Zeroize::zeroize(&mut self.forms);
        zeroize::Zeroize::zeroize(&mut self.recent);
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
            scrubber.pause(false, &mut out);
            assert_eq!(out, so_far.as_bytes());
        }
    }
}
