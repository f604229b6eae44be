//! Locks and replaces a vault's file so that a group that shares it keeps its access.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hookward_core::storage;
use hookward_support::text::{printable_path, shell_quoted};
use hookward_sys::fs::{FileStatus, permissions, set_file_owner};

const GROUP_WRITE: u32 = 0o020;

/// Locks a vault's file against other writers, for as long as the returned file is open.
pub(super) fn lock(vault: &Path) -> Result<File> {
    let lock = storage::lock(vault).map_err(|error| with_advice(error, vault))?;
    // The lock may date from before the vault was shared. Only its owner can widen it, so a failure
    // is expected.
    if let Some(shared) = storage::if_present(vault.metadata())?
        && shared.permission_bits() & GROUP_WRITE != 0
        && is_plain_lock(&vault.with_added_extension("lock"), &lock)?
    {
        let _ = copy_access(&shared, &lock);
    }
    Ok(lock)
}

/// Tells whether the open file is empty and `path` is its only name. Another member of the group
/// could have put a link to a private file in the lock's place.
fn is_plain_lock(path: &Path, file: &File) -> io::Result<bool> {
    let (named, opened) = (path.symlink_metadata()?, file.metadata()?);
    Ok(named.id() == opened.id() && named.link_count() == 1 && named.len() == 0)
}

fn with_advice(error: io::Error, vault: &Path) -> anyhow::Error {
    let lock = vault.with_added_extension("lock");
    if error.kind() == io::ErrorKind::PermissionDenied && lock.exists() {
        let lock = shell_quoted(&printable_path(&lock));
        return anyhow!(
            "{error}. While nobody is changing the vault, run `rm -f {lock}`, and try again"
        );
    }
    error.into()
}

/// Replaces the file in one step. Its mode and group stay, except that it is never left writable by
/// everyone.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let Some(old) = storage::if_present(path.metadata())? else {
        return Ok(storage::write_private(path, bytes)?);
    };
    let folder = path.parent().context("it is in no folder")?;
    let mut draft = tempfile::Builder::new()
        .prefix(".hookward-")
        .tempfile_in(folder)?;
    draft.write_all(bytes)?;
    copy_access(&old, draft.as_file())
        .context("its group cannot be kept; join that group, or change it with `chgrp`")?;
    // Only root can keep another user's ownership. The former owner of a shared file has access
    // through its group.
    let _ = set_file_owner(draft.as_file(), Some(old.owner()), None);
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(File::open(folder)?.sync_all()?)
}

fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    let mode = from.permission_bits() & 0o664;
    // The group matters only if its bits differ from everyone else's.
    let group_matters = (mode >> 3) & 0o7 != mode & 0o7;
    if group_matters && to.metadata()?.group() != from.group() {
        set_file_owner(to, None, Some(from.group()))?;
    }
    to.set_permissions(permissions(mode))
}
