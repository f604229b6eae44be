//! Vendors' tokens. A shape's pattern is compiled only when text with its prefix and length turns up.

use std::ops::Range;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hookward_policy::{Confidence, PREFIXES, SHAPES, Shape};
use hookward_support::text;
use hookward_sys::clock;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use super::{Finding, run_length, starts_word};
use crate::content::values;

/// No `before` pattern is longer.
const LOOK_BACK: usize = 96;

/// Each shape's pattern, and what must come before it.
static PATTERNS: [OnceLock<(Regex, Option<Regex>)>; SHAPES.len()] = [const { OnceLock::new() }; _];

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern)
        .unicode(false)
        .build()
        .expect("the tests compile every shape")
}

/// The shapes that may occur, each with the first place where it could.
#[derive(Default)]
pub struct Candidates(Vec<(usize, usize)>);

impl Candidates {
    pub fn note(&mut self, text: &[u8], at: usize) {
        let rest = &text[at..];
        let first = PREFIXES.partition_point(|prefix| prefix.bytes[..3] < rest[..3]);
        for prefix in PREFIXES[first..]
            .iter()
            .take_while(|prefix| prefix.bytes[..3] == rest[..3])
        {
            let (index, shape) = (
                usize::from(prefix.shape),
                &SHAPES[usize::from(prefix.shape)],
            );
            let unbroken = |text: &[u8]| {
                text.iter()
                    .all(|byte| byte.is_ascii_graphic() && !b"\"'(,".contains(byte))
            };
            let placed = || match shape.before {
                "" => starts_word(text, at),
                _ => at >= 3 && unbroken(&text[at - 3..at]),
            };
            if rest.starts_with(&prefix.bytes[..usize::from(prefix.length)])
                && placed()
                && rest.get(..shape.shortest).is_some_and(unbroken)
                && !self.0.iter().any(|(known, _)| *known == index)
            {
                self.0.push((index, at));
            }
        }
    }

    /// `examples` gets the start of each match that is harmless.
    pub fn confirm(&self, text: &[u8], found: &mut Vec<Finding>, examples: &mut Vec<usize>) {
        for &(index, mut from) in &self.0 {
            let shape = &SHAPES[index];
            let (pattern, before) = PATTERNS[index].get_or_init(|| {
                (
                    compile(shape.pattern),
                    (!shape.before.is_empty()).then(|| compile(&format!("(?:{})$", shape.before))),
                )
            });
            while let Some(groups) = pattern.captures_at(text, from) {
                let whole = groups.get_match().range();
                from = whole.end;
                let Some(start) = start_of(text, whole.start, before.as_ref()) else {
                    continue;
                };
                let span = groups
                    .get(1)
                    .map_or(start..whole.end, |secret| secret.range());
                match grade(shape, text, &span) {
                    _ if run_length(text, whole.end, |byte| byte.is_ascii_alphanumeric()) > 0 => {}
                    Some(grade) => found.push(Finding::of_kind(span, grade, shape.id, shape.name)),
                    None => examples.push(span.start),
                }
            }
        }
    }
}

fn start_of(text: &[u8], at: usize, before: Option<&Regex>) -> Option<usize> {
    let Some(before) = before else {
        return starts_word(text, at).then_some(at);
    };
    let from = at.saturating_sub(LOOK_BACK);
    let start = from + before.find(&text[from..at])?.start();
    // Telegram's URLs put `bot` straight before the token.
    (starts_word(text, start) || text[..start].ends_with(b"/bot")).then_some(start)
}

/// `None` for an example.
fn grade(shape: &Shape, text: &[u8], span: &Range<usize>) -> Option<Confidence> {
    let token = &*text::decode(&text[span.clone()]).text;
    let longest = token
        .split(['_', '-', '.', ':'])
        .max_by_key(|part| part.len())?;
    // Twenty characters can spell syllables by chance, so a sure prefix needs only some variety after it.
    let varied = || {
        token
            .bytes()
            .rev()
            .take(16)
            .fold(0u128, |seen, byte| seen | 1 << (byte & 127))
            .count_ones()
            >= 6
    };
    let drawn = values::is_random(token)
        || values::is_random(longest)
        || (shape.grade == Confidence::Certain
            && (token.len() <= 24
                || (longest.len() >= 20 && longest.contains(char::is_uppercase))));
    if !drawn
        || !varied()
        || values::is_placeholder(token)
        || (shape.id == "jwt" && is_harmless_jwt(token))
    {
        return None;
    }
    let line = text::decode(&text[span.start.saturating_sub(LOOK_BACK)..span.start]).text;
    let name = line
        .trim_end_matches([' ', '=', ':', '"', '\''])
        .rsplit([' ', '\n', '"', '\''])
        .next()?;
    Some(
        if shape.grade == Confidence::Likely && values::has_public_prefix(name) {
            Confidence::Possible
        } else {
            shape.grade
        },
    )
}

