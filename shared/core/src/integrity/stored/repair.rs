//! Repairs stored files. Nothing is deleted: a damaged file is kept under another name.

use std::path::Path;
use std::{fs, io};

use hookward_support::text::printable_path;
use hookward_sys::fs::{FileStatus, set_permission_bits};

use super::{Damage, Kind, essential_files, find_damage, other_files};
use crate::integrity::latch;
use crate::journal::alerts::Severity;
use crate::journal::{Entry, Journal, alerts, head, segments, verify};
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Signer};

/// Repairs what `all_damage` finds, and returns a sentence or two about each repair.
/// A baseline is only set aside here, since making one vouches for the installed programs.
pub fn repair(dirs: &Dirs, project: &Project) -> io::Result<Vec<String>> {
    let mut done = restore_permissions(dirs)?;
    for damage in find_damage(dirs, other_files(dirs)) {
        done.extend(repair_one(dirs, &damage)?);
    }
    let (keys, others): (Vec<_>, Vec<_>) = essential_files(dirs, project)
        .into_iter()
        .partition(|(kind, _)| matches!(kind, Kind::SigningKey | Kind::Keyring));
    let has_copy =
        Keyring::backup_path(dirs).is_file() && Keyring::check(&Keyring::backup_path(dirs)).is_ok();
    for damage in find_damage(dirs, keys) {
        done.extend(repair_one(dirs, &damage)?);
        if damage.path == Keyring::file(dirs) && !has_copy {
            done.push("It had no copy, so revoke again each key that you had revoked.".into());
        }
    }
    // A baseline can be judged only once the keys are back.
    if !done.is_empty() || Signer::file(dirs).exists() {
        Signer::open(dirs)?;
        Keyring::restore(dirs)?;
    }
    for damage in find_damage(dirs, others) {
        done.extend(repair_one(dirs, &damage)?);
    }
    Ok(done)
}

fn repair_one(dirs: &Dirs, damage: &Damage) -> io::Result<Option<String>> {
    let Damage { path, error, kind } = damage;
    if storage::is_newer_format(error) {
        return Ok(None);
    }
    let name = printable_path(path);
    if *kind == Kind::JournalHead {
        // Signing sets the old head aside, and records that in the journal.
        sign_journal(dirs, "The signed head was repaired.")?;
        return Ok(Some(format!(
            "Set {name} aside, and signed the journal again."
        )));
    }
    let kept = storage::set_aside(path)?;
    if *kind == Kind::Latch {
        latch::trip_for_every_session(path)?;
    }
    Ok(Some(format!(
        "Set {name} aside as {}. {}",
        printable_path(&kept),
        consequence(*kind)
    )))
}

fn consequence(kind: Kind) -> &'static str {
    match kind {
        Kind::SigningKey => "This machine has a new key; what the old one signed still counts.",
        Kind::Keyring | Kind::Baseline | Kind::Latch | Kind::JournalHead => "It was made again.",
        Kind::Signatures => "Run `hookward trust` to sign this repository's entries again.",
        Kind::Allowances => "Timed exceptions have ended.",
        Kind::Pause => "The guards are not paused.",
        Kind::Alerts => "Earlier alerts are only in that file.",
        Kind::InstallRecord => {
            "`uninstall` will still remove the hooks, but not other settings that were added."
        }
        Kind::Folder | Kind::PolicyCopy | Kind::Cache => "It is made again when it is needed.",
    }
}

fn sign_journal(dirs: &Dirs, message: &str) -> io::Result<()> {
    Journal {
        dirs,
        retention: None,
    }
    .sign_head(Entry::note("repair", message.into()))
}

/// Sets aside a journal that does not verify, starts a new one, and raises an alert about it.
pub fn restart_broken_journal(dirs: &Dirs) -> io::Result<Option<String>> {
    if verify::verify(dirs).is_ok_and(|report| report.problems.is_empty()) {
        return Ok(None);
    }
    // A keyring or a head from a later release is no sign of a broken journal.
    Keyring::load(dirs)?;
    head::check(&head::file(dirs))?;
    let folder = segments::folder(dirs);
    storage::create_private_dir(&folder)?;
    let kept = storage::set_aside(&folder)?;
    let head = head::file(dirs);
    storage::if_present(fs::rename(
        &head,
        kept.join(head.file_name().unwrap_or_default()),
    ))?;
    let message = format!(
        "The journal did not verify. It is kept in {}, and a new one was begun.",
        printable_path(&kept)
    );
    sign_journal(dirs, &message)?;
    alerts::raise(dirs, &dirs.state_dir(), Severity::Warn, &message)?;
    Ok(Some(message))
}

/// Gives the person back the right to read and write their own files, which loses nothing.
pub fn restore_permissions(dirs: &Dirs) -> io::Result<Vec<String>> {
    let mut done = Vec::new();
    // A key or a vault may be read-only on purpose. The journal and locks are written in place.
    restore_below(&dirs.data_dir(), 0o400, &mut done)?;
    restore_below(&dirs.state_dir(), 0o600, &mut done)?;
    Ok(done)
}

fn restore_below(path: &Path, file_mode: u32, done: &mut Vec<String>) -> io::Result<()> {
    let Some(metadata) = storage::if_present(path.symlink_metadata())? else {
        return Ok(());
    };
    let needed = match metadata.file_type() {
        kind if kind.is_dir() => 0o700,
        kind if kind.is_file() => file_mode,
        _ => return Ok(()),
    };
    let bits = metadata.permission_bits();
    if bits & needed != needed {
        let name = printable_path(path);
        set_permission_bits(path, bits | needed).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot change the mode of {name}: {error}"),
            )
        })?;
        done.push(format!("Gave you back your access to {name}."));
    }
    // Someone else's folder cannot be listed, and is set aside by the checks that follow.
    if metadata.is_dir()
        && !storage::is_set_aside(path)
        && let Ok(inside) = storage::list(path)
    {
        inside
            .iter()
            .try_for_each(|path| restore_below(path, file_mode, done))?;
    }
    Ok(())
}
