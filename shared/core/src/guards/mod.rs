//! The guards. Each takes an event to a verdict, and each hook program runs one of them.

pub mod access;
mod describe;
mod drafts;
pub(crate) mod exposure;
pub mod files;
pub mod integrity;
pub mod output;
pub mod prompts;
pub mod resolve;
mod rotation;
mod steering;
pub mod teammate;
pub mod writes;

use crate::decision::Decision;
use crate::hosts::hooks::Program;
use crate::pipeline::{Hook, HookKind};

/// The hook that judges which paths and commands a call may touch.
pub const PROTECT_FILES: Hook = Hook {
    program: Program::ProtectFiles,
    kind: HookKind::Call,
    evaluate: files::evaluate,
};

/// The hook that judges what text a call may write or send.
pub const WRITE_GUARD: Hook = Hook {
    program: Program::WriteGuard,
    kind: HookKind::Call,
    evaluate: |context, event| writes::evaluate(context, event).map(Decision::from),
};

/// The hook that redacts secrets before the model sees them.
pub const OUTPUT_GUARD: Hook = Hook {
    program: Program::OutputGuard,
    kind: HookKind::Output,
    evaluate: |context, event| output::evaluate(context, event).map(Decision::from),
};

/// The hook that records each finished call.
pub const ACCESS_LOGGER: Hook = Hook {
    program: Program::AccessLogger,
    kind: HookKind::Record,
    evaluate: |context, event| Ok(access::evaluate(context, event)),
};

/// The hook that holds an agent until its work passes the checks.
pub const TEAMMATE_IDLE: Hook = Hook {
    program: Program::TeammateIdle,
    kind: HookKind::Teammate,
    evaluate: |context, event| teammate::evaluate(context, event).map(Decision::from),
};
