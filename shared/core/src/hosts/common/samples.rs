//! Writes made-up events in the common format.

use std::path::Path;

use serde_json::{Value, json};

use crate::hosts::hooks::HookSpec;
use crate::hosts::setup::Sample;

/// Returns the input that a host would give this hook for the sample.
pub fn input(hook: &HookSpec, sample: &Sample, session: &str, cwd: &Path) -> Value {
    let mut input = match sample {
        Sample::Command(command) => shell_call(command),
        Sample::Prompt(prompt) => json!({"prompt": prompt}),
        Sample::Output(text) => match hook.event {
            "PostToolBatch" => json!({"tool_calls": [finished_call("tool_response", text)]}),
            "PostToolUseFailure" => finished_call("error", text),
            _ => finished_call("tool_response", text),
        },
        Sample::Empty => json!({}),
    };
    input["hook_event_name"] = hook.event.into();
    input["session_id"] = session.into();
    input["cwd"] = cwd.to_string_lossy().into();
    input
}

fn shell_call(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}})
}

fn finished_call(output_field: &str, output: &str) -> Value {
    let mut call = shell_call("true");
    call[output_field] = output.into();
    call
}
