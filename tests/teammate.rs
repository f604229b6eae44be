//! teammate-idle: what holds a teammate, and that no hold lasts.

use predicates::str::contains;
use serde_json::json;

use crate::install::succeed;
use crate::policy::PROJECT;
use crate::support::{ACCESS_LOGGER, Said, Scratch, TEAMMATE_IDLE, api_key, github_token};

const CONFLICT: &str = "a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n";

fn did(scratch: &Scratch, agent: &str, tool: &str, file: &str) {
    let event = scratch.after(
        tool,
        json!({"file_path": scratch.path(file)}),
        json!({"agent_id": agent}),
    );
    scratch.hook(ACCESS_LOGGER, "claude", event).passes();
}

fn wrote(scratch: &Scratch, agent: &str, file: &str, text: &str) {
    scratch.write(file, text);
    did(scratch, agent, "Write", file);
}

fn idle(scratch: &Scratch, agent: &str) -> Said {
    let event = scratch.event(
        "TeammateIdle",
        json!({"agent_id": agent, "teammate_name": agent}),
    );
    let mut hook = scratch.command(TEAMMATE_IDLE);
    hook.env("ANTHROPIC_API_KEY", "host-key")
        .env("OPENAI_API_KEY", "host-key")
        .write_stdin(event)
        .output()
        .unwrap()
        .into()
}

fn with_gate(script: &str, more: &str) -> Scratch {
    let scratch = Scratch::with_secrets();
    scratch.write(
        PROJECT,
        &format!("[[gate]]\nname = \"check\"\nrun = [\"sh\", \"-c\", {script:?}]\n{more}"),
    );
    succeed(&scratch, &["trust", "--yes"]);
    scratch
}

#[test]
fn a_teammate_answers_for_the_files_that_it_changed() {
    let scratch = Scratch::empty();
    scratch.write("old.py", &github_token());
    scratch.commit();
    for (agent, file, text, words) in [
        (
            "a",
            "a.py",
            github_token().as_str(),
            "a.py:1 has a secret (GitHub token)",
        ),
        (
            "b",
            "b.txt",
            &CONFLICT.replace('\n', "\r\n"),
            "b.txt:2 has conflict markers",
        ),
        (
            "c",
            "~/.claude/projects/p/memory/c.md",
            "No header.",
            "invalid memory",
        ),
    ] {
        wrote(&scratch, agent, file, text);
        let said = idle(&scratch, agent);
        said.blocks(words);
        assert_eq!(said.err.lines().count(), 2);
    }
    did(&scratch, "reader", "Read", "a.py");
    wrote(&scratch, "d", "old.py", &(github_token() + "\nmore"));
    wrote(&scratch, "d", ".env", &format!("T={}", github_token()));
    wrote(&scratch, "d", "title.md", "Title\n=======\n");
    ["reader", "d", "silent"]
        .iter()
        .for_each(|agent| idle(&scratch, agent).passes());
}

#[test]
fn without_a_journal_the_work_trees_changes_count() {
    let scratch = Scratch::empty();
    scratch.write("new/a.txt", CONFLICT);
    let event = scratch.event(
        "SubagentStop",
        json!({"agent_id": "1", "agent_type": "default"}),
    );
    scratch
        .hook(TEAMMATE_IDLE, "codex", event.clone())
        .blocks("new/a.txt:2");
    let let_go = scratch.hook(TEAMMATE_IDLE, "codex", event).json();
    assert_eq!(
        let_go.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["systemMessage"]
    );
}

#[test]
fn holds_end_after_three_or_when_nothing_changes_or_cannot_be_counted() {
    let scratch = Scratch::empty();
    for round in 0..4 {
        wrote(&scratch, "a", &format!("{round}.txt"), CONFLICT);
        assert_eq!(idle(&scratch, "a").code, if round < 3 { 2 } else { 0 });
    }
    idle(&scratch, "a").warns("with no new finding");
    scratch
        .hookward(&["alerts"])
        .stdout(contains("after three holds"));
    assert_eq!(
        [(); 4].map(|()| scratch.hook(TEAMMATE_IDLE, "codex", "{").code),
        [2, 2, 2, 0]
    );
    std::fs::remove_dir_all(scratch.path("~/.local/state/hookward/holds")).unwrap();
    scratch.write("~/.local/state/hookward/holds", "not a folder");
    idle(&scratch, "a").warns("cannot be counted");
}

#[test]
fn a_gate_runs_once_trusted_and_not_again_on_the_same_tree() {
    let scratch = with_gate("echo run >> ~/runs; seq 500; env; cat .env; test -e ok", "");
    did(&scratch, "a", "Read", "README.md");
    idle(&scratch, "a").passes();
    wrote(&scratch, "a", "a.txt", "1");
    let held = idle(&scratch, "a");
    held.blocks("the gate \"check\" ended with exit status: 1");
    held.blocks("API_KEY=[hookward:redacted API_KEY]");
    assert!(
        !held.err.contains(&api_key())
            && !held.err.contains("host-key")
            && !held.err.contains("ANTHROPIC")
            && held.err.lines().count() < 40
    );
    wrote(&scratch, "a", "ok", "");
    (0..2).for_each(|_| idle(&scratch, "a").passes());
    assert_eq!(scratch.read("~/runs").lines().count(), 2);
    scratch.write(
        PROJECT,
        &scratch.read(PROJECT).replace("test -e ok", "false"),
    );
    idle(&scratch, "a").passes();
    assert_eq!(scratch.read("~/runs").lines().count(), 2);
}

#[test]
fn a_gate_is_for_its_teammates_paths_and_events() {
    let scratch = with_gate("false", "teammates = [\"api-*\"]\npaths = [\"src/\"]\n");
    let stop =
        |scratch: &Scratch| scratch.hook(TEAMMATE_IDLE, "codex", scratch.event("Stop", json!({})));
    for (agent, file, code) in [
        ("web", "src/a.rs", 0),
        ("api-1", "docs/a.md", 0),
        ("api-2", "src/b.rs", 2),
    ] {
        wrote(&scratch, agent, file, "x");
        assert_eq!(idle(&scratch, agent).code, code, "{agent}");
    }
    stop(&scratch).passes();
    let scratch = with_gate("false", "on-stop = true\n");
    stop(&scratch).blocks("the gate");
    stop(&scratch).warns("let go");
}

#[test]
fn a_gate_that_runs_too_long_is_ended() {
    let scratch = with_gate("sleep 600", "timeout = 1\n");
    idle(&scratch, "a").blocks("ran out of time");
}

#[test]
fn a_program_with_unseen_writes_answers_for_what_nobody_else_changed() {
    let scratch = Scratch::empty();
    wrote(&scratch, "other", "theirs.txt", CONFLICT);
    scratch.write("merged.txt", CONFLICT);
    for (agent, command) in [
        ("reader", "git log | head; grep -r x ."),
        ("merger", "git merge topic"),
    ] {
        scratch
            .hook(
                ACCESS_LOGGER,
                "claude",
                scratch.after(
                    "Bash",
                    json!({"command": command}),
                    json!({"agent_id": agent}),
                ),
            )
            .passes();
    }
    idle(&scratch, "reader").passes();
    let held = idle(&scratch, "merger");
    assert!(
        held.err.contains("merged.txt") && !held.err.contains("theirs.txt"),
        "{held:?}"
    );
}
