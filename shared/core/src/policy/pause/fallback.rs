//! Stores a pause when its record cannot be written, as on a full disk or in a read-only home.
//!
//! It takes no disk blocks: it is an empty marker, and a short symbolic link that holds the pause's
//! end and a MAC. It may lie in a temporary folder, where an agent can write too. So the MAC is
//! keyed by this machine's secret key and covers the marker's inode and change time, which nobody
//! can put back once `resume` has removed the marker.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hookward_support::digest;
use hookward_sys::fs::{FileStatus, symlink};

use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::Signer;

/// These are fixed, since the person's terminal and the host may disagree on `TMPDIR`.
const TEMPORARY_FOLDERS: [&str; 3] = ["/dev/shm", "/tmp", "/var/tmp"];
/// ext4 keeps a link's target in the inode if it is shorter than 60 bytes.
const MAC_BYTES: usize = 20;

/// Returns the paths at which the marker may lie, in order of preference.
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

/// Returns the link's target for this marker and end time: the time, and a MAC over both.
fn target_for(dirs: &Dirs, marker: &Path, until: u64) -> io::Result<String> {
    let key = Signer::read_seed(&Signer::file(dirs))?;
    let key = key.ok_or_else(|| io::Error::other("this machine has no signing key"))?;
    let metadata = marker.symlink_metadata()?;
    let message = format!(
        "{} {} {} {} {until}",
        marker.display(),
        metadata.id().inode,
        metadata.changed_at().seconds,
        metadata.changed_at().nanoseconds
    );
    let mac = key.derive("pause").tagger().tag(message.as_bytes());
    Ok(format!("{until}-{}", digest::hex(&mac[..MAC_BYTES])))
}

/// Starts a pause in the first folder that can take it.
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

/// Returns the end time in the first link whose MAC is valid.
pub fn until(dirs: &Dirs, project: &Project) -> Option<u64> {
    markers(dirs, project).find_map(|marker| verified_end(dirs, &marker))
}

#[expect(
    clippy::disallowed_methods,
    reason = "whatever cannot be verified pauses nothing"
)]
fn verified_end(dirs: &Dirs, marker: &Path) -> Option<u64> {
    let target = fs::read_link(link_of(marker)).ok()?;
    let target = target.to_str()?;
    let until = target.split_once('-')?.0.parse().ok()?;
    (target_for(dirs, marker, until).ok()? == target).then_some(until)
}

/// Removes every marker and link. It fails only if a valid pair remains.
pub fn end(dirs: &Dirs, project: &Project) -> io::Result<()> {
    for marker in markers(dirs, project) {
        let removed =
            storage::remove_if_present(&marker).and(storage::remove_if_present(&link_of(&marker)));
        // Another user's file of this name cannot be removed, and pauses nothing.
        if verified_end(dirs, &marker).is_some() {
            removed?;
        }
    }
    Ok(())
}
