//! Finds damage in this machine's vault files without a password, and repairs it without deleting
//! anything.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::printable_path;
use hookward_sys::fs::{
    FileStatus, PRIVATE_FILE, PRIVATE_FOLDER, check_writable, set_permission_bits,
};

use crate::file::{EncryptedVault, NewerFormat};
use crate::identity::Identity;
use crate::pin;
use crate::session::LastSession;

/// A file or folder that cannot be used.
pub struct DamagedFile {
    pub path: PathBuf,
    /// What is wrong, and what the person must do beyond the repair. It quotes nothing from the
    /// file.
    pub problem: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Folder,
    Vault,
    Identity,
    RosterPin,
    SessionRecord,
    Socket,
    Lock,
}

enum Damage {
    NoAccess,
    Contents,
}

/// Checks the vaults in Hookward's own folder, the identity, the roster pins and the servers'
/// files.
pub fn check(dirs: &Dirs) -> Vec<DamagedFile> {
    let mut damaged = Vec::new();
    let identity = Identity::file(dirs);
    let mut files = vec![
        (identity.with_added_extension("lock"), Kind::Lock),
        (identity, Kind::Identity),
    ];
    for folder in list_or_report(&dirs.data_dir().join("vaults"), &mut damaged) {
        // A person may keep a backup or a note beside the folders.
        if folder.is_dir() {
            files.extend(classify(
                list_or_report(&folder, &mut damaged),
                &[("vault", Kind::Vault)],
            ));
        }
    }
    files.extend(classify(
        list_or_report(&pin::folder(dirs), &mut damaged),
        &[("json", Kind::RosterPin)],
    ));
    let server_files = list_or_report(&dirs.state_dir().join("guards"), &mut damaged);
    files.extend(classify(
        server_files,
        &[("json", Kind::SessionRecord), ("sock", Kind::Socket)],
    ));
    for (path, kind) in files {
        if let Some(damage) = kind.examine(&path) {
            damaged.push(DamagedFile::new(path, kind, damage));
        }
    }
    damaged
}

/// Returns a folder's entries. A folder that cannot be listed is added to `damaged`.
fn list_or_report(folder: &Path, damaged: &mut Vec<DamagedFile>) -> Vec<PathBuf> {
    match entries(folder) {
        Ok(paths) => paths,
        Err(error) => {
            damaged.extend(
                damage_of(&error)
                    .map(|damage| DamagedFile::new(folder.to_owned(), Kind::Folder, damage)),
            );
            Vec::new()
        }
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Keeps the locks, and the files with one of these extensions.
fn classify(paths: Vec<PathBuf>, kinds: &[(&str, Kind)]) -> Vec<(PathBuf, Kind)> {
    let mut known = Vec::new();
    for path in paths {
        let mut kinds = kinds.iter().chain(&[("lock", Kind::Lock)]);
        if let Some((_, kind)) =
            kinds.find(|(extension, _)| path.extension().is_some_and(|own| own == *extension))
        {
            known.push((path, *kind));
        }
    }
    known
}

fn damage_of(error: &io::Error) -> Option<Damage> {
    match error.kind() {
        io::ErrorKind::NotFound => None,
        io::ErrorKind::PermissionDenied => Some(Damage::NoAccess),
        _ => Some(Damage::Contents),
    }
}

impl Kind {
    fn read(self, path: &Path) -> Result<()> {
        match self {
            Kind::Folder => drop(entries(path)?),
            Kind::Vault => drop(EncryptedVault::read(path)?),
            Kind::Identity => drop(Identity::read(path)?),
            Kind::RosterPin => drop(pin::read_file(path)?),
            Kind::SessionRecord => drop(LastSession::read(path)?),
            Kind::Socket => {
                let metadata = fs::symlink_metadata(path)?;
                anyhow::ensure!(metadata.is_socket(), "it is no socket");
                check_writable(path)?;
            }
            Kind::Lock => drop(storage::open_regular(path)?),
        }
        Ok(())
    }

    fn examine(self, path: &Path) -> Option<Damage> {
        let error = self.read(path).err()?;
        if error.is::<NewerFormat>() {
            return None;
        }
        error
            .downcast_ref::<io::Error>()
            .map_or(Some(Damage::Contents), damage_of)
    }

    /// Returns what follows from setting a file of this kind aside, to end a sentence with.
    fn consequence(self) -> &'static str {
        match self {
            Kind::Vault => "; restore this vault from a backup, or import its secrets again",
            Kind::Identity => {
                "; restore this key from your copy, or run `hookward vault identity create` \
                 and have an admin add you again"
            }
            Kind::RosterPin => "; you will be asked to confirm the members of that team's vault",
            Kind::Folder | Kind::SessionRecord | Kind::Socket | Kind::Lock => "",
        }
    }
}

impl DamagedFile {
    fn new(path: PathBuf, kind: Kind, damage: Damage) -> Self {
        let problem = match damage {
            Damage::NoAccess => "its permissions keep you out".to_owned(),
            Damage::Contents => format!("it is damaged{}", kind.consequence()),
        };
        Self {
            path,
            problem,
            kind,
        }
    }

    /// Gives the owner access again, or keeps a damaged file as `NAME.damaged`. Returns a sentence
    /// about what it did.
    ///
    /// A repaired folder can reveal more damage, so run [`check`] again afterwards.
    pub fn repair(&self) -> Result<String> {
        let name = printable_path(&self.path);
        if let Some(Damage::NoAccess) = self.kind.examine(&self.path) {
            let mode = if self.path.is_dir() {
                PRIVATE_FOLDER
            } else {
                PRIVATE_FILE
            };
            set_permission_bits(&self.path, mode).with_context(|| {
                format!("cannot change the permissions of {name}; make it yours with `chown`")
            })?;
        }
        match self.kind.examine(&self.path) {
            None => return Ok(format!("{name} can be read again.")),
            Some(Damage::NoAccess) => {
                anyhow::bail!("{name} still cannot be read; check the folders above it")
            }
            Some(Damage::Contents) => {}
        }
        let kept = set_aside(&self.path).with_context(|| format!("cannot set {name} aside"))?;
        if self.kind == Kind::RosterPin {
            pin::mark_lost(&self.path)?;
        }
        Ok(format!(
            "{name} was damaged and is kept as {}{}.",
            printable_path(&kept),
            self.kind.consequence()
        ))
    }
}

/// Renames the file to a free name that ends in `.damaged`.
pub(super) fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut kept = path.with_added_extension("damaged");
    let mut number = 1;
    while storage::if_present(fs::symlink_metadata(&kept))?.is_some() {
        number += 1;
        kept = path.with_added_extension(format!("{number}.damaged"));
    }
    fs::rename(path, &kept)?;
    Ok(kept)
}
