//! Secrets that Claude Code lets no hook replace: notices, failures, early errors and withheld output.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::install::set_mode;
use crate::policy::PROJECT;
use crate::support::{
    OUTPUT_GUARD, PROTECT_FILES, Said, Scratch, api_key, github_token, noise, pem,
};

const MARKS: &str = "~/.local/state/hookward/exposures";

fn prompt_in(scratch: &Scratch, session: &str, text: &str) -> Said {
    let event = scratch.event(
        "UserPromptSubmit",
        json!({"prompt": text, "session_id": session}),
    );
    scratch.hook(PROTECT_FILES, "claude", event)
}

fn prompt(scratch: &Scratch, text: &str) -> Said {
    prompt_in(scratch, "session-1", text)
}

fn notice(line: &str) -> String {
    format!(
        "<task-notification>\n<task-id>b4u5isf3j</task-id>\n<event>{line}</event>\n</task-notification>"
    )
}

fn fail(scratch: &Scratch, session: &str, output: &str) -> Said {
    let fields = json!({"tool_name": "Bash", "tool_input": {"command": "./run"}, "error": output, "session_id": session});
    scratch.hook(
        OUTPUT_GUARD,
        "claude",
        scratch.event("PostToolUseFailure", fields),
    )
}

fn batch(scratch: &Scratch, tool: &str, input: Value, response: &str) -> Said {
    let clean =
        json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "README.md"});
    let calls = json!([clean, {"tool_name": tool, "tool_input": input, "tool_response": response}]);
    scratch.hook(
        OUTPUT_GUARD,
        "claude",
        scratch.event("PostToolBatch", json!({"tool_calls": calls})),
    )
}

#[track_caller]
fn ends_the_turn(said: &Said, words: &str) {
    assert_eq!(said.json()["continue"], false);
    said.warns(words);
}

fn only_mark(scratch: &Scratch) -> PathBuf {
    let marks: Vec<_> = fs::read_dir(scratch.path(MARKS))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(marks.len(), 1, "{marks:?}");
    marks[0].clone()
}

#[test]
fn a_monitors_line_with_a_secret_is_dropped() {
    let scratch = Scratch::with_secrets();
    let dropped = prompt(&scratch, &notice(&format!("using {}", api_key())));
    dropped.blocks("API_KEY from .env");
    assert!(!dropped.err.contains(&api_key()));
    prompt(&scratch, &notice(&github_token())).blocks("GitHub token");
    scratch.write(
        ".env.test",
        &format!("DB_PASSWORD='{}&<{}'\n", noise(80, 9), noise(81, 9)),
    );
    prompt(
        &scratch,
        &notice(&format!("{}&amp;&lt;{}", noise(80, 9), noise(81, 9))),
    )
    .blocks("DB_PASSWORD");
    prompt(&scratch, &notice("build passed")).passes();
    prompt(&scratch, "Go on.").passes();
}

#[test]
fn what_a_person_types_is_never_taken_for_a_notice() {
    let (scratch, key) = (Scratch::with_secrets(), api_key());
    for typed in [
        format!("Use {key}"),
        format!("Why {}", notice(&key)),
        format!("{} What is this?", notice(&key)),
    ] {
        prompt(&scratch, &typed).passes();
    }
}

#[test]
fn a_notice_that_cannot_be_checked_is_dropped_and_a_prompt_is_not() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "broken");
    prompt(&scratch, &notice("a line")).blocks("could not be checked");
    prompt(&scratch, "Hello").warns("was not checked");
}

#[test]
fn after_a_failed_command_the_next_prompt_is_refused_once() {
    let scratch = Scratch::with_secrets();
    fail(&scratch, "session-1", "Exit code 1\nno such file").passes();
    prompt(&scratch, "Go on.").passes();

    fail(
        &scratch,
        "session-1",
        &format!("Exit code 1\n{}", api_key()),
    )
    .warns("API_KEY from .env");
    assert!(scratch.run(&["alerts"]).out.contains("API_KEY from .env"));
    prompt_in(&scratch, "session-2", "Hello").passes();
    prompt_in(&scratch, "session-2", &notice("done")).passes();
    prompt(&scratch, &notice("done")).blocks("notice was dropped");
    let refused = prompt(&scratch, "Go on.");
    for words in ["API_KEY from .env", "/clear", "send your prompt again"] {
        refused.blocks(words);
    }
    prompt(&scratch, &notice("done")).blocks("notice was dropped");
    fs::remove_file(scratch.path(".env")).unwrap();
    assert!(!refused.err.contains(&api_key()) && !scratch.has_on_disk(&api_key()));
    prompt(&scratch, "Go on.").passes();
    prompt(&scratch, &notice("done")).passes();
}

#[test]
fn a_subagent_that_holds_a_secret_is_not_resumed() {
    let scratch = Scratch::with_secrets();
    let message = scratch.before(
        "SendMessage",
        json!({"to": "a933d5088b28bfcdd", "message": "Go on."}),
    );
    scratch
        .hook(PROTECT_FILES, "claude", message.clone())
        .passes();
    fail(&scratch, "session-1", &api_key()).warns("API_KEY");
    scratch
        .hook(PROTECT_FILES, "claude", message.clone())
        .blocks("API_KEY");
    prompt(&scratch, "Go on.").blocks("API_KEY");
    prompt(&scratch, "Go on.").passes();
    scratch.hook(PROTECT_FILES, "claude", message).passes();
}

#[test]
fn a_batch_with_a_secret_ends_the_turn() {
    let scratch = Scratch::with_secrets();
    let said = batch(
        &scratch,
        "Bash",
        json!({"command": "./run"}),
        &format!("Exit code 1\n{}", api_key()),
    );
    ends_the_turn(&said, "API_KEY from .env");
    prompt(&scratch, "Go on.").blocks("API_KEY from .env");
}

