//! Copies the programs to the fixed place that the installed lines name.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use hookward_core::{integrity, storage};
use hookward_support::digest::sha256_hex;
use semver::Version;

use crate::edit::create_folders;
use crate::hooks::{self, Bins};
use crate::outcome::{Action, Outcome};
use crate::paths::HostPaths;
use crate::process;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

const MAX_PROGRAM_BYTES: u64 = 1 << 30;

pub fn own_version() -> Version {
    Version::parse(VERSION).expect("Cargo accepts only a semantic version")
}

pub fn names() -> Vec<&'static str> {
    [hooks::programs(), vec!["hookward"]].concat()
}

/// The programs to install lie beside the running `hookward`.
pub fn source_of(name: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?
        .canonicalize()?
        .with_file_name(name))
}

/// The version that a program reports, if it runs and answers `NAME X.Y.Z`.
#[expect(
    clippy::disallowed_methods,
    reason = "callers report a program without a version as broken"
)]
pub fn version_of(program: &Path) -> Option<Version> {
    let answer = process::run(
        Command::new(program).arg("--version"),
        b"",
        process::TIMEOUT,
    )
    .ok()?;
    let (name, version) = answer.stdout.trim().split_once(' ')?;
    Version::parse(version)
        .ok()
        .filter(|_| program.ends_with(name))
}

pub fn same_bytes(one: &Path, other: &Path) -> bool {
    matches!((storage::read(one, MAX_PROGRAM_BYTES), storage::read(other, MAX_PROGRAM_BYTES)), (Ok(one), Ok(other)) if one == other)
}

pub fn writable_by_others(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o022 != 0)
}

/// The copies that are missing or out of date.
pub struct Copies {
    folder: PathBuf,
    mode: u32,
    needs_root: bool,
    bins: Bins,
    /// The name of each, and the file to copy.
    stale: Vec<(&'static str, PathBuf)>,
}

impl Copies {
    pub fn plan(site: &HostPaths, bins: Bins, outcome: &mut Outcome) -> Result<Self> {
        let (folder, ours) = (site.bin_dir(bins), own_version());
        let mut stale = Vec::new();
        for name in names() {
            let (source, target) = (source_of(name)?, folder.join(name));
            let installed = version_of(&target);
            if let Some(newer) = installed.as_ref().filter(|installed| **installed > ours) {
                bail!(
                    "{} is version {newer} and this is {ours}, so installing would be a downgrade. \
                     Use the newer hookward, or delete that folder first if you mean to go back.",
                    target.display()
                );
            }
            ensure!(
                version_of(&source).as_ref() == Some(&ours),
                "{} is missing, or is not version {ours}. The hooks are copied from beside hookward: \
                 install them all together, as Hookward's README says.",
                source.display()
            );
            if installed.is_none() || writable_by_others(&target) || !same_bytes(&source, &target) {
                outcome.step(
                    if target.exists() {
                        Action::Update
                    } else {
                        Action::Create
                    },
                    target.clone(),
                );
                stale.push((name, source));
            }
        }
        // The hooks that check the others go first, since those of an earlier release know nothing of a swap.
        stale.sort_by_key(|(name, _)| {
            ["write-guard", "protect-files", "integrity-check"]
                .iter()
                .position(|it| it == name)
        });
        stale.reverse();
        let managed = bins == Bins::Managed;
        let needs_root = managed && site.prefix == Path::new("/");
        Ok(Self {
            folder,
            mode: if managed { 0o755 } else { 0o700 },
            needs_root,
            bins,
            stale,
        })
    }

    /// Puts the programs in place and records them. Old and new ones both count until the last is there.
    pub fn install(&self, site: &HostPaths) -> Result<()> {
        const UNSIGNED: &str = "the programs' baseline cannot be signed";
        if self.bins == Bins::Managed {
            return self.copy();
        }
        let mut incoming = Vec::new();
        for (name, source) in &self.stale {
            incoming.push((
                *name,
                sha256_hex(&storage::read(source, MAX_PROGRAM_BYTES)?),
            ));
        }
        integrity::announce_programs(&site.dirs, &incoming).context(UNSIGNED)?;
        self.copy()?;
        integrity::record_programs(site).context(UNSIGNED)
    }

    /// Each program is renamed into place, so a hook that starts meanwhile is the old one or the new.
    fn copy(&self) -> Result<()> {
        let hint = if self.needs_root {
            " (--managed needs root)"
        } else {
            ""
        };
        create_folders(&self.folder, self.mode)
            .and_then(|()| fs::set_permissions(&self.folder, Permissions::from_mode(self.mode)))
            .with_context(|| format!("cannot make {}{hint}", self.folder.display()))?;
        ensure!(
            !self.needs_root || fs::metadata(&self.folder)?.uid() == 0,
            "{} does not belong to root, so its owner could replace the hooks. Run this as root, without that folder.",
            self.folder.display()
        );
        for (name, source) in &self.stale {
            let target = self.folder.join(name);
            if target.is_dir() {
                storage::set_aside(&target)?;
            }
            storage::read(source, MAX_PROGRAM_BYTES)
                .and_then(|bytes| storage::write_atomic(&target, &bytes, self.mode))
                .with_context(|| {
                    format!("cannot copy {} to {}", source.display(), target.display())
                })?;
        }
        Ok(())
    }
}
