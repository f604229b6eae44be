//! Runs a program with secrets: `hookward run`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use hookward_analysis::content::values::is_secret_name;
use hookward_core::hosts::agent_shell_variable;
use hookward_core::policy::context::Context;
use hookward_support::text::printable;
use hookward_sys::terminal::Terminal;
use hookward_sys::{exec, signal};
use hookward_vault::session::protocol::{Refusal, RefusalKind, Reply, Request};
use hookward_vault::session::{Job, client, protocol, run_here, window};
use hookward_vault::{EncryptedVault, Values, check_name, join_names, manifest};

use super::prompter::Prompter;
use super::{VaultOptions, server};
use crate::Health;

/// The arguments of `hookward run`.
#[derive(clap::Args)]
#[command(
    after_help = "Exits as the program does; 1 if it is refused, 126 or 127 if it cannot be \
    started.\n\n\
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
    which: VaultOptions,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Run {
    /// Runs the program, and returns its exit code or dies by its signal.
    pub fn run(self) -> Result<Health> {
        match self.dispatch(&crate::context()?) {
            Ok(Reply::Exited { code, signal }) => {
                Ok(Health::Code(signal::exit_code_or_die(code, signal)))
            }
            Ok(Reply::Refused(refusal)) | Err(refusal) => {
                let prefix = match refusal.kind {
                    RefusalKind::Interrupted => "",
                    _ => "not run: ",
                };
                eprintln!("hookward: {prefix}{}", printable(&refusal.message));
                Ok(Health::Code(refusal.exit_code()))
            }
            Ok(_) => bail!("the guard gave an answer that makes no sense"),
        }
    }

    /// Has the program run by a server, or else at this terminal, or else through a window.
    fn dispatch(&self, context: &Context) -> Result<Reply, Refusal> {
        let vaults = self.which.choice().required(context)?;
        let request = self.request(context, &vaults)?;
        let mut needed = vaults_holding(&vaults, &request.secrets)?;
        // The global vault's server knows nothing of the project's vault.
        let served = if needed.first() == vaults.first() {
            &vaults[..1]
        } else {
            &vaults
        };
        if let Some(socket) = server::connect(context, served)? {
            client::probe(&socket)?;
        }
        if let Some(socket) = server::connect(context, served)? {
            return Ok(client::ask(socket, &Request::Run(request))?);
        }
        let job = Job::new(request.clone())?;
        // A job with no secret needs a password too, since a host may let `run` out of its sandbox.
        if needed.is_empty() {
            needed.push(vaults[0].clone());
        }
        if is_person_at_terminal() {
            let values = Values::of(&Prompter::open(context, "run")?.unlock_all(&needed)?);
            return run_here(context, &job, &values);
        }
        match window::open(context, &needed)? {
            Some(socket) => Ok(client::ask(socket, &Request::Run(request))?),
            None => Err(self.refuse_as_locked(context, &job)),
        }
    }

    fn request(&self, context: &Context, vaults: &[PathBuf]) -> Result<protocol::Run> {
        let cwd = context
            .project
            .start
            .join(self.cwd.clone().unwrap_or_default());
        Ok(protocol::Run {
            secrets: self.secrets(context, vaults)?,
            argv: self.command.iter().cloned().map(Into::into).collect(),
            cwd: cwd.into_os_string().into(),
            env: std::env::vars_os()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            umask: exec::umask(),
        })
    }

    /// Returns the name of each secret to ask for, and the variable to put it in.
    fn secrets(&self, context: &Context, vaults: &[PathBuf]) -> Result<Vec<(String, String)>> {
        let mut secrets = Vec::new();
        for pair in &self.renamed {
            let (name, variable) = pair.split_once('=').context("--as takes NAME=VARIABLE")?;
            secrets.push((name.to_owned(), variable.to_owned()));
        }
        let mut names = self.secret.clone();
        if names.is_empty() && secrets.is_empty() {
            names = self.names_in_manifest(context, vaults)?;
        }
        names.retain(|name| secrets.iter().all(|(renamed, _)| renamed != name));
        secrets.extend(
            names
                .iter()
                .map(|name| (name.clone(), variable_for(context, name))),
        );
        secrets.sort();
        secrets.dedup();
        for (name, variable) in &secrets {
            check_name(name)?;
            check_name(variable)?;
        }
        Ok(secrets)
    }

    /// Returns the secrets that a program gets when none is named.
    fn names_in_manifest(&self, context: &Context, vaults: &[PathBuf]) -> Result<Vec<String>> {
        let manifest = manifest::compare(context, &manifest::names_in(vaults)?);
        ensure!(
            manifest.missing.is_empty() || self.which.env().is_some(),
            "hookward.toml requires {}, which the vault lacks; --secret NAME runs with fewer",
            manifest.missing.join(", ")
        );
        let mut names = manifest.present;
        // As with a dotenv file, the setting in `NODE_ENV=test hookward run …` wins.
        names.retain(|name| {
            is_secret_name(name) || std::env::var_os(variable_for(context, name)).is_none()
        });
        Ok(names)
    }

    fn refuse_as_locked(&self, context: &Context, job: &Job) -> Refusal {
        // The command is left out: with the vault locked, a value in it could not be recognised.
        let names = join_names(job.names());
        let message = format!("Refused, since the vault is locked. Secrets: {names}");
        let _ = hookward_vault::record(context, "run", &message);
        let advice = if cfg!(target_os = "linux") {
            format!(
                "Ask the person to run `hookward vault unlock{}` in this project, in a terminal \
                 of their own, and then try again",
                self.which.flags()
            )
        } else {
            "Ask the person to run this command in a terminal of their own".into()
        };
        Refusal::new(
            RefusalKind::Locked,
            format!("the vault is locked. {advice}"),
        )
    }
}

