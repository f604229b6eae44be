//! Are the installed programs the ones that `hookward install` put there?

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use hookward_support::digest;

use super::Weakness;
use super::baseline::{Baseline, Program};
use crate::hosts::hooks;
use crate::storage;
use crate::storage::dirs::Dirs;

/// The change time is in it, which no ordinary process can set back.
fn stamp(path: &Path) -> io::Result<String> {
    let found = fs::metadata(path)?;
    if found.mode() & 0o100 == 0 {
        return Err(io::Error::other("it cannot be run"));
    }
    let times = [
        found.mtime(),
        found.mtime_nsec(),
        found.ctime(),
        found.ctime_nsec(),
    ];
    Ok(format!("{} {} {times:?}", found.len(), found.ino()))
}

fn measure(path: &Path) -> io::Result<Program> {
    Ok(Program {
        stamp: stamp(path)?,
        sha256: digest::sha256_hex(&storage::read(path, 1 << 30)?),
    })
}

/// Lets the installed programs have these hashes too, so that nothing trips while they are swapped one by one.
pub fn announce(dirs: &Dirs, incoming: &[(&str, String)]) -> io::Result<()> {
    Baseline::change(dirs, &Baseline::machine_file(dirs), |machine| {
        for (name, sha256) in incoming {
            machine
                .incoming
                .entry(name.to_string())
                .or_default()
                .insert(sha256.clone());
        }
    })
}

pub fn survey(dirs: &Dirs) -> io::Result<BTreeMap<String, Program>> {
    let names = hooks::programs().into_iter().chain(["hookward"]);
    names
        .map(|name| Ok((name.to_owned(), measure(&dirs.bin_dir().join(name))?)))
        .collect()
}

/// Whether the baseline vouches for a program of this name and hash.
fn is_expected(machine: &Baseline, name: &str, sha256: &str) -> bool {
    machine
        .programs
        .get(name)
        .is_some_and(|installed| installed.sha256 == sha256)
        || machine
            .incoming
            .get(name)
            .is_some_and(|hashes| hashes.contains(sha256))
}

pub fn weaknesses(dirs: &Dirs, machine: &Baseline, install: &str) -> Vec<Weakness> {
    if machine.programs.is_empty() {
        return vec![Weakness::unchecked(
            "there is no record of the installed programs",
            install,
        )];
    }
    let (mut found, mut touched) = (Vec::new(), Vec::new());
    for (name, installed) in &machine.programs {
        let path = dirs.bin_dir().join(name);
        if stamp(&path).is_ok_and(|stamp| stamp == installed.stamp) {
            continue;
        }
        // An upgrade may have begun since the baseline was read, and it announces each program before the swap.
        let is_upgraded = |now: &Program| {
            Baseline::of_machine(dirs).is_ok_and(|latest| is_expected(&latest, name, &now.sha256))
        };
        let what = match measure(&path) {
            Ok(now) if now.sha256 == installed.sha256 => {
                touched.push((name, now));
                continue;
            }
            Ok(now) if is_upgraded(&now) => continue,
            Ok(_) => "was replaced",
            Err(_) => "is missing or cannot be run",
        };
        let repair = format!("run `{install}` from a copy that you trust");
        found.push(Weakness {
            what: format!("the installed {name} {what}"),
            repair,
        });
    }
    if !touched.is_empty() {
        // If this fails, the hashes are only taken again next time.
        let _ = Baseline::change(dirs, &Baseline::machine_file(dirs), |machine| {
            for (name, now) in touched {
                if let Some(kept) = machine
                    .programs
                    .get_mut(name)
                    .filter(|kept| kept.sha256 == now.sha256)
                {
                    *kept = now;
                }
            }
        });
    }
    found
}
