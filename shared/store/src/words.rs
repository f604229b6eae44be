//! From text to the terms that an index holds. Changing this changes the stored format.

use std::collections::HashMap;

use hookward_policy::{IRREGULAR_FORMS, STOP_WORDS, listed};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::blobs::Keys;
use crate::record::Record;

const MAX_REMEMBERED: usize = 200_000;
const MAX_LABEL: usize = 40;

/// Scripts that put no spaces between words, and Korean, which joins its particles on.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Latin, Hebrew and Arabic marks that writers often leave out.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{64b}'..='\u{652}')
}

/// In lower case, with the letters that Unicode does not take apart spelled plainly.
fn folded(word: &str) -> String {
    let letters = [
        ('ß', "ss"),
        ('ø', "o"),
        ('ł', "l"),
        ('đ', "d"),
        ('æ', "ae"),
        ('œ', "oe"),
        ('ı', "i"),
    ];
    let plain = |word: String, (letter, plain): &(char, &str)| {
        if word.contains(*letter) {
            word.replace(*letter, plain)
        } else {
            word
        }
    };
    letters.iter().fold(word.to_lowercase(), plain)
}

/// An unspaced run gives each character and each pair, and `camelCase` its parts too.
pub fn split(text: &str, mut visit: impl FnMut(&str)) {
    let folded: String;
    let text = if text.is_ascii() {
        text
    } else {
        folded = text
            .nfkd()
            .filter(|c| !is_accent(*c) && !hookward_analysis::content::hidden::is_invisible(*c))
            .nfc()
            .collect();
        &folded
    };
    let is_word = |c: char| c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c);
    let (mut rest, mut is_empty) = (text, true);
    while let Some(start) = rest.find(is_word) {
        let unspaced = rest[start..].starts_with(is_unspaced);
        let length = rest[start..]
            .find(|c: char| !is_word(c) || is_unspaced(c) != unspaced)
            .unwrap_or(rest.len() - start);
        let word = &rest[start..start + length];
        (rest, is_empty) = (&rest[start + length..], false);
        if unspaced {
            let edges: Vec<_> = word
                .char_indices()
                .map(|(at, _)| at)
                .chain([length])
                .collect();
            (1..=2).for_each(|size| {
                edges
                    .windows(size + 1)
                    .for_each(|edges| visit(&word[edges[0]..edges[size]]))
            });
            continue;
        }
        visit(word);
        let (bytes, mut from) = (word.as_bytes(), 0);
        for at in (1..length)
            .filter(|at| bytes[*at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase())
        {
            visit(&word[from..at]);
            from = at;
        }
        if from > 0 {
            visit(&word[from..]);
        }
    }
    if is_empty {
        text.split_whitespace().for_each(visit);
    }
}

#[derive(Clone, Copy)]
pub struct Term {
    pub key: u64,
    pub is_common: bool,
}

/// How often a term is in a record, up to 127, and in the top bit whether it is in its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight(pub u8);

impl Weight {
    pub fn count(self) -> f32 {
        f32::from(self.0 & 0x7f)
    }

    pub fn is_in_subject(self) -> bool {
        self.0 & 0x80 != 0
    }
}

pub struct Document {
    pub id: u64,
    /// By key, each once.
    pub terms: Vec<(u64, Weight)>,
    /// In words that are not common ones.
    pub length: u16,
}

pub struct Analyser<'a> {
    keys: &'a Keys,
    stemmer: Stemmer,
    base_forms: HashMap<&'static str, &'static str>,
    seen: HashMap<String, Term>,
}

impl<'a> Analyser<'a> {
    pub fn new(keys: &'a Keys) -> Self {
        let groups = IRREGULAR_FORMS
            .split(' ')
            .filter_map(|group| group.split_once('/'));
        let base_forms = groups
            .flat_map(|(base, others)| others.split('/').map(move |other| (other, base)))
            .collect();
        Self {
            keys,
            stemmer: Stemmer::create(Algorithm::English),
            base_forms,
            seen: HashMap::new(),
        }
    }

    pub fn term(&mut self, word: &str) -> Term {
        if let Some(term) = self.seen.get(word) {
            return *term;
        }
        let lower = folded(word);
        let base = self.base_forms.get(&*lower).copied().unwrap_or(&lower);
        let stem = if base.is_ascii() && base.len() <= 40 {
            self.stemmer.stem(base)
        } else {
            base.into()
        };
        let term = Term {
            key: self.keys.term("word", &stem),
            is_common: lower.len() < 8 && listed(STOP_WORDS, &lower),
        };
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        *self.seen.entry(word.to_owned()).or_insert(term)
    }

    pub fn document(&mut self, record: &Record) -> Document {
        // A label such as a speaker's name is a subject too.
        let label = record
            .text
            .split_once(": ")
            .filter(|(label, _)| label.len() <= MAX_LABEL && label.split(' ').count() <= 3);
        let (label, text) = label.unwrap_or(("", &record.text));
        let tags = record
            .markers
            .iter()
            .filter_map(|marker| Some((marker.strip_prefix("tag:")?, false)));
        let (mut found, mut length) = (Vec::with_capacity(text.len() / 5), 0u16);
        for (part, is_subject) in [
            (record.subject.as_deref().unwrap_or_default(), true),
            (label, true),
            (text, false),
        ]
        .into_iter()
        .chain(tags)
        {
            split(part, |word| {
                let term = self.term(word);
                length = length.saturating_add(u16::from(!term.is_common));
                found.push((term.key, is_subject));
            });
        }
        found.extend(
            record
                .markers
                .iter()
                .map(|marker| (self.keys.term("marker", marker), false)),
        );
        found.sort_unstable();
        let weigh = |same: &[(u64, bool)]| {
            (
                same[0].0,
                Weight(same.len().min(0x7f) as u8 | u8::from(same[same.len() - 1].1) << 7),
            )
        };
        Document {
            id: record.id,
            terms: found
                .chunk_by(|one, next| one.0 == next.0)
                .map(weigh)
                .collect(),
            length,
        }
    }
}
