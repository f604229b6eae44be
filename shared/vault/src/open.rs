//! An open vault, as the local identity may use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hookward_core::storage;
use hookward_core::storage::cipher::{Key, Secret};
use hookward_core::storage::dirs::Dirs;
use hookward_password::WrappedKey;
use hookward_support::text::printable_path;
use hookward_sys::clock;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::copies::Copies;
use crate::file::{Header, Sealed};
use crate::identity::Identity;
use crate::team::{Member, Role, Roster, Team};
use crate::{VALUE_BYTES, check_name, pin, sharing};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stored {
    Plain(Secret),
    Sealed(Copies),
}

#[derive(Serialize, Deserialize)]
struct Item {
    value: Stored,
    /// Seconds since 1970.
    updated: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    secrets: BTreeMap<String, Item>,
    team: Option<Team>,
}

pub struct Vault {
    pub path: PathBuf,
    dirs: Dirs,
    key: Key,
    slot: WrappedKey,
    contents: Contents,
    /// Only for a team's vault.
    identity: Option<Identity>,
}

/// In one allocation, since a buffer that grows leaves copies behind.
pub(super) fn secret_json(value: &impl Serialize) -> Result<Zeroizing<Vec<u8>>> {
    struct Count(usize);
    impl std::io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value)?;
    let mut json = Zeroizing::new(Vec::with_capacity(count.0));
    Ok(serde_json::to_writer(&mut *json, value).map(|()| json)?)
}

impl Vault {
    pub fn create(dirs: &Dirs, path: &Path, password: &str) -> Result<Self> {
        let key = Key::generate()?;
        let slot = Sealed::slot(&key, password)?;
        let _lock = sharing::lock(path)?;
        ensure!(
            storage::if_present(path.symlink_metadata())?.is_none(),
            "{} is there already",
            printable_path(path)
        );
        let mut vault = Self {
            path: path.into(),
            dirs: dirs.clone(),
            key,
            slot,
            contents: Contents::default(),
            identity: None,
        };
        vault.save(path)?;
        vault.path = path.canonicalize()?;
        pin::forget(dirs, &vault.path).map(|()| vault)
    }

    pub fn open(dirs: &Dirs, sealed: &Sealed, password: &str) -> Result<Self> {
        Self::with_key(dirs, sealed, sealed.key(password)?)
    }

    fn with_key(dirs: &Dirs, sealed: &Sealed, key: Key) -> Result<Self> {
        // A parser's message could quote a value.
        let contents: Contents = serde_json::from_slice(&sealed.contents(&key)?)
            .map_err(|_| anyhow!("the vault's contents are not valid"))?;
        // Only the header's names have been checked, and only those are shown without a password.
        ensure!(
            contents.secrets.keys().eq(sealed.names()),
            "authentication failed: the vault's names do not fit"
        );
        Team::verify(contents.team.as_ref(), dirs, &sealed.path)?;
        let identity = contents
            .team
            .as_ref()
            .map(|_| Identity::load(dirs))
            .transpose()?
            .flatten();
        let vault = Self {
            path: sealed.path.clone(),
            dirs: dirs.clone(),
            key,
            slot: sealed.header.slot.clone(),
            contents,
            identity,
        };
        vault.require(Role::Runner, "open it").map(|()| vault)
    }

    /// As another process may have left it.
    pub fn reopened(&self, sealed: &Sealed) -> Result<Self> {
        Self::with_key(&self.dirs, sealed, self.key.clone())
    }

    /// Under the lock, on what the file holds by then. Nothing is written unless all of it succeeds.
    pub fn change<T>(&mut self, edit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = sharing::lock(&self.path)?;
        let mut current = self.reopened(&Sealed::read(&self.path)?)?;
        let result = edit(&mut current)?;
        current.save(&self.path)?;
        Team::verify(current.contents.team.as_ref(), &self.dirs, &self.path)?;
        *self = current;
        Ok(result)
    }

    fn save(&self, path: &Path) -> Result<()> {
        let header = Header {
            slot: self.slot.clone(),
            names: self.names().map(str::to_owned).collect(),
        };
        Sealed::write(path, &header, &self.key, &secret_json(&self.contents)?)
    }

    pub fn roster(&self) -> Option<&Roster> {
        self.contents.team.as_ref()?.current()
    }

