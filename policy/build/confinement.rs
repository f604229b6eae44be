//! Generates the lists and the grants from `confinement.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{alternatives, content, load, slice, word_list, words};

const FILE: &str = "confinement.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Confinement {
    lists: BTreeMap<String, String>,
    sets: BTreeMap<String, String>,
    grant: Vec<Grant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Grant {
    id: String,
    commands: Vec<String>,
    files: String,
    #[serde(default)]
    unless: String,
    #[serde(default)]
    if_git_config: String,
    matches: Vec<String>,
    misses: Vec<String>,
}

/// Returns the code for the lists and the grants.
pub fn tables() -> String {
    let Confinement { lists, sets, grant } = load(FILE);
    let grants = grant.iter().map(|grant| grant_code(grant, &sets));
    format!(
        "{}/// The grants that need no policy.\npub static BUILT_IN_GRANTS: &[BuiltInGrant] = {};\n",
        content::lists_code(FILE, &lists),
        slice(grants)
    )
}

fn grant_code(grant: &Grant, sets: &BTreeMap<String, String>) -> String {
    let commands: Vec<_> = grant
        .commands
        .iter()
        .flat_map(|command| alternatives(command))
        .collect();
    let mut files = Vec::new();
    for word in words(&grant.files) {
        match word.strip_prefix('$').filter(|name| !name.contains('/')) {
            Some(set) => files.push(word_list(&sets[set])),
            None => files.push(word),
        }
    }
    format!(
        "BuiltInGrant {{ id: {:?}, commands: {:?}, files: {:?}, unless: {:?}, if_git_config: {:?}, \
         matches: {:?}, misses: {:?} }}",
        grant.id,
        commands.join("\n"),
        files.join(" "),
        word_list(&grant.unless),
        grant.if_git_config,
        grant.matches.join("\n"),
        grant.misses.join("\n"),
    )
}
