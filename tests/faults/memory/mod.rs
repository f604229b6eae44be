//! Tests of the memory repository when its files are damaged, unreadable or oddly named.

mod damage;
mod index;
mod names;
mod unreadable;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::memory::Machine;
use crate::support::{HOOKWARD, Said, Scratch};

/// A way in which a file can be damaged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    Emptied,
    CutShort,
    Garbage,
    Unreadable,
    Folder,
}

impl Damage {
    /// Every kind of damage.
    pub const ALL: [Self; 5] = [
        Self::Emptied,
        Self::CutShort,
        Self::Garbage,
        Self::Unreadable,
        Self::Folder,
    ];

    /// Damages the file in this way.
    pub fn inflict(self, file: &Path) {
        let bytes = fs::read(file).unwrap();
        match self {
            Self::Emptied => fs::write(file, "").unwrap(),
            Self::CutShort => fs::write(file, &bytes[..bytes.len() / 2]).unwrap(),
            Self::Garbage => fs::write(file, b"\xff\x00garbage".repeat(500)).unwrap(),
            Self::Unreadable => chmod(file, 0),
            Self::Folder => fs::remove_file(file)
                .and_then(|()| fs::create_dir(file))
                .unwrap(),
        }
    }
}

/// Sets a path's permission bits.
pub fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Runs `hookward` as a user whom file permissions bind.
pub fn run(scratch: &Scratch, args: &[&str]) -> Said {
    scratch
        .unprivileged(HOOKWARD)
        .args(args)
        .output()
        .unwrap()
        .into()
}

/// Runs a command as the person would paste it.
#[track_caller]
pub fn paste(scratch: &Scratch, command: &str) {
    let path = format!(
        "{}:/usr/local/bin:/usr/bin:/bin",
        Path::new(HOOKWARD).parent().unwrap().display()
    );
    scratch
        .unprivileged("sh")
        .env("PATH", path)
        .args(["-c", command])
        .assert()
        .success();
}

/// Returns the first command that a message puts in backticks.
#[track_caller]
pub fn repair_in(message: &str) -> &str {
    message
        .split('`')
        .nth(1)
        .unwrap_or_else(|| panic!("no repair is named: {message}"))
}

fn sync(machine: &Machine) -> Said {
    run(&machine.0, &["memory", "sync"])
}
