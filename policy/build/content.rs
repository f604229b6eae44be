//! Generates the word lists from `values.toml` and the signs from `injection.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{load, slice, static_name, tokens, word_list, words};

/// What a space in a sign's pattern stands for.
const GAP: &str = r#"[\s>#,"()]+"#;
/// What a `~` in a sign's pattern stands for: up to four words of the same sentence.
const FEW_WORDS: &str = r"(?:(?:[^\s.!?;]|\.\w)+ ){0,4}?";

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

/// Returns the code for every table that is used to judge text.
pub fn tables() -> String {
    let Values {
        mut lists,
        documented_examples,
    } = load("values.toml");
    let examples: Vec<_> = documented_examples.into_values().collect();
    lists.insert("documented-examples".into(), examples.join(" "));
    let signs = load::<Signs>("injection.toml").sign;

    let mut code = lists_code("values.toml", &lists);
    code += &lists_code("flow.toml", &load("flow.toml"));
    code += &tokens::tables(&words(&lists["name-keywords"]));
    code += &following_letters_code(&lists["letter-pairs"]);
    code += &format!(
        "/// The signs of prompt injection.\npub static SIGNS: &[Sign] = {};\n",
        slice(signs.iter().map(sign_code))
    );
    code
}

/// Returns the code for a static for each of a file's lists.
pub fn lists_code(file: &str, lists: &BTreeMap<String, String>) -> String {
    let list_code = |(key, list): (&String, &String)| {
        format!(
            "/// The list `{key}` of `{file}`.\npub static {}: &str = {:?};\n",
            static_name(key),
            word_list(list)
        )
    };
    lists.iter().map(list_code).collect()
}

fn following_letters_code(letter_pairs: &str) -> String {
    let bit_set = |letters: &String| letters.bytes().map(|letter| 1 << (letter - b'a')).sum();
    let sets: Vec<u32> = words(letter_pairs).iter().map(bit_set).collect();
    format!(
        "/// For each of a to z, a bit for each letter that often follows it in a word.\n\
         pub static FOLLOWING_LETTERS: [u32; 26] = {sets:?};\n"
    )
}

fn sign_code(sign: &Sign) -> String {
    let Sign {
        id,
        reason,
        negatable,
        spares_digests,
        patterns,
        matches,
        misses,
    } = sign;
    let regexes: Vec<_> = patterns.iter().map(|pattern| to_regex(pattern)).collect();
    let pattern = regexes.join("|");
    format!(
        "Sign {{ id: {id:?}, reason: {reason:?}, negatable: {negatable}, \
         spares_digests: {spares_digests}, pattern: {pattern:?}, matches: &{matches:?}, \
         misses: &{misses:?} }}"
    )
}

/// Expands the abbreviations in a sign's pattern. The `~` in `@~` is the home folder, and stays.
fn to_regex(pattern: &str) -> String {
    let expanded = pattern
        .replace("@~", r"@\x7e")
        .replace('~', FEW_WORDS)
        .replace(' ', GAP);
    format!("(?:{expanded})")
}
