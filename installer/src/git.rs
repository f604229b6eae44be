//! Finds out which of the hosts' files git tracks, and keeps local ones out of git.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hookward_core::hosts::Host;
use hookward_core::hosts::addition::Addition;
use hookward_core::hosts::paths::{HostPaths, Scope};
use hookward_core::repo::project::Project;
use hookward_core::storage;
use hookward_support::text;
use hookward_sys::process;

use crate::edit::{Plan, Purpose, resolve};

/// Tells whether writing `path` would change a tracked file, directly or through a link.
pub fn is_tracked(project: &Project, path: &Path) -> Result<bool> {
    if project.git.is_none() {
        return Ok(false);
    }
    let (root, target) = (project.main_root(), resolve(path));
    let mut names = Vec::new();
    for path in [path, &target] {
        if let Ok(inside) = path.strip_prefix(root) {
            names.push(inside);
        }
    }
    // With no name, git would list every file.
    if names.is_empty() {
        return Ok(false);
    }
    let mut git = hookward_core::repo::git::git_command(root);
    git.args(["--literal-pathspecs", "ls-files", "--"])
        .args(names);
    let answer = process::output(&mut git, process::TIMEOUT)
        .context("cannot run git to learn which files are tracked")?;
    if !answer.status.success() {
        bail!(
            "git cannot tell which files are tracked: {}",
            text::decode(&answer.stderr).text.trim()
        );
    }
    Ok(!answer.stdout.is_empty())
}

/// Tells whether `info/exclude` names `path` the way a `--local` install does.
pub fn is_excluded(project: &Project, path: &Path) -> bool {
    let Some(git) = &project.git else {
        return false;
    };
    // Without readable rules the file counts as shared, and `--local` leaves it alone.
    let Ok(rules) = storage::read(&git.common.join("info/exclude"), 1 << 20) else {
        return false;
    };
    let rules = text::decode(&rules).text;
    rules
        .lines()
        .filter_map(|line| line.strip_prefix('/'))
        .any(|name| project.main_root().join(name) == path)
}

/// Tells whether the file is committed or meant to be, and so not for `--local` to change.
pub fn is_shared(project: &Project, path: &Path) -> Result<bool> {
    let is_dedicated = |host: &Host| host.setup().layout().is_dedicated_local_file(path);
    let is_local =
        project.git.is_none() || Host::ALL.iter().any(is_dedicated) || is_excluded(project, path);
    Ok(!is_local || is_tracked(project, path)?)
}

/// Fails if git tracks the file of this name, which `--local` may therefore not change.
pub fn ensure_untracked(paths: &HostPaths, name: &str) -> Result<()> {
    ensure!(
        !is_tracked(&paths.project, &paths.in_checkout(name))?,
        "git tracks {name}, and --local changes no tracked file. Use --user, or leave out --local."
    );
    Ok(())
}

/// Plans a line in `info/exclude` that keeps the file of this name out of git. That list holds for
/// every work tree, and is not itself tracked.
pub fn exclude(plan: &mut Plan, paths: &HostPaths, name: &str) -> Result<()> {
    let line = Addition::item(&["lines"], format!("/{name}"));
    set_exclusion(plan, paths, name, vec![line])
}

/// Plans the removal of the line that [`exclude`] added.
pub fn stop_excluding(plan: &mut Plan, paths: &HostPaths, name: &str) -> Result<()> {
    set_exclusion(plan, paths, name, Vec::new())
}

/// Keeps the file out of git for `--local`, and lets it back in for any other scope.
pub fn exclude_if_local(
    plan: &mut Plan,
    paths: &HostPaths,
    scope: Scope,
    name: &str,
) -> Result<()> {
    if scope == Scope::Local {
        exclude(plan, paths, name)
    } else {
        stop_excluding(plan, paths, name)
    }
}

/// Does as [`stop_excluding`], unless the installer made the file and the person has since put
/// settings in it, which were never meant to be committed.
pub fn stop_excluding_unless_adopted(plan: &mut Plan, paths: &HostPaths, name: &str) -> Result<()> {
    if plan.file(&paths.in_checkout(name))?.was_adopted() {
        return Ok(());
    }
    stop_excluding(plan, paths, name)
}

fn set_exclusion(
    plan: &mut Plan,
    paths: &HostPaths,
    name: &str,
    lines: Vec<Addition>,
) -> Result<()> {
    if let Some(git) = &paths.project.git {
        let draft = plan.file(&git.common.join("info/exclude"))?;
        draft.set(Purpose::Exclude(name.into()), lines)?;
    }
    Ok(())
}
