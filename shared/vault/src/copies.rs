//! A secret in a team's vault: sealed once for each member who may have it, so that the password alone gives none.
//!
//! Anyone with the password can rewrite these fields. So a new copy is made only on the word of the signed roster, or
//! of an author's signature over the value.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hookward_core::storage::cipher::{Bytes, Secret};
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::identity::Identity;
use crate::team::{Member, Role, Roster};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Copies {
    /// The identity that claims to have set the value.
    author: String,
    /// The value, by the identity that it is sealed for.
    copies: BTreeMap<String, Bytes>,
    /// The author's signature, by the identity that it is sealed for. In the clear it would let a guess be tested.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    signatures: BTreeMap<String, Bytes>,
}

fn signed_text(name: &str, value: &str) -> Secret {
    Zeroizing::new(format!("{name}\n{}", sha256_hex(value.as_bytes())))
}

/// No secret's name has a space, so a sealed signature cannot pass for a value.
fn signature_place(name: &str) -> String {
    format!("author of {name}")
}

impl Copies {
    pub fn new(
        name: &str,
        value: &str,
        roster: &Roster,
        author: Option<&Identity>,
    ) -> Result<Self> {
        let mut sealed = Self {
            author: author.map(Identity::public).unwrap_or_default(),
            ..Self::default()
        };
        let signature =
            author.map(|author| author.sign(Purpose::Authorship, &signed_text(name, value)));
        for member in roster.members.values() {
            if member.is_granted(name) || sealed.is_claimed_by(member) {
                sealed.add(member, name, value, signature.as_deref())?;
            }
        }
        Ok(sealed)
    }

    fn add(
        &mut self,
        member: &Member,
        name: &str,
        value: &str,
        signature: Option<&str>,
    ) -> Result<()> {
        self.copies.insert(
            member.key.clone(),
            Identity::seal_for(&member.key, name, value.as_bytes())?,
        );
        if let Some(signature) = signature {
            let sealed =
                Identity::seal_for(&member.key, &signature_place(name), signature.as_bytes())?;
            self.signatures.insert(member.key.clone(), sealed);
        }
        Ok(())
    }

    pub fn open(&self, name: &str, reader: &Identity) -> Result<Secret> {
        let copy = self
            .copies
            .get(&reader.public())
            .with_context(|| format!("{name} is not granted to you"))?;
        let opened = reader.open(name, copy).with_context(|| {
            format!(
                "authentication failed: your copy of {name} was tampered with; `hookward vault set {name}` replaces it"
            )
        })?;
        Ok(Zeroizing::new(str::from_utf8(&opened)?.to_owned()))
    }

    /// Whether the member is a writer and is named as the author. This alone proves nothing.
    fn is_claimed_by(&self, member: &Member) -> bool {
        member.role == Role::Writer && member.key == self.author
    }

    /// Whether the file says that the member has the value. This is for warnings, and proves nothing.
    pub fn mentions(&self, member: &Member) -> bool {
        self.copies.contains_key(&member.key)
    }

    /// The author's signature, if it fits the value that the reader has.
    fn verified_signature(&self, name: &str, reader: &Identity) -> Option<Secret> {
        let value = reader.open(name, self.copies.get(&reader.public())?)?;
        let signature = reader.open(
            &signature_place(name),
            self.signatures.get(&reader.public())?,
        )?;
        let (Ok(value), Ok(signature)) = (str::from_utf8(&value), str::from_utf8(&signature))
        else {
            return None;
        };
        Identity::signed(
            &self.author,
            Purpose::Authorship,
            &signed_text(name, value),
            signature,
        )
        .then(|| Zeroizing::new(signature.to_owned()))
    }

    /// Whether the reader can prove that this writer set the value.
    pub fn is_signed_by(&self, member: &Member, name: &str, reader: &Identity) -> bool {
        self.is_claimed_by(member) && self.verified_signature(name, reader).is_some()
    }

    /// Drops the copies of those who lose the secret, and seals one for each member who gains it.
    ///
    /// All other copies stay as they are. So an author without a signature keeps what they have, and gets nothing new.
    pub fn follow_roster(
        &mut self,
        name: &str,
        old: &Roster,
        new: &Roster,
        admin: &Identity,
    ) -> Result<()> {
        // A grant that is taken away must not live on as authorship.
        let has_grant = |roster: &Roster| {
            roster
                .member_with(&self.author)
                .is_some_and(|(_, member)| member.grants.contains(name))
        };
        if has_grant(old) && !has_grant(new) {
            self.author.clear();
            self.signatures.clear();
        }
        let mut readers = Vec::new();
        for member in new.members.values() {
            let was_granted = old
                .member_with(&member.key)
                .is_some_and(|(_, before)| before.is_granted(name));
            let gains_it = if member.is_granted(name) {
                !was_granted
            } else {
                !self.mentions(member) && self.is_signed_by(member, name, admin)
            };
            if gains_it {
                let signature = self.verified_signature(name, admin);
                self.add(
                    member,
                    name,
                    &self.open(name, admin)?,
                    signature.as_deref().map(String::as_str),
                )?;
            }
            if member.is_granted(name) || self.is_claimed_by(member) {
                readers.push(&member.key);
            }
        }
        self.copies.retain(|key, _| readers.contains(&key));
        self.signatures.retain(|key, _| readers.contains(&key));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use hookward_core::storage::dirs::Dirs;

    use super::*;

    #[test]
    fn a_writer_who_claims_to_be_the_author_gains_nothing() {
        let homes = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [admin, writer] = homes
            .each_ref()
            .map(|home| Identity::load_or_create(&Dirs::under(home.path().into())).unwrap());
        let member = |who: &Identity, role| Member {
            key: who.public(),
            role,
            grants: Default::default(),
        };
        let roster = |role| Roster {
            members: [
                ("a".into(), member(&admin, Role::Admin)),
                ("w".into(), member(&writer, role)),
            ]
            .into(),
        };
        let (as_writer, as_runner) = (roster(Role::Writer), roster(Role::Runner));
        let guessed = Copies::new("KEY", "a guess", &as_writer, Some(&writer)).unwrap();
        for signatures in [BTreeMap::new(), guessed.signatures] {
            let honest = Copies::new("KEY", "the value", &as_writer, Some(&admin)).unwrap();
            let mut forged = Copies {
                author: writer.public(),
                signatures,
                ..honest
            };
            assert!(!forged.is_signed_by(&member(&writer, Role::Writer), "KEY", &admin));
            forged
                .follow_roster("KEY", &as_runner, &as_writer, &admin)
                .unwrap();
            assert!(forged.open("KEY", &writer).is_err());
        }

        let mut own = Copies::new("KEY", "the value", &as_writer, Some(&writer)).unwrap();
        own.follow_roster("KEY", &as_writer, &as_runner, &admin)
            .unwrap();
        assert!(own.open("KEY", &writer).is_err());
        own.follow_roster("KEY", &as_runner, &as_writer, &admin)
            .unwrap();
        assert_eq!(*own.open("KEY", &writer).unwrap(), "the value");
    }
}
