//! Which vaults a command means. All lie in Hookward's own folder, so that none is ever committed.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use hookward_support::text::printable_path;

use crate::policy::context::Context;
use crate::storage;

const DEFAULT: &str = "default";

#[derive(Clone, Default)]
pub struct Choice {
    pub file: Option<PathBuf>,
    pub global: bool,
    pub project: bool,
    pub env: Option<String>,
}

/// A vault that cannot be examined is an error. Taken for absent, it would let the global vault answer for its names.
fn is_present(vault: &Path) -> Result<bool> {
    let found = storage::if_present(vault.symlink_metadata());
    Ok(found
        .with_context(|| {
            format!(
                "cannot reach {} (try `hookward repair`)",
                printable_path(vault)
            )
        })?
        .is_some())
}

/// For a secret, a variable or a member. The message does not repeat it: it may be a value in the wrong place.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    ensure!(
        is_plain
            && name.len() <= 128
            && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
        "a name starts with a letter or `_`, and has at most 128 letters, digits, `_`, `.` and `-`"
    );
    Ok(())
}

impl Choice {
    /// The project's vault and the global one, whether or not they exist.
    fn both(&self, context: &Context) -> Result<[PathBuf; 2]> {
        let named = &self.env;
        let of_project = named.as_ref().or(context.policy.vault.env.as_ref());
        let file = |name: Option<&String>| {
            name.map_or(Ok(()), |name| check_name(name))
                .map(|()| format!("{}.vault", name.map_or(DEFAULT, String::as_str)))
        };
        let (top, root) = (
            context.dirs.data_dir().join("vaults"),
            context.project.main_root(),
        );
        let name: String = root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(40)
            .collect();
        let project = top
            .join(format!("{name}-{}", &storage::name_for(root)[..12]))
            .join(file(of_project)?);
        Ok([project, top.join("global").join(file(named.as_ref())?)])
    }

    /// Where a new vault goes.
    pub fn for_new(&self, context: &Context) -> Result<PathBuf> {
        let [project, global] = self.both(context)?;
        let in_project =
            self.project || !self.global && self.env.is_some() && context.project.git.is_some();
        Ok(self
            .file
            .as_ref()
            .map_or(if in_project { project } else { global }, |file| {
                context.project.start.join(file)
            }))
    }

    fn candidates(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let [project, global] = self.both(context)?;
        Ok(match &self.file {
            Some(file) => vec![context.project.start.join(file)],
            None if self.global => vec![global],
            None if self.project || context.policy.vault.global == Some(false) => vec![project],
            // Only a vault of that very name stands for a named environment, but any may overlay the default one.
            None if is_present(&project)? && !is_present(&global)? => {
                vec![project, global.with_file_name("default.vault")]
            }
            None => vec![project, global],
        })
    }

    /// The vaults whose guard may be running. A guard outlives a file that is deleted or set aside.
    pub fn guarded(&self, context: &Context) -> Result<Vec<PathBuf>> {
        Ok(self
            .candidates(context)?
            .iter()
            .map(|path| context.disk.real(path, true))
            .collect())
    }

    /// The one that takes changes, and then the global one that it overlays.
    pub fn existing(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let mut vaults = Vec::new();
        for path in self.candidates(context)? {
            if is_present(&path)? {
                vaults.push(
                    path.canonicalize()
                        .with_context(|| format!("cannot reach {}", printable_path(&path)))?,
                );
            }
        }
        Ok(vaults)
    }

    /// At least one.
    pub fn required(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let vaults = self.existing(context)?;
        if vaults.is_empty() {
            let which = self
                .env
                .as_ref()
                .map(|name| format!(" for the environment {name}"))
                .unwrap_or_default();
            bail!(
                "there is no vault{which} here; the person makes one with `hookward vault import .env` or `hookward vault init`"
            );
        }
        Ok(vaults)
    }
}
