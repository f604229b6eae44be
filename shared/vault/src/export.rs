//! Makes and reads exports: one member's secrets, encrypted for them and signed by the sender.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use hookward_core::storage::cipher::{Bytes, Secret};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::identity::Identity;
use crate::team::Role;
use crate::{Vault, wiped};

/// The contents of an export file.
#[derive(Serialize, Deserialize)]
pub struct Export {
    #[serde(rename = "hookward-export")]
    format: u32,
    /// The sender's public identity.
    pub from: String,
    to: String,
    #[serde(rename = "sealed")]
    ciphertext: Bytes,
    signature: String,
}

fn signed_text(to: &str, ciphertext: &Bytes) -> String {
    format!("{to}\n{}", sha256_hex(&ciphertext.0))
}

impl Export {
    /// Exports all that the member may read. Returns the export and the names in it.
    pub fn create(dirs: &Dirs, vault: &Vault, member: &str) -> Result<(Self, Vec<String>)> {
        vault.require_role(Role::Writer, "export")?;
        let to = vault
            .roster()
            .and_then(|roster| roster.members.get(member))
            .context("the vault has no member of that name")?;
        let names = vault.names().filter(|name| vault.is_readable_by(name, to));
        let secrets: BTreeMap<_, _> = names
            .map(|name| Ok((name.to_owned(), vault.get(name)?)))
            .collect::<Result<_>>()?;
        ensure!(
            !secrets.is_empty(),
            "nothing is granted to {member}; see `hookward vault grant`"
        );
        let sender = Identity::load_or_create(dirs)?;
        // Bound to the sender, so that nobody can sign it as their own.
        let ciphertext =
            Identity::encrypt_for(&to.key, &sender.public(), &wiped::to_json(&secrets)?)?;
        let signature = sender.sign(Purpose::Export, &signed_text(&to.key, &ciphertext));
        let export = Self {
            format: 1,
            from: sender.public(),
            to: to.key.clone(),
            ciphertext,
            signature,
        };
        Ok((export, secrets.into_keys().collect()))
    }

    /// Parses an export and verifies its signature. The caller must decide whether to trust the
    /// sender.
    pub fn parse(text: &str) -> Result<Self> {
        let export: Self = serde_json::from_str(text)
            .map_err(|_| anyhow!("it is no dotenv file, and as an export it is damaged"))?;
        ensure!(export.format == 1, "this export needs a newer Hookward");
        let is_valid = Identity::verify(
            &export.from,
            Purpose::Export,
            &signed_text(&export.to, &export.ciphertext),
            &export.signature,
        );
        ensure!(
            is_valid,
            "authentication failed: the export's signature does not fit"
        );
        Ok(export)
    }

    /// Returns the secrets, if the export is for this person's identity.
    pub fn decrypt(&self, dirs: &Dirs) -> Result<BTreeMap<String, Secret>> {
        let own = Identity::load(dirs)?
            .filter(|own| own.public() == self.to)
            .context("this export is for another identity")?;
        let undecryptable = || anyhow!("authentication failed: the export cannot be opened");
        let json = own
            .decrypt(&self.from, &self.ciphertext)
            .ok_or_else(undecryptable)?;
        // A parser's message could quote a value.
        let secrets: BTreeMap<String, Secret> =
            serde_json::from_slice(&json).map_err(|_| undecryptable())?;
        secrets
            .keys()
            .try_for_each(|name| crate::check_name(name))?;
        Ok(secrets)
    }
}
