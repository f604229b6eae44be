//! The one alert for each known value that was in a call's output.

use serde_json::{Value, json};

use crate::support::{ACCESS_LOGGER, OUTPUT_GUARD, Scratch, api_key, github_token};

fn finish(scratch: &Scratch, hook: &str, event: &str, command: &str, output: &str) {
    let fields = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output, "error": output});
    assert_eq!(
        scratch
            .hook(hook, "claude", scratch.event(event, fields))
            .code,
        0
    );
}

fn unread(scratch: &Scratch) -> Vec<Value> {
    let report = scratch.run(&["alerts", "--json"]).json();
    report["alerts"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_one(scratch: &Scratch, severity: &str, words: [&str; 3]) {
    let alerts = unread(scratch);
    assert!(
        alerts.len() == 1 && alerts[0]["severity"] == severity,
        "{alerts:?}"
    );
    let message = alerts[0]["message"].as_str().unwrap();
    assert!(words.iter().all(|part| message.contains(part)), "{message}");
    assert!(!message.contains(&api_key()));
}

#[test]
fn a_secret_has_one_alert_which_says_whether_to_rotate_it() {
    let scratch = Scratch::with_secrets();
    finish(
        &scratch,
        OUTPUT_GUARD,
        "PostToolUse",
        "make",
        &github_token(),
    );
    finish(
        &scratch,
        ACCESS_LOGGER,
        "PostToolUse",
        "make",
        "[hookward:redacted OTHER]",
    );
    assert!(unread(&scratch).is_empty());

    let placeholder = "[hookward:redacted API_KEY]";
    finish(
        &scratch,
        ACCESS_LOGGER,
        "PostToolUse",
        "npm start",
        placeholder,
    );
    finish(&scratch, OUTPUT_GUARD, "PostToolUse", "make", &api_key());
    assert_one(
        &scratch,
        "info",
        ["API_KEY from .env", "npm start", "no need to rotate"],
    );
    assert_eq!(unread(&scratch)[0]["count"], 2);
    scratch.at_terminal(&["alerts", "dismiss"], "");
    finish(&scratch, OUTPUT_GUARD, "PostToolUse", "make", &api_key());
    assert!(unread(&scratch).is_empty());

    finish(
        &scratch,
        OUTPUT_GUARD,
        "PostToolUseFailure",
        "npm test",
        &api_key(),
    );
    finish(&scratch, OUTPUT_GUARD, "PostToolUse", "make", &api_key());
    assert_one(
        &scratch,
        "critical",
        ["API_KEY from .env", "npm test", ": rotate it"],
    );
}
