//! `hookward trust`: signing what a project's policy loosens or runs, and the keys that sign.

use std::io::{IsTerminal, Write};

use anyhow::{Context, bail, ensure};
use hookward_core::integrity::baseline::Baseline;
use hookward_core::integrity::stored;
use hookward_core::journal::{self, Journal};
use hookward_core::policy::entries::{self, Entry, TEAM_FILE};
use hookward_core::policy::{self, Layer, Policy, PolicyFile};
use hookward_core::repo::project::Project;
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys;
use hookward_core::storage::keys::{Keyring, Signer, Status};
use hookward_support::text;
use hookward_support::text::printable;
use serde_json::json;

use crate::{Health, person, time};

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  hookward trust\n  hookward trust --team\n  hookward trust keys"
)]
pub struct Trust {
    #[command(subcommand)]
    action: Option<Action>,
    /// Sign without asking
    #[arg(long)]
    yes: bool,
    /// Sign in hookward.sig, to be committed, for everyone whose own policy lists your key
    #[arg(long)]
    team: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List this machine's keys and the team keys that your policy accepts
    #[command(after_help = "Example:\n  hookward trust keys --json")]
    Keys {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make a new key for this machine; what the old one signed still counts
    #[command(after_help = "Example:\n  hookward trust rotate")]
    Rotate,
    /// Stop accepting a key, and all that it signed
    #[command(after_help = "Example:\n  hookward trust revoke ed25519:9f2c41d0")]
    Revoke {
        /// A key from `hookward trust keys`, or its start
        key: String,
    },
    /// Withdraw your own signatures for this repository
    #[command(after_help = "Example:\n  hookward trust forget")]
    Forget,
}

impl Trust {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, project) = crate::surroundings()?;
        if !matches!(self.action, Some(Action::Keys { .. })) {
            person::refuse_in_agent_shell("trust")?;
        }
        match self.action {
            None => return self.sign(&dirs, &project, out),
            Some(Action::Keys { json }) => list_keys(&dirs, &project, json, out)?,
            Some(Action::Rotate) => rotate(&dirs, &project, out)?,
            Some(Action::Revoke { key }) => revoke(&dirs, &project, &key, out)?,
            Some(Action::Forget) => {
                let news = format!("Withdrew {} signatures.", entries::forget(&dirs, &project)?);
                writeln!(out, "{news}")?;
                person::record(&dirs, &project, journal::Entry::note("trust", news))?;
            }
        }
        Ok(Health::Good)
    }

    fn sign(&self, dirs: &Dirs, project: &Project, out: &mut dyn Write) -> anyhow::Result<Health> {
        // What is shown is what is signed: each file is read once.
        let mut files = Vec::new();
        for (_, path) in policy::files(dirs, project)
            .into_iter()
            .filter(|(layer, _)| *layer == Layer::Project)
        {
            files.extend(
                PolicyFile::read(&path)?
                    .map(|text| PolicyFile::parse(&path, &text))
                    .transpose()?,
            );
        }
        let policy = Policy::load(dirs, project)?;
        let all = files.iter().flat_map(Entry::all_in);
        let (trusted, mut pending): (Vec<_>, Vec<_>) =
            all.partition(|entry| !self.team && policy.trusted_entries().covers(entry));
        pending.dedup_by_key(|entry| entry.to_string());
        trusted
            .iter()
            .try_for_each(|entry| writeln!(out, "trusted  {entry}"))?;
        pending
            .iter()
            .try_for_each(|entry| writeln!(out, "NEW      {entry}"))?;
        if pending.is_empty() {
            writeln!(out, "Nothing in hookward.toml is waiting for your trust.")?;
            return Ok(Health::Good);
        }
        if pending
            .iter()
            .any(|entry| matches!(entry, Entry::Except(..)))
        {
            writeln!(
                out,
                "\nAn exception lets an agent read and write those paths, secrets included."
            )?;
        }
        if pending.iter().any(|entry| matches!(entry, Entry::Gate(_))) {
            writeln!(
                out,
                "\nA gate runs as you, outside the host's sandbox, on code that the agent may have changed."
            )?;
        }
        // The person must see what they sign, wherever the output goes.
        let unseen = pending.iter().filter(|_| !std::io::stdout().is_terminal());
        let question =
            unseen.map(|entry| format!("{entry}\n")).collect::<String>() + "Trust the new entries?";
        if !self.yes && !person::confirms(&question)? {
            writeln!(out, "Nothing was signed.")?;
            return Ok(Health::Findings);
        }
        let names = pending
            .iter()
            .map(Entry::title)
            .collect::<Vec<_>>()
            .join(", ");
        person::record(
            dirs,
            project,
            journal::Entry::note("trust", format!("Signed {names}.")),
        )?;
        entries::sign(dirs, project, &pending, self.team).context("cannot sign")?;
        writeln!(out, "Signed {names}.")?;
        if self.team {
            let key = Signer::open(dirs)?.public();
            writeln!(
                out,
                "Commit {TEAM_FILE}. It counts for each person who adds this to ~/.config/hookward/policy.toml:"
            )?;
            writeln!(out, "\n[trust]\nteam-keys = [\"{key}\"]")?;
            if project.remotes().is_empty() {
                writeln!(
                    out,
                    "\nThis repository has no remote, so the signatures also hold in any other that copies them."
                )?;
            }
        }
        Ok(Health::Good)
    }
}

