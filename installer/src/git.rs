//! Which of the hosts' files git tracks or leaves out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookward_core::repo::project::{Project, read_pointer};
use hookward_core::storage;
use hookward_support::text;
use hookward_sys::process;

use crate::edit::{Addition, Plan, Purpose, resolve};
use crate::paths::{CLAUDE_LOCAL, HostPaths};

/// Whether writing `path` would change a tracked file, directly or through a link.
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

/// Whether `info/exclude` names `path` the way a `--local` install does.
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

/// Whether the file is committed or meant to be, and so not for `--local` to change.
pub fn is_shared(project: &Project, path: &Path) -> Result<bool> {
    let is_local =
        project.git.is_none() || path.ends_with(CLAUDE_LOCAL) || is_excluded(project, path);
    Ok(!is_local || is_tracked(project, path)?)
}

/// The tops of the linked work trees that still exist.
pub fn linked_work_trees(project: &Project) -> Vec<PathBuf> {
    let entries = project
        .git
        .iter()
        .flat_map(|git| fs::read_dir(git.common.join("worktrees")))
        .flatten()
        .flatten();
    let mut tops: Vec<_> = entries
        .filter_map(|entry| {
            let dot_git =
                read_pointer(&entry.path().join("gitdir"), "").filter(|file| file.is_file())?;
            let top = dot_git.parent()?;
            Some(top.canonicalize().unwrap_or_else(|_| top.to_owned()))
        })
        .collect();
    tops.sort();
    tops
}

pub fn ensure_untracked(site: &HostPaths, name: &str) -> Result<()> {
    ensure!(
        !is_tracked(&site.project, &site.in_checkout(name))?,
        "git tracks {name}, and --local changes no tracked file. Use --user, or leave out --local."
    );
    Ok(())
}

/// Through `info/exclude`, which holds for every work tree and is not itself tracked.
pub fn keep_out_of_git(
    plan: &mut Plan,
    site: &HostPaths,
    name: &str,
    excluded: bool,
) -> Result<()> {
    if let Some(git) = &site.project.git {
        let line = excluded.then(|| Addition::item(&["lines"], format!("/{name}")));
        plan.file(&git.common.join("info/exclude"))?
            .set(Purpose::Exclude(name.into()), Vec::from_iter(line))?;
    }
    Ok(())
}

/// A file that has only ever been out of git, and now holds the person's settings, stays out.
pub fn let_into_git(plan: &mut Plan, site: &HostPaths, name: &str) -> Result<()> {
    if plan.file(&site.in_checkout(name))?.was_adopted() {
        Ok(())
    } else {
        keep_out_of_git(plan, site, name, false)
    }
}
