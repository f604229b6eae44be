//! Which of the hosts' files git tracks or leaves out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookward_core::project::Project;
use hookward_core::storage;

use crate::edit::{Addition, Plan, Purpose, resolve};
use crate::site::{CLAUDE_LOCAL, Site};

/// Whether writing `path` would change a tracked file, directly or through a link.
pub fn is_tracked(project: &Project, path: &Path) -> Result<bool> {
    if project.git.is_none() {
        return Ok(false);
    }
    let (root, target) = (project.main_root(), resolve(path));
    let names = [path, &target].into_iter().filter_map(|path| path.strip_prefix(root).ok());
    let mut git = crate::process::git(root);
    git.args(["--literal-pathspecs", "ls-files", "--"]).args(names);
    let answer = git.output().context("cannot run git to learn which files are tracked")?;
    if !answer.status.success() {
        bail!("git cannot tell which files are tracked: {}", String::from_utf8_lossy(&answer.stderr).trim());
    }
    Ok(!answer.stdout.is_empty())
}

/// Whether `info/exclude` names `path` the way a `--local` install does.
pub fn is_excluded(project: &Project, path: &Path) -> bool {
    let text = project.git.as_ref().and_then(|git| storage::read_text(&git.common.join("info/exclude"), 1 << 20).ok());
    let text = text.unwrap_or_default();
    text.lines().filter_map(|line| line.strip_prefix('/')).any(|name| project.main_root().join(name) == path)
}

/// Whether the file is committed or meant to be, and so not for `--local` to change.
pub fn is_shared(project: &Project, path: &Path) -> Result<bool> {
    let is_local = project.git.is_none() || path.ends_with(CLAUDE_LOCAL) || is_excluded(project, path);
    Ok(!is_local || is_tracked(project, path)?)
}

/// The tops of the linked work trees that still exist.
pub fn linked_work_trees(project: &Project) -> Vec<PathBuf> {
    let entries = project.git.iter().flat_map(|git| fs::read_dir(git.common.join("worktrees"))).flatten().flatten();
    let mut tops: Vec<_> = entries
        .filter_map(|entry| {
            let pointer = storage::read_text(&entry.path().join("gitdir"), 8192).ok()?;
            let dot_git = entry.path().join(pointer.trim_end_matches(['\r', '\n']));
            dot_git.parent().filter(|_| dot_git.is_file())?.canonicalize().ok()
        })
        .collect();
    tops.sort();
    tops
}

pub fn ensure_untracked(site: &Site, name: &str) -> Result<()> {
    ensure!(
        !is_tracked(&site.project, &site.in_checkout(name))?,
        "git tracks {name}, and --local changes no tracked file. Use --user, or leave out --local."
    );
    Ok(())
}

/// Through `info/exclude`, which holds for every work tree and is not itself tracked.
pub fn keep_out_of_git(plan: &mut Plan, site: &Site, name: &str, excluded: bool) -> Result<()> {
    if let Some(git) = &site.project.git {
        let line = excluded.then(|| Addition::item(&["lines"], format!("/{name}")));
        plan.file(&git.common.join("info/exclude"))?.set(Purpose::Exclude(name.into()), Vec::from_iter(line))?;
    }
    Ok(())
}

/// A file that has only ever been out of git, and now holds the person's settings, stays out.
pub fn let_into_git(plan: &mut Plan, site: &Site, name: &str) -> Result<()> {
    if plan.file(&site.in_checkout(name))?.was_adopted() { Ok(()) } else { keep_out_of_git(plan, site, name, false) }
}
