//! Which revision of the hook set an install writes. Colleagues may have older programs, so only `--update` moves on.

use std::path::Path;

use anyhow::{Context, Result};
use hookward_core::hosts::Host;
use hookward_core::integrity::baseline::Baseline;
use hookward_core::storage;
use hookward_support::text;

use crate::edit::{Plan, parse_settings};
use crate::hooks::{Revision, hooks_of};
use crate::paths::{HostPaths, Scope};
use crate::{compare, process};

/// What an install does where the hooks are already present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfInstalled {
    /// Restores what was there.
    Mend,
    /// Also adds the hooks and the skill text that are newer.
    Update,
}

/// The revision to write into one of the scope's files.
pub fn for_file(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    host: Host,
    file: &Path,
    if_installed: IfInstalled,
) -> Result<Revision> {
    if if_installed == IfInstalled::Update {
        return Ok(Revision::LATEST);
    }
    let present = compare::revision(plan.file(file)?.tree(), host);
    if scope == Scope::Project
        && let Some(committed) = committed(site, host, file)?
    {
        return Ok(committed.max(present.unwrap_or_default()));
    }
    let mut known = recorded(site, scope, host).max(site_revision(site, scope, host));
    if scope.is_repository() {
        known = known.max(committed(site, host, &site.files(Scope::Project, host)[0])?);
    }
    Ok(known.unwrap_or(Revision::LATEST))
}

pub fn lacks_newer_hooks(site: &HostPaths, scope: Scope, host: Host) -> bool {
    site_revision(site, scope, host)
        .is_some_and(|revision| hooks_of(host).any(|hook| hook.since > revision))
}

/// A local install follows the project's files, so that both have the same hooks.
fn site_revision(site: &HostPaths, scope: Scope, host: Host) -> Option<Revision> {
    let scope = if scope.is_repository() {
        Scope::Project
    } else {
        scope
    };
    hookward_core::integrity::installed_revision(site, scope, host)
}

fn recorded(site: &HostPaths, scope: Scope, host: Host) -> Option<Revision> {
    let baseline = match scope {
        Scope::Project | Scope::Local => Baseline::of_project(site),
        Scope::User => Baseline::of_machine(&site.dirs),
        Scope::Managed => return None,
    };
    match baseline {
        Ok(baseline) => baseline.hosts.get(&host).map(|expected| expected.revision),
        // The install replaces a baseline that cannot be read.
        Err(_) => None,
    }
}

/// The revision in the file as it was last committed, if it was committed with hooks.
fn committed(site: &HostPaths, host: Host, file: &Path) -> Result<Option<Revision>> {
    let root = site.project.main_root();
    let Ok(name) = file.strip_prefix(root) else {
        return Ok(None);
    };
    if site.project.git.is_none() {
        return Ok(None);
    }
    let mut git = hookward_core::repo::git::git_command(root);
    git.args(["cat-file", "blob", &format!("HEAD:./{}", name.display())]);
    let shown = storage::if_present(process::output(&mut git, process::TIMEOUT))
        .context("cannot run git")?;
    let Some(shown) = shown else { return Ok(None) };
    // Git prints nothing for a file that was never committed. One that was committed broken has no hooks either.
    match parse_settings(file, &text::decode(&shown.stdout).text) {
        Ok(settings) => Ok(compare::revision(&settings, host)),
        Err(_) => Ok(None),
    }
}
