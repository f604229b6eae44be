use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::{alternatives, load, slice, variant, word_list};

type Lists = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Programs {
    program: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    names: Vec<String>,
    #[serde(default)]
    aliases: Lists,
    model: Option<String>,
    operands: Option<String>,
    #[serde(default)]
    values: Lists,
    #[serde(default)]
    switches: Lists,
    #[serde(default)]
    always: String,
    #[serde(default)]
    language: String,
    refuse: Option<Refuse>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Refuse {
    rule: String,
    #[serde(default)]
    when: String,
    #[serde(default)]
    unless: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Refusal {
    reason: String,
    instead: String,
    matches: Vec<String>,
    misses: Vec<String>,
}

pub fn tables() -> String {
    let refusals: BTreeMap<String, Refusal> = load("refusals.toml");
    let languages: BTreeMap<String, Lists> = load("languages.toml");
    println!("cargo::rerun-if-changed=programs");
    let entries = fs::read_dir("programs").expect("programs/ can be listed");
    let mut files: Vec<_> = entries
        .map(|entry| entry.expect("programs/ can be listed").path())
        .collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "toml")
    });
    files.sort();
    let rows: Vec<Row> = files
        .iter()
        .flat_map(|file| load::<Programs>(file).program)
        .collect();

    let mut names = BTreeMap::new();
    for (index, row) in rows.iter().enumerate() {
        assert!(
            row.refuse
                .as_ref()
                .is_none_or(|r| refusals.contains_key(&r.rule)),
            "{:?}: no such refusal",
            row.names
        );
        assert!(
            row.language.is_empty() || languages.contains_key(&row.language),
            "{:?}: no such language",
            row.names
        );
        for name in row
            .names
            .iter()
            .chain(row.aliases.keys())
            .flat_map(|name| alternatives(name))
        {
            assert!(
                names.insert(name.clone(), index).is_none(),
                "{name} has two rows"
            );
        }
    }
    format!(
        "static PROGRAMS: &[Program] = {};\npub static PROGRAM_NAMES: &[(&str, u16)] = {};\n\
         /// For a program with no row, and options that a row does not name.\npub static UNKNOWN_PROGRAM: &Program = &PROGRAMS[{}];\n\
         pub static REFUSALS: &[&Refusal] = {};\n{}pub static LANGUAGES: &[Language] = {};\n",
        slice(rows.iter().map(program)),
        slice(
            names
                .iter()
                .map(|(name, index)| format!("({name:?}, {index})"))
        ),
        names["*"],
        slice(refusals.keys().map(|id| format!("&{}", refusal_name(id)))),
        refusals
            .iter()
            .map(|(id, fields)| refusal(id, fields))
            .collect::<String>(),
        slice(languages.iter().map(|(name, calls)| language(name, calls))),
    )
}

/// `print-credential` as `PRINT_CREDENTIAL`. Code refers to a refusal by this name, so renaming one fails the build.
fn refusal_name(id: &str) -> String {
    id.to_uppercase().replace('-', "_")
}

fn refusal(
    id: &str,
    Refusal {
        reason,
        instead,
        matches,
        misses,
    }: &Refusal,
) -> String {
    format!(
        "pub static {}: Refusal = Refusal {{ id: {id:?}, reason: {reason:?}, instead: {instead:?}, \
         matches: &{matches:?}, misses: &{misses:?} }};\n",
        refusal_name(id)
    )
}

fn program(row: &Row) -> String {
    let refuse = row
        .refuse
        .as_ref()
        .map_or("None".to_owned(), |Refuse { rule, when, unless }| {
            let rule = refusal_name(rule);
            format!(
                "Some(&Refuse {{ rule: &{rule}, when: {:?}, unless: {:?} }})",
                word_list(when),
                word_list(unless)
            )
        });
    format!(
        "Program {{ model: Model::{}, aliases: &{:?}, operands: {}, values: {}, switches: {}, always: {}, language: {:?}, refuse: {refuse} }}",
        variant(row.model.as_deref().unwrap_or("plain")),
        row.aliases.iter().collect::<Vec<_>>(),
        roles(row.operands.as_deref().unwrap_or("guess*")),
        slice(row.values.iter().map(|(list, flags)| format!(
            "({:?}, {})",
            word_list(flags),
            roles(list)
        ))),
        slice(row.switches.iter().map(|(name, flags)| format!(
            "({:?}, Trait::{})",
            word_list(flags),
            variant(name)
        ))),
        slice(
            row.always
                .split_whitespace()
                .map(|name| format!("Trait::{}", variant(name)))
        ),
        row.language,
    )
}

fn roles(list: &str) -> String {
    let repeats = list.split(' ').position(|role| role.ends_with('*'));
    let list = slice(
        list.split(' ')
            .map(|role| format!("Role::{}", variant(role.trim_end_matches('*')))),
    );
    format!("Roles {{ list: {list}, repeats: {repeats:?} }}")
}

fn language(name: &str, lists: &Lists) -> String {
    let calls = lists.iter().filter(|(kind, _)| *kind != "environment");
    format!(
        "Language {{ name: {name:?}, calls: {}, environment: {:?} }}",
        slice(calls.map(|(kind, names)| format!(
            "({:?}, Call::{})",
            word_list(names),
            variant(kind)
        ))),
        lists.get("environment").map_or("", String::as_str),
    )
}
