//! Starts a job on the caller's streams.

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::{Mode, fstat};

use super::job::Job;
use super::notice::Notice;
use super::protocol::Refusal;
use super::relay::{Draining, relay};
use crate::Values;

/// The first argument with which `hookward` only detaches itself and becomes the program.
pub const DETACH: &str = "--detach-and-exec";

pub struct Started {
    pub child: Child,
    /// Closing it tells the relays that the program has ended.
    alive: PipeWriter,
    /// Closed once they have passed on all that it wrote, or said why they cannot.
    drained: mpsc::Receiver<io::Error>,
}

/// `detached`, it gets a session of its own: at the guard's terminal it could answer the guard's questions.
pub fn start(
    job: &Job,
    values: &Values,
    [stdin, stdout, stderr]: [OwnedFd; 3],
    detached: bool,
) -> Result<Started> {
    let mut command = if detached {
        // By this name it is found after an upgrade has replaced the file, too.
        let mut command = Command::new("/proc/self/exe");
        command
            .args([DETACH, &job.umask().to_string()])
            .arg(&job.program)
            .args(&job.argv);
        command
    } else {
        let mut command = Command::new(&job.program);
        command.arg0(&job.argv[0]).args(&job.argv[1..]);
        command
    };
    job.prepare(&mut command, values);
    let ((ended, alive), (errors, drained), known) =
        (io::pipe()?, mpsc::channel(), Arc::new(values.matcher()));
    let notice = Arc::new(Notice::new(stderr.try_clone()?.into()));
    let draining = Arc::new(Draining {
        errors,
        notice: notice.clone(),
    });
    let pipe_to = |target: OwnedFd| -> io::Result<PipeWriter> {
        let ((reader, writer), known, ended, draining) = (
            io::pipe()?,
            known.clone(),
            ended.try_clone()?,
            draining.clone(),
        );
        let watch = notice.prefilter(&target)?;
        thread::Builder::new()
            .spawn(move || relay(reader, target.into(), &known, &ended, watch, draining))?;
        Ok(writer)
    };
    // Through one pipe, what goes to one file stays in order.
    let is_one_file = fstat(&stdout).map(|file| (file.st_dev, file.st_ino))?
        == fstat(&stderr).map(|file| (file.st_dev, file.st_ino))?;
    let out = pipe_to(stdout)?;
    let err = if is_one_file {
        out.try_clone()?
    } else {
        pipe_to(stderr)?
    };
    let child = command
        .stdin(stdin)
        .stdout(out)
        .stderr(err)
        .spawn()
        .context("the program cannot be started")?;
    Ok(Started {
        child,
        alive,
        drained,
    })
}

impl Started {
    /// Does not wait for what the program left running in the background, nor for a reader that `is_given_up`.
    pub fn wait(mut self, is_given_up: &dyn Fn() -> bool) -> Result<ExitStatus, Refusal> {
        let status = self.child.wait().map_err(anyhow::Error::from)?;
        drop(self.alive);
        let lost = loop {
            match self.drained.recv_timeout(Duration::from_millis(100)) {
                Ok(error) => break error.to_string(),
                Err(RecvTimeoutError::Disconnected) => return Ok(status),
                Err(RecvTimeoutError::Timeout) if is_given_up() => break "nobody reads it".into(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        Err(Refusal::new(
            "interrupted",
            format!("the program ran, and its output could not be written: {lost}"),
        ))
    }
}

/// The other half of [`start`], since safe code cannot run between a fork and an exec. Returns only if it fails.
pub fn detach_and_exec(mut words: impl Iterator<Item = OsString>) -> ExitCode {
    let mut become_program = || -> Result<()> {
        let umask = words
            .next()
            .context("there is no umask")?
            .to_string_lossy()
            .parse()?;
        rustix::process::setsid()?;
        rustix::process::umask(Mode::from_raw_mode(umask));
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        let (program, name) = words
            .next()
            .zip(words.next())
            .context("there is no program")?;
        Err(Command::new(program)
            .arg0(name)
            .args(&mut words)
            .exec()
            .into())
    };
    let _ = become_program().map_err(|error| {
        writeln!(
            io::stderr(),
            "hookward: the program cannot be started: {error}"
        )
    });
    ExitCode::from(126)
}
