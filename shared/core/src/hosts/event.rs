//! A host's JSON as an event.

use std::path::PathBuf;

use hookward_analysis::limits::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::Output;
use super::notice::Notice;

#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub cwd: Option<PathBuf>,
    pub session: String,
    /// Empty for a session's main agent.
    pub agent: String,
    /// A teammate's name, or a subagent's type.
    pub agent_name: String,
    pub call_id: String,
    pub kind: EventKind,
    pub sender: Sender,
}

/// Who started the hook. This comes from its arguments, which neither the input nor the environment can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Host,
    /// `doctor`, with a made-up event that must leave no trace.
    Doctor,
}

#[derive(Debug)]
pub enum EventKind {
    BeforeTool(ToolCall),
    AfterTool {
        call: ToolCall,
        output: Output,
        failed: bool,
    },
    /// The results of a turn's calls, as the model is about to get them.
    AfterBatch(Vec<(ToolCall, Output)>),
    Prompt(String),
    SessionStart,
    SettingsChange,
    /// A teammate or a subagent is about to stop.
    TeammateIdle,
    Stop,
    Other,
}

#[derive(Debug)]
pub struct ToolCall {
    pub tool: String,
    pub(super) input: Value,
    /// Its paths are on another machine.
    pub(super) remote: bool,
}

#[derive(Deserialize)]
struct Payload {
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    session_id: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    teammate_name: Option<String>,
    tool_use_id: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Value>,
    tool_target_is_remote: Option<bool>,
    #[serde(default, deserialize_with = "even_if_null")]
    tool_response: Option<Value>,
    error: Option<Value>,
    prompt: Option<String>,
    tool_calls: Option<Vec<BatchItem>>,
}

#[derive(Deserialize)]
struct BatchItem {
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    tool_response: Option<Value>,
}

/// The fields that say how a fault in the rest must be answered.
#[derive(Deserialize)]
struct Heading {
    hook_event_name: String,
    #[serde(default)]
    session_id: String,
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// The argument with which `doctor` starts a hook.
pub const CANARY_FLAG: &str = "--canary";

const PROMPT_EVENT: &str = "UserPromptSubmit";

const OTHER_EVENTS: &str = "PermissionRequest SessionEnd SubagentStart TaskCreated TaskCompleted PreCompact \
    PostCompact CwdChanged InstructionsLoaded Notification Interrupt PreModelRequest PostModelRequest";

impl Event {
    /// The folder that its relative paths start from.
    pub fn folder(&self, context: &crate::policy::context::Context) -> PathBuf {
        context
            .project
            .start
            .join(self.cwd.as_deref().unwrap_or("".as_ref()))
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(Error::input(if json.trim_ascii().is_empty() {
                "the input is empty"
            } else {
                "the input is not a JSON object"
            }));
        }
        let payload = parse_payload(json).map_err(describe)?;
        let missing = |field| Error::input(format!("the event has no `{field}`"));
        let name = payload
            .hook_event_name
            .ok_or_else(|| missing("hook_event_name"))?;
        let call = || {
            Ok(ToolCall {
                tool: payload
                    .tool_name
                    .filter(|tool| !tool.is_empty())
                    .ok_or_else(|| missing("tool_name"))?,
                input: payload.tool_input.ok_or_else(|| missing("tool_input"))?,
                remote: payload.tool_target_is_remote == Some(true),
            })
        };
        let kind = match name.as_str() {
            "PreToolUse" => EventKind::BeforeTool(call()?),
            "PostToolUse" => {
                let output = Output(
                    payload
                        .tool_response
                        .ok_or_else(|| missing("tool_response"))?,
                );
                EventKind::AfterTool {
                    call: call()?,
                    output,
                    failed: false,
                }
            }
            "PostToolUseFailure" => {
                let output = Output(
                    payload
                        .error
                        .or(payload.tool_response)
                        .ok_or_else(|| missing("error"))?,
                );
                EventKind::AfterTool {
                    call: call()?,
                    output,
                    failed: true,
                }
            }
            "PostToolBatch" => {
                let items = payload.tool_calls.ok_or_else(|| missing("tool_calls"))?;
                EventKind::AfterBatch(items.into_iter().map(BatchItem::into_result).collect())
            }
            PROMPT_EVENT => EventKind::Prompt(payload.prompt.ok_or_else(|| missing("prompt"))?),
            "SessionStart" => EventKind::SessionStart,
            "ConfigChange" => EventKind::SettingsChange,
            "TeammateIdle" | "SubagentStop" => EventKind::TeammateIdle,
            "Stop" => EventKind::Stop,
            known if hookward_policy::listed(OTHER_EVENTS, known) => EventKind::Other,
            _ => return Err(Error::input("`hook_event_name` names no known event")),
        };
        let [session, agent, agent_name, call_id] = [
            payload.session_id,
            payload.agent_id,
            payload.teammate_name.or(payload.agent_type),
            payload.tool_use_id,
        ]
        .map(Option::unwrap_or_default);
        Ok(Self {
            name,
            cwd: payload.cwd,
            session,
            agent,
            agent_name,
            call_id,
            kind,
            sender: Sender::Host,
        })
    }

