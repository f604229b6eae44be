//! Locks and replaces a vault's file so that a group that shares it keeps its access.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hookward_core::storage;
use hookward_support::text::{printable_path, shell_quoted};

pub(super) fn lock(vault: &Path) -> Result<File> {
    let lock = storage::lock(vault).map_err(|error| explain(error, vault))?;
    // The lock may date from before the vault was shared. Only its owner can widen it, so a failure is expected.
    if let Some(shared) =
        storage::if_present(vault.metadata())?.filter(|vault| vault.mode() & 0o020 != 0)
        && is_only_name_of(&vault.with_added_extension("lock"), &lock)?
    {
        let _ = copy_access(&shared, &lock);
    }
    Ok(lock)
}

/// Another member of the group could have put a link to a private file in the lock's place.
fn is_only_name_of(path: &Path, file: &File) -> io::Result<bool> {
    let (named, opened) = (path.symlink_metadata()?, file.metadata()?);
    Ok(
        (named.dev(), named.ino(), named.nlink(), named.len())
            == (opened.dev(), opened.ino(), 1, 0),
    )
}

fn explain(error: io::Error, vault: &Path) -> anyhow::Error {
    let lock = vault.with_added_extension("lock");
    if error.kind() == io::ErrorKind::PermissionDenied && lock.exists() {
        let lock = shell_quoted(&printable_path(&lock));
        return anyhow!(
            "{error}. While nobody is changing the vault, run `rm -f {lock}`, and try again"
        );
    }
    error.into()
}

/// Replaces the file in one step. Its mode and group stay, except that it is never left writable by everyone.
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
    // Only root can keep another user's ownership. The former owner of a shared file has access through its group.
    let _ = fchown(draft.as_file(), Some(old.uid()), None);
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(File::open(folder)?.sync_all()?)
}

fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    let mode = from.mode() & 0o664;
    let group_matters = (mode >> 3) & 0o7 != mode & 0o7;
    if group_matters && to.metadata()?.gid() != from.gid() {
        fchown(to, None, Some(from.gid()))?;
    }
    to.set_permissions(Permissions::from_mode(mode))
}
