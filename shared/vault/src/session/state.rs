//! The vaults that a guard holds, kept as their files are.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use hookward_analysis::content::known::KnownValues;

use crate::{Sealed, Values, Vault};

#[derive(Default)]
pub struct Loaded {
    pub values: Values,
    pub known: KnownValues,
}

type Version = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub struct Holdings {
    vaults: Vec<Vault>,
    versions: Vec<Version>,
    loaded: Arc<Loaded>,
}

impl Holdings {
    pub fn new(vaults: Vec<Vault>) -> Self {
        // With no version known, the first request reads each file again.
        let mut holdings = Self {
            versions: vec![None; vaults.len()],
            vaults,
            loaded: Arc::default(),
        };
        holdings.load();
        holdings
    }

    fn load(&mut self) {
        let values = Values::of(&self.vaults);
        self.loaded = Arc::new(Loaded {
            known: values.matcher(),
            values,
        });
    }

    /// A file that cannot be read leaves the old contents. If one no longer opens, all are let go: the global vault
    /// would otherwise answer for the project's names.
    pub fn current(&mut self, tell: impl Fn(String)) -> Arc<Loaded> {
        #[expect(
            clippy::disallowed_methods,
            reason = "the version then differs, and the read below reports the error"
        )]
        let version = |vault: &Vault| {
            vault
                .path
                .metadata()
                .ok()
                .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        };
        let versions: Vec<_> = self.vaults.iter().map(version).collect();
        if versions != self.versions {
            self.versions = versions;
            let reopened = self.vaults.iter_mut().try_for_each(|vault| {
                match Sealed::read(&vault.path) {
                    Ok(sealed) => *vault = vault.reopened(&sealed)?,
                    Err(error) => tell(format!(
                        "A vault changed, and its earlier contents stay in use: {error:#}"
                    )),
                }
                anyhow::Ok(())
            });
            if let Err(error) = reopened {
                tell(format!(
                    "A vault changed, and is locked again; press Ctrl-C, and unlock it anew: {error:#}"
                ));
                self.vaults.clear();
            }
            self.load();
        }
        self.loaded.clone()
    }
}
