//! `hookward vault unlock`, `lock`, `status` and `renew`.

use std::io::{ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use hookward_core::policy::context::Context;
use hookward_support::text;
use hookward_vault::session::protocol::{Reply, Request, Status};
use hookward_vault::session::{Address, Settings, client};
use hookward_vault::{Sealed, session};
use serde_json::json;

use super::{Desk, Report, Which};
use crate::{Health, person, time};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward vault unlock --for 2h")]
pub struct Unlock {
    /// How long
    #[arg(long = "for", alias = "timeout", value_name = "TIME", default_value = "30m", value_parser = time::length)]
    length: Duration,
    /// No renewal goes past this much from now
    #[arg(long, value_name = "TIME", default_value = "8h", value_parser = time::length)]
    max: Duration,
    /// How long a question waits for you before it is denied
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = time::length)]
    ask_timeout: Duration,
    /// Admit the first caller within 15 minutes, and its agent's process tree, without asking
    #[arg(long)]
    pre_admit: bool,
    /// The same, for these secrets alone
    #[arg(long, value_name = "NAME")]
    pre_admit_secret: Vec<String>,
    #[command(flatten)]
    which: Which,
}

impl Unlock {
    pub fn run(self, context: &Context) -> Result<Health> {
        ensure!(
            cfg!(target_os = "linux"),
            "a guard needs Linux; here `hookward run` asks for the password each time"
        );
        let (desk, paths) = (
            Desk::open(context, "unlock")?,
            self.which.choice().required(context)?,
        );
        let is_empty =
            |path: &PathBuf| Sealed::read(path).is_ok_and(|sealed| sealed.names().is_empty());
        let paths: Vec<_> = paths
            .iter()
            .filter(|path| **path == paths[0] || !is_empty(path))
            .cloned()
            .collect();
        let claim = Address::of(&context.dirs, &paths[0]).claim()?;
        let names = (!self.pre_admit_secret.is_empty())
            .then(|| self.pre_admit_secret.into_iter().collect());
        let pre_admit = (self.pre_admit || names.is_some()).then_some(names);
        let settings = Settings {
            lasts: self.length,
            at_most: self.max,
            timeout: self.ask_timeout,
            pre_admit,
        };
        let cause = session::serve(
            context,
            &desk.terminal,
            desk.unlock_all(&paths)?,
            claim,
            settings,
        )?;
        // Its window may be what ended it.
        let cause = if cause == "locked" {
            "on request"
        } else {
            cause
        };
        let _ = desk
            .terminal
            .say(&format!("The vault is locked ({cause})."));
        Ok(Health::Good)
    }
}

/// The guard of the first of these vaults that has one.
pub fn connect(context: &Context, vaults: &[PathBuf]) -> Result<Option<UnixStream>> {
    match vaults
        .iter()
        .find_map(|vault| Address::of(&context.dirs, vault).connect().transpose())
        .transpose()
    {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!(
                "a sandbox keeps this command from the guard's socket. Ask the person to run `hookward doctor`, which gives the setting, or finds a damaged socket"
            )
        }
        connected => connected.context("the guard cannot be reached"),
    }
}

fn ask(context: &Context, vaults: &[PathBuf], request: &Request) -> Result<Option<Reply>> {
    match connect(context, vaults)?
        .map(|socket| client::ask(socket, request))
        .transpose()?
    {
        Some(Reply::Refused(refusal)) => bail!("the guard refused: {}", refusal.message),
        reply => Ok(reply),
    }
}

pub fn lock(context: &Context, which: &Which, out: &mut dyn Write) -> Result<Health> {
    let vaults = which.choice().guarded(context)?;
    // A guard that does not answer must not keep the other vault open.
    let replies: Vec<_> = vaults
        .chunks(1)
        .map(|vault| ask(context, vault, &Request::Lock))
        .collect();
    let replies = replies.into_iter().collect::<Result<Vec<_>>>()?;
    writeln!(
        out,
        "{}",
        if replies.iter().any(Option::is_some) {
            "The vault is locked."
        } else {
            "No guard was running."
        }
    )?;
    Ok(Health::Good)
}

fn describe(status: &Status, out: &mut dyn Write) -> Result<()> {
    let [expires, cap] =
        [status.expires, status.renewable_until].map(|seconds| time::local(seconds * 1000));
    writeln!(out, "Unlocked until {expires}, and renewable until {cap}.")?;
    writeln!(
        out,
        "{} secrets, {} requests, {} programs running.",
        status.secrets, status.requests, status.running
    )?;
    if status.pre_admit {
        writeln!(out, "The next caller gets in unasked.")?;
    }
    Ok(status
        .grants
        .iter()
        .try_for_each(|grant| writeln!(out, "Approved: {grant}"))?)
}

pub fn status(context: &Context, report: &Report, out: &mut dyn Write) -> Result<Health> {
    let vaults = report.which.choice().guarded(context)?;
    if let Some(Reply::Status(status)) = ask(context, &vaults, &Request::Status)? {
        if report.json {
            writeln!(
                out,
                "{}",
                text::json(&json!({"unlocked": true, "guard": status}))?
            )?;
        } else {
            describe(&status, out)?;
        }
        return Ok(Health::Good);
    }
    let mut sessions = Vec::new();
    for vault in &vaults {
        match Address::of(&context.dirs, vault).last_session() {
            Ok(session) => sessions.extend(session),
            Err(error) => eprintln!("hookward: {}", text::printable(&format!("{error:#}"))),
        }
    }
    let last = sessions.into_iter().max_by_key(|last| last.started);
    if report.json {
        writeln!(
            out,
            "{}",
            text::json(&json!({"unlocked": false, "last": last}))?
        )?;
    } else {
        let last = last.map(|last| {
            format!(
                " The last one, of {}, ended: {}.",
                time::local(last.started * 1000),
                text::printable(&last.cause)
            )
        });
        writeln!(
            out,
            "No guard is running; `hookward vault unlock` starts one.{}",
            last.unwrap_or_default()
        )?;
    }
    Ok(Health::Findings)
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward vault renew --for 1h")]
pub struct Renew {
    /// How long from now
    #[arg(long = "for", value_name = "TIME", default_value = "30m", value_parser = time::length)]
    length: Duration,
    #[command(flatten)]
    which: Which,
}

impl Renew {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("vault renew")?;
        match ask(
            context,
            &self.which.choice().required(context)?,
            &Request::Renew {
                seconds: self.length.as_secs(),
            },
        )? {
            Some(Reply::Status(status)) => describe(&status, out).map(|()| Health::Good),
            _ => bail!("no guard is running; `hookward vault unlock` starts one"),
        }
    }
}
