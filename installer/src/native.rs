//! The policy as the hosts' own deny and sandbox rules, which also bind scripts that no hook can see into.

use anyhow::{Context, Result};
use hookward_core::hosts::Host;
use hookward_core::policy::{HostPatterns, Policy};
use hookward_core::repo::project::Project;
use hookward_core::storage::dirs::Dirs;

use crate::edit::{Addition, Plan, Purpose};
use crate::git::{ensure_untracked, keep_out_of_git};
use crate::outcome::Outcome;
use crate::paths::{CODEX_CONFIG, HostPaths, Scope};

const PROFILE: &str = "hookward";

pub fn add(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    hosts: &[Host],
    outcome: &mut Outcome,
) -> Result<()> {
    let patterns = patterns(site, scope, outcome)?;
    for &host in hosts {
        let (files, rules) = match (host, scope) {
            (Host::Claude, _) => (site.files(scope, host), claude(&patterns)),
            (Host::Codex, Scope::Managed) => {
                (vec![site.codex_requirements()], codex_managed(&patterns))
            }
            (Host::Codex, Scope::User) => (
                vec![site.codex_user_config()],
                codex(site, scope, &patterns),
            ),
            (Host::Codex, Scope::Project | Scope::Local) => {
                if scope == Scope::Local {
                    ensure_untracked(site, CODEX_CONFIG)?;
                }
                keep_out_of_git(plan, site, CODEX_CONFIG, scope == Scope::Local)?;
                (
                    vec![site.in_checkout(CODEX_CONFIG)],
                    codex(site, scope, &patterns),
                )
            }
        };
        for file in files {
            for setting in plan.file(&file)?.set(Purpose::NativeRules, rules.clone())? {
                let file = file.display();
                outcome.note(format!(
                    "{file} has its own {setting}, which stays; some native rules may not apply."
                ));
            }
        }
    }
    outcome.note(
        "Native rules turn on the hosts' sandboxes, where programs such as your tests cannot read .env either. \
         They are a copy of the policy: run this again after changing it.",
    );
    Ok(())
}

/// Only the layers that belong in this scope's files: no personal path is committed, no project's rule made global.
fn patterns(site: &HostPaths, scope: Scope, outcome: &mut Outcome) -> Result<HostPatterns> {
    let blank = tempfile::tempdir()?;
    let mut dirs = match scope {
        Scope::Local | Scope::User => site.dirs.clone(),
        Scope::Project | Scope::Managed => Dirs::under(blank.path().join("home")),
    };
    let top = if scope == Scope::Project {
        blank.path()
    } else {
        &site.prefix
    };
    dirs.managed_policy = top.join(dirs.managed_policy.strip_prefix("/")?);
    let nowhere = Project {
        start: blank.path().into(),
        root: blank.path().into(),
        git: None,
    };
    let project = if scope.is_repository() {
        &site.project
    } else {
        &nowhere
    };
    let policy =
        Policy::load(&dirs, project).context("cannot make native rules, so nothing was changed")?;
    policy
        .warnings
        .iter()
        .for_each(|warning| outcome.note(warning));
    Ok(policy.host_patterns())
}

fn claude(patterns: &HostPatterns) -> Vec<Addition> {
    // For Claude Code `//x` is absolute, and `./x` lies under the folder it was started in.
    let rule = |tool: &str, pattern: &String| {
        let slash = if pattern.starts_with('/') { "/" } else { "" };
        Addition::item(
            &["permissions", "deny"],
            format!("{tool}({slash}{pattern})"),
        )
    };
    let secret = patterns.secret.iter().map(|pattern| rule("Read", pattern));
    let read_only = patterns
        .read_only
        .iter()
        .map(|pattern| rule("Edit", pattern));
    // With the sandbox on, the same rules bind Bash and its children. By default it would also skip the person's prompts.
    let sandbox = [
        Addition::default(&["sandbox", "enabled"], true),
        Addition::default(&["sandbox", "autoAllowBashIfSandboxed"], false),
    ];
    secret.chain(read_only).chain(sandbox).collect()
}

fn codex(site: &HostPaths, scope: Scope, patterns: &HostPatterns) -> Vec<Addition> {
    let rule = |pattern: &str, access: &str| {
        let filesystem = ["permissions", PROFILE, "filesystem"];
        let in_workspace = [":workspace_roots", pattern.trim_start_matches("./")];
        let place = if is_anchored(pattern) {
            &[pattern][..]
        } else {
            &in_workspace
        };
        Addition::default(&[&filesystem[..], place].concat(), access)
    };
    let profile = [
        Addition::default(&["default_permissions"], PROFILE),
        Addition::default(&["permissions", PROFILE, "extends"], ":workspace"),
    ];
    let secret = patterns
        .secret
        .iter()
        .map(|pattern| rule(&as_glob(site, pattern), "deny"));
    let read_only = patterns
        .read_only
        .iter()
        .filter(|pattern| is_mountable(site, scope, pattern))
        .map(|pattern| rule(pattern, "read"));
    profile.into_iter().chain(secret).chain(read_only).collect()
}

/// Codex does not start with a `read` rule that is a glob, and may not with one under a missing folder.
/// Outside the workspace nothing is writable anyway.
fn is_mountable(site: &HostPaths, scope: Scope, pattern: &str) -> bool {
    let Some(path) = pattern.trim_end_matches("/**").strip_prefix("./") else {
        return false;
    };
    // The hosts' own folders come and go with an install.
    let exists = |(folder, _): (&str, &str)| {
        scope.is_repository() && !folder.starts_with('.') && site.in_checkout(folder).is_dir()
    };
    !is_glob(path) && path.rsplit_once('/').is_none_or(exists)
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Requirements know no workspace, so they get the fixed places only.
fn codex_managed(patterns: &HostPatterns) -> Vec<Addition> {
    let fixed = patterns
        .secret
        .iter()
        .filter(|pattern| is_anchored(pattern));
    fixed
        .map(|pattern| Addition::item(&["permissions", "filesystem", "deny_read"], &**pattern))
        .collect()
}

fn is_anchored(pattern: &str) -> bool {
    pattern.starts_with(['~', '/'])
}

/// Codex mounts over a plain path even if it is missing, and fails to start when two such mounts collide.
/// A glob stands only for files that exist, so `x` is written as `[x]`, and a folder file by file.
fn as_glob(site: &HostPaths, pattern: &str) -> String {
    let path = match pattern.strip_prefix("~/") {
        Some(rest) => site.dirs.home.join(rest),
        None => site.project.root.join(pattern),
    };
    if path.is_dir() {
        return format!("{}/**", pattern.trim_end_matches('/'));
    }
    match pattern.char_indices().next_back() {
        Some((end, last))
            if !is_anchored(pattern) && !is_glob(pattern) && last.is_ascii_alphanumeric() =>
        {
            format!("{}[{last}]", &pattern[..end])
        }
        _ => pattern.to_owned(),
    }
}
