//! Child processes that share this process's terminal, and run under a time limit.

use std::process::{Child, Output};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};

/// How the wait for a child ended.
#[derive(Debug)]
pub enum Waited {
    /// The child ended in time, with this output.
    Finished(Output),
    /// Its time ran out, and it was asked to terminate.
    Terminated,
    /// Its time ran out, and the signal could not be sent.
    StillRunning,
}

/// Collects a child's output, and sends it `SIGTERM` if it has not ended within `timeout`.
///
/// Unlike [`crate::process::output`], this suits a child in the caller's process group, which can
/// ask for a password and gets the person's Ctrl-C. The signal lets it clean up, as git does by
/// removing its lock files.
pub fn wait_or_terminate(child: Child, timeout: Duration) -> io::Result<Waited> {
    let id = Pid::from_child(&child);
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    if let Ok(output) = receiver.recv_timeout(timeout) {
        return output.map(Waited::Finished);
    }
    Ok(match kill_process(id, Signal::TERM) {
        Ok(()) => Waited::Terminated,
        Err(_) => Waited::StillRunning,
    })
}
