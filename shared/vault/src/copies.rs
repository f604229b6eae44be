//! Encrypts a secret of a team's vault once for each member who may have it, so that the password
//! alone gives none.
//!
//! Anyone with the password can rewrite these fields. So a new copy is made only on the word of the
//! signed roster, or of an author's signature over the value.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hookward_core::storage::cipher::{Bytes, Secret};
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::identity::Identity;
use crate::team::{Member, Role, Roster};

/// The encrypted copies of one value.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Copies {
    /// The identity that claims to have set the value.
    author: String,
    /// The value, by the identity that it is encrypted for.
    copies: BTreeMap<String, Bytes>,
    /// The author's signature, by the identity that it is encrypted for. In the clear it would let
    /// a guess be tested.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    signatures: BTreeMap<String, Bytes>,
}

fn signed_text(name: &str, value: &str) -> Secret {
    Zeroizing::new(format!("{name}\n{}", sha256_hex(value.as_bytes())))
}

/// Returns the associated data of a signature. No secret's name has a space, so an encrypted
/// signature cannot pass for a value.
fn signature_aad(name: &str) -> String {
    format!("author of {name}")
}

impl Copies {
    /// Encrypts the value for each member who is granted it, and for its author if that is a
    /// writer.
    pub fn new(
        name: &str,
        value: &str,
        roster: &Roster,
        author: Option<&Identity>,
    ) -> Result<Self> {
        let mut copies = Self {
            author: author.map(Identity::public).unwrap_or_default(),
            ..Self::default()
        };
        let signature =
            author.map(|author| author.sign(Purpose::Authorship, &signed_text(name, value)));
        for member in roster.members.values() {
            if member.is_granted(name) || copies.is_claimed_by(member) {
                copies.add(member, name, value, signature.as_deref())?;
            }
        }
        Ok(copies)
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
            Identity::encrypt_for(&member.key, name, value.as_bytes())?,
        );
        if let Some(signature) = signature {
            let ciphertext =
                Identity::encrypt_for(&member.key, &signature_aad(name), signature.as_bytes())?;
            self.signatures.insert(member.key.clone(), ciphertext);
        }
        Ok(())
    }

    /// Returns the value from the reader's own copy.
    pub fn decrypt(&self, name: &str, reader: &Identity) -> Result<Secret> {
        let copy = self
            .copies
            .get(&reader.public())
            .with_context(|| format!("{name} is not granted to you"))?;
        let plaintext = reader.decrypt(name, copy).with_context(|| {
            format!(
                "authentication failed: your copy of {name} was tampered with; \
                 `hookward vault set {name}` replaces it"
            )
        })?;
        Ok(Zeroizing::new(str::from_utf8(&plaintext)?.to_owned()))
    }

    /// Tells whether the member is a writer and is named as the author. This alone proves nothing.
    fn is_claimed_by(&self, member: &Member) -> bool {
        member.role == Role::Writer && member.key == self.author
    }

    /// Tells whether the file says that the member has the value. This is for warnings, and proves
    /// nothing.
    pub fn mentions(&self, member: &Member) -> bool {
        self.copies.contains_key(&member.key)
    }

    /// Returns the author's signature, if it is valid for the value that the reader has.
    fn verified_signature(&self, name: &str, reader: &Identity) -> Option<Secret> {
        let value = reader.decrypt(name, self.copies.get(&reader.public())?)?;
        let signature =
            reader.decrypt(&signature_aad(name), self.signatures.get(&reader.public())?)?;
        let (Ok(value), Ok(signature)) = (str::from_utf8(&value), str::from_utf8(&signature))
        else {
            return None;
        };
        let text = signed_text(name, value);
        Identity::verify(&self.author, Purpose::Authorship, &text, signature)
            .then(|| Zeroizing::new(signature.to_owned()))
    }

    /// Tells whether the reader can prove that this writer set the value.
    pub fn is_signed_by(&self, member: &Member, name: &str, reader: &Identity) -> bool {
        self.is_claimed_by(member) && self.verified_signature(name, reader).is_some()
    }

    /// Forgets an author who loses their grant, which must not live on as authorship.
    fn forget_author_if_revoked(&mut self, name: &str, old: &Roster, new: &Roster) {
        let has_grant = |roster: &Roster| {
            roster
                .member_with(&self.author)
                .is_some_and(|(_, member)| member.grants.contains(name))
        };
        if has_grant(old) && !has_grant(new) {
            self.author.clear();
            self.signatures.clear();
        }
    }

    /// Drops the copies of those who lose the secret, and encrypts one for each member who gains
    /// it.
    ///
    /// All other copies stay as they are. So an author without a signature keeps what they have,
    /// and gets nothing new.
    pub fn apply_roster_change(
        &mut self,
        name: &str,
        old: &Roster,
        new: &Roster,
        admin: &Identity,
    ) -> Result<()> {
        self.forget_author_if_revoked(name, old, new);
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
                let value = self.decrypt(name, admin)?;
                self.add(
                    member,
                    name,
                    &value,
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
                .apply_roster_change("KEY", &as_runner, &as_writer, &admin)
                .unwrap();
            assert!(forged.decrypt("KEY", &writer).is_err());
        }

        let mut own = Copies::new("KEY", "the value", &as_writer, Some(&writer)).unwrap();
        own.apply_roster_change("KEY", &as_writer, &as_runner, &admin)
            .unwrap();
        assert!(own.decrypt("KEY", &writer).is_err());
        own.apply_roster_change("KEY", &as_runner, &as_writer, &admin)
            .unwrap();
        assert_eq!(*own.decrypt("KEY", &writer).unwrap(), "the value");
    }
}
