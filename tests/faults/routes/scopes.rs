//! Under Codex, a project's hooks and the person's both run for each event.

use serde_json::json;

use crate::install::succeed;
use crate::policy::PERSONAL;
use crate::support::{
    ACCESS_LOGGER, OUTPUT_GUARD, PROTECT_FILES, Said, Scratch, TEAMMATE_IDLE, api_key,
};

const GATE: &str =
    "[[gate]]\nname = \"tests\"\nrun = [\"sh\", \"-c\", \"echo ran >> ~/runs; exit 1\"]\n";

fn installed_twice(user_flags: &[&str]) -> Scratch {
    let scratch = Scratch::empty();
    scratch.write(".env", &format!("API_KEY={}\n", api_key()));
    succeed(&scratch, &["install", "--host", "codex", "--trust-codex"]);
    succeed(
        &scratch,
        &[&["install", "--host", "codex", "--user"], user_flags].concat(),
    );
    scratch
}

/// Starts two copies together, as Codex does.
fn twice(scratch: &Scratch, program: &str, event: &str) -> [Said; 2] {
    std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| scratch.hook(program, "codex", event)))
            .map(|copy| copy.join().unwrap())
    })
}

fn records_of(scratch: &Scratch, hook: &str) -> usize {
    scratch
        .log(&[])
        .iter()
        .filter(|record| record["hook"] == hook)
        .count()
}

fn finished(scratch: &Scratch, command: &str) -> String {
    scratch.after(
        "Bash",
        json!({"command": command}),
        json!({"tool_use_id": "call_0"}),
    )
}

#[test]
fn each_call_is_recorded_once_even_if_its_id_is_used_again() {
    let scratch = installed_twice(&["--trust-codex"]);
    for command in ["ls", "ls", "pwd"] {
        twice(&scratch, ACCESS_LOGGER, &finished(&scratch, command))
            .iter()
            .for_each(Said::passes);
    }
    assert_eq!(records_of(&scratch, "access-logger"), 3);
}

#[test]
fn with_one_set_trusted_no_record_is_left_out() {
    let scratch = installed_twice(&[]);
    for _ in 0..2 {
        scratch
            .hook(ACCESS_LOGGER, "codex", finished(&scratch, "ls"))
            .passes();
    }
    assert_eq!(records_of(&scratch, "access-logger"), 2);
}

#[test]
fn both_copies_refuse_and_one_speaks_and_records() {
    let scratch = installed_twice(&["--trust-codex"]);
    for said in twice(
        &scratch,
        PROTECT_FILES,
        &scratch.before("Bash", json!({"command": "cat .env"})),
    ) {
        said.blocks(".env");
    }
    let fields = json!({"tool_name": "Bash", "tool_input": {"command": "./run"}, "tool_response": api_key()});
    let answers = twice(
        &scratch,
        OUTPUT_GUARD,
        &scratch.event("PostToolUse", fields),
    );
    assert!(
        answers
            .iter()
            .all(|said| said.code == 2 && !said.err.trim().is_empty())
    );
    assert_eq!(
        answers
            .iter()
            .filter(|said| said.err.contains("redacted API_KEY"))
            .count(),
        1
    );
    assert_eq!(
        [
            records_of(&scratch, "protect-files"),
            records_of(&scratch, "output-guard")
        ],
        [1, 1]
    );
}

#[test]
fn a_gate_runs_once_and_still_holds() {
    let scratch = installed_twice(&["--trust-codex"]);
    scratch.write(PERSONAL, GATE);
    scratch.write("a.txt", "changed\n");
    let write = scratch.after(
        "Write",
        json!({"file_path": "a.txt", "content": ""}),
        json!({"agent_id": "a1"}),
    );
    scratch.hook(ACCESS_LOGGER, "codex", write).passes();
    let answers = twice(
        &scratch,
        TEAMMATE_IDLE,
        &scratch.event("SubagentStop", json!({"agent_id": "a1"})),
    );
    assert_eq!(
        answers
            .iter()
            .filter(|said| said.code == 2 && said.err.contains("not done"))
            .count(),
        1,
        "{answers:?}"
    );
    assert_eq!(scratch.read("~/runs"), "ran\n");
}