    /// Without a team, whoever has the password may do anything.
    pub fn require(&self, least: Role, verb: &str) -> Result<()> {
        let Some(roster) = self.roster() else {
            return Ok(());
        };
        match self
            .identity
            .as_ref()
            .and_then(|identity| roster.member_with(&identity.public()))
        {
            Some((_, member)) if member.role >= least => Ok(()),
            Some((name, member)) => {
                bail!(
                    "{name} has the role {} in this vault, and may not {verb}",
                    member.role.name()
                )
            }
            None => bail!(
                "this is a team's vault, and your identity is not a member; give an admin what `hookward vault identity create` prints"
            ),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.contents.secrets.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Result<Secret> {
        match &self
            .contents
            .secrets
            .get(name)
            .context("the vault has no secret of that name")?
            .value
        {
            Stored::Plain(value) => Ok(value.clone()),
            Stored::Sealed(copies) => copies.open(
                name,
                self.identity
                    .as_ref()
                    .with_context(|| format!("{name} is not granted to you"))?,
            ),
        }
    }

    fn copies(&self, name: &str) -> Option<&Copies> {
        match &self.contents.secrets.get(name)?.value {
            Stored::Sealed(copies) => Some(copies),
            Stored::Plain(_) => None,
        }
    }

    /// Whether signatures show that the member may have it: by role, by a grant, or for having set it.
    pub fn is_readable_by(&self, name: &str, member: &Member) -> bool {
        let readable = self.copies(name).zip(self.identity.as_ref());
        member.is_granted(name)
            || readable.is_some_and(|(copies, own)| copies.is_signed_by(member, name, own))
    }

    /// Whether the member may know the value, going by unsigned fields too. Never give a copy on this answer.
    pub fn may_be_known_to(&self, name: &str, member: &Member) -> bool {
        member.is_granted(name)
            || self
                .copies(name)
                .is_none_or(|copies| copies.mentions(member))
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.require(Role::Writer, "set a secret")?;
        check_name(name)?;
        ensure!(
            value.len() <= VALUE_BYTES && !value.contains('\0'),
            "{name}: a value is text of at most {} KiB",
            VALUE_BYTES >> 10
        );
        let value = match self.roster() {
            Some(roster) => {
                Stored::Sealed(Copies::new(name, value, roster, self.identity.as_ref())?)
            }
            None => Stored::Plain(Zeroizing::new(value.to_owned())),
        };
        self.contents.secrets.insert(
            name.to_owned(),
            Item {
                value,
                updated: clock::now(),
            },
        );
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.require(Role::Writer, "remove a secret")?;
        self.contents
            .secrets
            .remove(name)
            .map(drop)
            .context("the vault has no secret of that name")
    }

    /// With a new data key, so that the old password and an old copy together open nothing newer.
    pub fn set_password(&mut self, password: &str) -> Result<()> {
        self.require(Role::Writer, "change the password")?;
        self.key = Key::generate()?;
        self.slot = Sealed::slot(&self.key, password)?;
        Ok(())
    }

    /// A copy, proved to open. The password alone opens it, so it must not lie beside a file that a team shares.
    pub fn back_up(&self) -> Result<PathBuf> {
        let path = self.dirs.data_dir().join(format!(
            "vaults/before-team/{}.vault",
            storage::name_for(&self.path)
        ));
        self.save(&path)?;
        Sealed::read(&path)?.contents(&self.key).map(|_| path)
    }

    /// Signs a changed roster, and seals each value for those who may have it now. The first change makes the team.
    pub fn change_roster(
        &mut self,
        edit: impl FnOnce(&mut Roster, &str) -> Result<()>,
    ) -> Result<()> {
        self.require(Role::Admin, "change the team")?;
        let identity = Identity::load_or_create(&self.dirs)?;
        let old = self.roster().cloned().unwrap_or_default();
        let mut new = old.clone();
        edit(&mut new, &identity.public())?;
        self.contents
            .team
            .get_or_insert_default()
            .append(new.clone(), &identity)?;
        for (name, item) in &mut self.contents.secrets {
            match &mut item.value {
                Stored::Plain(value) => {
                    item.value = Stored::Sealed(Copies::new(name, value, &new, None)?)
                }
                Stored::Sealed(copies) => copies.follow_roster(name, &old, &new, &identity)?,
            }
        }
        self.identity = Some(identity);
        Ok(())
    }
}
