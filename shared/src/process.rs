//! Runs a program that may be broken, without waiting on it for ever.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

pub const PATIENCE: Duration = Duration::from_secs(30);
const TAIL_BYTES: u64 = 64 << 10;

/// Each stream is cut to its last whole lines.
pub struct Ended {
    /// `None` if its time ran out.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// Completes "it …".
    pub fn outcome(&self) -> String {
        self.status.map_or_else(|| "ran out of time".to_owned(), |status| format!("ended with {status}"))
    }
}

/// Git in that folder. Hookward runs outside the host's sandbox, so the repository's configuration must start nothing.
pub fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]);
    git
}

/// Files stand in for pipes, so that neither side can stall the other. When time runs out, its children end with it.
pub fn run(command: &mut Command, input: &[u8], patience: Duration) -> io::Result<Ended> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        command.process_group(0).stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        if started.elapsed() > patience {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            child.wait()?;
            break None;
        }
        sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    };
    Ok(Ended { status, stdout: tail(stdout)?, stderr: tail(stderr)? })
}

fn tail(mut file: File) -> io::Result<String> {
    let skipped = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    // The second half of a secret would not be recognised.
    let start = if skipped == 0 { 0 } else { memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |at| at + 1) };
    Ok(String::from_utf8_lossy(&bytes[start..]).into_owned())
}
