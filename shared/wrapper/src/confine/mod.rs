//! Runs a command where secret files are masked, and the guards' own files cannot be changed.

mod excludes;
mod grants;
mod hint;
mod masks;
mod probe;
mod read_only;
mod tracked;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow};
use grants::Grants;
use hookward_core::policy::context::Context;
use hookward_support::text::shell_quoted;
use hookward_sys::mounts::Namespace;
use hookward_sys::process;
use hookward_sys::signal::ProcessId;
use hookward_sys::wrapper_signals::CaughtSignals;
use masks::Masks;
pub use masks::refresh_caches;
pub use probe::probe;

use crate::invocation::Invocation;
use crate::{CONFINE_FLAG, end_like};

/// Returns the command that the wrapper starts where commands are confined.
pub fn command(invocation: &Invocation) -> Command {
    let command_line = invocation.agent_command();
    if !command_line.is_some_and(|line| grants::is_own_command(&line)) {
        return invocation.again_as(CONFINE_FLAG);
    }
    // An earlier command may have put another `hookward` on the PATH.
    let installed = invocation.program.with_file_name("hookward");
    let installed = shell_quoted(&installed.to_string_lossy());
    invocation.shell_command_after(&format!("hookward() {{ {installed} \"$@\"; }}"))
}

/// Confines this process, runs the shell as its child, and ends as that does.
pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let namespace = Namespace::enter().map_err(|error| anyhow!(probe::refusal(&error)))?;
    let paths = invocation.paths()?;
    let context = Context::load(invocation.line.host, paths.dirs, paths.project)?;
    let cwd = env::current_dir().context("its folder is gone")?;
    let command_line = invocation.agent_command().unwrap_or_default();

    let grants = Grants::of(&context, &command_line, &cwd);
    let masks = Masks::plan(&context, &grants, &cwd)?;
    let mut mounts = read_only::plan(&context, &invocation.program)?;
    mounts.extend(masks.mounts);
    // The folder that the mounts are prepared in is left looking empty, as the keys' must.
    let keys = context.dirs.keys_dir();
    let opened = namespace
        .apply(&keys, &mounts)
        .context("it cannot be confined, and `hookward doctor` says more")?;
    // This process has read the real files, and the command must not read its memory.
    process::harden()?;

    let signals = CaughtSignals::catch()?;
    let mut shell = invocation.shell_command();
    let mut child = shell.spawn().context("its shell did not start")?;
    signals.forward_requests_to(ProcessId::of(&child))?;
    let status = child.wait()?;
    let opened = opened.into_paths();
    if status.code().is_some_and(|code| code != 0) {
        eprint!(
            "{}",
            hint::after_failure(&context, &command_line, &cwd, &masks.hidden, opened)
        );
    }
    Ok(end_like(status))
}
