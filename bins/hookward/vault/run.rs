//! `hookward run`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use hookward_analysis::content::values::is_secret_name;
use hookward_core::hosts::agent_shell_variable;
use hookward_core::policy::context::Context;
use hookward_support::text::printable;
use hookward_sys::terminal::Terminal;
use hookward_vault::session::protocol::{Refusal, Reply, Request};
use hookward_vault::session::{Job, client, protocol, run_here, window};
use hookward_vault::{Sealed, Values, check_name, manifest};

use super::{Desk, Which, guard};
use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "Exits as the program does; 1 if it is refused, 126 or 127 if it cannot be started.\n\n\
    Example:\n  hookward run --secret API_KEY -- npm test"
)]
pub struct Run {
    /// A secret for the program's environment (default: those in hookward.toml)
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    secret: Vec<String>,
    /// A secret under another variable's name
    #[arg(long = "as", value_name = "NAME=VARIABLE")]
    renamed: Vec<String>,
    /// The folder to run in
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The vaults that have to be opened for these names: each name's first.
fn holding(vaults: &[PathBuf], names: &[&String]) -> Result<Vec<PathBuf>> {
    let (mut left, mut needed) = (names.to_vec(), Vec::new());
    for path in vaults {
        let sealed = Sealed::read(path)?;
        needed.extend(
            (left
                .extract_if(.., |name| sealed.names().contains(name))
                .count()
                > 0)
            .then(|| path.clone()),
        );
    }
    // A value that was given for a name is not repeated.
    let shown = |name: &str| {
        if name == name.to_uppercase() && name.contains('_') || name.len() < 12 {
            name.to_owned()
        } else {
            "of that name".into()
        }
    };
    left.first().map_or(Ok(needed), |name| {
        bail!(
            "the vault has no secret {}; `hookward vault list` shows the names",
            shown(name)
        )
    })
}

impl Run {
    fn secrets(&self, context: &Context, vaults: &[PathBuf]) -> Result<Vec<(String, String)>> {
        let renamed = self.renamed.iter().map(|pair| {
            pair.split_once('=')
                .map(|(name, variable)| (name.to_owned(), variable.to_owned()))
        });
        let mut secrets: Vec<_> = renamed
            .collect::<Option<_>>()
            .context("--as takes NAME=VARIABLE")?;
        let variable = |name: &String| {
            context
                .policy
                .secrets
                .get(name)
                .and_then(|declared| declared.env.clone())
                .unwrap_or_else(|| name.clone())
        };
        let mut names = self.secret.clone();
        if names.is_empty() && secrets.is_empty() {
            let manifest = manifest::compare(context, &manifest::names_in(vaults)?);
            ensure!(
                manifest.missing.is_empty() || self.which.env().is_some(),
                "hookward.toml requires {}, which the vault lacks; --secret NAME runs with fewer",
                manifest.missing.join(", ")
            );
            names = manifest.present;
            // As with a dotenv file, `NODE_ENV=test hookward run …` holds.
            names.retain(|name| is_secret_name(name) || std::env::var_os(variable(name)).is_none());
        }
        names.retain(|name| secrets.iter().all(|(renamed, _)| renamed != name));
        secrets.extend(names.iter().map(|name| (name.clone(), variable(name))));
        secrets.sort();
        secrets.dedup();
        secrets
            .iter()
            .try_for_each(|(name, variable)| check_name(name).and(check_name(variable)))
            .map(|()| secrets)
    }

    fn attempt(self, context: &Context) -> Result<Reply, Refusal> {
        let vaults = self.which.choice().required(context)?;
        let secrets = self.secrets(context, &vaults)?;
        let needed = holding(
            &vaults,
            &secrets.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        )?;
        let run = protocol::Run {
            argv: self.command.into_iter().map(Into::into).collect(),
            cwd: context
                .project
                .start
                .join(self.cwd.unwrap_or_default())
                .into_os_string()
                .into(),
            env: std::env::vars_os()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            umask: client::umask(),
            secrets,
        };
        // The global vault's guard knows nothing of the project's.
        let guarded = if needed.first() == vaults.first() {
            &vaults[..1]
        } else {
            &vaults
        };
        if let Some(socket) = guard::connect(context, guarded)? {
            client::probe(&socket)?;
        }
        if let Some(socket) = guard::connect(context, guarded)? {
            return Ok(client::ask(socket, &Request::Run(run))?);
        }
        let job = Job::new(run.clone())?;
        let is_person = agent_shell_variable().is_none()
            && (io::stdin().is_terminal() || io::stderr().is_terminal())
            && Terminal::open().is_ok();
        // Also with no secret it takes the person's word, since a host may let `run` out of its sandbox.
        let needed = if needed.is_empty() {
            vaults[..1].to_vec()
        } else {
            needed
        };
        if is_person {
            let values = Values::of(&Desk::open(context, "run")?.unlock_all(&needed)?);
            let status = run_here(context, &job, &values)?;
            return Ok(Reply::Exited {
                code: status.code(),
                signal: status.signal(),
            });
        }
        if let Some(socket) = window::open(context, &needed)? {
            return Ok(client::ask(socket, &Request::Run(run))?);
        }
        let flags = self.which.flags();
        // The command is left out: with the vault locked, a value in it could not be recognised.
        let _ = hookward_vault::record(
            context,
            "run",
            &format!(
                "Refused, since the vault is locked. Secrets: {}",
                job.names().into_iter().collect::<Vec<_>>().join(", ")
            ),
        );
        let next = if cfg!(target_os = "linux") {
            format!(
                "Ask the person to run `hookward vault unlock{flags}` in this project, in a terminal of their own, and then try again"
            )
        } else {
            "Ask the person to run this command in a terminal of their own".into()
        };
        Err(Refusal::new(
            "locked",
            format!("the vault is locked. {next}"),
        ))
    }

    pub fn run(self) -> Result<Health> {
        match self.attempt(&crate::context()?) {
            Ok(Reply::Exited { code, signal }) => Ok(Health::Code(client::exit_code(code, signal))),
            Ok(Reply::Refused(refusal)) | Err(refusal) => {
                let start = if refusal.error == "interrupted" {
                    ""
                } else {
                    "not run: "
                };
                eprintln!("hookward: {start}{}", printable(&refusal.message));
                Ok(Health::Code(refusal.exit_code()))
            }
            Ok(_) => bail!("the guard gave an answer that makes no sense"),
        }
    }
}

pub fn in_window(context: &Context, socket: &str, vaults: &[PathBuf]) -> Result<Health> {
    let desk = Desk::open(context, "run")?;
    window::serve_once(context, &desk.terminal, socket, || desk.unlock_all(vaults))
        .map(|()| Health::Good)
}
