//! Tells the caller when scrubbing has changed output that goes to a file or a pipe.
//!
//! Such output may be the model's view of the command, so it is always scrubbed. It may also be a configuration file
//! in the making, so the change must not go unnoticed.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{FileType, fstat};
use zeroize::Zeroizing;

use super::relay::write_all;

const MESSAGE: &str = "hookward: secrets in this output were replaced with placeholders, so a file or a pipe that took it \
    lacks the real values. If it needs them, keep the options of `hookward run` and redirect inside the command: \
    -- sh -c 'COMMAND > FILE'\n";

pub struct Notice {
    stderr: File,
    is_due: AtomicBool,
    is_mid_line: AtomicBool,
}

impl Notice {
    pub fn new(stderr: File) -> Self {
        Self {
            stderr,
            is_due: AtomicBool::default(),
            is_mid_line: AtomicBool::default(),
        }
    }

    pub fn prefilter(self: &Arc<Self>, target: &OwnedFd) -> io::Result<Prefilter> {
        let (target, stderr) = (fstat(target)?, fstat(&self.stderr)?);
        // A terminal shows the placeholders to the person, and `/dev/null` keeps nothing.
        let is_device = FileType::from_raw_mode(target.st_mode) == FileType::CharacterDevice;
        Ok(Prefilter {
            notice: self.clone(),
            is_kept: !is_device,
            is_stderr: (target.st_dev, target.st_ino) == (stderr.st_dev, stderr.st_ino),
            held: Some(Zeroizing::default()),
        })
    }

    /// Writes the message, if output has been changed since it was last written.
    pub fn give(&self) {
        if self.is_due.swap(false, Relaxed) {
            let start = if self.is_mid_line.swap(false, Relaxed) {
                "\n"
            } else {
                ""
            };
            // There is nowhere left to report a failure to write to stderr.
            let _ = write_all(&self.stderr, format!("{start}{MESSAGE}").as_bytes());
        }
    }
}

/// A job that the program left in the background may have had its output changed later.
impl Drop for Notice {
    fn drop(&mut self) {
        self.give();
    }
}

/// Compares what goes into one stream's scrubber with what comes out.
pub struct Prefilter {
    notice: Arc<Notice>,
    is_kept: bool,
    is_stderr: bool,
    /// The input that has not come out yet. `None` once the two have differed.
    held: Option<Zeroizing<Vec<u8>>>,
}

impl Prefilter {
    pub fn received(&mut self, input: &[u8]) {
        if let Some(held) = &mut self.held {
            held.extend_from_slice(input);
        }
    }

    pub fn passed_on(&mut self, output: &[u8]) {
        if let Some(last) = output.last().filter(|_| self.is_stderr) {
            self.notice.is_mid_line.store(*last != b'\n', Relaxed);
        }
        let Some(held) = &mut self.held else { return };
        if held.starts_with(output) {
            held.drain(..output.len());
        } else {
            self.held = None;
            self.notice.is_due.fetch_or(self.is_kept, Relaxed);
        }
    }
}
