//! Which store, and its passphrase.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hookward_core::policy::context::Context;
use hookward_core::storage::cipher::Secret;
use hookward_store::{Author, Setup, Store, fail};
use hookward_sys::terminal::Terminal;

#[derive(clap::Args, Default)]
pub struct Access {
    /// The store's folder [default: ~/.local/share/hookward/store]
    #[arg(long, value_name = "DIR", global = true)]
    pub store: Option<PathBuf>,
    /// The variable that holds the passphrase (default: ask)
    #[arg(long, value_name = "NAME", global = true)]
    pub passphrase_env: Option<String>,
}

/// From that variable; with none named, from a person who is at a terminal.
pub fn passphrase(
    variable: Option<&str>,
    asker: Author,
    ask: impl FnOnce(&Terminal) -> Result<Secret>,
) -> Result<Secret> {
    if let Some(name) = variable {
        #[expect(
            clippy::disallowed_methods,
            reason = "the error below covers a value that is not text"
        )]
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        // The name is not repeated: it may be the passphrase itself.
        return value.map(Secret::new).ok_or_else(|| {
            fail(
                "store_locked",
                "the variable that should hold the passphrase is empty or not set",
            )
        });
    }
    let is_there =
        asker == Author::Person && (io::stdin().is_terminal() || io::stderr().is_terminal());
    #[expect(
        clippy::disallowed_methods,
        reason = "the error below says that a terminal is needed"
    )]
    let terminal = is_there.then(Terminal::open).and_then(Result::ok);
    ask(&terminal.ok_or_else(|| {
        fail(
            "store_locked",
            "it takes a passphrase: pass --passphrase-env NAME, or use a terminal",
        )
    })?)
}

impl Access {
    pub fn folder(&self, context: &Context) -> PathBuf {
        self.store
            .clone()
            .unwrap_or_else(|| context.dirs.default_store())
    }

    pub fn open(&self, context: &Context, asker: Author) -> Result<Store> {
        let store = self.open_any(context, asker)?;
        let is_as_expected = store.is_encrypted() || self.passphrase_env.is_none();
        ensure!(
            is_as_expected,
            fail(
                "auth_failed",
                "a passphrase was given, and the store is not encrypted; see `hookward store encrypt`"
            )
        );
        Ok(store)
    }

    /// Where a plain store leaves the passphrase for another use.
    pub fn open_any(&self, context: &Context, asker: Author) -> Result<Store> {
        Store::open(&self.folder(context), || {
            passphrase(self.passphrase_env.as_deref(), asker, |terminal| {
                terminal.hidden("Passphrase")
            })
        })
    }

    /// Makes the default store if it is missing: encrypted if a variable is named.
    pub fn provide(&self, context: &Context) -> Result<()> {
        if self.store.is_none() && !Store::exists(&self.folder(context)) {
            let given = self
                .passphrase_env
                .as_deref()
                .map(|name| passphrase(Some(name), Author::Agent, |terminal| terminal.hidden("")));
            Store::create(
                &self.folder(context),
                &Setup {
                    passphrase: given.transpose()?,
                    ..Setup::default()
                },
            )?;
        }
        Ok(())
    }
}
