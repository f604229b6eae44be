//! Puts a value on the clipboard, through whichever program the desktop has for that.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use hookward_core::storage::cipher::Secret;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The commands to try, each with a variable that must be set for it to work.
const COMMANDS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("HOME", &["pbcopy"]),
];

/// Puts the value on the clipboard.
pub fn copy(value: Secret) -> Result<()> {
    for (variable, words) in COMMANDS {
        if env::var_os(variable).is_none() {
            continue;
        }
        let started = Command::new(words[0])
            .args(&words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        if let Ok(program) = started {
            return write_and_wait(program, value);
        }
    }
    bail!("there is no clipboard: it needs a display, and wl-copy, xclip, xsel or pbcopy")
}

/// Gives a clipboard's program the value, and waits for it to end.
fn write_and_wait(mut program: Child, value: Secret) -> Result<()> {
    let mut input = program
        .stdin
        .take()
        .context("the clipboard's program has no input")?;
    let writer = thread::Builder::new().spawn(move || input.write_all(value.as_bytes()))?;
    let started = Instant::now();
    while started.elapsed() < TIMEOUT {
        if let Some(status) = program.try_wait()?
            && writer.is_finished()
        {
            ensure!(
                status.success() && matches!(writer.join(), Ok(Ok(()))),
                "the clipboard's program failed"
            );
            return Ok(());
        }
        thread::sleep(Duration::from_millis(10));
    }
    program.kill()?;
    bail!(
        "the clipboard's program did not end within {} s; `hookward vault reveal` shows the value",
        TIMEOUT.as_secs()
    )
}
