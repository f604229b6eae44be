//! Guards the programs that the clone's own configuration names for a fetch or a push.
//!
//! An agent can run `git config` there, and a scheduled sync runs outside its sandbox. So a program
//! is used only if it was set when the person last ran `memory init --remote`, or at the first sync
//! that looked.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use hookward_support::digest::sha256_hex;
use hookward_support::text::{printable_path, shell_quoted};

use crate::git::Git;
use crate::sync::State;

/// Matches the keys of git's configuration that name such a program.
const PROGRAM_KEYS: &str = concat!(
    r"^(core\.(sshcommand|gitproxy|askpass)",
    r"|credential\.(.*\.)?helper",
    r"|remote\..*\.(uploadpack|receivepack|vcs))$"
);

/// Returns the digests of those settings. The text is not kept, since it may hold a password.
fn configured(git: &Git) -> Result<BTreeSet<String>> {
    let listed = git
        .query(&["config", "--show-scope", "-z", "--get-regexp", PROGRAM_KEYS])?
        .unwrap_or_default();
    let mut fields = listed.split('\0');
    let mut digests = BTreeSet::new();
    while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
        if matches!(scope, "local" | "worktree") {
            digests.insert(sha256_hex(setting.as_bytes()));
        }
    }
    Ok(digests)
}

/// Records the programs that are configured now as accepted.
pub(super) fn accept(git: &Git, state: &mut State) -> Result<()> {
    state.accepted_programs = Some(configured(git)?);
    Ok(())
}

/// Fails if the clone names a program that has not been accepted.
pub(super) fn require_accepted(git: &Git, root: &Path, state: &State) -> Result<()> {
    let Some(accepted) = &state.accepted_programs else {
        return Ok(());
    };
    if configured(git)?.is_subset(accepted) {
        return Ok(());
    }
    let root = shell_quoted(&printable_path(root));
    bail!(
        "the clone's .git/config names a new SSH command, credential helper or other program for \
         the remote. Remove it if you did not set it; else run \
         `cd {root} && hookward memory init --remote \"$(git remote get-url origin)\"`"
    )
}
