//! Manages who shares a vault: `hookward vault identity`, `member`, `grant` and `revoke`.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context as _, Result, ensure};
use hookward_core::policy::context::Context;
use hookward_support::text;
use hookward_vault::identity::Identity;
use hookward_vault::team::{Member, Role, Roster};
use hookward_vault::{Vault, check_name, join_names, record};
use serde_json::json;

use super::VaultOptions;
use super::prompter::Prompter;
use crate::{Health, person};

/// The subcommands of `hookward vault identity`.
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
    /// Prints this person's public identity, which `create` makes if there is none.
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

/// The arguments of `hookward vault member`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward vault member add ci --pubkey hookward1:… --role runner"
)]
pub struct Members {
    #[command(subcommand)]
    verb: MemberVerb,
    #[command(flatten)]
    which: VaultOptions,
}

#[derive(clap::Subcommand)]
enum MemberVerb {
    /// Add a member, or change one's role. The first makes it a team's vault, with you as its admin
    #[command(
        after_help = "Example:\n  hookward vault member add ci --pubkey hookward1:… --role runner"
    )]
    Add(NewMember),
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

#[derive(clap::Args)]
struct NewMember {
    name: String,
    /// What `hookward vault identity show` prints for them
    #[arg(long, value_name = "KEY", value_parser = parse_public_key)]
    pubkey: String,
    #[arg(long, value_name = "admin|writer|runner", default_value = "runner", value_parser = parse_role)]
    role: Role,
    /// Do not ask before the first member
    #[arg(long, short)]
    yes: bool,
}

fn parse_public_key(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_lowercase())
        .filter(|key| Identity::is_public(key))
        .ok_or("that is no identity's public key")
}

fn parse_role(name: &str) -> Result<Role, &'static str> {
    Role::ALL
        .into_iter()
        .find(|role| role.name() == name)
        .ok_or("it is admin, writer or runner")
}

/// Adds a member, or changes their role. With the first member, this person is added as the admin.
fn add_to_roster(
    roster: &mut Roster,
    own_key: &str,
    name: &str,
    key: String,
    role: Role,
) -> Result<()> {
    ensure!(
        roster
            .member_with(&key)
            .is_none_or(|(other, _)| other == name),
        "that key is another member's"
    );
    if roster.members.is_empty() && key != own_key {
        let owner = if name == "owner" { "admin" } else { "owner" };
        roster.members.insert(
            owner.into(),
            Member {
                key: own_key.into(),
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

/// Returns two lines for each member: the name, role and grants, and then the key.
pub fn describe(roster: &Roster) -> String {
    let mut lines = String::new();
    for (name, Member { key, role, grants }) in &roster.members {
        let grants = text::printable(&join_names(grants));
        lines += &format!("{name}  {}  {grants}\n  {key}\n", role.name());
    }
    lines
}

impl Members {
    /// Runs the subcommand.
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let minimum = match self.verb {
            MemberVerb::List { .. } => Role::Runner,
            MemberVerb::Add { .. } | MemberVerb::Remove { .. } => Role::Admin,
        };
        let prompter = Prompter::open(context, "member")?;
        let mut vault = prompter.unlock_first(&self.which, minimum)?;
        match self.verb {
            MemberVerb::Add(member) => member.add(&prompter, &mut vault, out)?,
            MemberVerb::Remove { name } => remove(&prompter, &mut vault, &name, out)?,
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

impl NewMember {
    fn add(self, prompter: &Prompter, vault: &mut Vault, out: &mut dyn Write) -> Result<()> {
        let Self {
            name,
            pubkey,
            role,
            yes,
        } = self;
        check_name(&name)?;
        if vault.roster().is_none() {
            let question =
                "From now on this vault needs a member's identity as well as the password. Go on?";
            ensure!(
                yes || prompter.terminal.confirms(question)?,
                "nothing was changed"
            );
            let backup = prompter.context.display(&vault.back_up()?);
            writeln!(
                out,
                "{backup} is the vault as it was. Delete it once you have a copy of \
                 ~/.local/share/hookward/keys/identity.key."
            )?;
        }
        let done = format!("Made {name} a member with the role {}", role.name());
        prompter.update(vault, &done, |vault| {
            vault.update_roster(|roster, own_key| {
                add_to_roster(roster, own_key, &name, pubkey, role)
            })
        })?;
        Ok(writeln!(out, "{done}.")?)
    }
}

fn remove(prompter: &Prompter, vault: &mut Vault, name: &str, out: &mut dyn Write) -> Result<()> {
    let member = vault
        .roster()
        .and_then(|roster| roster.members.get(name))
        .context("the vault has no member of that name")?;
    let known = join_names(
        vault
            .names()
            .filter(|secret| vault.may_be_known_to(secret, member)),
    );
    prompter.update(vault, &format!("Removed the member {name}"), |vault| {
        vault.update_roster(|roster, _| {
            ensure!(
                roster.members.remove(name).is_some(),
                "that member is gone already"
            );
            Ok(())
        })
    })?;
    Ok(writeln!(
        out,
        "{name} is removed. Change the password, and rotate what they could read: {known}"
    )?)
}

/// The arguments of `hookward vault grant` and `revoke`.
#[derive(clap::Args)]
pub struct Grant {
    #[arg(required = true)]
    secrets: Vec<String>,
    #[arg(long, visible_alias = "from", value_name = "MEMBER")]
    to: String,
    #[command(flatten)]
    which: VaultOptions,
}

impl Grant {
    /// Lets the member use the secrets.
    pub fn grant(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let prompter = Prompter::open(context, "grant")?;
        let mut vault = prompter.unlock_first(&self.which, Role::Admin)?;
        ensure!(
            self.secrets.iter().all(|secret| vault.contains(secret)),
            "the vault has no secret of that name"
        );
        let done = format!("Granted {} to {}", self.secrets.join(", "), self.to);
        prompter.update(&mut vault, &done, |vault| {
            vault.update_roster(|roster, _| {
                roster.member_mut(&self.to)?.grants.extend(self.secrets);
                Ok(())
            })
        })?;
        writeln!(out, "{done}.")?;
        Ok(Health::Good)
    }

    /// Takes the secrets away from the member.
    pub fn revoke(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let name = &self.to;
        let prompter = Prompter::open(context, "revoke")?;
        let mut vault = prompter.unlock_first(&self.which, Role::Admin)?;
        let done = format!("Revoked {} from {name}", self.secrets.join(", "));
        prompter.update(&mut vault, &done, |vault| {
            vault.update_roster(|roster, _| {
                let member = roster.member_mut(name)?;
                ensure!(member.role != Role::Admin, "an admin has every secret");
                for secret in &self.secrets {
                    ensure!(
                        member.grants.remove(secret),
                        "that is not granted to {name}"
                    );
                }
                Ok(())
            })
        })?;
        writeln!(out, "{done}. They may have kept the value: rotate it.")?;
        Ok(Health::Good)
    }
}
