//! Handles signals for a process that stands between its parent and one child.
//!
//! Unlike [`crate::signal::forward`] this uses no socket, which a host's sandbox may forbid.

use std::io::{self, PipeReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};

use crate::signal::{ProcessId, Signal, ignores_hangup};

/// A signal that the wrapper has outlived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caught {
    /// Ctrl-C or its like. It is sent to a whole process group, so a child in the wrapper's group
    /// has had it already, and a second one would cut its clean-up short.
    Interrupt(Signal),
    /// A signal that is often sent to one process alone, such as SIGTERM.
    Request(Signal),
    /// The terminal's size has changed.
    Resize,
}

/// The signals that have been caught and not yet handled.
pub struct CaughtSignals {
    /// It gets a byte with each signal.
    wake_up: PipeReader,
    arrived: Vec<(Caught, Arc<AtomicBool>)>,
}

impl CaughtSignals {
    /// Starts to catch signals. Do this before the child starts, so that none is lost.
    pub fn catch() -> io::Result<Self> {
        let mut wanted = vec![
            (SIGINT, Caught::Interrupt(Signal(process::Signal::INT))),
            (SIGQUIT, Caught::Interrupt(Signal(process::Signal::QUIT))),
            (SIGTERM, Caught::Request(Signal::TERMINATE)),
            (SIGALRM, Caught::Request(Signal(process::Signal::ALARM))),
            (SIGUSR1, Caught::Request(Signal(process::Signal::USR1))),
            (SIGUSR2, Caught::Request(Signal(process::Signal::USR2))),
            (SIGWINCH, Caught::Resize),
        ];
        if !ignores_hangup() {
            wanted.push((SIGHUP, Caught::Request(Signal(process::Signal::HUP))));
        }
        let (wake_up, writer) = io::pipe()?;
        let mut arrived = Vec::new();
        for (number, caught) in wanted {
            let flag = Arc::default();
            signal_hook::flag::register(number, Arc::clone(&flag))?;
            signal_hook::low_level::pipe::register(number, writer.try_clone()?)?;
            arrived.push((caught, flag));
        }
        Ok(Self { wake_up, arrived })
    }

    /// Passes each [`Caught::Request`] on to a child in this process's group.
    pub fn forward_requests_to(self, child: ProcessId) -> io::Result<()> {
        self.handle_with(move |caught| {
            if let Caught::Request(signal) = caught {
                // This fails only if the child has ended.
                let _ = child.signal(signal);
            }
        })
    }

    /// Calls `handle` for each signal from a new thread, for the rest of this process's life.
    pub fn handle_with(mut self, handle: impl Fn(Caught) + Send + 'static) -> io::Result<()> {
        thread::Builder::new().spawn(move || {
            while self.wake_up.read_exact(&mut [0]).is_ok() {
                for (caught, flag) in &self.arrived {
                    if flag.swap(false, Ordering::SeqCst) {
                        handle(*caught);
                    }
                }
            }
        })?;
        Ok(())
    }
}
