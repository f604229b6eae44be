//! Secret values in unusual files and text.

mod files;
mod lifted;
mod limits;
mod text;

use serde_json::json;

use crate::support::{OUTPUT_GUARD, Scratch};
use crate::write_guard::write;

/// What the model gets to see of a command's output.
fn shown(scratch: &Scratch, output: &str) -> String {
    let fields =
        json!({"tool_name": "Bash", "tool_input": {"command": "./run"}, "tool_response": output});
    let said = scratch.hook(OUTPUT_GUARD, "claude", scratch.event("PostToolUse", fields));
    if said.out.is_empty() {
        said.passes();
        return output.to_owned();
    }
    said.json()["hookSpecificOutput"]["updatedToolOutput"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[track_caller]
fn assert_guarded(scratch: &Scratch, value: &str, name: &str) {
    assert_eq!(
        shown(scratch, &format!("using {value} on 3000")),
        format!("using [hookward:redacted {name}] on 3000")
    );
    write(scratch, "src/a.py", &format!("x = '{value}'")).blocks(name);
}
