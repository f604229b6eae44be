//! Catches the signals that `hookward run` passes on to its program.

use std::fs::File;
use std::path::Path;
use std::{io, thread};

use hookward_core::storage;
use rustix::process::{Signal, getpgrp};
use signal_hook::consts::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Linux's `si_code` for a signal that no process sent.
const SI_KERNEL: i32 = 0x80;
const MAX_STATUS_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The terminal sent it to the whole foreground group.
    Terminal,
    Process,
}

/// What the system reveals about the sender of a signal.
#[derive(Clone, Copy)]
enum Evidence {
    /// Linux's `si_code`.
    Code(i32),
    /// Elsewhere a key press looks like a `kill`, and only this process's place at its terminal is known.
    Foreground,
    Background,
}

fn evidence(si_code: i32) -> Evidence {
    if cfg!(target_os = "linux") {
        return Evidence::Code(si_code);
    }
    match File::open("/dev/tty").map(rustix::termios::tcgetpgrp) {
        Ok(Ok(group)) if group == getpgrp() => Evidence::Foreground,
        _ => Evidence::Background,
    }
}

fn origin(signal: i32, evidence: Evidence) -> Origin {
    match evidence {
        Evidence::Code(SI_KERNEL) => Origin::Terminal,
        Evidence::Foreground if [SIGINT, SIGQUIT, SIGTSTP, SIGWINCH].contains(&signal) => {
            Origin::Terminal
        }
        _ => Origin::Process,
    }
}

/// Whether this process runs under `nohup`. Only Linux says; elsewhere a hangup is passed on.
fn ignores_hangup() -> bool {
    let Ok(status) = storage::read(Path::new("/proc/self/status"), MAX_STATUS_BYTES) else {
        return false;
    };
    let status = hookward_support::text::decode(&status).text;
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.is_some_and(|mask| u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 != 0))
}

/// Calls `pass_on` for each signal, from a thread of its own.
pub fn forward(pass_on: impl Fn(Signal, Origin) + Send + 'static) -> io::Result<()> {
    let mut caught = vec![
        SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT,
    ];
    if !ignores_hangup() {
        caught.push(SIGHUP);
    }
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(caught)?;
    thread::Builder::new().spawn(move || {
        for info in &mut signals {
            let origin = origin(info.si_signo, evidence(info.si_code));
            if info.si_signo == SIGTSTP {
                // A program in a session of its own ignores the terminal's kind of stop.
                pass_on(Signal::STOP, origin);
                let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
            } else if let Some(signal) = Signal::from_named_raw(info.si_signo) {
                pass_on(signal, origin);
            }
        }
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_press_is_told_from_a_kill_with_and_without_a_code() {
        assert_eq!(origin(SIGINT, Evidence::Code(SI_KERNEL)), Origin::Terminal);
        assert_eq!(origin(SIGINT, Evidence::Code(0)), Origin::Process);
        assert_eq!(origin(SIGINT, Evidence::Foreground), Origin::Terminal);
        assert_eq!(origin(SIGINT, Evidence::Background), Origin::Process);
        assert_eq!(origin(SIGTERM, Evidence::Foreground), Origin::Process);
    }
}
