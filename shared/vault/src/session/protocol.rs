//! The messages: one line of JSON each. A `run` request brings stdin, stdout and stderr along as descriptors; after
//! it, each byte from the caller is a signal for the program.
//!
//! While a guard asks the person or runs the program, it sends a space now and then as a heartbeat. JSON ignores it.

use std::ffi::OsString;
use std::io::{IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 16 << 20;
pub(super) const HEARTBEAT: u8 = b' ';

/// A path, an argument or a variable, which need not be UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<OsString> for Word {
    fn from(word: OsString) -> Self {
        word.into_string()
            .map_or_else(|word| Word::Bytes(word.into_vec()), Word::Text)
    }
}

impl From<Word> for OsString {
    fn from(word: Word) -> Self {
        match word {
            Word::Text(text) => text.into(),
            Word::Bytes(bytes) => OsString::from_vec(bytes),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Each secret's name, and the variable to put it in.
    pub secrets: Vec<(String, String)>,
    pub argv: Vec<Word>,
    pub cwd: Word,
    pub env: Vec<(Word, Word)>,
    pub umask: rustix::fs::RawMode,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "lowercase")]
pub enum Request {
    Run(Run),
    List,
    Lock,
    Status,
    Renew { seconds: u64 },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    /// Seconds since 1970.
    pub started: u64,
    pub expires: u64,
    pub renewable_until: u64,
    pub secrets: usize,
    pub requests: u64,
    pub running: usize,
    pub pre_admit: bool,
    pub grants: Vec<String>,
}

/// None has room for a value.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "lowercase")]
pub enum Reply {
    /// The person is being asked.
    Waiting,
    Started,
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
    Names {
        names: Vec<String>,
    },
    Status(Status),
    Locked,
    Refused(Refusal),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub error: String,
    pub message: String,
}

impl Refusal {
    pub fn new(error: &str, message: impl Into<String>) -> Self {
        Self {
            error: error.into(),
            message: message.into(),
        }
    }

    /// As a shell would end.
    pub fn exit_code(&self) -> u8 {
        match &*self.error {
            "program_not_found" => 127,
            "cannot_execute" => 126,
            _ => 1,
        }
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::new("failed", format!("{error:#}"))
    }
}

pub fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    streams: &[BorrowedFd],
) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    ensure!(
        streams.is_empty() || control.push(SendAncillaryMessage::ScmRights(streams)),
        "too many streams"
    );
    let sent = sendmsg(
        socket,
        &[IoSlice::new(&line)],
        &mut control,
        SendFlags::empty(),
    )?;
    Ok(socket.write_all(&line[sent..])?)
}

/// Shows the caller that the guard is alive. A stopped caller gets no more, so that the last reply still has room.
pub(super) fn send_heartbeat(mut socket: &UnixStream) {
    if poll(
        &mut [PollFd::new(socket, PollFlags::OUT)],
        Some(&Timespec::default()),
    ) == Ok(1)
    {
        // A caller that has left is noticed by the next read.
        let _ = socket.write_all(&[HEARTBEAT]);
    }
}

/// Sends a reply with a heartbeat before it, which promises more of them until the next reply.
pub(super) fn send_with_heartbeat(mut socket: &UnixStream, reply: &Reply) -> Result<()> {
    socket.write_all(&[HEARTBEAT])?;
    send(socket, reply, &[])
}

/// One line, and the descriptors that came with it. The limit is for the whole line.
pub fn receive(socket: &UnixStream, timeout: Duration) -> Result<(Vec<u8>, Vec<OwnedFd>)> {
    // A program that another thread starts meanwhile must not inherit them.
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let (mut line, mut streams, mut chunk) = (Vec::new(), Vec::new(), [0; 16 << 10]);
    let deadline = Instant::now() + timeout;
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        ensure!(
            !left.is_zero(),
            "the request took more than {} s",
            timeout.as_secs()
        );
        socket.set_read_timeout(Some(left))?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let length = recvmsg(
            socket,
            &mut [IoSliceMut::new(&mut chunk)],
            &mut control,
            flags,
        )?
        .bytes;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                streams.extend(received);
            }
        }
        let end = memchr::memchr(b'\n', &chunk[..length]);
        line.extend(&chunk[..end.unwrap_or(length)]);
        ensure!(
            line.len() <= MAX_BYTES && streams.len() <= 3,
            "the request is too large"
        );
        if end.is_some() || length == 0 {
            return Ok((line, streams));
        }
    }
}
