//! The two clients: what they send, what they accept as an answer, and how their settings name our hooks.

mod answer;
pub mod compare;
mod event;
pub mod hooks;
mod notice;
mod other_tools;
mod output;
pub mod paths;
pub mod settings;
mod skills;
pub mod switches;
mod tools;

pub use answer::Answer;
pub use event::{CANARY_FLAG, Event, EventKind, Sender, ToolCall};
pub use tools::mentioned_files;

pub use crate::decision::host_id::Host;
pub use crate::decision::verdict::Output;

/// The variable that shows this process to be running in an agent's shell, if one does.
pub fn agent_shell_variable() -> Option<&'static str> {
    [
        "CLAUDECODE",
        "CLAUDE_CODE_SESSION_ID",
        "CODEX_THREAD_ID",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
    ]
    .into_iter()
    .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
