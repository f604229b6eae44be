//! Where a vault's guard listens, and what is remembered of it when it is gone.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{io, thread};

use anyhow::{Context, Result, bail};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::printable_path;
use serde::{Deserialize, Serialize};

use super::client::{ANSWER_TIMEOUT, no_answer};

#[derive(Default, Serialize, Deserialize)]
pub struct LastSession {
    /// Seconds since 1970.
    pub started: u64,
    pub ended: Option<u64>,
    pub requests: u64,
    /// `locked`, `expired`, `interrupted`, or `crashed` if it never said.
    pub cause: String,
}

impl LastSession {
    /// `None` if no guard has run.
    pub(crate) fn read(file: &Path) -> io::Result<Option<Self>> {
        let last: Self = storage::read_json(file)?;
        Ok((last.started > 0).then_some(last))
    }
}

fn unusable(path: &Path) -> String {
    format!(
        "cannot use {} (try `hookward repair`)",
        printable_path(path)
    )
}

#[derive(Clone)]
pub struct Address(pub PathBuf);

impl Address {
    pub fn named(dirs: &Dirs, name: &str) -> Self {
        Self(dirs.state_dir().join("guards").join(format!("{name}.sock")))
    }

    pub fn of(dirs: &Dirs, vault: &Path) -> Self {
        Self::named(dirs, &storage::name_for(vault)[..12])
    }

    /// A socket's path may be only about 100 bytes long, and a home's can be longer.
    fn by_short_path<T>(&self, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let parts = self
            .0
            .parent()
            .zip(self.0.file_name())
            .filter(|_| self.0.as_os_str().len() > 100);
        let Some((folder, name)) = parts else {
            return open(&self.0);
        };
        let folder = File::open(folder)?;
        open(
            &Path::new("/proc/self/fd")
                .join(folder.as_raw_fd().to_string())
                .join(name),
        )
    }

    /// `None` if no guard is there.
    pub fn connect(&self) -> io::Result<Option<UnixStream>> {
        if !storage::if_present(self.0.metadata())?
            .is_some_and(|found| found.file_type().is_socket())
        {
            return Ok(None);
        }
        // Once the queue of a stopped guard is full, the kernel's wait has no limit.
        let (address, (sender, receiver)) = (self.clone(), mpsc::channel());
        thread::Builder::new()
            .spawn(move || sender.send(address.by_short_path(|path| UnixStream::connect(path))))?;
        match receiver
            .recv_timeout(ANSWER_TIMEOUT)
            .map_err(|_| io::Error::other(no_answer(None)))?
        {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
                ) =>
            {
                Ok(None)
            }
            connected => connected.map(Some),
        }
    }

    /// While the file is held, no other guard starts.
    pub fn claim(&self) -> Result<File> {
        let lock = storage::open_lock(&self.0).with_context(|| unusable(&self.0))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => {
                bail!("a guard is running for this vault; `hookward vault lock` ends it")
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| unusable(&self.0)),
        }
    }

    pub fn listen(&self) -> Result<UnixListener> {
        self.bind().with_context(|| unusable(&self.0))
    }

    fn bind(&self) -> io::Result<UnixListener> {
        self.0
            .parent()
            .map_or(Ok(()), storage::create_private_dir)?;
        self.remove()?;
        let listener = self.by_short_path(|path| UnixListener::bind(path))?;
        fs::set_permissions(&self.0, Permissions::from_mode(0o600)).map(|()| listener)
    }

    pub fn remove(&self) -> io::Result<()> {
        storage::remove_if_present(&self.0)
    }

    pub fn last_session(&self) -> Result<Option<LastSession>> {
        let file = self.0.with_extension("json");
        LastSession::read(&file).with_context(|| unusable(&file))
    }

    pub fn remember(&self, session: &LastSession) -> Result<()> {
        let file = self.0.with_extension("json");
        storage::write_json(&file, session).with_context(|| unusable(&file))
    }
}
