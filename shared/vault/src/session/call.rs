//! One caller's connection: hearing its request, and running its program.

use std::collections::HashSet;
use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use hookward_sys::terminal::is_readable;
use rustix::process::{Pid, Signal, kill_process_group};

use super::caller::Caller;
use super::job::Job;
use super::protocol::{self, Refusal, Reply, Request};
use super::{launch, locked};
use crate::Values;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The process groups of the programs that have not ended.
pub(super) type Running = Mutex<HashSet<Pid>>;

/// Starts the job, passes the caller's signals on, and ends it if the caller goes away.
pub(super) fn run_for(
    socket: &UnixStream,
    job: &Job,
    values: &Values,
    streams: Vec<OwnedFd>,
    running: &Running,
) -> Result<Reply, Refusal> {
    let streams = streams
        .try_into()
        .map_err(|_| Refusal::new("no_streams", "a run request brings three descriptors"))?;
    let started = launch::start(job, values, streams, true)?;
    let pid = Pid::from_child(&started.child);
    locked(running).insert(pid);
    // For a moment after its start it has no group of its own.
    let signal = |signal| {
        locked(running).contains(&pid).then(|| {
            kill_process_group(pid, signal).or_else(|_| rustix::process::kill_process(pid, signal))
        })
    };
    let _ = protocol::send_with_heartbeat(socket, &Reply::Started);
    let status = thread::scope(|scope| {
        scope.spawn(|| {
            while let Some(number) = next_signal(socket) {
                Signal::from_named_raw(number.into()).map(signal);
            }
            signal(Signal::KILL);
            locked(running).remove(&pid);
        });
        let status = started.wait(&|| !locked(running).contains(&pid));
        locked(running).remove(&pid);
        let _ = socket.shutdown(std::net::Shutdown::Read);
        status
    })?;
    Ok(Reply::Exited {
        code: status.code(),
        signal: status.signal(),
    })
}

/// The number of the next signal that the caller passes on, or `None` once it has left.
fn next_signal(mut socket: &UnixStream) -> Option<u8> {
    let mut number = [0];
    loop {
        match socket
            .set_read_timeout(Some(HEARTBEAT_INTERVAL))
            .and_then(|()| socket.read_exact(&mut number))
        {
            Ok(()) => return Some(number[0]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => protocol::send_heartbeat(socket),
            Err(_) => return None,
        }
    }
}

/// Between its request and the program's start a caller sends nothing, so anything to read is its end.
pub(super) fn has_left(socket: &UnixStream) -> bool {
    is_readable(socket, Duration::ZERO).unwrap_or(true)
}

/// Who is calling and what they want. Another user's words are not even read.
pub(super) fn hear(socket: &UnixStream) -> Result<(Caller, Request, Vec<OwnedFd>), Refusal> {
    let caller =
        Caller::of(socket).map_err(|error| Refusal::new("caller_refused", error.to_string()))?;
    socket
        .set_write_timeout(Some(REQUEST_TIMEOUT))
        .map_err(anyhow::Error::from)?;
    let (line, streams) = protocol::receive(socket, REQUEST_TIMEOUT)?;
    let unknown = |_| {
        Refusal::new(
            "unknown_verb",
            "that is no request: the verbs are run, list, lock, status and renew",
        )
    };
    Ok((
        caller,
        serde_json::from_slice(&line).map_err(unknown)?,
        streams,
    ))
}
