//! Finding the store, and getting its passphrase.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hookward_core::policy::context::Context;
use hookward_core::storage::cipher::Secret;
use hookward_store::{Author, ErrorKind, Setup, Store, fail};
use hookward_sys::terminal::Terminal;

/// The options that say which store to open, and how to unlock it.
#[derive(clap::Args, Default)]
pub struct Access {
    /// The store's folder [default: ~/.local/share/hookward/store]
    #[arg(long, value_name = "DIR", global = true)]
    pub store: Option<PathBuf>,
    /// The variable that holds the passphrase (default: ask)
    #[arg(long, value_name = "NAME", global = true)]
    pub passphrase_env: Option<String>,
}

/// Returns a passphrase from the named variable, or else asks a person who is at a terminal.
pub fn passphrase(
    variable: Option<&str>,
    author: Author,
    ask: impl FnOnce(&Terminal) -> Result<Secret>,
) -> Result<Secret> {
    if let Some(name) = variable {
        return passphrase_from_variable(name);
    }
    if author == Author::Person
        && (io::stdin().is_terminal() || io::stderr().is_terminal())
        && let Ok(terminal) = Terminal::open()
    {
        return ask(&terminal);
    }
    Err(fail(
        ErrorKind::Locked,
        "it takes a passphrase: pass --passphrase-env NAME, or use a terminal",
    ))
}

fn passphrase_from_variable(name: &str) -> Result<Secret> {
    match std::env::var(name) {
        Ok(value) if !value.is_empty() => Ok(Secret::new(value)),
        // The name is not repeated: it may be the passphrase itself.
        _ => Err(fail(
            ErrorKind::Locked,
            "the variable that should hold the passphrase is empty or not set",
        )),
    }
}

impl Access {
    /// Returns the store's folder.
    pub fn folder(&self, context: &Context) -> PathBuf {
        self.store
            .clone()
            .unwrap_or_else(|| context.dirs.default_store())
    }

    /// Opens the store. It fails if a passphrase was given for a plain one, since the person then
    /// believes their records to be encrypted.
    pub fn open(&self, context: &Context, author: Author) -> Result<Store> {
        let store = self.open_plain_or_encrypted(context, author)?;
        ensure!(
            store.is_encrypted() || self.passphrase_env.is_none(),
            fail(
                ErrorKind::AuthFailed,
                "a passphrase was given, and the store is not encrypted; see `hookward store \
                 encrypt`"
            )
        );
        Ok(store)
    }

    /// Opens the store, and accepts a plain one even if a passphrase was given.
    pub fn open_plain_or_encrypted(&self, context: &Context, author: Author) -> Result<Store> {
        let ask = |terminal: &Terminal| terminal.ask_secret("Passphrase");
        Store::open(&self.folder(context), || {
            passphrase(self.passphrase_env.as_deref(), author, ask)
        })
    }

    /// Creates the default store if it is missing, encrypted if a variable is named.
    pub fn create_if_missing(&self, context: &Context) -> Result<()> {
        let folder = self.folder(context);
        if self.store.is_none() && !Store::exists(&folder) {
            let variable = self.passphrase_env.as_deref();
            let setup = Setup {
                passphrase: variable.map(passphrase_from_variable).transpose()?,
                ..Setup::default()
            };
            Store::create(&folder, &setup)?;
        }
        Ok(())
    }
}
