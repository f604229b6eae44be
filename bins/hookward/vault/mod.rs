//! `hookward vault` and `hookward run`.

mod guard;
mod import;
mod run;
mod secrets;
mod team;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hookward_core::policy::context::Context;
use hookward_core::policy::vaults::Choice;
use hookward_core::storage::cipher;
use hookward_core::storage::cipher::Secret;
use hookward_support::text::shell_quoted;
use hookward_sys::terminal::Terminal;
use hookward_vault::team::Role;
use hookward_vault::{Sealed, UnconfirmedRoster, Vault, WrongPassword, record};
pub use import::offer_import;
pub use run::Run;

use crate::{Health, person};

#[derive(clap::Args, Default)]
pub struct Which {
    /// The vault in this file
    #[arg(long, value_name = "FILE", global = true, conflicts_with_all = ["global", "project", "env"])]
    vault: Option<PathBuf>,
    /// The global vault alone
    #[arg(long, global = true, conflicts_with = "project")]
    global: bool,
    /// This project's vault alone
    #[arg(long, global = true, visible_alias = "no-global")]
    project: bool,
    /// A named environment [env: HOOKWARD_ENV]
    #[arg(long, value_name = "NAME", global = true)]
    env: Option<String>,
}

impl Which {
    fn env(&self) -> Option<String> {
        // A name that is not UTF-8 is refused later. Dropped here, it would select the default environment.
        let from_variable =
            std::env::var_os("HOOKWARD_ENV").map(|name| name.to_string_lossy().into_owned());
        self.env
            .clone()
            .or(from_variable)
            .filter(|name| !name.is_empty())
    }

    /// As they would be typed again, each after a space.
    fn flags(&self) -> String {
        let file = self
            .vault
            .as_ref()
            .map(|file| format!(" --vault {}", shell_quoted(&file.to_string_lossy())));
        let others = [
            self.global.then(|| " --global".to_owned()),
            self.env().map(|name| format!(" --env {name}")),
        ];
        file.unwrap_or_else(|| others.into_iter().flatten().collect())
    }

    pub fn choice(&self) -> Choice {
        Choice {
            file: self.vault.clone(),
            global: self.global,
            project: self.project,
            env: self.env(),
        }
    }
}

#[derive(clap::Args)]
pub struct Plain {
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Make a vault: the global one, or with --project or --env this project's
    #[command(after_help = "Example:\n  hookward vault init --project")]
    Init(Plain),
    /// Move dotenv files, or a teammate's export, into the vault
    Import(import::Import),
    /// Add or change a secret. The value is asked for, or read from a pipe
    #[command(after_help = "Example:\n  hookward vault set API_KEY")]
    Set(secrets::Named),
    /// Delete a secret
    #[command(after_help = "Example:\n  hookward vault remove API_KEY")]
    Remove(secrets::Named),
    /// The secrets' names; needs no password
    #[command(after_help = "Example:\n  hookward vault list --json")]
    List(Report),
    /// Show a value on your terminal, and nowhere else
    #[command(after_help = "Example:\n  hookward vault reveal API_KEY")]
    Reveal(secrets::Named),
    /// Put a value on the clipboard
    #[command(after_help = "Example:\n  hookward vault copy API_KEY")]
    Copy(secrets::Named),
    /// Change the password
    #[command(after_help = "Example:\n  hookward vault passwd --global")]
    Passwd(Plain),
    /// Hold the vault open in this terminal, and ask before each command
    Unlock(guard::Unlock),
    /// End the guard, and the programs that it runs
    #[command(after_help = "Example:\n  hookward vault lock")]
    Lock(Plain),
    /// Describe the guard; exits 1 if there is none
    #[command(after_help = "Example:\n  hookward vault status --json")]
    Status(Report),
    /// Keep the guard running for longer, up to its cap
    Renew(guard::Renew),
    /// Your keys for teams' vaults
    #[command(subcommand, after_help = "Example:\n  hookward vault identity create")]
    Identity(team::IdentityVerb),
    /// The people who share a vault
    Member(team::Members),
    /// Let a member use a secret
    #[command(after_help = "Example:\n  hookward vault grant API_KEY --to ci")]
    Grant(team::Grant),
    /// Take a grant back
    #[command(after_help = "Example:\n  hookward vault revoke API_KEY --from ci")]
    Revoke(team::Grant),
    /// Write one member's secrets to a file that only they can import
    Export(team::Export),
    /// What `run` starts in a window
    #[command(hide = true)]
    Ask {
        socket: String,
        vaults: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    which: Which,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verb {
    pub fn run(self, out: &mut dyn Write) -> Result<Health> {
        let context = &crate::context()?;
        match self {
            Verb::Init(Plain { which }) => secrets::init(context, &which, out),
            Verb::Import(verb) => verb.run(context, out),
            Verb::Set(named) => named.set(context, out),
            Verb::Remove(named) => named.remove(context, out),
            Verb::List(report) => secrets::list(context, &report, out),
            Verb::Reveal(named) => named.reveal(context),
            Verb::Copy(named) => named.copy(context, out),
            Verb::Passwd(Plain { which }) => secrets::passwd(context, &which, out),
            Verb::Unlock(verb) => verb.run(context),
            Verb::Lock(Plain { which }) => guard::lock(context, &which, out),
            Verb::Status(report) => guard::status(context, &report, out),
            Verb::Renew(verb) => verb.run(context, out),
            Verb::Identity(verb) => verb.run(context, out),
            Verb::Member(verb) => verb.run(context, out),
            Verb::Grant(grant) => grant.run(context, true, out),
            Verb::Revoke(grant) => grant.run(context, false, out),
            Verb::Export(verb) => verb.run(context, out),
            Verb::Ask { socket, vaults } => run::in_window(context, &socket, &vaults),
        }
    }
}

/// The person at their terminal, about to give a password.
struct Desk<'a> {
    context: &'a Context,
    terminal: Terminal,
    verb: &'a str,
}

impl<'a> Desk<'a> {
    fn open(context: &'a Context, verb: &'a str) -> Result<Self> {
        person::refuse_in_agent_shell(&format!("vault {verb}"))?;
        cipher::harden_process()?;
        Ok(Self {
            context,
            terminal: Terminal::open()?,
            verb,
        })
    }

