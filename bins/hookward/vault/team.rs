//! `hookward vault identity`, `member`, `grant`, `revoke` and `export`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_support::text;
use hookward_vault::identity::Identity;
use hookward_vault::team::{Member, Role, Roster};
use hookward_vault::{Vault, check_name, export, record};
use serde_json::json;

use super::{Desk, Which};
use crate::{Health, person};

#[derive(clap::Subcommand)]
pub enum IdentityVerb {
    /// Make your keys if you have none, and print the public half
    #[command(after_help = "Example:\n  hookward vault identity create")]
    Create,
    /// Print the public half
    #[command(after_help = "Example:\n  hookward vault identity show")]
    Show,
}

impl IdentityVerb {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let identity = match (Identity::load(&context.dirs)?, self) {
            (None, IdentityVerb::Create) => {
                person::refuse_in_agent_shell("vault identity create")?;
                record(context, "identity", "An identity was made.")?;
                Identity::load_or_create(&context.dirs)?
            }
            (identity, _) => identity
                .context("you have no identity; `hookward vault identity create` makes one")?,
        };
        writeln!(out, "{}", identity.public())?;
        Ok(Health::Good)
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward vault member add ci --pubkey hookward1:… --role runner"
)]
pub struct Members {
    #[command(subcommand)]
    verb: MemberVerb,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Subcommand)]
enum MemberVerb {
    /// Add a member, or change one's role. The first makes it a team's vault, with you as its admin
    #[command(
        after_help = "Example:\n  hookward vault member add ci --pubkey hookward1:… --role runner"
    )]
    Add {
        name: String,
        /// What `hookward vault identity show` prints for them
        #[arg(long, value_name = "KEY", value_parser = public_key)]
        pubkey: String,
        #[arg(long, value_name = "admin|writer|runner", default_value = "runner", value_parser = role)]
        role: Role,
        /// Do not ask before the first member
        #[arg(long, short)]
        yes: bool,
    },
    /// The members, their roles and their grants
    #[command(after_help = "Example:\n  hookward vault member list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a member
    #[command(after_help = "Example:\n  hookward vault member remove ci")]
    Remove { name: String },
}

fn public_key(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_lowercase())
        .filter(|key| Identity::is_public(key))
        .ok_or("that is no identity's public key")
}

fn role(name: &str) -> Result<Role, &'static str> {
    Role::ALL
        .into_iter()
        .find(|role| role.name() == name)
        .ok_or("it is admin, writer or runner")
}

fn change(
    desk: &Desk,
    vault: &mut Vault,
    news: &str,
    edit: impl FnOnce(&mut Roster, &str) -> Result<()>,
) -> Result<()> {
    vault.change(|vault| {
        vault
            .change_roster(edit)
            .and_then(|()| desk.record(&vault.path, news))
    })
}

fn add(roster: &mut Roster, own: &str, name: &str, key: String, role: Role) -> Result<()> {
    ensure!(
        roster
            .member_with(&key)
            .is_none_or(|(other, _)| other == name),
        "that key is another member's"
    );
    if roster.members.is_empty() && key != own {
        let owner = if name == "owner" { "admin" } else { "owner" };
        roster.members.insert(
            owner.into(),
            Member {
                key: own.into(),
                role: Role::Admin,
                grants: BTreeSet::new(),
            },
        );
    }
    let member = roster.members.entry(name.to_owned()).or_insert(Member {
        key: key.clone(),
        role,
        grants: BTreeSet::new(),
    });
    ensure!(
        member.key == key,
        "{name} has another key; remove that member first"
    );
    member.role = role;
    Ok(())
}

/// Two lines for each member: the name, role and grants, and then the key.
pub fn describe(roster: &Roster) -> String {
    let mut lines = String::new();
    for (name, Member { key, role, grants }) in &roster.members {
        let grants = text::printable(&Vec::from_iter(grants.iter().cloned()).join(", "));
        lines += &format!("{name}  {}  {grants}\n  {key}\n", role.name());
    }
    lines
}

