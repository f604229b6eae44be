//! `install` and `uninstall`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hookward_core::hosts::Host;
use hookward_core::hosts::paths::{HostPaths, Scope};
use hookward_installer::{Action, IfInstalled, InstallOptions, Outcome, UninstallOptions};
use hookward_store::Store;
use hookward_support::text::printable_path;

use crate::Health;
use crate::person::refuse_in_agent_shell;

#[derive(Args)]
struct Target {
    /// Only this host: claude or codex [default: both]
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<Host>,
    /// This clone only: change no file that git tracks
    #[arg(long, group = "scope")]
    local: bool,
    /// Every repository of yours, fresh clones and work trees included
    #[arg(long, group = "scope")]
    user: bool,
    /// Every user of this machine, in settings that they cannot change (needs root)
    #[arg(long, group = "scope")]
    managed: bool,
    /// With --managed: work under DIR instead of /, to stage a package or an image
    #[arg(long, value_name = "DIR", requires = "managed", conflicts_with_all = ["local", "user"])]
    prefix: Option<PathBuf>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  hookward install\n  hookward install --update\n  hookward install --user --dry-run"
)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Where the hooks are already installed, also add the newer ones and the newer skill text
    #[arg(long)]
    update: bool,
    /// Also write the policy as the hosts' own deny rules, and turn on their sandboxes
    #[arg(long)]
    native_rules: bool,
    /// Tell Codex to trust this project and Hookward's hooks, for CI and containers
    #[arg(long)]
    trust_codex: bool,
    /// Also give the agents the store, as MCP tools
    #[arg(long)]
    memory_tools: bool,
    /// With --memory-tools: the variable that holds the store's passphrase when a host starts
    #[arg(long, value_name = "NAME", requires = "memory_tools")]
    passphrase_env: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  hookward uninstall\n  hookward uninstall --user --purge")]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
    /// Also delete the installed programs and Hookward's data, except vaults, the store and their keys. Cannot be undone
    #[arg(long, conflicts_with = "hosts")]
    purge: bool,
}

pub fn install(args: Install, out: &mut dyn Write) -> Result<Health> {
    let Install {
        target,
        update,
        native_rules,
        trust_codex,
        memory_tools,
        passphrase_env,
    } = args;
    let options = InstallOptions {
        scope: target.scope(),
        hosts: target.hosts(),
        if_installed: if update {
            IfInstalled::Update
        } else {
            IfInstalled::Mend
        },
        native_rules,
        trust_codex,
        memory_tools: memory_tools.then_some(passphrase_env),
        dry_run: target.dry_run,
    };
    let store = crate::surroundings()?.0.default_store();
    if let Some(variable) = options
        .memory_tools
        .as_ref()
        .filter(|_| Store::exists(&store))
    {
        let fix = if variable.is_some() {
            "is not encrypted; run `hookward store encrypt` first"
        } else {
            "is encrypted; add --passphrase-env NAME"
        };
        anyhow::ensure!(
            Store::is_encrypted_at(&store)? == variable.is_some(),
            "the store {fix}"
        );
    }
    let health = target.run("install", out, |site| {
        hookward_installer::install(site, &options)
    })?;
    // With a passphrase, the server makes it on first use.
    if options.memory_tools == Some(None) && !options.dry_run {
        crate::store::Access::default().provide(&crate::context()?)?;
    }
    Ok(health)
}

#[derive(Args)]
#[command(
    after_help = "No settings change, so Codex goes on trusting the hooks.\n\nExample:\n  hookward upgrade"
)]
pub struct Upgrade {
    /// The programs of a --managed install (needs root)
    #[arg(long)]
    managed: bool,
    /// With --managed: work under DIR instead of /
    #[arg(long, value_name = "DIR", requires = "managed")]
    prefix: Option<PathBuf>,
}

pub fn upgrade(Upgrade { managed, prefix }: Upgrade, out: &mut dyn Write) -> Result<Health> {
    refuse_in_agent_shell("upgrade")?;
    let (site, scope) = (
        crate::site(prefix.as_deref())?,
        if managed { Scope::Managed } else { Scope::User },
    );
    anyhow::ensure!(
        site.bin_dir(scope.bins()).exists(),
        "Hookward is not installed; run `hookward install` in a repository"
    );
    let options = InstallOptions {
        scope,
        hosts: Vec::new(),
        if_installed: IfInstalled::Mend,
        native_rules: false,
        trust_codex: false,
        memory_tools: None,
        dry_run: false,
    };
    print(
        &hookward_installer::install(&site, &options)?,
        &site,
        false,
        out,
    )
    .map(|()| Health::Good)
}

pub fn uninstall(args: Uninstall, out: &mut dyn Write) -> Result<Health> {
    let Uninstall { target, purge } = args;
    let options = UninstallOptions {
        scope: target.scope(),
        hosts: target.hosts(),
        purge,
        dry_run: target.dry_run,
    };
    target.run("uninstall", out, |site| {
        hookward_installer::uninstall(site, &options)
    })
}

impl Target {
    fn scope(&self) -> Scope {
        match self {
            Target { local: true, .. } => Scope::Local,
            Target { user: true, .. } => Scope::User,
            Target { managed: true, .. } => Scope::Managed,
            _ => Scope::Project,
        }
    }

    fn hosts(&self) -> Vec<Host> {
        Host::ALL
            .into_iter()
            .filter(|host| self.hosts.is_empty() || self.hosts.contains(host))
            .collect()
    }

    fn run(
        &self,
        verb: &str,
        out: &mut dyn Write,
        work: impl Fn(&HostPaths) -> Result<Outcome>,
    ) -> Result<Health> {
        if !self.dry_run {
            refuse_in_agent_shell(verb)?;
        }
        let site = crate::site(self.prefix.as_deref())?;
        print(&work(&site)?, &site, self.dry_run, out)?;
        Ok(Health::Good)
    }
}

pub fn print(
    outcome: &Outcome,
    site: &HostPaths,
    dry_run: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for step in &outcome.steps {
        let (would, did) = match step.action {
            Action::Create => ("Would create", "Created"),
            Action::Update => ("Would update", "Updated"),
            Action::Remove => ("Would remove", "Removed"),
        };
        let path = step
            .path
            .strip_prefix(&site.project.start)
            .unwrap_or(&step.path);
        writeln!(
            out,
            "{} {}",
            if dry_run { would } else { did },
            printable_path(path)
        )?;
        if let Some(diff) = step.diff.as_ref().filter(|_| dry_run) {
            write!(out, "{diff}")?;
        }
    }
    if outcome.steps.is_empty() {
        writeln!(out, "Nothing to change.")?;
    }
    for note in &outcome.notes {
        writeln!(out, "\n{note}")?;
    }
    Ok(())
}
