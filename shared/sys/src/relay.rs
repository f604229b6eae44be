//! Runs a child whose stdout and stderr pass through a filter on their way to other streams.
//!
//! Each stream has a pipe and a thread that relays it. The threads outlive the child for as long as
//! a process that it left in the background holds a pipe open, but [`RelayedChild::wait`] waits
//! only for what was written before the child ended.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use crate::fs::FileStatus;
use crate::signal::ProcessId;

const CHUNK_BYTES: usize = 64 << 10;
/// How long a stream must be silent before its filter is told of a pause.
const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};
/// How often [`RelayedChild::wait`] asks whether to give up.
const GIVE_UP_INTERVAL: Duration = Duration::from_millis(100);

/// Rewrites one stream as it arrives. Each method is given an empty `output` to add to.
pub trait Filter {
    /// Takes the next piece of the stream. The filter may hold part of it back.
    fn push(&mut self, input: &[u8], output: &mut Vec<u8>);
    /// Tells whether the filter holds input back.
    fn is_holding(&self) -> bool;
    /// Releases what need not be held while the stream is silent, such as a prompt.
    fn pause(&mut self, output: &mut Vec<u8>);
    /// Releases the rest, since the stream has ended.
    fn finish(&mut self, output: &mut Vec<u8>);
}

/// Makes the filters for one child. It is dropped when the last of the child's pipes is closed.
pub trait Filters: Send + Sync + 'static {
    /// Returns the filter for the stream that goes to `destination`.
    fn filter_for(&self, destination: Destination) -> impl Filter;
    /// Runs once all that the child wrote has been passed on, and before its end is reported.
    fn on_drained(&self);
}

/// What kind of file a filtered stream goes to.
#[derive(Clone, Copy)]
pub struct Destination {
    /// It is the same file as stderr.
    pub is_stderr: bool,
    /// It is a character device, such as a terminal or `/dev/null`.
    pub is_device: bool,
}

/// The streams that a child reads from and that its filtered output goes to.
pub struct Streams {
    pub stdin: File,
    pub stdout: File,
    pub stderr: File,
}

impl Streams {
    /// Returns duplicates of this process's own streams.
    pub fn inherited() -> io::Result<Self> {
        Ok(Self {
            stdin: io::stdin().as_fd().try_clone_to_owned()?.into(),
            stdout: io::stdout().as_fd().try_clone_to_owned()?.into(),
            stderr: io::stderr().as_fd().try_clone_to_owned()?.into(),
        })
    }
}

/// Why [`RelayedChild::wait`] has no exit status to report.
#[derive(Debug)]
pub enum WaitError {
    /// Waiting for the child failed.
    Failed(io::Error),
    /// The child ran, and its output could not be written.
    NotWritten(io::Error),
    /// The child ran, and the caller gave up before its output was read.
    NotRead,
}

/// A running child whose output is being relayed.
pub struct RelayedChild {
    child: Child,
    /// Closing this pipe tells the relays that the child has ended.
    running: PipeWriter,
    /// The relays' write errors. The channel closes when they have passed on all the child's
    /// output.
    errors: Receiver<io::Error>,
}

impl RelayedChild {
    /// Starts the relays and then the command.
    pub fn spawn(
        mut command: Command,
        streams: Streams,
        filters: impl Filters,
    ) -> io::Result<Self> {
        let (child_ended, running) = io::pipe()?;
        let (sender, errors) = mpsc::channel();
        let draining = Arc::new(Draining {
            errors: sender,
            filters: Arc::new(filters),
        });
        let stderr_id = streams.stderr.metadata()?.id();
        let start = |target: File| {
            let metadata = target.metadata()?;
            let destination = Destination {
                is_stderr: metadata.id() == stderr_id,
                is_device: metadata.file_type().is_char_device(),
            };
            Relay::start(target, destination, &child_ended, &draining)
        };
        // What goes to one file stays in order only through one pipe.
        let is_one_file = streams.stdout.metadata()?.id() == stderr_id;
        let stdout = start(streams.stdout)?;
        let stderr = if is_one_file {
            stdout.try_clone()?
        } else {
            start(streams.stderr)?
        };
        command.stdin(streams.stdin).stdout(stdout).stderr(stderr);
        Ok(Self {
            child: command.spawn()?,
            running,
            errors,
        })
    }

    /// Returns the child's process id.
    pub fn id(&self) -> ProcessId {
        ProcessId::of(&self.child)
    }