/// Returns the variable that the manifest gives a secret, or else the secret's own name.
fn variable_for(context: &Context, name: &str) -> String {
    let declared = context.policy.secrets.get(name);
    declared
        .and_then(|secret| secret.env.clone())
        .unwrap_or_else(|| name.to_owned())
}

fn is_person_at_terminal() -> bool {
    agent_shell_variable().is_none()
        && (io::stdin().is_terminal() || io::stderr().is_terminal())
        && Terminal::open().is_ok()
}

/// Returns the vaults that must be opened for these secrets: for each, the first that has it.
fn vaults_holding(vaults: &[PathBuf], secrets: &[(String, String)]) -> Result<Vec<PathBuf>> {
    let mut missing: Vec<_> = secrets.iter().map(|(name, _)| name).collect();
    let mut needed = Vec::new();
    for path in vaults {
        let file = EncryptedVault::read(path)?;
        let missing_before = missing.len();
        missing.retain(|name| !file.names().contains(name));
        if missing.len() < missing_before {
            needed.push(path.clone());
        }
    }
    if let Some(name) = missing.first() {
        let name = if could_be_a_value(name) {
            "of that name"
        } else {
            name
        };
        bail!("the vault has no secret {name}; `hookward vault list` shows the names");
    }
    Ok(needed)
}

/// Tells whether what was given as a name could be a secret's value, which no message may repeat.
fn could_be_a_value(name: &str) -> bool {
    let looks_like_a_variable = name == name.to_uppercase() && name.contains('_');
    name.len() >= 12 && !looks_like_a_variable
}

/// Runs `hookward vault ask`, which is the process inside a window that `run` has opened.
pub fn in_window(context: &Context, socket: &str, vaults: &[PathBuf]) -> Result<Health> {
    let prompter = Prompter::open(context, "run")?;
    window::serve_once(context, &prompter.terminal, socket, || {
        prompter.unlock_all(vaults)
    })?;
    Ok(Health::Good)
}
