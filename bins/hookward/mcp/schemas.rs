//! The tools and their arguments. None takes a path, a store or a passphrase.

use anyhow::{Result, ensure};
use hookward_store::record::{Kind, Sensitivity, ValueType};
use hookward_store::{Mode, fail};
use serde_json::{Value, json};

pub const VERSION: u32 = 1;

fn tool(
    name: &str,
    description: &str,
    only_reads: bool,
    properties: Value,
    required: &[&str],
) -> Value {
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required, "additionalProperties": false},
        "annotations": {"readOnlyHint": only_reads, "destructiveHint": false, "openWorldHint": false},
    })
}

pub fn tools() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let one_of = |names: &[&str]| json!({"type": "string", "enum": names});
    let ids = |description: &str| json!({"type": "array", "items": {"type": "integer"}, "description": description});
    let (scope, kind) = (text("Such as the project's name"), one_of(Kind::NAMES));
    let trust = one_of(&[
        "agent_inferred",
        "tool_observed",
        "system_generated",
        "external_untrusted",
    ]);
    let markers = json!({"type": "array", "items": {"type": "string"}, "description": "Words, or category:value"});
    let record = json!({
        "text": text("One fact, with no secret in it"), "subject": text("What it is about"), "scope": scope, "kind": kind,
        "trust": trust, "status": one_of(&["active", "temporary", "unverified"]), "sensitivity": one_of(Sensitivity::NAMES),
        "value_type": one_of(ValueType::NAMES), "markers": markers, "ref": text("Your own name for it"),
        "session": text("The conversation whose next turn it is"), "links": ids("Related records"),
        "source": {"type": "object", "properties": {"type": {"type": "string"}, "reference": {"type": "string"}}},
        "supersedes": ids("Records that it replaces"),
    });
    let turn = json!({"type": "object", "properties": {"role": {"type": "string"}, "text": {"type": "string"}}, "required": ["role", "text"]});
    let session = json!({
        "turns": {"type": "array", "items": turn}, "session": text("A session to go on with"), "scope": scope, "kind": kind,
        "trust": trust, "markers": markers,
    });
    let query = json!({
        "query": text("A question, or some words"), "scope": scope, "kind": kind, "markers": markers, "mode": one_of(Mode::NAMES),
        "max_items": {"type": "integer", "description": "5 unless given"}, "min_score": {"type": "number"},
        "max_bytes": {"type": "integer", "description": "A budget for the text; 16384 unless given"},
        "include_deprecated": {"type": "boolean"},
    });
    json!([
        tool("schema", "Describe these tools.", true, json!({}), &[]),
        tool(
            "remember",
            "Store a fact for later sessions. A duplicate merges, and a secret is refused.",
            false,
            record,
            &["text"]
        ),
        tool(
            "remember_session",
            "Store a conversation's turns, in order.",
            false,
            session,
            &["turns"]
        ),
        tool(
            "recall",
            "Search the long-term memory. The best match comes first.",
            true,
            query,
            &[]
        ),
        tool(
            "seal",
            "Put recent records into a page. It happens by itself.",
            false,
            json!({}),
            &[]
        ),
        tool(
            "checkpoint",
            "Empty the write-ahead log. It happens by itself.",
            false,
            json!({}),
            &[]
        ),
        tool("stats", "Count the records.", true, json!({}), &[]),
        tool(
            "validate",
            "Check the store for damage.",
            true,
            json!({"deep": {"type": "boolean"}}),
            &[]
        ),
        tool(
            "rebuild_indexes",
            "Build the indexes anew from the pages.",
            false,
            json!({}),
            &[]
        ),
        tool(
            "export_markdown",
            "Write a plain store's records to a file in its folder, for the person.",
            false,
            json!({}),
            &[]
        ),
    ])
}

/// That there is such a tool, and that it takes each of the arguments.
pub fn check(name: &str, arguments: &Value) -> Result<()> {
    let tools = tools();
    let tool = tools
        .as_array()
        .into_iter()
        .flatten()
        .find(|tool| tool["name"] == name);
    let taken = &tool.ok_or_else(|| fail("unknown_tool", "there is no such tool"))?["inputSchema"]
        ["properties"];
    let given = arguments
        .as_object()
        .ok_or_else(|| fail("invalid_params", "the arguments are an object"))?;
    let names = || {
        taken
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let is_taken = |key: &String| taken.get(key).is_some() || key == "_meta";
    ensure!(
        given.keys().all(is_taken),
        fail(
            "invalid_params",
            format!("{name} takes only these arguments: {}", names())
        )
    );
    Ok(())
}
