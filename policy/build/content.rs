use std::collections::BTreeMap;

use regex_syntax::hir::literal::Extractor;
use serde::Deserialize;

use crate::trigram::Trigrams;
use crate::{load, slice, variant, word_list, words};

const CLASSES: [(&str, &str); 7] = [
    ("<uuid>", "<hex>{8}-<hex>{4}-<hex>{4}-<hex>{4}-<hex>{12}"),
    ("<alnum>", "[A-Za-z0-9]"),
    ("<lower>", "[a-z0-9]"),
    ("<upper>", "[A-Z0-9]"),
    ("<url>", "[A-Za-z0-9_-]"),
    ("<b64>", "[A-Za-z0-9+/]"),
    ("<hex>", "[0-9a-f]"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shape {
    name: String,
    pattern: String,
    #[serde(default)]
    before: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Values {
    lists: BTreeMap<String, String>,
    documented_examples: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signs {
    sign: Vec<Sign>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sign {
    id: String,
    reason: String,
    #[serde(default)]
    negatable: bool,
    #[serde(default, rename = "spares-digests")]
    spares_digests: bool,
    patterns: Vec<String>,
    matches: Vec<String>,
    misses: Vec<String>,
}

pub fn tables() -> String {
    let mut values: Values = load("values.toml");
    let examples: Vec<_> = values.documented_examples.into_values().collect();
    values
        .lists
        .insert("documented-examples".into(), examples.join(" "));
    let lists = values.lists.iter().map(|(name, list)| {
        format!(
            "pub static {}: &str = {:?};\n",
            name.to_uppercase().replace('-', "_"),
            word_list(list)
        )
    });
    let followers = words(&values.lists["letter-pairs"]).into_iter();
    let followers: Vec<u32> = followers
        .map(|next| next.bytes().map(|letter| 1 << (letter - b'a')).sum())
        .collect();
    let signs = load::<Signs>("injection.toml").sign;
    format!(
        "{}{}pub static FOLLOWERS: [u32; 26] = {followers:?};\npub static SIGNS: &[Sign] = {};\n",
        lists.collect::<String>(),
        shapes(&words(&values.lists["name-keywords"])),
        slice(signs.iter().map(sign))
    )
}

fn shapes(keywords: &[String]) -> String {
    let grades: BTreeMap<String, BTreeMap<String, Shape>> = load("tokens.toml");
    let spelled = |pattern: &str| {
        CLASSES
            .iter()
            .fold(pattern.to_owned(), |text, (name, class)| {
                text.replace(name, class)
            })
    };
    let (mut rows, mut prefixes) = (Vec::new(), Vec::new());
    let mut trigrams = Trigrams([0; _]);
    for (grade, shapes) in &grades {
        for (
            id,
            Shape {
                name,
                pattern,
                before,
            },
        ) in shapes
        {
            let (pattern, before) = (spelled(pattern), spelled(before));
            let tree =
                regex_syntax::parse(&pattern).unwrap_or_else(|error| panic!("{id}: {error}"));
            let starts = Extractor::new()
                .limit_class(16)
                .limit_literal_len(8)
                .limit_repeat(1)
                .extract(&tree);
            for start in starts
                .literals()
                .unwrap_or_else(|| panic!("{id} starts with no literal text"))
            {
                assert!(
                    start.len() >= 3,
                    "{id} starts with fewer than 3 known characters"
                );
                prefixes.push((start.as_bytes().to_vec(), rows.len()));
                trigrams.0[Trigrams::slot(start.as_bytes())] |= if before.is_empty() {
                    Trigrams::TOKEN
                } else {
                    Trigrams::INNER
                };
            }
            rows.push(format!(
                "Shape {{ id: {id:?}, name: {name:?}, grade: Confidence::{}, pattern: {pattern:?}, before: {before:?}, shortest: {} }}",
                variant(grade),
                tree.properties().minimum_len().unwrap_or(0)
            ));
        }
    }
    prefixes.sort();
    let names = keywords
        .iter()
        .map(|keyword| (keyword.as_bytes(), Trigrams::NAME));
    for (start, kind) in names
        .chain(["://", "-u ", "@tc", "-BE", "-EN"].map(|start| (start.as_bytes(), Trigrams::OTHER)))
    {
        trigrams.0[Trigrams::slot(start)] |= kind;
    }
    let prefix = |(start, shape): &(Vec<u8>, usize)| {
        let mut bytes = start.clone();
        bytes.resize(8, 0);
        format!(
            "Prefix {{ bytes: {bytes:?}, length: {}, shape: {shape} }}",
            start.len()
        )
    };
    format!(
        "pub static SHAPES: [Shape; {}] = [{}];\npub static PREFIXES: &[Prefix] = {};\npub static TRIGRAMS: Trigrams = Trigrams({:?});\n",
        rows.len(),
        rows.join(", "),
        slice(prefixes.iter().map(prefix)),
        trigrams.0
    )
}

fn sign(
    Sign {
        id,
        reason,
        negatable,
        spares_digests,
        patterns,
        matches,
        misses,
    }: &Sign,
) -> String {
    const GAP: &str = r#"[\s>#,"()]+"#;
    let spelled = |pattern: &String| {
        let pattern = pattern
            .replace("@~", r"@\x7e")
            .replace('~', r"(?:(?:[^\s.!?;]|\.\w)+ ){0,4}?");
        format!("(?:{})", pattern.replace(' ', GAP))
    };
    let pattern = patterns.iter().map(spelled).collect::<Vec<_>>().join("|");
    format!(
        "Sign {{ id: {id:?}, reason: {reason:?}, negatable: {negatable}, spares_digests: {spares_digests}, \
         pattern: {pattern:?}, matches: &{matches:?}, misses: &{misses:?} }}"
    )
}