    fn title(&self, path: &Path) -> String {
        let (folder, env) = (
            path.parent().unwrap_or(path),
            path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        let env = if env == "default" {
            String::new()
        } else {
            format!(" ({env})")
        };
        match folder
            .parent()
            .filter(|top| top.ends_with("hookward/vaults"))
        {
            Some(_) if folder.ends_with("global") => format!("the global vault{env}"),
            Some(_) => format!("this project's vault{env}"),
            None => self.context.display(path),
        }
    }

    fn record(&self, path: &Path, news: &str) -> Result<()> {
        record(
            self.context,
            self.verb,
            &format!("{news} in {}.", self.title(path)),
        )
    }

    /// Where this machine has lost its record of the vault's members, the person must confirm them.
    fn open_vault(&self, sealed: &Sealed, password: &str) -> Result<Vault> {
        let opened = Vault::open(&self.context.dirs, sealed, password);
        let Some(lost) = opened
            .as_ref()
            .err()
            .and_then(|error| error.downcast_ref::<UnconfirmedRoster>())
        else {
            return opened;
        };
        self.terminal.say("This machine's record of the vault's members is damaged, so this may be an older copy.")?;
        match &lost.roster {
            Some(roster) => self.terminal.say(team::describe(roster).trim_end())?,
            None => self
                .terminal
                .say("It has no members: the password alone opens it.")?,
        }
        if !self
            .terminal
            .confirms("Check with an admin. Is that the current state of the team?")?
        {
            return opened;
        }
        self.record(&sealed.path, "Confirmed the members")?;
        lost.accept()?;
        Vault::open(&self.context.dirs, sealed, password)
    }

    /// A refusal is journaled too.
    fn unlock_with(
        &self,
        path: &Path,
        least: Role,
        known: Option<&Secret>,
    ) -> Result<(Vault, Secret)> {
        let sealed = Sealed::read(path)?;
        let opened = match known.map(|known| {
            self.open_vault(&sealed, known)
                .map(|vault| (vault, known.clone()))
        }) {
            Some(Err(error)) if !error.is::<WrongPassword>() => Err(error),
            Some(Ok(opened)) => Ok(opened),
            _ => self
                .terminal
                .hidden(&format!("Password for {}", self.title(path)))
                .and_then(|password| Ok((self.open_vault(&sealed, &password)?, password))),
        };
        let allowed = opened.and_then(|opened| {
            opened
                .0
                .require(least, &format!("use `vault {}`", self.verb))
                .map(|()| opened)
        });
        allowed.or_else(|error| {
            self.record(path, &format!("Refused ({error:#})"))
                .and(Err(error))
        })
    }

    /// The vault that takes changes.
    fn unlock(&self, which: &Which, least: Role) -> Result<Vault> {
        Ok(self
            .unlock_with(&which.choice().required(self.context)?[0], least, None)?
            .0)
    }

    /// One password is asked for once.
    fn unlock_all(&self, paths: &[PathBuf]) -> Result<Vec<Vault>> {
        let mut password = None;
        let mut unlock = |path| {
            self.unlock_with(path, Role::Runner, password.as_ref())
                .map(|(vault, used)| (vault, password = Some(used)).0)
        };
        paths.iter().map(|path| unlock(path)).collect()
    }

    fn create(&self, path: &Path) -> Result<(Vault, Secret)> {
        self.terminal.say(&format!(
            "Making {}. A lost password cannot be recovered.",
            self.title(path)
        ))?;
        self.create_with(path, self.terminal.new_password("password")?)
    }

    fn create_with(&self, path: &Path, password: Secret) -> Result<(Vault, Secret)> {
        let vault = Vault::create(&self.context.dirs, path, &password)?;
        record(self.context, "init", &format!("Made {}.", self.title(path)))
            .map(|()| (vault, password))
    }
}
