//! Lifted files, and the file in which Claude Code saves a long output.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::policy::PERSONAL;
use crate::support::{OUTPUT_GUARD, Said, Scratch, api_key, noise};

fn with_saved(scratch: &Scratch, host: &str, tool: &str, saved: &Path) -> Said {
    let response = json!({"stdout": "start", "persistedOutputPath": saved});
    let fields =
        json!({"tool_name": tool, "tool_input": {"command": "./run"}, "tool_response": response});
    scratch.hook(OUTPUT_GUARD, host, scratch.event("PostToolUse", fields))
}

#[test]
fn a_lifted_file_shows_its_own_values_and_no_others() {
    let scratch = Scratch::with_secrets();
    scratch.write(
        PERSONAL,
        "[paths]\nexcept = [\"docs/**\", \".env.local\"]\n",
    );
    let cat = |file: &str, text: &str| {
        let input = json!({"command": format!("cat {file}")});
        let fields = json!({"tool_name": "Bash", "tool_input": input, "tool_response": text});
        scratch.hook(OUTPUT_GUARD, "claude", scratch.event("PostToolUse", fields))
    };
    let own = scratch.read(".env.local");
    cat(".env.local", &own).passes();
    let mixed = cat(".env.local", &format!("{own}{}", api_key())).json();
    assert_eq!(
        mixed["hookSpecificOutput"]["updatedToolOutput"],
        format!("{own}[hookward:redacted API_KEY]")
    );
    cat("docs/guide.md", &api_key()).warns("redacted API_KEY");
    cat("docs/guide.md", &noise(5, 32)).warns("redacted SESSION_SECRET");
    cat("README.md", &noise(5, 32)).warns("redacted SESSION_SECRET");
}

#[test]
fn a_saved_output_in_utf16_is_redacted() {
    let scratch = Scratch::with_secrets();
    let saved = scratch.path("~/saved.txt");
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    fs::write(&saved, utf16("start")).unwrap();
    with_saved(&scratch, "claude", "Bash", &saved).passes();
    assert_eq!(fs::read(&saved).unwrap(), utf16("start"));
    fs::write(&saved, utf16(&format!("start {}", api_key()))).unwrap();
    with_saved(&scratch, "claude", "Bash", &saved).warns("API_KEY");
    assert_eq!(
        scratch.read("~/saved.txt"),
        "start [hookward:redacted API_KEY]"
    );
}

#[test]
fn a_saved_output_past_the_limit_is_withheld_with_that_limit() {
    let scratch = Scratch::with_secrets();
    let saved = scratch.path("~/saved.txt");
    File::create(&saved)
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    let said = with_saved(&scratch, "claude", "Bash", &saved);
    assert_eq!(said.json()["continue"], false);
    said.warns("larger than");
    said.warns("/clear");
}

#[test]
fn a_saved_outputs_path_never_leads_to_a_secret_file_being_rewritten() {
    let scratch = Scratch::with_secrets();
    let (dotenv, link, before) = (
        scratch.path(".env"),
        scratch.path("~/saved.txt"),
        scratch.read(".env"),
    );
    symlink(&dotenv, &link).unwrap();
    with_saved(&scratch, "codex", "read_mcp_resource", &dotenv).passes();
    with_saved(&scratch, "claude", "ReadMcpResourceTool", &dotenv).passes();
    with_saved(&scratch, "claude", "Bash", &dotenv).warns("withheld");
    with_saved(&scratch, "claude", "Bash", &link).warns("withheld");
    assert_eq!(scratch.read(".env"), before);
}