impl Members {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let desk = Desk::open(context, "member")?;
        let mut vault = desk.unlock(
            &self.which,
            if matches!(self.verb, MemberVerb::List { .. }) {
                Role::Runner
            } else {
                Role::Admin
            },
        )?;
        match self.verb {
            MemberVerb::Add {
                name,
                pubkey,
                role,
                yes,
            } => {
                check_name(&name)?;
                if vault.roster().is_none() {
                    let question = "From now on this vault needs a member's identity as well as the password. Go on?";
                    ensure!(
                        yes || desk.terminal.confirms(question)?,
                        "nothing was changed"
                    );
                    let backup = context.display(&vault.back_up()?);
                    writeln!(
                        out,
                        "{backup} is the vault as it was. Delete it once you have a copy of ~/.local/share/hookward/keys/identity.key."
                    )?;
                }
                let news = format!("Made {name} a member with the role {}", role.name());
                change(&desk, &mut vault, &news, |roster, own| {
                    add(roster, own, &name, pubkey, role)
                })?;
                writeln!(out, "{news}.")?;
            }
            MemberVerb::Remove { name } => {
                let member = vault
                    .roster()
                    .and_then(|roster| roster.members.get(&name))
                    .context("the vault has no member of that name")?;
                let known = vault
                    .names()
                    .filter(|secret| vault.may_be_known_to(secret, member))
                    .collect::<Vec<_>>()
                    .join(", ");
                change(
                    &desk,
                    &mut vault,
                    &format!("Removed the member {name}"),
                    |roster, _| {
                        roster
                            .members
                            .remove(&name)
                            .map(drop)
                            .context("that member is gone already")
                    },
                )?;
                writeln!(
                    out,
                    "{name} is removed. Change the password, and rotate what they could read: {known}"
                )?;
            }
            MemberVerb::List { json } => {
                let roster = vault.roster().cloned().unwrap_or_default();
                if json {
                    writeln!(out, "{}", text::json(&json!({"members": roster.members}))?)?;
                } else {
                    write!(out, "{}", describe(&roster))?;
                }
            }
        }
        Ok(Health::Good)
    }
}

#[derive(clap::Args)]
pub struct Grant {
    #[arg(required = true)]
    secrets: Vec<String>,
    #[arg(long, visible_alias = "from", value_name = "MEMBER")]
    to: String,
    #[command(flatten)]
    which: Which,
}

impl Grant {
    pub fn run(self, context: &Context, gives: bool, out: &mut dyn Write) -> Result<Health> {
        let desk = Desk::open(context, if gives { "grant" } else { "revoke" })?;
        let mut vault = desk.unlock(&self.which, Role::Admin)?;
        ensure!(
            !gives
                || self
                    .secrets
                    .iter()
                    .all(|secret| vault.names().any(|name| name == secret)),
            "the vault has no secret of that name"
        );
        let (names, to) = (self.secrets.join(", "), &self.to);
        let news = if gives {
            format!("Granted {names} to {to}")
        } else {
            format!("Revoked {names} from {to}")
        };
        change(&desk, &mut vault, &news, |roster, _| {
            let Member { role, grants, .. } = roster.member(to)?;
            ensure!(gives || *role != Role::Admin, "an admin has every secret");
            for secret in &self.secrets {
                ensure!(
                    grants.remove(secret) || gives,
                    "that is not granted to {to}"
                );
                grants.extend(gives.then(|| secret.clone()));
            }
            Ok(())
        })?;
        writeln!(
            out,
            "{news}.{}",
            if gives {
                ""
            } else {
                " They may have kept the value: rotate it."
            }
        )?;
        Ok(Health::Good)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward vault export --for ci -o ci.export")]
pub struct Export {
    #[arg(long = "for", value_name = "MEMBER")]
    member: String,
    /// The file [default: MEMBER.export]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
}

impl Export {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let desk = Desk::open(context, "export")?;
        let vault = desk.unlock(&self.which, Role::Writer)?;
        let (export, names) = export::Export::make(&context.dirs, &vault, &self.member)?;
        let (file, news) = (
            self.output
                .unwrap_or_else(|| format!("{}.export", self.member).into()),
            format!("Exported {} for {}", names.join(", "), self.member),
        );
        let is_export = storage::read_text(&file, 64 << 20)
            .is_ok_and(|old| export::Export::parse(&old).is_ok());
        ensure!(
            is_export || !file.exists(),
            "{} is there already, and is no export",
            context.display(&file)
        );
        desk.record(&vault.path, &news)?;
        storage::write_atomic(
            &file,
            (text::pretty_json(&export)? + "\n").as_bytes(),
            0o600,
        )?;
        writeln!(
            out,
            "{news}. They run: hookward vault import {} --from {}",
            context.display(&file),
            export.from
        )?;
        if let Some(member) = vault
            .roster()
            .and_then(|roster| roster.members.get(&self.member))
        {
            let is_unproven = |name: &&str| {
                vault.may_be_known_to(name, member) && !vault.is_readable_by(name, member)
            };
            for name in vault.names().filter(is_unproven) {
                writeln!(
                    out,
                    "{name} is left out, since no signature shows that {} set it. Grant it if they should have it.",
                    self.member
                )?;
            }
        }
        Ok(Health::Good)
    }
}
