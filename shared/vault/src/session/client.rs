//! The caller's side of the socket.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::fs::{Mode, RawMode};
use rustix::process::Signal;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

use super::caller::Caller;
use super::protocol::{self, HEARTBEAT, Refusal, Reply, Request};
use super::signals;

/// How long a guard may be silent. It answers at once, or sends a heartbeat every second.
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the person may take at a window, which sends no heartbeat while it asks for passwords.
const WINDOW_TIMEOUT: Duration = Duration::from_secs(600);

/// The message for a guard that has gone silent, with its process id if that is known.
pub(super) fn no_answer(pid: Option<i32>) -> String {
    let by_id =
        pid.map(|pid| format!(", or end it with `kill -KILL {pid}` and unlock the vault again"));
    format!(
        "the guard has not answered for {} s. The person can resume it in its terminal (`fg` after Ctrl-Z, Ctrl-Q after Ctrl-S){}",
        ANSWER_TIMEOUT.as_secs(),
        by_id.unwrap_or_default()
    )
}

/// The next line from the guard, or `None` if it has closed the connection.
fn next_line(reader: &mut BufReader<&UnixStream>) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    match reader.read_until(b'\n', &mut line) {
        Ok(_) => Ok(line.ends_with(b"\n").then_some(line)),
        Err(error) if error.kind() == io::ErrorKind::ConnectionReset => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            match Caller::credentials(reader.get_ref()) {
                Ok((_, pid)) => bail!(no_answer(Some(pid))),
                Err(_) => bail!(no_answer(None)),
            }
        }
        Err(error) => Err(error.into()),
    }
}

/// Checks that a guard is listening, with an empty request that it refuses and does not count.
///
/// A `run` request carries the caller's streams. In a stopped guard's queue they would hold the caller's pipes open.
pub fn probe(mut socket: &UnixStream) -> Result<()> {
    socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
    // A guard that refuses this user closes early. The real request then learns why.
    let _ = socket.write_all(b"\n");
    next_line(&mut BufReader::new(socket)).map(drop)
}

/// It can only be read by setting it.
pub fn umask() -> RawMode {
    let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(umask);
    umask.as_raw_mode()
}

/// The last reply.
pub fn ask(socket: UnixStream, request: &Request) -> Result<Reply> {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let streams = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
    socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
    socket.set_write_timeout(Some(ANSWER_TIMEOUT))?;
    // A guard that refuses this user closes early, and has said why.
    let sent = protocol::send(
        &socket,
        request,
        if matches!(request, Request::Run(_)) {
            &streams
        } else {
            &[]
        },
    );
    let mut has_started = false;
    let mut reader = BufReader::new(&socket);
    loop {
        let line = match next_line(&mut reader) {
            Ok(Some(line)) => line,
            Ok(None) => break,
            Err(error) if has_started => {
                let message = format!("the program may have done part of its work: {error:#}");
                return Ok(Reply::Refused(Refusal::new("interrupted", message)));
            }
            Err(error) => return Err(error),
        };
        let has_heartbeat = line.starts_with(&[HEARTBEAT]);
        match serde_json::from_slice(&line)
            .context("the guard is another version's; lock it and unlock it again")?
        {
            Reply::Waiting => {
                socket.set_read_timeout(Some(if has_heartbeat {
                    ANSWER_TIMEOUT
                } else {
                    WINDOW_TIMEOUT
                }))?;
                writeln!(io::stderr(), "hookward: waiting for the person's approval")?;
            }
            Reply::Started => {
                has_started = true;
                // A guard from before an upgrade is silent for as long as the program runs.
                socket.set_read_timeout(has_heartbeat.then_some(ANSWER_TIMEOUT))?;
                let socket = socket.try_clone()?;
                signals::forward(move |signal, _| {
                    drop((&socket).write_all(&[signal.as_raw() as u8]))
                })?;
            }
            reply => return Ok(reply),
        }
    }
    if has_started {
        return Ok(Reply::Refused(Refusal::new(
            "interrupted",
            "the guard ended while the program ran; it may have done part of its work",
        )));
    }
    sent.and(Err(anyhow::anyhow!("the guard ended without an answer")))
}

/// Ends this process as the program ended, where that was by a signal.
pub fn exit_code(code: Option<i32>, signal: Option<i32>) -> u8 {
    // Others would leave a core file.
    if let Some(signal) = signal.filter(|signal| {
        [
            SIGINT,
            SIGTERM,
            SIGHUP,
            SIGUSR1,
            SIGUSR2,
            SIGALRM,
            Signal::KILL.as_raw(),
            Signal::PIPE.as_raw(),
        ]
        .contains(signal)
    }) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    code.unwrap_or(128 + signal.unwrap_or(0)) as u8
}
