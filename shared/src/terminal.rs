//! Questions for the person. They go to the terminal itself, so that no pipe carries a question or an answer.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};
use zeroize::Zeroizing;

use crate::cipher::Secret;

const PATIENCE: Duration = Duration::from_secs(90);
const LONGEST_ANSWER: usize = 128 << 10;

pub struct Terminal(File);

/// Whether there is something to read, or an end, within that time.
pub fn is_readable(source: impl std::os::fd::AsFd, within: Duration) -> io::Result<bool> {
    match poll(&mut [PollFd::new(&source, PollFlags::IN)], Timespec::try_from(within).ok().as_ref()) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let name = if io::stdin().is_terminal() { termios::ttyname(io::stdin(), [])? } else { c"/dev/tty".into() };
        let opened = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty());
        // After `su`, the device may be another user's.
        let inherited = || rustix::io::fcntl_dupfd_cloexec(io::stdin(), 3).ok().filter(|input| termios::isatty(input));
        Ok(Self(
            opened
                .ok()
                .or_else(inherited)
                .context("there is no terminal to ask at; run this in a terminal of your own")?
                .into(),
        ))
    }

    pub fn say(&self, text: &str) -> io::Result<()> {
        writeln!(&self.0, "{text}")
    }

    /// `None` when time runs out or the input ends. What ends the line is not part of it.
    fn line(&self, patience: Duration, is_wanted: &dyn Fn() -> bool) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
        let (started, mut line, mut byte) = (Instant::now(), Zeroizing::new(Vec::with_capacity(LONGEST_ANSWER)), [0]);
        while started.elapsed() < patience && line.len() < LONGEST_ANSWER {
            if !is_readable(&self.0, Duration::from_millis(100))? {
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
            let mut answer = Zeroizing::new(String::with_capacity(2 * LONGEST_ANSWER));
            loop {
                let Some(line) = self.line(PATIENCE, &|| true)? else { bail!("no answer was given") };
                let line = str::from_utf8(&line).ok().context("that is not UTF-8 text")?;
                answer.push_str(line);
                ensure!(answer.len() < LONGEST_ANSWER, "that is too long");
                if !(takes_more && is_readable(&self.0, Duration::from_millis(100))?) {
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
            && is_readable(&self.0, Duration::from_millis(100)).unwrap_or(false)
            && (&self.0).read(&mut *Zeroizing::new([0; 4096])).is_ok_and(|length| length > 0)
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
        Ok(matches!(self.choice(&format!("{question} [y/N]"), PATIENCE, &|| true)?.as_deref(), Some("y" | "yes")))
    }

    /// In lower case. `None` for silence.
    pub fn choice(&self, question: &str, patience: Duration, is_wanted: &dyn Fn() -> bool) -> Result<Option<String>> {
        write!(&self.0, "{question}: ")?;
        Ok(self.line(patience, is_wanted)?.map(|line| String::from_utf8_lossy(&line).trim().to_lowercase()))
    }

    /// So that a late answer to one question is not taken for the next.
    pub fn forget_typed(&self) -> io::Result<()> {
        Ok(termios::tcflush(&self.0, QueueSelector::IFlush)?)
    }
}
