//! shell-guard: runs an agent's shell command with its output scrubbed, and perhaps confined. The
//! Rust API is internal.
//!
//! One program has several roles, which its first argument selects. As a hook, it gets the host to
//! start each command through the `enter` script. That script starts it again as the wrapper:
//!
//! ```text
//! host -> shell -> enter -> wrapper (scrubs) -> [confiner ->] shell -> the agent's command
//! ```
//!
//! The wrapper holds the secret values, so it stays outside the confinement.

mod confine;
mod drain;
mod gate;
mod hook;
mod invocation;
mod scrub;
mod wrap;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use hookward_core::wrapper::enter::{ENTER_FLAG, ENTER_PARENT_FLAG, PROBE_FLAG};
use hookward_support::text::printable;
use hookward_sys::{exec, pty, signal};
use invocation::Invocation;

/// Sets up the confinement, and runs the shell in it.
const CONFINE_FLAG: &str = "--confine";
/// Goes on scrubbing for a process that a command left in the background.
const DRAIN_FLAG: &str = "--drain";
/// Makes its stdout the controlling terminal, and becomes the program that follows.
const ADOPT_TERMINAL_FLAG: &str = "--adopt-terminal";

/// The status with which a shell reports a command that could not be run.
const CANNOT_RUN: u8 = 126;

/// Runs the program in the role that its arguments ask for.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    let [program, flag, rest @ ..] = &arguments[..] else {
        return hook::SHELL_GUARD.main();
    };
    let outcome = match flag.to_str() {
        Some(ENTER_FLAG) => Invocation::parse(program, rest).and_then(wrap::run),
        Some(ENTER_PARENT_FLAG) => Invocation::of_parent(program).and_then(wrap::run),
        Some(CONFINE_FLAG) => Invocation::parse(program, rest).and_then(confine::run),
        Some(DRAIN_FLAG) => drain::run(),
        Some(ADOPT_TERMINAL_FLAG) => adopt_terminal(rest),
        Some(PROBE_FLAG) => return confine::probe(rest),
        _ => return hook::SHELL_GUARD.main(),
    };
    outcome.unwrap_or_else(|error| {
        let message = printable(&format!("{error:#}"));
        eprintln!("Hookward could not run this command: {message}");
        CANNOT_RUN.into()
    })
}

fn adopt_terminal(words: &[OsString]) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().context("no program was named")?;
    pty::adopt_stdout_as_terminal().context("it cannot be given a terminal")?;
    Err(exec::replace_process(Command::new(program).args(arguments)).into())
}

/// Ends this process in the way that its child ended.
fn end_like(status: ExitStatus) -> ExitCode {
    signal::exit_code_or_die(status.code(), signal::that_ended(status)).into()
}
