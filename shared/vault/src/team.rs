//! Who belongs to a vault. Each roster is signed by an admin of the one before, and each machine remembers how far it
//! has seen, so that someone who only knows the password can neither add themselves nor roll a removal back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::identity::Identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Runner,
    Writer,
    Admin,
}

impl Role {
    pub const ALL: [Role; 3] = [Role::Runner, Role::Writer, Role::Admin];

    pub fn name(self) -> &'static str {
        ["runner", "writer", "admin"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub key: String,
    pub role: Role,
    pub grants: BTreeSet<String>,
}

impl Member {
    /// Whether the roster gives them this secret, by their role or by a grant.
    pub fn is_granted(&self, secret: &str) -> bool {
        self.role == Role::Admin || self.grants.contains(secret)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub members: BTreeMap<String, Member>,
}

impl Roster {
    pub fn member_with(&self, key: &str) -> Option<(&String, &Member)> {
        self.members.iter().find(|(_, member)| member.key == key)
    }

    pub fn member(&mut self, name: &str) -> Result<&mut Member> {
        self.members
            .get_mut(name)
            .context("the vault has no member of that name")
    }
}

#[derive(Serialize, Deserialize)]
struct Signed {
    roster: Roster,
    by: String,
    signature: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Team(Vec<Signed>);

/// Stands for a roster and all before it.
fn digest(before: Option<&String>, roster: &Roster) -> Result<String> {
    Ok(sha256_hex(&serde_json::to_vec(&(before, roster))?))
}

impl Team {
    pub fn current(&self) -> Option<&Roster> {
        self.0.last().map(|signed| &signed.roster)
    }

    fn digests(&self) -> Result<Vec<String>> {
        let (mut digests, mut before) = (Vec::new(), None);
        for Signed {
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
                is_admin && Identity::signed(by, Purpose::Roster, &digest, signature),
                "authentication failed: no admin signed the vault's members"
            );
            ensure!(
                roster
                    .members
                    .iter()
                    .all(|(name, member)| crate::check_name(name).is_ok()
                        && Identity::is_public(&member.key)),
                "a member is not valid"
            );
            digests.push(digest);
            before = Some(roster);
        }
        Ok(digests)
    }

    pub fn append(&mut self, roster: Roster, admin: &Identity) -> Result<()> {
        ensure!(
            roster
                .members
                .values()
                .any(|member| member.role == Role::Admin),
            "that would leave the vault without an admin"
        );
        let signature = admin.sign(Purpose::Roster, &digest(self.digests()?.last(), &roster)?);
        self.0.push(Signed {
            roster,
            by: admin.public(),
            signature,
        });
        self.digests().map(drop)
    }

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
