//! Values that are known to be secret, found in any text in their plain and their usual encoded forms.

mod encodings;
mod scrubber;

pub use scrubber::Scrubber;
use zeroize::Zeroizing;

use super::detect::{Confidence, Finding};
use super::escapes::Visible;
use super::values::SHORTEST;

pub const RULE: &str = "known-value";
const FILTER_BITS: u32 = 15;
const BLOCK: usize = 256;

struct Value {
    name: String,
    /// Completes "the value of NAME …".
    origin: String,
}

/// One way to write a value, without its white space.
struct Form {
    /// The last eight bytes.
    tail: u64,
    bytes: Zeroizing<Vec<u8>>,
    value: usize,
    /// In base64, the character before or after holds some bits of the value too.
    shares: (bool, bool),
}

/// White space inside a value is passed over, since `base64` and `od` wrap what they print.
#[derive(Default)]
pub struct KnownValues {
    values: Vec<Value>,
    /// Sorted by tail, the longest first.
    forms: Vec<Form>,
    filter: Vec<bool>,
    /// Values too short for a tail, found only as they are. Only a vault has such.
    short: Vec<Form>,
}

fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

fn slot(tail: u64) -> usize {
    (tail.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

impl KnownValues {
    /// Takes each value's name, origin and text. Of two equal values, the first names both.
    pub fn new(entries: impl IntoIterator<Item = (String, String, String)>) -> Self {
        let mut known = Self {
            filter: vec![false; 1 << FILTER_BITS],
            ..Self::default()
        };
        for (name, origin, text) in entries {
            let text = Zeroizing::new(text);
            if text.len() >= SHORTEST / 2
                && text.bytes().filter(|byte| !is_blank(*byte)).count() < SHORTEST
            {
                let bytes = Zeroizing::new(text.as_bytes().to_vec());
                known.short.push(Form {
                    tail: 0,
                    bytes,
                    value: known.values.len(),
                    shares: (false, false),
                });
            }
            for (bytes, shares) in encodings::of(&text) {
                let mut bytes = Zeroizing::new(bytes);
                bytes.retain(|byte| !is_blank(*byte));
                let Some(tail) = bytes
                    .last_chunk::<SHORTEST>()
                    .map(|tail| u64::from_le_bytes(*tail))
                else {
                    continue;
                };
                known.filter[slot(tail)] = true;
                known.forms.push(Form {
                    tail,
                    bytes,
                    value: known.values.len(),
                    shares,
                });
            }
            known.values.push(Value { name, origin });
        }
        known
            .forms
            .sort_by_key(|form| (form.tail, std::cmp::Reverse(form.bytes.len())));
        known
    }

    /// In no order. A value with an escape sequence near it can be found twice.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let mut found = self.find_in_bytes(text);
        if let Some(visible) = Visible::of(text) {
            let shown = self.find_in_bytes(&visible.text).into_iter();
            found.extend(shown.map(|finding| Finding {
                span: visible.original_span(&finding.span),
                ..finding
            }));
        }
        found
    }

    fn find_in_bytes(&self, text: &[u8]) -> Vec<Finding> {
        let mut found = Vec::new();
        for form in &self.short {
            found.extend(
                memchr::memmem::find_iter(text, &*form.bytes)
                    .map(|at| self.finding(form, at..at + form.bytes.len())),
            );
        }
        let Some(filter) = self
            .filter
            .first_chunk::<{ 1 << FILTER_BITS }>()
            .filter(|_| !self.forms.is_empty())
        else {
            return found;
        };
        // Each block's other bytes are first packed together, after the last few of the block before.
        let mut packed = [0u8; SHORTEST + BLOCK];
        for (number, block) in text.chunks(BLOCK).enumerate() {
            let mut count = 0;
            for byte in block {
                packed[SHORTEST + count % BLOCK] = *byte;
                count += usize::from(!is_blank(*byte));
            }
            for (index, tail) in packed[1..SHORTEST + count].array_windows().enumerate() {
                let tail = u64::from_le_bytes(*tail);
                if filter[slot(tail)]
                    && self
                        .forms
                        .binary_search_by_key(&tail, |form| form.tail)
                        .is_ok()
                {
                    let place = (0..block.len())
                        .filter(|place| !is_blank(block[*place]))
                        .nth(index);
                    found.extend(
                        place.and_then(|place| {
                            self.ending_at(text, number * BLOCK + place + 1, tail)
                        }),
                    );
                }
            }
            packed.copy_within(count..count + SHORTEST, 0);
        }
        found
    }

    #[cold]
    fn ending_at(&self, text: &[u8], end: usize, tail: u64) -> Option<Finding> {
        let first = self.forms.partition_point(|form| form.tail < tail);
        self.forms[first..]
            .iter()
            .take_while(|form| form.tail == tail)
            .find_map(|form| {
                let mut backwards = text[..end]
                    .iter()
                    .enumerate()
                    .rev()
                    .filter(|(_, byte)| !is_blank(**byte));
                let mut expected = form.bytes.iter().rev();
                let start = expected.try_fold(end, |_, wanted| {
                    backwards
                        .next()
                        .filter(|(_, b)| *b == wanted)
                        .map(|(at, _)| at)
                })?;
                let shared = |at: Option<usize>| {
                    at.and_then(|at| text.get(at))
                        .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte))
                };
                let start = start - usize::from(form.shares.0 && shared(start.checked_sub(1)));
                Some(self.finding(
                    form,
                    start..end + usize::from(form.shares.1 && shared(Some(end))),
                ))
            })
    }

    fn finding(&self, form: &Form, span: std::ops::Range<usize>) -> Finding {
        let Value { name, origin } = &self.values[form.value];
        Finding {
            span,
            grade: Confidence::Certain,
            rule: RULE,
            name: name.clone(),
            what: format!("the value of {name} {origin}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
    use hookward_support::digest::hex;
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    use super::*;

    #[test]
    fn a_value_is_found_in_every_encoding_at_every_offset() {
        let mut random = fastrand::Rng::with_seed(8);
        let alphabet: Vec<char> = "abcdefghijKLMNOP0123456789/+=&\"\\é~ ".chars().collect();
        for round in 0..600 {
            let value = format!(
                "Qx7rT2m{}z",
                (0..round % 40)
                    .map(|_| random.choice(&alphabet).unwrap())
                    .collect::<String>()
            );
            let known = KnownValues::new([("NAME".into(), String::new(), value.clone())]);
            let whole = format!(
                "{}={value}\n{}",
                "A".repeat(round % 7),
                "B".repeat(round % 5)
            );
            let wrapped = |text: String| {
                text.as_bytes()
                    .chunks(round % 70 + 1)
                    .collect::<Vec<_>>()
                    .join(&b"\r\n"[..])
            };
            for text in [
                whole.clone().into_bytes(),
                wrapped(STANDARD.encode(&whole)),
                URL_SAFE_NO_PAD.encode(&whole).into_bytes(),
                wrapped(hex(whole.as_bytes())),
                hex(whole.as_bytes()).to_uppercase().into_bytes(),
                utf8_percent_encode(&whole, NON_ALPHANUMERIC)
                    .to_string()
                    .into_bytes(),
                serde_json::to_vec(&whole).unwrap(),
            ] {
                assert!(
                    !known.find(&text).is_empty(),
                    "{value:?} in {:?}",
                    text.escape_ascii().to_string()
                );
            }
            assert_eq!(known.find(whole.replace("7rT", "7rt").as_bytes()), []);
        }
    }
}
