//! Damaged state files, full disks and held locks.

mod damage;
mod forgery;
mod stranded;
mod upgrade;

use std::path::PathBuf;

use crate::support::Scratch;

const STATE: &str = "~/.local/state/hookward";
const DATA: &str = "~/.local/share/hookward";

/// A project with secrets in which the hooks are installed and a session has begun.
fn guarded() -> Scratch {
    let scratch = Scratch::with_secrets();
    scratch.hookward(&["install", "--trust-codex"]).success();
    scratch.start("claude").passes();
    scratch
}

fn state(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.path(STATE).join(name)
}

fn data(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.path(DATA).join(name)
}

/// The file in that folder of the state folder which belongs to the scratch project.
fn project_file(scratch: &Scratch, folder: &str) -> PathBuf {
    state(scratch, folder).join(hookward_core::storage::name_for(&scratch.project) + ".json")
}