/// An invalid policy must not keep the person from listing or revoking their own keys.
fn team_keys(dirs: &Dirs, project: &Project) -> Vec<String> {
    match Policy::load(dirs, project) {
        Ok(policy) => policy.team_keys,
        Err(error) => {
            eprintln!("hookward: the team's keys are not known: {error}");
            Vec::new()
        }
    }
}

fn list_keys(
    dirs: &Dirs,
    project: &Project,
    json: bool,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    if let Err(error) = Signer::open(dirs) {
        eprintln!("hookward: {}", printable(&error.to_string()));
    }
    let (keyring, team) = (Keyring::load(dirs)?, team_keys(dirs, project));
    let known = keyring
        .keys
        .iter()
        .rev()
        .map(|key| (&key.key, key.status.name(), Some(key.since)));
    let mut rows: Vec<_> = known
        .chain(
            team.iter()
                .filter(|key| keyring.status(key).is_none())
                .map(|key| (key, "team", None)),
        )
        .collect();
    rows.sort_by_key(|(_, status, _)| *status != Status::Current.name());
    if json {
        let keys: Vec<_> = rows
            .iter()
            .map(|(key, status, since)| json!({"key": key, "status": status, "since": since}))
            .collect();
        return Ok(writeln!(
            out,
            "{}",
            text::json(&json!({"version": 1, "keys": keys}))?
        )?);
    }
    for (key, status, since) in rows {
        let since = since
            .map(|since| format!("  since {}", time::local(since * 1000)))
            .unwrap_or_default();
        writeln!(out, "{status:8} {}{since}", printable(key))?;
    }
    Ok(())
}

/// Moves what Hookward signed for itself to the current key.
fn sign_own_state(dirs: &Dirs, project: &Project, news: String) -> anyhow::Result<()> {
    Baseline::sign_all_again(dirs)?;
    let entry = journal::Entry::note("key", news).in_project(project.main_root());
    Journal {
        dirs,
        retention: None,
    }
    .seal(entry)
    .context("the journal cannot be signed")
}

fn rotate(dirs: &Dirs, project: &Project, out: &mut dyn Write) -> anyhow::Result<()> {
    if Keyring::load(dirs).is_err() {
        stored::repair(dirs, project)?
            .iter()
            .try_for_each(|done| writeln!(out, "{done}"))?;
    }
    let news = format!(
        "This machine's key is now {}.",
        Signer::rotate(dirs)?.public()
    );
    writeln!(out, "{news}")?;
    sign_own_state(dirs, project, news)
}

fn revoke(dirs: &Dirs, project: &Project, start: &str, out: &mut dyn Write) -> anyhow::Result<()> {
    let keyring = Keyring::load(dirs)?;
    let mut named: Vec<_> = keyring
        .keys
        .iter()
        .map(|key| key.key.clone())
        .chain(team_keys(dirs, project))
        .collect();
    named.extend(keys::parse_public(start).map(|_| start.to_owned()));
    named.retain(|key| {
        !start.is_empty() && (key.starts_with(start) || key.contains(&format!(":{start}")))
    });
    named.sort();
    named.dedup();
    let [key] = &named[..] else {
        bail!(
            "{} keys start so; `hookward trust keys` lists them",
            named.len()
        )
    };
    ensure!(
        keyring.status(key) != Some(Status::Revoked),
        "that key is already revoked"
    );
    if keyring.status(key) == Some(Status::Current) {
        rotate(dirs, project, out)?;
    }
    sign_own_state(dirs, project, format!("The key {key} was revoked."))?;
    Keyring::revoke(dirs, key)?;
    writeln!(
        out,
        "Revoked {key}. The policy entries that it signed need `hookward trust` again."
    )?;
    Ok(())
}