    /// Waits for the child to end, and then for its output to be written. The second wait lasts
    /// until `should_give_up` returns true.
    pub fn wait(mut self, should_give_up: impl Fn() -> bool) -> Result<ExitStatus, WaitError> {
        let status = self.child.wait().map_err(WaitError::Failed)?;
        drop(self.running);
        loop {
            match self.errors.recv_timeout(GIVE_UP_INTERVAL) {
                Ok(error) => return Err(WaitError::NotWritten(error)),
                Err(RecvTimeoutError::Disconnected) => return Ok(status),
                Err(RecvTimeoutError::Timeout) if should_give_up() => {
                    return Err(WaitError::NotRead);
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

/// Each of a child's relays holds a share of this until it has passed on all that the child wrote.
struct Draining<F: Filters> {
    errors: Sender<io::Error>,
    filters: Arc<F>,
}

impl<F: Filters> Drop for Draining<F> {
    fn drop(&mut self) {
        // The channel closes after this, and only then does `wait` return.
        self.filters.on_drained();
    }
}

/// What a relay woke up for.
#[derive(PartialEq)]
enum Event {
    Input,
    Silence,
    ChildEnded,
}

/// Carries one of the child's streams from its pipe to its target.
struct Relay<F: Filters> {
    draining: Option<Arc<Draining<F>>>,
    source: PipeReader,
    target: File,
    child_ended: PipeReader,
    /// Once the child has ended, how many of the bytes then in the pipe are still unread.
    backlog: Option<i64>,
}

impl<F: Filters> Relay<F> {
    /// Starts a thread that relays to `target`, and returns the end of its pipe for the child.
    fn start(
        target: File,
        destination: Destination,
        child_ended: &PipeReader,
        draining: &Arc<Draining<F>>,
    ) -> io::Result<PipeWriter> {
        let (source, writer) = io::pipe()?;
        let filters = Arc::clone(&draining.filters);
        let relay = Self {
            draining: Some(Arc::clone(draining)),
            source,
            target,
            child_ended: child_ended.try_clone()?,
            backlog: None,
        };
        thread::Builder::new().spawn(move || relay.run(filters.filter_for(destination)))?;
        Ok(writer)
    }

    /// Relays until the pipe is closed. When the target's reader leaves, this closes the pipe, and
    /// the child gets its SIGPIPE.
    fn run(mut self, mut filter: impl Filter) -> io::Result<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        let mut output = Vec::new();
        let mut is_paused = false;
        loop {
            let timeout = if self.backlog.is_some() && self.draining.is_some() {
                Some(Timespec::default())
            } else if filter.is_holding() && !is_paused {
                Some(PAUSE)
            } else {
                None
            };
            let event = self.next_event(timeout)?;
            match event {
                Event::ChildEnded => {
                    self.backlog = Some(ioctl_fionread(&self.source)? as i64);
                    continue;
                }
                Event::Silence => filter.pause(&mut output),
                Event::Input => {
                    let length = self.source.read(&mut chunk)?;
                    if length == 0 {
                        filter.finish(&mut output);
                        return self.write(&output);
                    }
                    filter.push(&chunk[..length], &mut output);
                    self.backlog = self.backlog.map(|unread| unread - length as i64);
                }
            }
            is_paused = event == Event::Silence;
            self.write(&output)?;
            output.clear();
            // Anything beyond the backlog comes from a process in the background.
            if self.backlog.is_some_and(|unread| unread < 0 || is_paused) {
                self.draining = None;
            }
        }
    }

    fn next_event(&self, timeout: Option<Timespec>) -> io::Result<Event> {
        let mut watched = [
            PollFd::new(&self.source, PollFlags::IN),
            PollFd::new(&self.child_ended, PollFlags::IN),
        ];
        // A closed pipe stays readable, so the child's end is watched only until it is seen.
        let count = if self.backlog.is_none() { 2 } else { 1 };
        retry_on_intr(|| poll(&mut watched[..count], timeout.as_ref()))?;
        let [has_input, has_ended] = watched.map(|stream| !stream.revents().is_empty());
        Ok(if has_ended {
            Event::ChildEnded
        } else if has_input {
            Event::Input
        } else {
            Event::Silence
        })
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let written = crate::poll::write_all(&self.target, bytes);
        // A reader that left is no failure to report; a full disk is.
        if let (Err(error), Some(draining)) = (&written, &self.draining)
            && error.kind() != ErrorKind::BrokenPipe
        {
            let _ = draining.errors.send(error.kind().into());
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Uppercase;

    impl Filters for Uppercase {
        fn filter_for(&self, _: Destination) -> impl Filter {
            Uppercase
        }
        fn on_drained(&self) {}
    }

    impl Filter for Uppercase {
        fn push(&mut self, input: &[u8], output: &mut Vec<u8>) {
            output.extend(input.to_ascii_uppercase());
        }
        fn is_holding(&self) -> bool {
            false
        }
        fn pause(&mut self, _: &mut Vec<u8>) {}
        fn finish(&mut self, _: &mut Vec<u8>) {}
    }

    #[test]
    fn both_streams_reach_one_file_filtered_and_in_order() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let streams = Streams {
            stdin: tempfile::tempfile().unwrap(),
            stdout: log.as_file().try_clone().unwrap(),
            stderr: log.as_file().try_clone().unwrap(),
        };
        let mut command = Command::new("sh");
        command.args(["-c", "echo a; echo b >&2; printf c; exit 3"]);
        let child = RelayedChild::spawn(command, streams, Uppercase).unwrap();
        assert_eq!(child.wait(|| false).unwrap().code(), Some(3));
        assert_eq!(std::fs::read(log.path()).unwrap(), b"A\nB\nC");
    }
}
