//! Makes the clone.

mod adopt;

use std::fs;
use std::path::Path;

pub use adopt::Adoption;
use anyhow::{Context as _, Result, ensure};
use hookward_analysis::content::detect::Detector;
use hookward_core::notes::layout::SHARED;
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_core::storage::ssh;
use hookward_support::text::shell_quoted;

use crate::git::{BRANCHES, Git, TRACKING};
use crate::sync::State;
use crate::{sync, transport};

pub const TEMPLATES: [(&str, &str); 2] = [
    (".github/workflows/memory.yml", include_str!("workflow.yml")),
    (
        ".gitignore",
        "*.bak.*\n.hookward-*\n/archive/\n/audit/*.draft.md\n",
    ),
];
const HOOK_START: &str = "#!/bin/sh\n# Written by `hookward memory init`. Exit 3 is advice only.\n";

/// Safe to run again. Brings no note: sync does that, with its checks. Says what the person should know.
pub fn prepare(
    context: &Context,
    root: &Path,
    remote: Option<&str>,
    program: &Path,
) -> Result<Vec<String>> {
    let git = Git::at(root);
    if let Some(remote) = remote {
        let has_secret = Detector::default()
            .find(remote.as_bytes())
            .iter()
            .any(|finding| finding.counts());
        ensure!(
            !has_secret,
            "the remote's URL holds a secret; use an SSH key or a credential helper"
        );
        let is_new = !root.exists();
        storage::create_private_dir(root)?;
        let reached = git.run_remote(&["ls-remote", "--quiet", "--", remote]);
        if reached.is_err() && is_new {
            fs::remove_dir(root)?;
        }
        reached.context("the remote cannot be reached, so nothing was changed")?;
    }
    storage::create_private_dir(&root.join(SHARED))?;
    if !root.join(".git").exists() {
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
    }
    let paths = [
        ssh::key_file(&context.dirs),
        root.join(".git/allowed-signers"),
        root.join(".git/hooks"),
    ];
    let [key, allowed, hooks] = paths.each_ref().map(|path| path.to_string_lossy());
    let settings = [
        ("gpg.format", "ssh"),
        ("user.signingkey", &key),
        ("commit.gpgsign", "true"),
        ("tag.gpgsign", "true"),
        ("gpg.ssh.allowedSignersFile", &allowed),
        ("core.hooksPath", &hooks),
        ("core.fileMode", "false"),
        ("core.autocrlf", "false"),
        // For a pull by hand: a link arrives as a small file.
        ("core.symlinks", "false"),
        ("branch.main.remote", "origin"),
        ("branch.main.merge", "refs/heads/main"),
    ];
    let origin = remote.into_iter().flat_map(|url| {
        [
            ("remote.origin.url", url),
            ("remote.origin.fetch", BRANCHES),
        ]
    });
    for (name, value) in settings.into_iter().chain(origin) {
        git.run(&["config", "--local", "--", name, value])?;
    }
    if remote.is_some() {
        sync::accept_programs(&context.dirs, root)?;
    }
    if git.setting("remote.origin.url").is_some() {
        transport::require_accepted(&git, root, &State::load(root)?)?;
        // Only to see which of these it has. If it cannot be reached, the sync that follows says so.
        let _ = git.fetch();
    }
    let has_others = || {
        git.run(&["for-each-ref", "refs/remotes/origin"])
            .is_ok_and(|refs| !refs.is_empty())
    };
    ensure!(
        git.resolve(TRACKING)?.is_some() || !has_others(),
        "the remote has branches, and none is called main; rename the one that holds the notes"
    );
    let published = git.tree(git.resolve(TRACKING)?.as_deref())?;
    for (path, text) in TEMPLATES
        .iter()
        .filter(|(path, _)| !published.contains_key(*path) && !root.join(path).exists())
    {
        storage::write_private(&root.join(path), text.as_bytes())?;
    }
    let hook = root.join(".git/hooks/pre-commit");
    let mut notes = Vec::new();
    let is_ours =
        || storage::read(&hook, 1 << 20).is_ok_and(|old| old.starts_with(HOOK_START.as_bytes()));
    if hook.symlink_metadata().is_ok() && !is_ours() {
        fs::rename(&hook, hook.with_extension("before-hookward"))?;
        notes.push(
            "The clone's earlier pre-commit hook is kept as pre-commit.before-hookward, and no longer runs.".into(),
        );
    }
    let script = format!(
        "{HOOK_START}{} memory check --staged || [ $? = 3 ]\n",
        shell_quoted(&program.to_string_lossy())
    );
    storage::create_private_dir(&paths[2])?;
    storage::write_atomic(&hook, script.as_bytes(), 0o700)?;
    Ok(notes)
}
