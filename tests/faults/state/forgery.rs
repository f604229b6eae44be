//! A signature counts only when one of this machine's keys made it, and no change goes untold.

use std::fs;

use hookward_core::journal::head::{Link, SignedHead};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Signer;
use serde_json::{Value, json};

use super::{guarded, state};
use crate::support::{ACCESS_LOGGER, Scratch};

const SEGMENT: &str = "journal/000000000001.jsonl";

fn record_call(scratch: &Scratch) {
    scratch
        .hook(
            ACCESS_LOGGER,
            "claude",
            scratch.after("Bash", json!({"command": "ls"}), json!({})),
        )
        .passes();
}

#[test]
fn a_strangers_key_cannot_vouch_for_a_cut() {
    let scratch = Scratch::empty();
    scratch.hookward(&["install"]).success();
    (0..5).for_each(|_| record_call(&scratch));
    scratch.start("claude").passes();
    scratch.hookward(&["log", "verify"]).success();

    let dirs = Dirs::under(scratch.home.clone());
    let text = fs::read_to_string(state(&scratch, SEGMENT)).unwrap();
    fs::write(
        state(&scratch, SEGMENT),
        text.split_inclusive('\n').skip(3).collect::<String>(),
    )
    .unwrap();
    let head = SignedHead::latest(&dirs).unwrap().unwrap().head;
    SignedHead::new(&Signer::from_seed(&[7; 32]), head, Link::default(), 4)
        .save(&dirs)
        .unwrap();

    assert!(
        scratch
            .run(&["log", "verify"])
            .out
            .contains("Records 1 to 3 were removed")
    );
    scratch.start("claude").warns("not signed by this machine");
    assert!(
        scratch
            .run(&["log", "verify"])
            .out
            .contains("Records 1 to 3 were removed")
    );
}

#[test]
fn a_damaged_or_missing_head_raises_an_alert_before_it_is_signed_over() {
    for is_removed in [false, true] {
        let scratch = guarded();
        record_call(&scratch);
        let head = state(&scratch, "journal-head.json");
        if is_removed {
            fs::remove_file(&head)
        } else {
            fs::write(&head, "{")
        }
        .unwrap();
        scratch.start("claude").warns("signed head");
        assert!(scratch.run(&["alerts"]).out.contains("critical"));
        assert_eq!(
            state(&scratch, "journal-head.json.damaged").exists(),
            !is_removed
        );
    }
}

#[test]
fn a_damaged_waiting_record_is_kept_and_reported() {
    let scratch = guarded();
    hookward_core::storage::write_cache(&state(&scratch, "journal/waiting/1-1.json"), b"{\"verd")
        .unwrap();
    record_call(&scratch);
    assert!(scratch.run(&["alerts"]).out.contains("1-1.json.damaged"));
    assert!(state(&scratch, "journal/waiting/1-1.json.damaged").exists());
}

#[test]
fn every_new_server_is_named_sooner_or_later() {
    let scratch = guarded();
    let servers: Value = (0..50)
        .map(|number| (format!("server-{number}"), json!({"command": "run"})))
        .collect();
    scratch.write(".mcp.json", &json!({"mcpServers": servers}).to_string());
    let told = scratch.start("claude").out + &scratch.start("claude").out;
    assert!(
        (0..50).all(|number| told.contains(&format!("server-{number}\\\""))),
        "{told}"
    );
    scratch.start("claude").passes();
}

#[test]
fn a_list_of_servers_that_cannot_be_read_is_reported() {
    let scratch = guarded();
    scratch.write("~/.claude.json", "\u{feff}{\"mcpServers\": {}}");
    scratch.start("claude").passes();
    scratch.write("~/.claude.json", "{\"mcpServers\": {");
    scratch
        .start("claude")
        .warns("~/.claude.json cannot be checked");
    assert!(
        scratch
            .run(&["doctor"])
            .out
            .contains("~/.claude.json cannot be checked")
    );
}

#[test]
fn the_logs_json_has_no_terminal_controls() {
    let scratch = Scratch::empty();
    let name = "a\u{9b}b\u{202e}c";
    scratch
        .hook(
            ACCESS_LOGGER,
            "claude",
            scratch.after("Read", json!({"file_path": name}), json!({})),
        )
        .passes();
    assert!(
        !scratch
            .run(&["log", "--json"])
            .out
            .contains(['\u{9b}', '\u{202e}'])
    );
    assert!(
        scratch.log(&[])[0]["paths"][0]["path"]
            .as_str()
            .unwrap()
            .ends_with(name)
    );
}
