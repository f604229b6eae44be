//! Keeps the list of a vault's members, which is called its roster.
//!
//! Each roster is signed by an admin of the one before, and each machine remembers how far it has
//! seen, so that someone who only knows the password can neither add themselves nor roll a removal
//! back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::identity::Identity;

/// What a member may do. Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// May run programs with the secrets that are granted.
    Runner,
    /// May also change secrets and the password.
    Writer,
    /// May also change the roster, and reads every secret.
    Admin,
}

impl Role {
    /// Every role, from the least to the greatest.
    pub const ALL: [Role; 3] = [Role::Runner, Role::Writer, Role::Admin];

    /// Returns the role's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Role::Runner => "runner",
            Role::Writer => "writer",
            Role::Admin => "admin",
        }
    }
}

/// A person or a machine that shares the vault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// The public identity.
    pub key: String,
    pub role: Role,
    /// The names of the secrets that are granted.
    pub grants: BTreeSet<String>,
}

impl Member {
    /// Tells whether the roster gives the member this secret, by their role or by a grant.
    pub fn is_granted(&self, secret: &str) -> bool {
        self.role == Role::Admin || self.grants.contains(secret)
    }
}

/// A vault's members, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub members: BTreeMap<String, Member>,
}

impl Roster {
    fn is_valid(&self) -> bool {
        self.members.iter().all(|(name, member)| {
            crate::check_name(name).is_ok() && Identity::is_public(&member.key)
        })
    }

    /// Returns the member with this public identity, and their name.
    pub fn member_with(&self, key: &str) -> Option<(&String, &Member)> {
        self.members.iter().find(|(_, member)| member.key == key)
    }

    /// Returns the member with this name, to be changed.
    pub fn member_mut(&mut self, name: &str) -> Result<&mut Member> {
        self.members
            .get_mut(name)
            .context("the vault has no member of that name")
    }
}

#[derive(Serialize, Deserialize)]
struct SignedRoster {
    roster: Roster,
    by: String,
    signature: String,
}

/// Every roster that a vault has had, from the first, each with an admin's signature.
#[derive(Default, Serialize, Deserialize)]
pub struct Team(Vec<SignedRoster>);

/// Returns a digest that covers a roster and, through the digest before it, all earlier ones.
fn digest(before: Option<&String>, roster: &Roster) -> Result<String> {
    Ok(sha256_hex(&serde_json::to_vec(&(before, roster))?))
}

impl Team {
    /// Returns the newest roster.
    pub fn current(&self) -> Option<&Roster> {
        self.0.last().map(|signed| &signed.roster)
    }

    /// Verifies every signature in the chain, and returns each roster's digest.
    fn digests(&self) -> Result<Vec<String>> {
        let mut digests = Vec::new();
        let mut before = None;
        for SignedRoster {
            roster,
            by,
            signature,
        } in &self.0
        {
            let digest = digest(digests.last(), roster)?;
            let is_admin = before
                .unwrap_or(roster)
                .member_with(by)
                .is_some_and(|(_, member)| member.role == Role::Admin);
            ensure!(
                is_admin && Identity::verify(by, Purpose::Roster, &digest, signature),
                "authentication failed: no admin signed the vault's members"
            );
            ensure!(roster.is_valid(), "a member is not valid");
            digests.push(digest);
            before = Some(roster);
        }
        Ok(digests)
    }

    /// Signs a roster and makes it the newest. Fails unless `admin` is an admin of the one before.
    pub fn append(&mut self, roster: Roster, admin: &Identity) -> Result<()> {
        ensure!(
            roster
                .members
                .values()
                .any(|member| member.role == Role::Admin),
            "that would leave the vault without an admin"
        );
        let signature = admin.sign(Purpose::Roster, &digest(self.digests()?.last(), &roster)?);
        self.0.push(SignedRoster {
            roster,
            by: admin.public(),
            signature,
        });
        self.digests().map(drop)
    }

    /// Verifies the chain of rosters, and that it continues the one that this machine has seen of
    /// the vault. Then remembers its end.
    pub fn verify(team: Option<&Self>, dirs: &Dirs, vault: &Path) -> Result<()> {
        let digests = team.map(Self::digests).transpose()?.unwrap_or_default();
        crate::pin::advance(dirs, vault, &digests, team.and_then(Self::current))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_admin_of_the_roster_before_can_sign_the_next() {
        let homes = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [admin, runner] = homes
            .each_ref()
            .map(|home| Identity::load_or_create(&Dirs::under(home.path().into())).unwrap());
        let roster = |role| {
            let member = |who: &Identity, role| Member {
                key: who.public(),
                role,
                grants: BTreeSet::new(),
            };
            Roster {
                members: [
                    ("a".into(), member(&admin, Role::Admin)),
                    ("b".into(), member(&runner, role)),
                ]
                .into(),
            }
        };
        let (dirs, path) = (Dirs::under(homes[0].path().into()), Path::new("/vault"));
        let (mut team, mut usurped) = (Team::default(), Team::default());
        team.append(roster(Role::Runner), &admin).unwrap();
        Team::verify(Some(&team), &dirs, path).unwrap();
        usurped.append(roster(Role::Admin), &runner).unwrap();
        assert!(team.append(roster(Role::Admin), &runner).is_err());
        for forged in [Some(&team), Some(&usurped), None] {
            assert!(Team::verify(forged, &dirs, path).is_err());
        }
    }
}
