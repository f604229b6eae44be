//! Turns the TOML rules into Rust tables. A word that names no role or trait fails to compile.

mod content;
mod paths;
mod programs;
#[path = "../src/trigram.rs"]
mod trigram;

use std::path::Path;
use std::{env, fs};

use serde::de::DeserializeOwned;

fn main() {
    let tables = [paths::tables(), programs::tables(), content::tables()].concat();
    let out = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("tables.rs"), tables).expect("OUT_DIR is writable");
}

fn load<T: DeserializeOwned>(file: impl AsRef<Path>) -> T {
    let file = file.as_ref();
    println!("cargo::rerun-if-changed={}", file.display());
    #[expect(clippy::disallowed_methods, reason = "the build reads its own sources")]
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// `names-only` as `NamesOnly`.
fn variant(word: &str) -> String {
    word.split('-')
        .map(|part| part[..1].to_uppercase() + &part[1..])
        .collect()
}

/// The words of a list, with `{a,b}` spelled out.
fn words(list: &str) -> Vec<String> {
    list.split_whitespace().flat_map(alternatives).collect()
}

fn word_list(list: &str) -> String {
    words(list).join(" ")
}

fn alternatives(word: &str) -> Vec<String> {
    let Some((before, (choices, after))) = word
        .split_once('{')
        .and_then(|(a, b)| Some((a, b.split_once('}')?)))
    else {
        return vec![word.to_owned()];
    };
    choices
        .split(',')
        .flat_map(|choice| alternatives(&format!("{before}{choice}{after}")))
        .collect()
}

fn slice(items: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}
