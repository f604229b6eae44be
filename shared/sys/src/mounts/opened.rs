//! Notices which covers a program opens.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

/// A watch on the covers.
pub struct Opened {
    /// It is `None` if the user has used up the system's share of watches.
    inotify: Option<OwnedFd>,
    /// The covered path for each watch.
    paths: HashMap<i32, PathBuf>,
}

impl Opened {
    #[expect(
        clippy::disallowed_methods,
        reason = "the watch only serves a hint, and `into_paths` says that it is missing"
    )]
    pub(super) fn new() -> Self {
        Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            paths: HashMap::new(),
        }
    }

    pub(super) fn watch(&mut self, cover: &Path, covered: &Path) {
        let Some(inotify) = &self.inotify else { return };
        match inotify::add_watch(inotify, cover, WatchFlags::OPEN | WatchFlags::ONESHOT) {
            Ok(watch) => drop(self.paths.insert(watch, covered.to_owned())),
            Err(_) => self.inotify = None,
        }
    }

    /// Returns the covered paths that were opened, in that order, or `None` if that is not known.
    pub fn into_paths(mut self) -> Option<Vec<PathBuf>> {
        let inotify = self.inotify?;
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&inotify, &mut buffer);
        let mut opened = Vec::new();
        while let Ok(event) = events.next() {
            if event.events().contains(ReadFlags::OPEN) {
                opened.extend(self.paths.remove(&event.wd()));
            }
        }
        // If this fails, this process does the closing, which is only slower.
        let _ = File::open("/proc/self/ns/mnt")
            .and_then(|namespace| release_in_background([inotify.as_fd(), namespace.as_fd()]));
        Some(opened)
    }
}

/// Leaves the last close of these descriptors to the kernel's own thread.
///
/// Closing a watch or a namespace makes the caller wait for up to 20 ms. A socket whose only
/// reference is in its own queue is freed by the kernel's garbage collector, with all that is
/// queued beside it.
fn release_in_background([first, second]: [BorrowedFd; 2]) -> io::Result<()> {
    let (sender, receiver) = UnixDatagram::pair()?;
    let descriptors = [first, second, receiver.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let message = [IoSlice::new(b".")];
    sendmsg(&sender, &message, &mut control, SendFlags::empty())?;
    // The collector runs when a socket is closed, so the sender must go last.
    drop(receiver);
    Ok(())
}
