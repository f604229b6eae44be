//! Carries one of a program's streams to the caller, through the scrubber.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use hookward_analysis::content::known::{KnownValues, Scrubber};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use super::notice::{Notice, Prefilter};

const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

/// Shared by a program's relays until each has passed on all that the program wrote. The program's end is reported
/// when `errors` closes, and so after the notice.
pub struct Draining {
    pub errors: Sender<io::Error>,
    pub notice: Arc<Notice>,
}

impl Drop for Draining {
    fn drop(&mut self) {
        self.notice.give();
    }
}

/// The caller's stream may be one that does not block.
pub(super) fn write_all(mut target: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match target.write(bytes) {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                retry_on_intr(|| poll(&mut [PollFd::new(target, PollFlags::OUT)], None))?;
            }
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

/// A reader that left is no failure; a full disk is.
fn deliver(target: &File, bytes: &[u8], draining: &Option<Arc<Draining>>) -> io::Result<()> {
    write_all(target, bytes).inspect_err(|error| {
        let told = draining
            .as_ref()
            .filter(|_| error.kind() != ErrorKind::BrokenPipe);
        let _ = told.map(|draining| draining.errors.send(error.kind().into()));
    })
}

/// Drops `draining` once all is passed on that the program wrote before it `ended`. When the caller stops reading,
/// so does this, and the program gets its SIGPIPE.
pub fn relay(
    mut source: PipeReader,
    target: File,
    known: &KnownValues,
    ended: &PipeReader,
    mut watch: Prefilter,
    draining: Arc<Draining>,
) -> io::Result<()> {
    let (mut scrubber, mut chunk, mut out) = (Scrubber::new(known), vec![0; 64 << 10], Vec::new());
    let (mut draining, mut left_at_end) = (Some(draining), None);
    let (mut is_mid_word, mut is_paused) = (false, false);
    loop {
        let mut watched = [
            PollFd::new(&source, PollFlags::IN),
            PollFd::new(ended, PollFlags::IN),
        ];
        let watched = &mut watched[..if left_at_end.is_none() { 2 } else { 1 }];
        let timeout = match left_at_end {
            Some(_) if draining.is_some() => Some(Timespec::default()),
            _ => (scrubber.is_holding() && !is_paused).then_some(PAUSE),
        };
        retry_on_intr(|| poll(watched, timeout.as_ref()))?;
        let [has_input, has_ended] =
            [0, 1].map(|at| watched.get(at).is_some_and(|it| !it.revents().is_empty()));
        if has_ended {
            left_at_end = Some(ioctl_fionread(&source)? as i64);
            continue;
        }
        if has_input {
            let length = source.read(&mut chunk)?;
            if length == 0 {
                scrubber.finish(&mut out);
                watch.passed_on(&out);
                return deliver(&target, &out, &draining);
            }
            watch.received(&chunk[..length]);
            scrubber.push(&chunk[..length], &mut out);
            left_at_end = left_at_end.map(|left| left - length as i64);
        } else {
            scrubber.pause(is_mid_word, &mut out);
        }
        (is_paused, is_mid_word) = (
            !has_input,
            out.last().map_or(is_mid_word, u8::is_ascii_alphanumeric),
        );
        watch.passed_on(&out);
        deliver(&target, &out, &draining)?;
        out.clear();
        draining.take_if(|_| left_at_end.is_some_and(|left| left < 0 || !has_input));
    }
}