/// One that has expired, is a manual's sample, or is meant for browsers.
pub fn is_harmless_jwt(token: &str) -> bool {
    let Some(Ok(claims)) = token
        .split('.')
        .nth(1)
        .map(|part| URL_SAFE_NO_PAD.decode(part))
    else {
        return false;
    };
    let Ok(parsed) = serde_json::from_slice::<Value>(&claims) else {
        return false;
    };
    let text = text::decode(&claims).text.to_lowercase();
    parsed["exp"]
        .as_f64()
        .is_some_and(|expiry| expiry < clock::now() as f64)
        || parsed["role"] == "anon"
        || ["1234567890", "john doe", "supabase-demo"]
            .iter()
            .any(|mark| text.contains(mark))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use regex_syntax::hir::{Class, Hir, HirKind};

    use super::*;
    use crate::content::detect::Detector;

    fn draw(tree: &Hir, random: &mut Rng) -> String {
        match tree.kind() {
            HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).unwrap(),
            HirKind::Class(Class::Unicode(class)) => {
                let members: Vec<_> = class
                    .iter()
                    .flat_map(|range| range.start()..=range.end())
                    .collect();
                random.choice(members).unwrap().to_string()
            }
            HirKind::Repetition(repeat) => {
                let count = random.u32(repeat.min..=repeat.max.unwrap_or(repeat.min + 20));
                (0..count).map(|_| draw(&repeat.sub, random)).collect()
            }
            HirKind::Capture(group) => draw(&group.sub, random),
            HirKind::Concat(parts) => parts.iter().map(|part| draw(part, random)).collect(),
            HirKind::Alternation(choices) => draw(random.choice(choices).unwrap(), random),
            _ => String::new(),
        }
    }

    fn token(shape: &Shape, random: &mut Rng) -> String {
        draw(
            &regex_syntax::parse(&format!("{}{}", shape.before, shape.pattern)).unwrap(),
            random,
        )
    }

    #[test]
    fn each_shape_finds_its_tokens_and_no_spoilt_ones() {
        assert!(SHAPES.len() >= 100);
        let (detector, mut random) = (Detector::default(), Rng::with_seed(5));
        for shape in &SHAPES {
            let finds = |token: &str| {
                detector
                    .find(format!("a {token} b").as_bytes())
                    .iter()
                    .any(|f| f.rule == shape.id)
            };
            let tokens: Vec<_> = (0..100).map(|_| token(shape, &mut random)).collect();
            let missed: Vec<_> = tokens.iter().filter(|token| !finds(token)).collect();
            assert!(missed.len() <= 2, "{}: {missed:?}", shape.id);
            let cut = &tokens[0][..shape.shortest - 1];
            assert!(
                !finds(cut) && !finds(&format!("word{}", tokens[0])),
                "{}: {}",
                shape.id,
                tokens[0]
            );
            let crossed: String = tokens[0]
                .char_indices()
                .map(|(at, c)| {
                    if at + 12 > tokens[0].len() || at > 12 {
                        'x'
                    } else {
                        c
                    }
                })
                .collect();
            assert!(!finds(&crossed), "{crossed}");
        }
    }

    #[test]
    fn the_prefilter_drops_no_match() {
        let (detector, mut random) = (Detector::default(), Rng::with_seed(6));
        let every_shape = Candidates((0..SHAPES.len()).map(|index| (index, 0)).collect());
        let mut compared = 0;
        for _ in 0..1500 {
            let mut text = String::new();
            for _ in 0..random.usize(1..4) {
                text += random
                    .choice([
                        "", " ", "=", "\"", "\\n", "%20", "\x1b[31m", "é", "x", "sk-", "\r\n",
                    ])
                    .unwrap();
                let token = token(random.choice(&SHAPES).unwrap(), &mut random);
                text += &token[..token.len() - random.choice([0, 0, 0, 1, 9]).unwrap()];
            }
            let mut expected = Vec::new();
            every_shape.confirm(text.as_bytes(), &mut expected, &mut Vec::new());
            let found = detector.find(text.as_bytes());
            for wanted in expected.iter().filter(|finding| finding.counts()) {
                compared += 1;
                let covers = |f: &Finding| {
                    f.span.start <= wanted.span.start && f.span.end >= wanted.span.end
                };
                assert!(found.iter().any(covers), "{} in {text:?}", wanted.rule);
            }
        }
        assert!(compared > 1000);
    }
}
