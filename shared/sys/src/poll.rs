//! Waits until a pipe, a socket or a terminal can be read or written.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};

/// Tells whether the stream has something to read, or has ended, within that time. A failure never
/// counts as input.
pub fn is_readable(source: impl AsFd, within: Duration) -> io::Result<bool> {
    let mut watched = [PollFd::new(&source, PollFlags::IN)];
    let timeout = Timespec::try_from(within).map_err(io::Error::other)?;
    match poll(&mut watched, Some(&timeout)) {
        Ok(_) => has_input(watched[0].revents()),
        Err(Errno::INTR) => Ok(false),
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

/// Tells whether a short write to the stream would return at once.
pub fn is_writable(target: impl AsFd) -> bool {
    let mut watched = [PollFd::new(&target, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())) == Ok(1)
}

/// Writes all of `bytes`, also to a stream that another process has made non-blocking.
pub fn write_all(mut target: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match target.write(bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                retry_on_intr(|| poll(&mut [PollFd::new(target, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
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
