//! Finds a server's socket, its lock and the record of its last session.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, bail};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::printable_path;
use hookward_sys::fs::FileStatus;
use hookward_sys::socket::{Listener, Socket};
use serde::{Deserialize, Serialize};

use super::client::{ANSWER_TIMEOUT, silence_message};

/// The record of the last server at an address. `vault status` shows it when none is running.
#[derive(Default, Serialize, Deserialize)]
pub struct LastSession {
    /// Seconds since 1970.
    pub started: u64,
    pub ended: Option<u64>,
    pub requests: u64,
    /// `locked`, `expired`, `interrupted`, or `crashed` if the server did not record its end.
    pub cause: String,
}

impl LastSession {
    /// Reads a record, or returns `None` if no server has run.
    pub(crate) fn read(file: &Path) -> io::Result<Option<Self>> {
        let last: Self = storage::read_json(file)?;
        Ok((last.started > 0).then_some(last))
    }
}

fn repair_advice(path: &Path) -> String {
    format!(
        "cannot use {} (try `hookward repair`)",
        printable_path(path)
    )
}

/// The path of a server's socket. Its lock and its record lie beside it.
#[derive(Clone)]
pub struct Address(pub PathBuf);

impl Address {
    /// Returns the address with this name in Hookward's state folder.
    pub fn named(dirs: &Dirs, name: &str) -> Self {
        Self(dirs.state_dir().join("guards").join(format!("{name}.sock")))
    }

    /// Returns the address of the server for a vault's file.
    pub fn of(dirs: &Dirs, vault: &Path) -> Self {
        Self::named(dirs, &storage::name_for(vault)[..12])
    }

    /// Connects to the server, or returns `None` if none is running.
    pub fn connect(&self) -> io::Result<Option<Socket>> {
        if !storage::if_present(self.0.metadata())?.is_some_and(|file| file.is_socket()) {
            return Ok(None);
        }
        // Once the queue of a stopped server is full, the kernel's wait has no limit.
        let path = self.0.clone();
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(Socket::connect(&path)))?;
        match receiver.recv_timeout(ANSWER_TIMEOUT) {
            Ok(Ok(socket)) => Ok(Some(socket)),
            Ok(Err(error)) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => Ok(None),
                _ => Err(error),
            },
            Err(_) => Err(io::Error::other(silence_message(None))),
        }
    }

    /// Takes the lock, or fails if a server has it. No other server starts while the returned file
    /// is open.
    pub fn lock(&self) -> Result<File> {
        let lock = storage::open_lock(&self.0).with_context(|| repair_advice(&self.0))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => {
                bail!("a guard is running for this vault; `hookward vault lock` ends it")
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| repair_advice(&self.0)),
        }
    }

    /// Creates the socket, in place of any that an earlier server left.
    pub fn listen(&self) -> Result<Listener> {
        self.bind().with_context(|| repair_advice(&self.0))
    }

    fn bind(&self) -> io::Result<Listener> {
        if let Some(folder) = self.0.parent() {
            storage::create_private_dir(folder)?;
        }
        self.remove()?;
        Listener::bind_private(&self.0)
    }

    /// Removes the socket, if it is there.
    pub fn remove(&self) -> io::Result<()> {
        storage::remove_if_present(&self.0)
    }

    /// Returns the record of the last server, or `None` if none has run.
    pub fn last_session(&self) -> Result<Option<LastSession>> {
        let file = self.0.with_extension("json");
        LastSession::read(&file).with_context(|| repair_advice(&file))
    }

    /// Replaces the record of the last server.
    pub fn save_session(&self, session: &LastSession) -> Result<()> {
        let file = self.0.with_extension("json");
        storage::write_json(&file, session).with_context(|| repair_advice(&file))
    }
}
