//! Questions for the person. They go to the terminal itself, so that no pipe carries a question or an answer.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use nix::sys::select::{FD_SETSIZE, FdSet, select};
use nix::sys::time::{TimeVal, TimeValLike};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};
use zeroize::Zeroizing;

/// Text that is wiped when it is dropped.
type Secret = Zeroizing<String>;

const TIMEOUT: Duration = Duration::from_secs(90);
const MAX_ANSWER: usize = 128 << 10;

pub struct Terminal(File);

/// Whether a socket or a pipe has something to read, or has ended, within that time. A failure is never input.
pub fn is_readable(source: impl AsFd, within: Duration) -> io::Result<bool> {
    let mut watched = [PollFd::new(&source, PollFlags::IN)];
    match poll(
        &mut watched,
        Some(&Timespec::try_from(within).map_err(io::Error::other)?),
    ) {
        Ok(_) => has_input(watched[0].revents()),
        Err(rustix::io::Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn has_input(events: PollFlags) -> io::Result<bool> {
    let is_ready = events.intersects(PollFlags::IN | PollFlags::HUP);
    if events.contains(PollFlags::NVAL) || events.contains(PollFlags::ERR) && !is_ready {
        return Err(io::Error::other("the stream cannot be polled"));
    }
    Ok(is_ready)
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let name = if io::stdin().is_terminal() {
            termios::ttyname(io::stdin(), [])?
        } else {
            c"/dev/tty".into()
        };
        let device = match rustix::fs::open(
            name,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        ) {
            Ok(device) => device,
            // After `su`, the device may be another user's.
            Err(_) if io::stdin().is_terminal() => rustix::io::fcntl_dupfd_cloexec(io::stdin(), 3)?,
            Err(_) => bail!("there is no terminal to ask at; run this in a terminal of your own"),
        };
        ensure!(
            (device.as_raw_fd() as usize) < FD_SETSIZE,
            "too many files are open to ask at the terminal"
        );
        Ok(Self(device.into()))
    }

    /// Whether a key is pressed within a moment. It uses `select` everywhere, since macOS cannot poll `/dev/tty`.
    fn has_key(&self) -> io::Result<bool> {
        let mut readable = FdSet::new();
        readable.insert(self.0.as_fd());
        match select(
            None,
            &mut readable,
            None,
            None,
            &mut TimeVal::milliseconds(100),
        ) {
            Ok(ready) => Ok(ready > 0),
            Err(nix::errno::Errno::EINTR) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn say(&self, text: &str) -> io::Result<()> {
        writeln!(&self.0, "{text}")
    }

    /// `None` when time runs out or the input ends. What ends the line is not part of it.
    fn line(
        &self,
        timeout: Duration,
        is_wanted: &dyn Fn() -> bool,
    ) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
        let (started, mut line, mut byte) = (
            Instant::now(),
            Zeroizing::new(Vec::with_capacity(MAX_ANSWER)),
            [0],
        );
        while started.elapsed() < timeout {
            if line.len() >= MAX_ANSWER {
                return Err(io::Error::other(format!(
                    "an answer may have {} KiB",
                    MAX_ANSWER >> 10
                )));
            }
            if !self.has_key()? {
                if is_wanted() { continue } else { break }
            }
            match ((&self.0).read(&mut byte)?, byte[0]) {
                (0, _) | (_, 0x03 | 0x04) => break,
                (_, b'\n') => return Ok(Some(line)),
                (_, 0x7f | 0x08) => while line.pop().is_some_and(|last| last & 0xc0 == 0x80) {},
                (_, 0x15) => line.clear(),
                (_, byte) => line.push(byte),
            }
        }
        Ok(None)
    }

    /// Not shown as it is typed.
    pub fn hidden(&self, question: &str) -> Result<Secret> {
        self.unseen(question, false)
    }

    /// All the lines of a paste: what is left unread would go to the shell.
    pub fn hidden_lines(&self, question: &str) -> Result<Secret> {
        self.unseen(question, true)
    }

    fn unseen(&self, question: &str, takes_more: bool) -> Result<Secret> {
        let usual = termios::tcgetattr(&self.0)?;
        let mut quiet = usual.clone();
        // Line by line, the kernel would cut a long value short, and Ctrl-C would leave the echo off.
        quiet.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
        quiet.special_codes[termios::SpecialCodeIndex::VMIN] = 1;
        termios::tcsetattr(&self.0, OptionalActions::Now, &quiet)?;
        let read = || -> Result<Secret> {
            write!(&self.0, "{question}: ")?;
            let mut answer = Zeroizing::new(String::with_capacity(2 * MAX_ANSWER));
            loop {
                let Some(line) = self.line(TIMEOUT, &|| true)? else {
                    bail!("no answer was given")
                };
                let line = str::from_utf8(&line).map_err(|_| anyhow!("that is not UTF-8 text"))?;
                answer.push_str(line);
                ensure!(answer.len() < MAX_ANSWER, "that is too long");
                if !(takes_more && self.has_key()?) {
                    let length = answer.trim_end_matches('\n').len();
                    answer.truncate(length);
                    return Ok(answer);
                }
                answer.push('\n');
            }
        };
        let answer = read();
        // The rest of a paste that was refused must not reach the shell.
        while answer.is_err()
            && self.has_key().unwrap_or(false)
            && (&self.0)
                .read(&mut *Zeroizing::new([0; 4096]))
                .is_ok_and(|length| length > 0)
        {}
        termios::tcsetattr(&self.0, OptionalActions::Now, &usual)?;
        self.say("")?;
        answer
    }

    pub fn new_password(&self, what: &str) -> Result<Secret> {
        let password = self.hidden(&format!("New {what}"))?;
        ensure!(!password.is_empty(), "the {what} is empty");
        ensure!(
            self.hidden(&format!("Repeat the {what}"))? == password,
            "the two do not match, so nothing was changed"
        );
        Ok(password)
    }

    pub fn confirms(&self, question: &str) -> Result<bool> {
        Ok(matches!(
            self.choice(&format!("{question} [y/N]"), TIMEOUT, &|| true)?
                .as_deref(),
            Some("y" | "yes")
        ))
    }

    /// In lower case. `None` for silence.
    pub fn choice(
        &self,
        question: &str,
        timeout: Duration,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<String>> {
        write!(&self.0, "{question}: ")?;
        Ok(self.line(timeout, is_wanted)?.map(|line| {
            hookward_support::text::decode(&line)
                .text
                .trim()
                .to_lowercase()
        }))
    }

    /// So that a late answer to one question is not taken for the next.
    pub fn forget_typed(&self) -> io::Result<()> {
        Ok(termios::tcflush(&self.0, QueueSelector::IFlush)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_poll_is_not_input() {
        for failure in [
            PollFlags::NVAL,
            PollFlags::ERR,
            PollFlags::NVAL | PollFlags::IN,
        ] {
            assert!(has_input(failure).is_err());
        }
        assert!(has_input(PollFlags::IN).unwrap() && has_input(PollFlags::HUP).unwrap());
        assert!(!has_input(PollFlags::empty()).unwrap());
    }
}
