//! Generates the tables from `programs/*.toml`, `refusals.toml` and `languages.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{alternatives, load, load_folder, slice, static_name, variant, word_list};

type Lists = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Programs {
    program: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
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
    cancels: Lists,
    #[serde(default)]
    optional_values: Lists,
    #[serde(default)]
    always: String,
    #[serde(default)]
    language: String,
    refuse: Option<Refuse>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Refuse {
    rule: String,
    #[serde(default)]
    when: String,
    #[serde(default)]
    when_bare: String,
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

/// Returns the code for the tables of programs, refusals and languages.
pub fn tables() -> String {
    let refusals: BTreeMap<String, Refusal> = load("refusals.toml");
    let languages: BTreeMap<String, Lists> = load("languages.toml");
    let rows = load_rows();
    for row in &rows {
        let has_refusal = |refuse: &Refuse| refusals.contains_key(&refuse.rule);
        let has_language = row.language.is_empty() || languages.contains_key(&row.language);
        assert!(
            row.refuse.iter().all(has_refusal),
            "{:?}: no such refusal",
            row.names
        );
        assert!(has_language, "{:?}: no such language", row.names);
    }
    let languages_code = format!(
        "/// The languages of inline code.\npub static LANGUAGES: &[Language] = {};\n",
        slice(languages.iter().map(language_code))
    );
    [
        programs_code(&rows),
        refusals_code(&refusals),
        languages_code,
    ]
    .concat()
}

/// Returns the rows of every file in `programs/`, in the order of the files' names.
fn load_rows() -> Vec<Row> {
    let files: Vec<Programs> = load_folder("programs");
    files.into_iter().flat_map(|file| file.program).collect()
}

/// Maps each name and alias to the index of its row.
fn index_by_name(rows: &[Row]) -> BTreeMap<String, usize> {
    let mut indexes = BTreeMap::new();
    for (index, row) in rows.iter().enumerate() {
        let names = row.names.iter().chain(row.aliases.keys());
        for name in names.flat_map(|name| alternatives(name)) {
            let earlier = indexes.insert(name.clone(), index);
            assert!(earlier.is_none(), "{name} has two rows");
        }
    }
    indexes
}

fn programs_code(rows: &[Row]) -> String {
    let indexes = index_by_name(rows);
    format!(
        "static PROGRAMS: &[Program] = {};\n\
         /// Every program's name, sorted, with the index of its row.\n\
         pub static PROGRAM_NAMES: &[(&str, u16)] = &{:?};\n\
         /// The row for a program that has none, and for options that a row does not name.\n\
         pub static UNKNOWN_PROGRAM: &Program = &PROGRAMS[{}];\n",
        slice(rows.iter().map(program_code)),
        indexes.iter().collect::<Vec<_>>(),
        indexes["*"],
    )
}

fn program_code(row: &Row) -> String {
    let values = row
        .values
        .iter()
        .map(|(roles, options)| format!("({:?}, {})", word_list(options), roles_code(roles)));
    let optional_values = row
        .optional_values
        .iter()
        .map(|(options, globs)| format!("{:?}", (word_list(options), word_list(globs))));
    format!(
        "Program {{ model: Model::{}, aliases: &{:?}, operands: {}, values: {}, switches: {}, \
         cancels: {}, optional_values: {}, always: {}, language: {:?}, refuse: {} }}",
        variant(row.model.as_deref().unwrap_or("plain")),
        row.aliases.iter().collect::<Vec<_>>(),
        roles_code(row.operands.as_deref().unwrap_or("guess*")),
        slice(values),
        switches_code(&row.switches),
        switches_code(&row.cancels),
        slice(optional_values),
        slice(row.always.split_whitespace().map(trait_code)),
        row.language,
        row.refuse.as_ref().map_or("None".to_owned(), refuse_code),
    )
}

fn switches_code(switches: &Lists) -> String {
    let code = |(name, options): (&String, &String)| {
        format!("({:?}, {})", word_list(options), trait_code(name))
    };
    slice(switches.iter().map(code))
}

fn trait_code(name: &str) -> String {
    format!("Trait::{}", variant(name))
}

fn roles_code(roles: &str) -> String {
    let repeats = roles.split(' ').position(|role| role.ends_with('*'));
    let role_code = |role: &str| format!("Role::{}", variant(role.trim_end_matches('*')));
    let list = slice(roles.split(' ').map(role_code));
    format!("Roles {{ list: {list}, repeats: {repeats:?} }}")
}

fn refuse_code(refuse: &Refuse) -> String {
    format!(
        "Some(&Refuse {{ rule: &{}, when: {:?}, when_bare: {:?}, unless: {:?} }})",
        static_name(&refuse.rule),
        word_list(&refuse.when),
        word_list(&refuse.when_bare),
        word_list(&refuse.unless)
    )
}

/// Returns the code for a static for each refusal, and for the list of them all.
fn refusals_code(refusals: &BTreeMap<String, Refusal>) -> String {
    let mut code = format!(
        "/// Every refusal.\npub static REFUSALS: &[&Refusal] = {};\n",
        slice(refusals.keys().map(|id| format!("&{}", static_name(id))))
    );
    for (id, refusal) in refusals {
        let Refusal {
            reason,
            instead,
            matches,
            misses,
        } = refusal;
        code += &format!(
            "/// The refusal `{id}`.\n\
             pub static {}: Refusal = Refusal {{ id: {id:?}, reason: {reason:?}, \
             instead: {instead:?}, matches: &{matches:?}, misses: &{misses:?} }};\n",
            static_name(id)
        );
    }
    code
}

fn language_code((name, lists): (&String, &Lists)) -> String {
    let calls = lists
        .iter()
        .filter(|(kind, _)| *kind != "environment")
        .map(|(kind, names)| format!("({:?}, Call::{})", word_list(names), variant(kind)));
    format!(
        "Language {{ name: {name:?}, calls: {}, environment: {:?} }}",
        slice(calls),
        lists.get("environment").map_or("", String::as_str),
    )
}