    /// The name and session of an event that [`Event::parse`] refused, if those two can be read.
    pub fn heading(json: &[u8]) -> Option<Self> {
        let Ok(Heading {
            hook_event_name: name,
            session_id: session,
        }) = serde_json::from_slice(json)
        else {
            return None;
        };
        let answered =
            "PostToolUse PostToolUseFailure PostToolBatch UserPromptSubmit SessionStart Stop";
        hookward_policy::listed(answered, &name).then(|| Self {
            name,
            cwd: None,
            session,
            agent: String::new(),
            agent_name: String::new(),
            call_id: String::new(),
            kind: EventKind::Other,
            sender: Sender::Host,
        })
    }

    pub fn is_prompt(&self) -> bool {
        self.name == PROMPT_EVENT
    }

    /// Whether it is a call that makes another agent of this session go on with its conversation.
    pub fn resumes_agent(&self) -> bool {
        matches!(&self.kind, EventKind::BeforeTool(call) if call.tool == "SendMessage")
    }

    /// The background task's notice that this prompt is, unless it is the person's.
    pub fn notice(&self) -> Option<Notice<'_>> {
        match &self.kind {
            EventKind::Prompt(prompt) => Notice::of(prompt),
            _ => None,
        }
    }

    pub fn is_canary(&self) -> bool {
        self.sender == Sender::Doctor
    }
}

impl ToolCall {
    pub fn new(tool: &str, input: Value) -> Self {
        Self {
            tool: tool.to_owned(),
            input,
            remote: false,
        }
    }
}

impl BatchItem {
    fn into_result(self) -> (ToolCall, Output) {
        (
            ToolCall::new(&self.tool_name, self.tool_input),
            Output(self.tool_response.unwrap_or(Value::Null)),
        )
    }
}

/// Claude Code can cut text in the middle of a UTF-16 pair, and JSON then has an escape that is no character. In a
/// result or a prompt that is harmless. In a call it stays an error, since what would run is not known.
fn parse_payload(json: &[u8]) -> serde_json::Result<Payload> {
    serde_json::from_slice(json).or_else(|error| {
        let mended: Payload = serde_json::from_slice(&without_lone_surrogates(json))?;
        if mended.hook_event_name.as_deref() == Some("PreToolUse") {
            Err(error)
        } else {
            Ok(mended)
        }
    })
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    const ESCAPE_BYTES: usize = 6;
    let mut mended = json.to_vec();
    let mut at = 0;
    while at < json.len() {
        match escaped_unit(json, at) {
            Some(0xd800..=0xdbff)
                if matches!(escaped_unit(json, at + ESCAPE_BYTES), Some(0xdc00..=0xdfff)) =>
            {
                at += 2 * ESCAPE_BYTES;
            }
            Some(0xd800..=0xdfff) => {
                mended[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                at += ESCAPE_BYTES;
            }
            _ if json[at] == b'\\' => at += 2,
            _ => at += 1,
        }
    }
    mended
}

/// The number of the `\uXXXX` escape that starts here.
fn escaped_unit(json: &[u8], at: usize) -> Option<u32> {
    let digits = json.get(at..)?.strip_prefix(br"\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| {
        Some(unit * 16 + char::from(*digit).to_digit(16)?)
    })
}

/// serde's own message can quote the input, which can hold a secret.
fn describe(error: serde_json::Error) -> Error {
    let place = format!("line {}, column {}", error.line(), error.column());
    match error.classify() {
        _ if error.to_string().starts_with("recursion limit") => {
            Error::limit("the input is nested more than 128 levels deep")
        }
        serde_json::error::Category::Eof => Error::input("the input is cut short"),
        serde_json::error::Category::Data => Error::input(format!(
            "a field of the event has the wrong type or is repeated ({place})"
        )),
        _ => Error::input(format!("the input is not valid JSON ({place})")),
    }
}
