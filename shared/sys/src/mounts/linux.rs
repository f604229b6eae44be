//! Makes the view out of a user namespace, a mount namespace and bind mounts.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, FileType, Mode, mknodat, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change,
    mount_remount,
};
use rustix::process::{getegid, geteuid};

use super::pins::Pins;
use super::{Mount, Opened, View};

/// The flags of a mount that must be repeated when it is made read-only. `statvfs` reports them in
/// the same bits.
const KEPT_FLAGS: MountFlags = MountFlags::NOSUID
    .union(MountFlags::NODEV)
    .union(MountFlags::NOEXEC);

const MAX_WAITS_FOR_THREADS: u32 = 500;

/// Proof that this process has a mount namespace of its own, which it may change.
pub struct Namespace(());

impl Namespace {
    /// Enters new namespaces under the same user id. The process must have only one thread. From
    /// here on it can read all of its user's files, whatever their permission bits say.
    pub fn enter() -> io::Result<Self> {
        enter_user_namespace(CloneFlags::CLONE_NEWNS)?;
        let from_outside_only = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
        mount_change("/", from_outside_only)?;
        Ok(Self(()))
    }

    /// Makes the mounts, such that no program that this process starts can undo them. They are
    /// prepared over the folder `staging`, which is left looking empty. Of two mounts on one path, the later one counts.
    pub fn apply(self, staging: &Path, mounts: &[Mount]) -> io::Result<Opened> {
        let working_folder = std::env::current_dir();
        let mut pins = Pins::default();
        let mut resolved = Vec::new();
        for Mount { path, view } in mounts {
            resolved.push((pins.resolve(path).map_err(at(path))?, view));
        }
        // A folder goes before what lies in it.
        resolved.sort_by(|(one, _), (other, _)| one.cmp(other));
        drop_hidden(&mut resolved);

        let staging = crate::fs::canonicalize(staging).map_err(at(staging))?;
        mount("tmpfs", &staging, "tmpfs", KEPT_FLAGS, None).map_err(at(&staging))?;
        let mut opened = Opened::new();
        for (number, (path, view)) in resolved.iter().enumerate() {
            let cover = staging.join(number.to_string());
            let is_covered = bind(path, view, &cover).map_err(at(path))?;
            if is_covered {
                opened.watch(&cover, path);
            }
        }
        // This comes after all the binds, which inherit the flag from the mount that they lie in.
        for (path, _) in resolved.iter().filter(|(_, view)| **view != View::Writable) {
            make_read_only(path).map_err(at(path))?;
        }
        let targets = resolved.iter().map(|(path, _)| path.as_path());
        pins.apply(&staging, targets).map_err(at(&staging))?;
        // The covers' own names, and the folders that hold the pins, must not be reached.
        let sealed = KEPT_FLAGS | MountFlags::RDONLY;
        mount("tmpfs", &staging, "tmpfs", sealed, None).map_err(at(&staging))?;

        // Root keeps its privileges when it starts a program. From a deeper user namespace it has
        // none over these mounts.
        if geteuid().is_root() {
            enter_user_namespace(CloneFlags::empty())?;
        }
        // The old handle of the working folder still leads to what the mounts have covered.
        std::env::set_current_dir(working_folder?)?;
        Ok(opened)
    }
}

fn enter_user_namespace(other_namespaces: CloneFlags) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let mut waits_left = MAX_WAITS_FOR_THREADS;
    while let Err(error) = unshare(CloneFlags::CLONE_NEWUSER | other_namespaces) {
        // It is refused while a thread that has done its work is still ending.
        if error != Errno::EINVAL || waits_left == 0 {
            return Err(error.into());
        }
        waits_left -= 1;
        thread::sleep(Duration::from_millis(1));
    }
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Removes the mounts that a later one on the same path, or an empty folder above, would hide.
fn drop_hidden(sorted: &mut Vec<(PathBuf, &View)>) {
    sorted.dedup_by(|(path, view), (earlier_path, earlier_view)| {
        if path == earlier_path {
            *earlier_view = view;
            return true;
        }
        **earlier_view == View::EmptyFolder && path.starts_with(earlier_path)
    });
}

/// Binds the view over `path`, and tells whether it was made at `cover`.
fn bind(path: &Path, view: &View, cover: &Path) -> io::Result<bool> {
    match view {
        View::Writable | View::ReadOnly => {
            mount_bind_recursive(path, path)?;
            return Ok(false);
        }
        View::File {
            content,
            permissions,
        } => {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(*permissions);
            options.open(cover)?.write_all(content)?;
        }
        View::EmptyFolder => fs::create_dir(cover)?,
        // Not even root can open a socket as a file.
        View::Unopenable => mknodat(CWD, cover, FileType::Socket, Mode::empty(), 0)?,
    }
    mount_bind(cover, path)?;
    Ok(true)
}

fn make_read_only(path: &Path) -> io::Result<()> {
    let present = MountFlags::from_bits_truncate(statvfs(path)?.f_flag.bits() as u32);
    let flags = MountFlags::BIND | MountFlags::RDONLY | (present & KEPT_FLAGS);
    Ok(mount_remount(path, flags, "")?)
}

/// Returns a function that adds a path to an error's message.
fn at<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_mount_on_a_path_counts_and_an_empty_folder_hides_its_content() {
        let (empty, read_only) = (&View::EmptyFolder, &View::ReadOnly);
        let paths = ["/a", "/a", "/a/b", "/ab", "/ab/c"].map(PathBuf::from);
        let views = [read_only, empty, read_only, read_only, empty];
        let mut mounts: Vec<_> = paths.into_iter().zip(views).collect();
        drop_hidden(&mut mounts);
        let expected = [("/a", empty), ("/ab", read_only), ("/ab/c", empty)];
        assert_eq!(mounts, expected.map(|(path, view)| (path.into(), view)));
    }
}
