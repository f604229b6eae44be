//! Starts a job with its secrets, and waits for it.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use hookward_core::policy::context::Context;
use hookward_sys::exec;
use hookward_sys::relay::{RelayedChild, Streams, WaitError};
use hookward_sys::signal::{self, Origin};

use super::approval::Decision;
use super::job::Job;
use super::protocol::{Refusal, RefusalKind, Reply};
use super::scrub::Scrubbers;
use crate::Values;

/// The first argument that makes `hookward` call [`detach_and_exec`].
pub const DETACH: &str = "--detach-and-exec";

/// The terminal session that a program runs in.
#[derive(Clone, Copy)]
pub(super) enum Session {
    /// A session of its own. At the server's terminal it could answer the server's questions.
    New,
    /// This process's session, with its terminal.
    Inherited,
}

/// Starts the job with `values` in its environment. They are scrubbed from its output.
pub(super) fn start(
    job: &Job,
    values: &Values,
    streams: Streams,
    session: Session,
) -> Result<RelayedChild> {
    let mut command = match session {
        Session::New => {
            let mut command = exec::this_program();
            command.args([DETACH, &job.umask().to_string()]);
            command.arg(&job.program).arg(&job.argv[0]);
            command
        }
        Session::Inherited => exec::command_named(&job.program, &job.argv[0]),
    };
    command.args(&job.argv[1..]);
    job.set_folder_and_environment(&mut command, values);
    let scrubbers = Scrubbers::new(values.matcher(), streams.stderr.try_clone()?);
    RelayedChild::spawn(command, streams, scrubbers).context("the program cannot be started")
}

/// Waits for the program and its output, and returns the reply that says how it ended.
pub(super) fn wait(
    child: RelayedChild,
    should_give_up: impl Fn() -> bool,
) -> Result<Reply, Refusal> {
    let cause = match child.wait(should_give_up) {
        Ok(status) => {
            return Ok(Reply::Exited {
                code: status.code(),
                signal: signal::that_ended(status),
            });
        }
        Err(WaitError::Failed(error)) => return Err(anyhow::Error::from(error).into()),
        Err(WaitError::NotWritten(error)) => error.to_string(),
        Err(WaitError::NotRead) => "nobody reads it".to_owned(),
    };
    Err(Refusal::new(
        RefusalKind::Interrupted,
        format!("the program ran, and its output could not be written: {cause}"),
    ))
}

/// Runs the job without a server, as this process's own child and at its terminal.
pub fn run_here(context: &Context, job: &Job, values: &Values) -> Result<Reply, Refusal> {
    let selected = job.select_values(values)?;
    let decision = Decision::Allowed("run with the password");
    job.record(&context.journal(), &values.matcher(), decision)?;
    wait(start_here(job, &selected)?, || false)
}

fn start_here(job: &Job, values: &Values) -> Result<RelayedChild> {
    let child = start(job, values, Streams::inherited()?, Session::Inherited)?;
    let pid = child.id();
    signal::forward(move |signal, origin| {
        // What the terminal sends reaches the whole group by itself.
        if origin == Origin::Process {
            let _ = pid.signal(signal);
        }
    })?;
    Ok(child)
}

/// Moves this process to a new session and replaces it with a program. It returns only if that
/// fails. The `words` are the umask, the program's file and its `argv`.
///
/// The server starts each program through this, since safe code cannot run between a fork and an
/// exec.
pub fn detach_and_exec(words: impl Iterator<Item = OsString>) -> ExitCode {
    let Err(error) = try_detach_and_exec(words);
    let _ = writeln!(
        io::stderr(),
        "hookward: the program cannot be started: {error}"
    );
    ExitCode::from(126)
}

fn try_detach_and_exec(mut words: impl Iterator<Item = OsString>) -> Result<Infallible> {
    let umask = words.next().context("there is no umask")?;
    exec::set_umask(umask.to_string_lossy().parse()?);
    exec::detach_from_terminal()?;
    let program = words.next().context("there is no program")?;
    let name = words.next().context("there is no program")?;
    Err(exec::replace_process(exec::command_named(program, name).args(words)).into())
}
