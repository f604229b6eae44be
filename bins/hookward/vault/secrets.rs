//! `hookward vault init`, `set`, `remove`, `list`, `reveal`, `copy` and `passwd`.

use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_core::storage::cipher::Secret;
use hookward_support::text;
use hookward_support::text::printable;
use hookward_vault::session::Address;
use hookward_vault::team::Role;
use hookward_vault::{Sealed, VALUE_BYTES, check_name, manifest, record};
use serde_json::json;
use zeroize::Zeroizing;

use super::{Desk, Report, Which};
use crate::Health;

const CLIPBOARD_TIMEOUT: Duration = Duration::from_secs(10);
/// Each with the variable that shows it to be of use.
const CLIPBOARDS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("HOME", &["pbcopy"]),
];

#[derive(clap::Args)]
pub struct Named {
    name: String,
    /// Taken here so that the refusal does not repeat it.
    #[arg(hide = true, allow_hyphen_values = true)]
    value: Vec<String>,
    #[command(flatten)]
    which: Which,
}

pub fn init(context: &Context, which: &Which, out: &mut dyn Write) -> Result<Health> {
    let (desk, path) = (
        Desk::open(context, "init")?,
        which.choice().for_new(context)?,
    );
    ensure!(!path.exists(), "{} is there already", desk.title(&path));
    desk.create(&path)?;
    writeln!(
        out,
        "Made {}. `hookward vault set NAME` adds a secret.",
        context.display(&path)
    )?;
    Ok(Health::Good)
}

pub fn list(context: &Context, report: &Report, out: &mut dyn Write) -> Result<Health> {
    let vaults = report.which.choice().required(context)?;
    let names = manifest::names_in(&vaults)?;
    // An agent's sandbox may not let it write the journal, and names are no secret.
    let _ = record(context, "list", "The names were listed.");
    if report.json {
        let describe = |path: &std::path::PathBuf| {
            Ok(json!({"path": path.to_string_lossy(), "names": Sealed::read(path)?.names()}))
        };
        writeln!(
            out,
            "{}",
            text::json(
                &json!({"names": names, "vaults": vaults.iter().map(describe).collect::<Result<Vec<_>>>()?})
            )?
        )?;
    } else {
        names.iter().try_for_each(|name| writeln!(out, "{name}"))?;
    }
    Ok(Health::Good)
}

pub fn passwd(context: &Context, which: &Which, out: &mut dyn Write) -> Result<Health> {
    let desk = Desk::open(context, "passwd")?;
    let _no_guard = Address::of(&context.dirs, &which.choice().required(context)?[0]).claim()?;
    let mut vault = desk.unlock(which, Role::Writer)?;
    let password = desk.terminal.new_password("password")?;
    vault.change(|vault| {
        vault
            .set_password(&password)
            .and_then(|()| desk.record(&vault.path, "Changed the password"))
    })?;
    writeln!(out, "The password is changed.")?;
    Ok(Health::Good)
}

fn piped_value() -> Result<Secret> {
    // There is room for a line break after the longest value.
    let limit = VALUE_BYTES + 2;
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 1));
    storage::read_all(io::stdin(), limit as u64, &mut bytes).context("the value cannot be read")?;
    let mut value = Secret::new(
        text::decode(&bytes)
            .exact()
            .context("the value cannot be read")?
            .into_owned(),
    );
    let length = value
        .strip_suffix("\r\n")
        .or(value.strip_suffix('\n'))
        .unwrap_or(&value)
        .len();
    value.truncate(length);
    Ok(value)
}

/// Gives a clipboard's program the value, and waits for it to end.
fn feed_clipboard(mut program: Child, value: Secret) -> Result<()> {
    let mut input = program
        .stdin
        .take()
        .context("the clipboard's program has no input")?;
    let writer = thread::Builder::new().spawn(move || input.write_all(value.as_bytes()))?;
    let started = Instant::now();
    while started.elapsed() < CLIPBOARD_TIMEOUT {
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
        CLIPBOARD_TIMEOUT.as_secs()
    )
}

impl Named {
    fn desk<'a>(&self, context: &'a Context, verb: &'a str) -> Result<Desk<'a>> {
        ensure!(
            self.value.is_empty(),
            "give the name alone: other processes and your shell's history can see arguments"
        );
        check_name(&self.name).and_then(|()| Desk::open(context, verb))
    }

    pub fn set(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let (desk, name) = (self.desk(context, "set")?, &self.name);
        let mut vault = desk.unlock(&self.which, Role::Writer)?;
        let value = if io::stdin().is_terminal() {
            desk.terminal.hidden_lines(&format!("Value for {name}"))?
        } else {
            piped_value()?
        };
        ensure!(
            !value.is_empty(),
            "the value is empty, so nothing was changed"
        );
        vault.change(|vault| {
            vault
                .set(name, &value)
                .and_then(|()| desk.record(&vault.path, &format!("Set {name}")))
        })?;
        let warning = if value.len() < 4 {
            " It is too short to be hidden in a program's output."
        } else {
            ""
        };
        writeln!(out, "{name} is in {}.{warning}", desk.title(&vault.path))?;
        Ok(Health::Good)
    }

    /// The first vault that has it, open.
    fn holder(&self, desk: &Desk) -> Result<hookward_vault::Vault> {
        for path in self.which.choice().required(desk.context)? {
            if Sealed::read(&path)?.names().contains(&self.name) {
                return Ok(desk.unlock_with(&path, Role::Writer, None)?.0);
            }
        }
        bail!("the vault has no secret of that name; `hookward vault list` shows the names")
    }

    pub fn remove(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let (desk, name) = (self.desk(context, "remove")?, &self.name);
        let mut vault = self.holder(&desk)?;
        vault.change(|vault| {
            vault
                .remove(name)
                .and_then(|()| desk.record(&vault.path, &format!("Removed {name}")))
        })?;
        writeln!(out, "{name} is removed from {}.", desk.title(&vault.path))?;
        Ok(Health::Good)
    }

    fn value(&self, desk: &Desk, done: &str) -> Result<Secret> {
        let vault = self.holder(desk)?;
        let value = vault.get(&self.name)?;
        desk.record(&vault.path, &format!("{done} {}", self.name))
            .map(|()| value)
    }

    pub fn reveal(self, context: &Context) -> Result<Health> {
        let desk = self.desk(context, "reveal")?;
        self.value(&desk, "Revealed")?
            .split('\n')
            .try_for_each(|line| desk.terminal.say(&Secret::new(printable(line))))?;
        Ok(Health::Good)
    }

    pub fn copy(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let desk = self.desk(context, "copy")?;
        let value = self.value(&desk, "Copied")?;
        let start = |(_, words): &(&str, &[&str])| {
            Command::new(words[0])
                .args(&words[1..])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
        };
        let usable = CLIPBOARDS
            .iter()
            .filter(|(variable, _)| std::env::var_os(variable).is_some());
        let Some(Ok(program)) = usable.map(start).find(Result::is_ok) else {
            bail!("there is no clipboard: it needs a display, and wl-copy, xclip, xsel or pbcopy");
        };
        feed_clipboard(program, value)?;
        writeln!(
            out,
            "{} is on the clipboard until you copy something else.",
            self.name
        )?;
        Ok(Health::Good)
    }
}