#[test]
fn a_batch_of_redacted_results_goes_on() {
    let (scratch, value) = (Scratch::with_secrets(), noise(82, 32));
    let shapes = [
        scratch.read(".env"),
        pem("PRIVATE KEY", 83),
        format!("password = \"{value}\"\n{{\"client_secret\": \"{value}\"}}\napi_token: {value}"),
        format!(
            "Authorization: Bearer {value}\nhttps://dev:{value}@host.invalid/\n{}",
            github_token()
        ),
    ];
    for text in shapes {
        let fields =
            json!({"tool_name": "Bash", "tool_input": {"command": "./run"}, "tool_response": text});
        let answer = scratch
            .hook(OUTPUT_GUARD, "claude", scratch.event("PostToolUse", fields))
            .json();
        let redacted = answer["hookSpecificOutput"]["updatedToolOutput"]
            .as_str()
            .unwrap();
        batch(&scratch, "Bash", json!({"command": "./run"}), redacted).passes();
    }
    prompt(&scratch, "Go on.").passes();
}

#[test]
fn a_workflow_may_not_take_a_secret_file_for_its_script() {
    let scratch = Scratch::with_secrets();
    let before = |path| {
        scratch.hook(
            PROTECT_FILES,
            "claude",
            scratch.before("Workflow", json!({"scriptPath": path})),
        )
    };
    before(".env").blocks(".env");
    before("notes.txt").blocks(".env");
    before("src/env.ts").passes();

    let error = |line: &str| {
        format!("<tool_use_error>Invalid workflow script: (2:9)\n\n{line}\n ^</tool_use_error>")
    };
    batch(
        &scratch,
        "Workflow",
        json!({"scriptPath": "src/main.rs"}),
        &error("    // TODO: serve"),
    )
    .passes();
    batch(
        &scratch,
        "Workflow",
        json!({"scriptPath": ".env"}),
        "Hookward blocked this call",
    )
    .passes();
    let cut_short = error(&api_key()[..20]);
    ends_the_turn(
        &batch(
            &scratch,
            "Workflow",
            json!({"scriptPath": "notes.txt"}),
            &cut_short,
        ),
        "a line of .env",
    );
}

#[test]
fn withheld_output_holds_back_the_next_prompt() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "broken");
    ends_the_turn(
        &scratch.hook(
            OUTPUT_GUARD,
            "claude",
            scratch.after("Bash", json!({}), json!({})),
        ),
        "/clear",
    );
    prompt(&scratch, "Go on.").blocks("not checked for secrets");
    assert_eq!(prompt(&scratch, "Go on.").code, 0);

    let mut cut_short = scratch.command(OUTPUT_GUARD);
    cut_short
        .env("CLAUDE_CODE_SESSION_ID", "session-2")
        .write_stdin("{\"hook_ev")
        .assert()
        .success();
    prompt_in(&scratch, "session-2", "Go on.").blocks("not checked for secrets");
}

#[test]
fn a_pause_lets_the_conversation_go_on() {
    let scratch = Scratch::with_secrets();
    fail(&scratch, "session-1", &api_key()).warns("API_KEY");
    assert_eq!(
        scratch.at_terminal(&["pause", "--for", "5m"], "y\n").code,
        0
    );
    assert_eq!(prompt(&scratch, &notice(&api_key())).code, 0);
    prompt(&scratch, "Go on.").passes();
    batch(&scratch, "Bash", json!({}), &api_key()).passes();
}

#[test]
fn a_session_id_is_no_path() {
    let scratch = Scratch::with_secrets();
    let session = "../../../../planted";
    fail(&scratch, session, &api_key()).warns("API_KEY");
    assert!(!only_mark(&scratch).to_str().unwrap().contains("planted"));
    prompt_in(&scratch, session, "Go on.").blocks("API_KEY");
}

#[test]
fn a_damaged_mark_refuses_one_prompt_and_no_more() {
    let scratch = Scratch::with_secrets();
    let damages: [fn(&PathBuf); 3] = [
        |mark| fs::write(mark, "").unwrap(),
        |mark| fs::write(mark, b"{\"format\": \xff").unwrap(),
        |mark| {
            fs::remove_file(mark)
                .and_then(|()| fs::create_dir_all(mark.join("inner")))
                .unwrap()
        },
    ];
    for damage in damages {
        fail(&scratch, "session-1", &api_key()).warns("API_KEY");
        damage(&only_mark(&scratch));
        prompt(&scratch, "Go on.").blocks("holds a secret");
        prompt(&scratch, "Go on.").passes();
    }
}

#[test]
fn a_mark_that_cannot_be_changed_stops_no_prompt() {
    let scratch = Scratch::with_secrets();
    fail(&scratch, "session-1", &api_key()).warns("API_KEY");
    set_mode(&scratch, MARKS, 0o500);
    let event = scratch.event("UserPromptSubmit", json!({"prompt": "Go on."}));
    let said = Said::from(
        scratch
            .unprivileged(PROTECT_FILES)
            .write_stdin(event)
            .output()
            .unwrap(),
    );
    set_mode(&scratch, MARKS, 0o700);
    said.warns("API_KEY");
}

#[test]
fn a_stored_mark_is_still_read() {
    let scratch = Scratch::with_secrets();
    fail(&scratch, "session-1", &api_key()).warns("API_KEY");
    fs::write(
        only_mark(&scratch),
        include_str!("../../formats/exposure-v1.json"),
    )
    .unwrap();
    prompt(&scratch, "Go on.").blocks("SAMPLE_KEY from .env");
}
