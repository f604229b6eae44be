//! One member's secrets, sealed for them alone and signed by the sender.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use hookward_core::storage::cipher::{Bytes, Secret};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Purpose;
use hookward_support::digest::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::Vault;
use crate::identity::Identity;
use crate::open::secret_json;
use crate::team::Role;

#[derive(Serialize, Deserialize)]
pub struct Export {
    #[serde(rename = "hookward-export")]
    format: u32,
    pub from: String,
    to: String,
    sealed: Bytes,
    signature: String,
}

fn signed_text(to: &str, sealed: &Bytes) -> String {
    format!("{to}\n{}", sha256_hex(&sealed.0))
}

impl Export {
    /// With the names that it holds.
    pub fn make(dirs: &Dirs, vault: &Vault, member: &str) -> Result<(Self, Vec<String>)> {
        vault.require(Role::Writer, "export")?;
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
        let sealed = Identity::seal_for(&to.key, &sender.public(), &secret_json(&secrets)?)?;
        let signature = sender.sign(Purpose::Export, &signed_text(&to.key, &sealed));
        Ok((
            Self {
                format: 1,
                from: sender.public(),
                to: to.key.clone(),
                sealed,
                signature,
            },
            secrets.into_keys().collect(),
        ))
    }

    /// Its signature is checked. Whether the sender is to be believed is the caller's question.
    pub fn parse(text: &str) -> Result<Self> {
        let export: Self = serde_json::from_str(text)
            .map_err(|_| anyhow!("it is no dotenv file, and as an export it is damaged"))?;
        ensure!(export.format == 1, "this export needs a newer Hookward");
        let fits = Identity::signed(
            &export.from,
            Purpose::Export,
            &signed_text(&export.to, &export.sealed),
            &export.signature,
        );
        ensure!(
            fits,
            "authentication failed: the export's signature does not fit"
        );
        Ok(export)
    }

    pub fn open(&self, dirs: &Dirs) -> Result<BTreeMap<String, Secret>> {
        let own = Identity::load(dirs)?
            .filter(|own| own.public() == self.to)
            .context("this export is for another identity")?;
        let unopened = || anyhow!("authentication failed: the export cannot be opened");
        let json = own.open(&self.from, &self.sealed).ok_or_else(unopened)?;
        // A parser's message could quote a value.
        let secrets: BTreeMap<String, Secret> =
            serde_json::from_slice(&json).map_err(|_| unopened())?;
        secrets
            .keys()
            .try_for_each(|name| crate::check_name(name))?;
        Ok(secrets)
    }
}
