//! A pause for when its record cannot be written, as on a full disk or in a read-only home.
//!
//! It takes no disk blocks: it is an empty marker, and a short symbolic link that holds the pause's end and a MAC.
//! It may lie in a temporary folder, where an agent can write too. So the MAC is keyed by this machine's secret key
//! and covers the marker's inode and change time, which nobody can put back once `resume` has removed the marker.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use hookward_support::digest;

use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::Signer;

/// Fixed, since the person's terminal and the host may disagree on `TMPDIR`.
const TEMPORARY_FOLDERS: [&str; 3] = ["/dev/shm", "/tmp", "/var/tmp"];
/// ext4 keeps a link's target in the inode if it is shorter than 60 bytes.
const MAC_BYTES: usize = 20;

fn markers(dirs: &Dirs, project: &Project) -> impl Iterator<Item = PathBuf> {
    let name = format!(
        "hookward-pause-{}",
        storage::name_for(&super::file(dirs, project))
    );
    let folders = [dirs.state_dir()]
        .into_iter()
        .chain(TEMPORARY_FOLDERS.map(PathBuf::from));
    folders.map(move |folder| folder.join(&name))
}

fn link_of(marker: &Path) -> PathBuf {
    marker.with_extension("until")
}

/// The link's target that vouches for this marker and this end.
fn target_for(dirs: &Dirs, marker: &Path, until: u64) -> io::Result<String> {
    let key = Signer::read_seed(&Signer::file(dirs))?;
    let key = key.ok_or_else(|| io::Error::other("this machine has no signing key"))?;
    let found = marker.symlink_metadata()?;
    let message = format!(
        "{} {} {} {} {until}",
        marker.display(),
        found.ino(),
        found.ctime(),
        found.ctime_nsec()
    );
    let mac = key.derive("pause").tagger().tag(message.as_bytes());
    Ok(format!("{until}-{}", digest::hex(&mac[..MAC_BYTES])))
}

pub fn start(dirs: &Dirs, project: &Project, until: u64) -> io::Result<()> {
    let mut result = Ok(());
    for marker in markers(dirs, project) {
        result = File::create_new(&marker)
            .and_then(|_| target_for(dirs, &marker, until))
            .and_then(|target| symlink(target, link_of(&marker)));
        if result.is_ok() {
            break;
        }
        // A marker without its link pauses nothing, so this only tidies up.
        let _ = fs::remove_file(&marker);
    }
    result
}

/// The end that a valid link names.
pub fn until(dirs: &Dirs, project: &Project) -> Option<u64> {
    markers(dirs, project).find_map(|marker| vouched_end(dirs, &marker))
}

#[expect(
    clippy::disallowed_methods,
    reason = "whatever cannot be verified pauses nothing"
)]
fn vouched_end(dirs: &Dirs, marker: &Path) -> Option<u64> {
    let target = fs::read_link(link_of(marker)).ok()?;
    let target = target.to_str()?;
    let until = target.split_once('-')?.0.parse().ok()?;
    (target_for(dirs, marker, until).ok()? == target).then_some(until)
}

pub fn end(dirs: &Dirs, project: &Project) -> io::Result<()> {
    for marker in markers(dirs, project) {
        let removed =
            storage::remove_if_present(&marker).and(storage::remove_if_present(&link_of(&marker)));
        // Another user's file of this name cannot be removed, and pauses nothing.
        if vouched_end(dirs, &marker).is_some() {
            removed?;
        }
    }
    Ok(())
}
