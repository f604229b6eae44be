//! The `[secrets.NAME]` tables of `hookward.toml`: what a project needs, without the values.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use hookward_core::policy::PolicyFile;
use hookward_core::policy::context::Context;
use hookward_core::repo::project::POLICY_FILE;
use hookward_core::storage;
use serde::Serialize;

use crate::Sealed;

#[derive(Default, Serialize)]
pub struct Comparison {
    pub required: Vec<String>,
    pub present: Vec<String>,
    pub missing: Vec<String>,
    pub absent_optional: Vec<String>,
}

/// Needs no password.
pub fn names_in(vaults: &[PathBuf]) -> Result<BTreeSet<String>> {
    Ok(vaults
        .iter()
        .map(|vault| Ok(Sealed::read(vault)?.names().to_vec()))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

pub fn compare(context: &Context, names: &BTreeSet<String>) -> Comparison {
    let mut comparison = Comparison::default();
    for (name, declared) in &context.policy.secrets {
        let (name, is_required) = (
            hookward_support::text::printable(name),
            declared.required != Some(false),
        );
        comparison
            .required
            .extend(is_required.then(|| name.clone()));
        match names.contains(&name) {
            true => comparison.present.push(name),
            false if is_required => comparison.missing.push(name),
            false => comparison.absent_optional.push(name),
        }
    }
    comparison
}

/// Appends the names that it lacks, and edits nothing. Says how many.
pub fn extend<'a>(
    context: &Context,
    names: impl Iterator<Item = &'a String>,
    required: bool,
) -> Result<usize> {
    let path = context.project.root.join(POLICY_FILE);
    let path = path.canonicalize().unwrap_or(path);
    let text = PolicyFile::read(&path)?.unwrap_or_default();
    let declared = PolicyFile::parse(&path, &text)?.secrets;
    let new: BTreeSet<_> = names.filter(|name| !declared.contains_key(*name)).collect();
    let table = |name: &&String| {
        format!(
            "\n[secrets.{}]\nrequired = {required}\n",
            if name.contains('.') {
                format!("\"{name}\"")
            } else {
                name.to_string()
            }
        )
    };
    let tables: String = new.iter().map(table).collect();
    let tables = if text.contains("\r\n") {
        tables.replace('\n', "\r\n")
    } else {
        tables
    };
    let extended = if text.is_empty() {
        tables.trim_start().to_owned()
    } else {
        text + &tables
    };
    if !new.is_empty() {
        PolicyFile::parse(&path, &extended)?;
        storage::write_atomic(
            &path,
            extended.as_bytes(),
            path.metadata()
                .map_or(0o644, |file| file.permissions().mode()),
        )?;
    }
    Ok(new.len())
}
