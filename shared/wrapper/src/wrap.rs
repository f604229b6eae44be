//! The wrapper: runs the shell as its child, scrubs what it prints, and ends as it does.

use std::io::IsTerminal;
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, bail};
use hookward_core::policy::context::Context;
use hookward_core::policy::pause;
use hookward_core::wrapper::confinement::Marker;
use hookward_sys::exec;
use hookward_sys::pty::Pty;
use hookward_sys::relay::{RelayedChild, Streams, WaitError};
use hookward_sys::wrapper_signals::{Caught, CaughtSignals};

use crate::gate::Gate;
use crate::invocation::Invocation;
use crate::scrub::{Scrubbers, Values};
use crate::{ADOPT_TERMINAL_FLAG, confine, end_like};

/// Runs the command, unless its output could not be scrubbed.
pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let paths = invocation.paths()?;
    if pause::until(&paths.dirs, &paths.project).is_some() {
        return Err(exec::replace_process(&mut invocation.shell_command()).into());
    }
    let host = invocation.line.host;
    let is_confined = Marker::in_force(&paths, host).is_some();
    let context = Context::load(host, paths.dirs, paths.project)?;
    let values = Arc::new(OnceLock::new());
    let read_values = || values.get_or_init(|| Values::read(&context, &invocation));

    // A confined command cannot move a secret file, and so need not wait.
    let gate = if is_confined { None } else { Gate::new()? };
    let command = match &gate {
        Some(gate) => invocation.shell_command_after(&gate.wait_command()),
        None if is_confined => confine::command(&invocation),
        None => {
            read_values();
            invocation.shell_command()
        }
    };
    let scrubbers = Scrubbers::new(invocation.program.clone(), Arc::clone(&values));
    let signals = CaughtSignals::catch()?;
    let streams = Streams::inherited()?;
    let (child, pty) = if streams.stdout.is_terminal() {
        let command = with_own_terminal(&invocation, &command);
        spawn_on_terminal(command, streams, scrubbers, signals)?
    } else {
        (spawn_on_pipes(command, streams, scrubbers, signals)?, None)
    };
    read_values();
    gate.map_or(Ok(()), Gate::open)?;

    let status = child.wait(|| false);
    drop(pty);
    match status {
        Ok(status) => Ok(end_like(status)),
        Err(WaitError::Failed(error)) => Err(error).context("its end was not seen"),
        Err(WaitError::NotWritten(error)) => Err(error).context("it ran, but its output was lost"),
        Err(WaitError::NotRead) => bail!("it ran, but nobody read its output"),
    }
}

/// The child stays in this process's group, so that a host's timeout reaches all of it.
fn spawn_on_pipes(
    command: Command,
    streams: Streams,
    scrubbers: Scrubbers,
    signals: CaughtSignals,
) -> Result<RelayedChild> {
    let child =
        RelayedChild::spawn(command, streams, scrubbers).context("its shell did not start")?;
    signals.forward_requests_to(child.id())?;
    Ok(child)
}

/// With pipes, programs would no longer see a terminal, and `/dev/tty` would not be scrubbed.
fn spawn_on_terminal(
    command: Command,
    mut streams: Streams,
    scrubbers: Scrubbers,
    signals: CaughtSignals,
) -> Result<(RelayedChild, Option<Pty>)> {
    let (pty, channel) = Pty::interpose(&mut streams).context("it cannot be given a terminal")?;
    let resize = pty.resizer()?;
    let child = RelayedChild::spawn_with_stdout(command, streams, channel, scrubbers)
        .context("its shell did not start")?;
    let id = child.id();
    signals.handle_with(move |caught| match caught {
        Caught::Resize => resize(),
        // The child has a session of its own, which no signal to this group reaches.
        Caught::Interrupt(signal) | Caught::Request(signal) => {
            let _ = id.signal_group(signal).or_else(|_| id.signal(signal));
        }
    })?;
    Ok((child, Some(pty)))
}

fn with_own_terminal(invocation: &Invocation, command: &Command) -> Command {
    let mut adopter = Command::new(&invocation.program);
    adopter.arg(ADOPT_TERMINAL_FLAG);
    adopter.arg(command.get_program()).args(command.get_args());
    adopter
}
