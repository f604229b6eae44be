//! Git's own files, as git reads them, and the folders that a call walks.

mod ignore_rules;
mod index;
mod programs;
mod teammates;
mod walks;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Said, Scratch, TEAMMATE_IDLE, api_key};

const CONFLICT: &str = "<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n";

fn dotenv() -> String {
    format!("API_KEY={}\n", api_key())
}

/// A repository with a `.env` that git neither tracks nor ignores.
fn with_dotenv() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("README.md", "Hello.\n");
    scratch.commit();
    scratch.write(".env", &dotenv());
    scratch
}

fn append(scratch: &Scratch, name: &str, text: &str) {
    scratch.write(name, &(scratch.read(name) + text));
}

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode)).unwrap();
}

fn replace_with_pipe(scratch: &Scratch, name: &str) {
    scratch.write(name, "");
    fs::remove_file(scratch.path(name)).unwrap();
    scratch
        .command("mkfifo")
        .arg(scratch.path(name))
        .assert()
        .success();
}

/// With nothing in the journal, every uncommitted change is the teammate's.
fn idle(scratch: &Scratch) -> Said {
    let event = scratch.event(
        "TeammateIdle",
        json!({"agent_id": "a", "teammate_name": "a"}),
    );
    scratch
        .unprivileged(TEAMMATE_IDLE)
        .write_stdin(event)
        .output()
        .unwrap()
        .into()
}
