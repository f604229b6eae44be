//! With no guard and no terminal: a window in which the person sees one command and gives the password for it.

use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use hookward_analysis::content::known::KnownValues;
use hookward_core::policy::context::Context;
use hookward_core::storage::cipher;
use hookward_support::digest;
use hookward_sys::terminal::{Terminal, is_readable};

use super::call::{Running, has_left, hear, run_for};
use super::job::{Job, without_secrets};
use super::protocol::{self, Refusal, Reply, Request};
use super::socket::Address;
use crate::{Values, Vault};

const TIMEOUT: Duration = Duration::from_secs(20);
/// Each with the words that come before a command.
const EMULATORS: [(&str, &[&str]); 8] = [
    ("x-terminal-emulator", &["-e"]),
    ("gnome-terminal", &["--"]),
    ("konsole", &["-e"]),
    ("xfce4-terminal", &["-x"]),
    ("alacritty", &["-e"]),
    ("kitty", &[]),
    ("foot", &[]),
    ("xterm", &["-e"]),
];
/// The caller's PATH and other variables would let it choose what the password is typed into.
const FOLDERS: [&str; 3] = ["/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
const KEPT: [&str; 7] = [
    "HOME",
    "LANG",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];

/// A connection to the window's process; `None` without a display.
pub fn open(context: &Context, vaults: &[PathBuf]) -> Result<Option<UnixStream>> {
    let has_display = cfg!(target_os = "linux")
        && ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
    let installed = |(name, words): &(&str, &'static [&str])| {
        Some((
            FOLDERS
                .iter()
                .map(|folder| Path::new(folder).join(name))
                .find(|file| file.is_file())?,
            *words,
        ))
    };
    let Some((emulator, words)) = EMULATORS.iter().find_map(installed).filter(|_| has_display)
    else {
        return Ok(None);
    };
    let name = digest::hex(&cipher::random::<6>()?);
    let mut command = Command::new(emulator);
    command
        .args(words)
        .arg(env::current_exe()?)
        .args(["vault", "ask", &name])
        .args(vaults);
    command
        .env_clear()
        .envs(
            KEPT.iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        )
        .env("PATH", FOLDERS.join(":"));
    let mut window = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let (address, started) = (Address::named(&context.dirs, &name), Instant::now());
    // Some emulators hand the window to a server, and end well.
    while started.elapsed() < TIMEOUT && window.try_wait()?.is_none_or(|status| status.success()) {
        if let Some(socket) = address.connect()? {
            return Ok(Some(socket));
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(None)
}

/// The window's process. `unlock` asks for the passwords; giving them approves the command.
pub fn serve_once(
    context: &Context,
    terminal: &Terminal,
    name: &str,
    unlock: impl FnOnce() -> Result<Vec<Vault>>,
) -> Result<()> {
    ensure!(
        digest::unhex::<6>(name).is_some(),
        "`hookward run` starts this by itself"
    );
    let address = Address::named(&context.dirs, name);
    let listener = address.listen()?;
    let is_called = is_readable(&listener, TIMEOUT);
    address.remove()?;
    if !is_called? {
        bail!("nobody called");
    }
    let (socket, _) = listener.accept()?;
    let run = || -> Result<Reply, Refusal> {
        let (caller, Request::Run(run), streams) = hear(&socket)? else {
            return Err(Refusal::new("unknown_verb", "a window only runs"));
        };
        let (job, unknown) = (Job::new(run.clone())?, KnownValues::default());
        protocol::send(&socket, &Reply::Waiting, &[])?;
        let _ = terminal.say(&format!(
            "{} wants to run\n{}\nThe password allows it once. Close this window to deny it.",
            caller.root().describe(),
            job.describe(&unknown)
        ));
        let vaults = unlock().map_err(|error| {
            Refusal::new("admission_denied", format!("it was denied: {error:#}"))
        })?;
        let values = Values::of(&vaults);
        drop(vaults);
        if Job::new(run)? != job || has_left(&socket) {
            return Err(Refusal::new(
                "changed",
                "the program changed, or its caller left, while the person was asked",
            ));
        }
        let picked = job.pick(&values).map_err(|refusal| Refusal {
            message: without_secrets(&refusal.message, &values.matcher()),
            ..refusal
        })?;
        job.record(
            &context.journal(),
            &values.matcher(),
            true,
            "run with the password, in a window",
        )?;
        drop(values);
        let _ = terminal.say("It is running. Closing this window ends it.");
        run_for(&socket, &job, &picked, streams, &Running::default())
    };
    protocol::send(&socket, &run().unwrap_or_else(Reply::Refused), &[])
}
