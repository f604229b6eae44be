//! The skill that teaches an agent `run` and `peek`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hookward_core::hosts::Host;
use hookward_core::storage;
use hookward_support::digest::sha256_hex;

use crate::edit::{Plan, create_folders};
use crate::git;
use crate::git::keep_out_of_git;
use crate::outcome::{Action, Outcome};
use crate::paths::{HostPaths, Scope};
use crate::revision::IfInstalled;

const TEXT: &str = include_str!("skill.md");
/// A file without it is the person's own.
const MARK: &str =
    "\n<!-- Written by `hookward install`. Remove this line to keep your own changes. -->\n";
const INSIDE: &str = "skills/hookward/SKILL.md";
/// The SHA-256 of each released text with its mark. Such a file is intact, so only `--update` replaces it.
const RELEASED: &[&str] = &["644a807ca15ade2338d550d94e0f0e0d001478c3f9604fe747ada8013883f57a"];

pub struct Skill {
    path: PathBuf,
    is_wanted: bool,
    if_installed: IfInstalled,
}

impl Skill {
    /// A managed install adds none.
    pub fn plan(
        plan: &mut Plan,
        site: &HostPaths,
        scope: Scope,
        host: Host,
        is_wanted: bool,
    ) -> Result<Option<Self>> {
        let name = format!(".{}/{INSIDE}", host.flag());
        let path = match (scope, host) {
            (Scope::Managed, _) => return Ok(None),
            (Scope::User, Host::Claude) => site.dirs.claude_dir.join(INSIDE),
            (Scope::User, Host::Codex) => site.dirs.codex_dir.join(INSIDE),
            (Scope::Local, _) if git::is_tracked(&site.project, &site.in_checkout(&name))? => {
                return Ok(None);
            }
            _ => keep_out_of_git(plan, site, &name, is_wanted && scope == Scope::Local)
                .map(|()| site.in_checkout(&name))?,
        };
        Ok(Some(Self {
            path,
            is_wanted,
            if_installed: IfInstalled::Mend,
        }))
    }

    pub fn when_installed(self, if_installed: IfInstalled) -> Self {
        Self {
            if_installed,
            ..self
        }
    }

    pub fn carry_out(self, dry_run: bool, outcome: &mut Outcome) -> Result<()> {
        let (
            Self {
                path,
                is_wanted,
                if_installed,
            },
            text,
        ) = (self, [TEXT, MARK].concat());
        let is_released = |old: &str| RELEASED.contains(&sha256_hex(old.as_bytes()).as_str());
        let action = match storage::read_text(&path, 1 << 20).map(|old| old.replace("\r\n", "\n")) {
            Ok(old) if old.contains(MARK) && !is_wanted => Action::Remove,
            Ok(old) if if_installed == IfInstalled::Mend && is_released(&old) => return Ok(()),
            Ok(old) if old.contains(MARK) && old != text => Action::Update,
            Err(_) if is_wanted && path.symlink_metadata().is_err() => Action::Create,
            _ => return Ok(()),
        };
        let done = match action {
            _ if dry_run => Ok(()),
            Action::Remove => fs::remove_file(&path).map(|()| {
                path.ancestors()
                    .skip(1)
                    .take(2)
                    .for_each(|folder| drop(fs::remove_dir(folder)))
            }),
            _ => create_folders(path.parent().unwrap_or(&path), 0o755)
                .and_then(|()| storage::write_atomic(&path, text.as_bytes(), 0o644)),
        };
        done.with_context(|| format!("cannot write {}", path.display()))?;
        outcome.step(action, path);
        Ok(())
    }
}
