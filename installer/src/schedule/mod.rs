//! Installs and removes the systemd or launchd units that run the memory's regular jobs.

mod units;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Result, bail, ensure};
use hookward_core::hosts::paths::HostPaths;
use hookward_core::storage;
use hookward_support::text::shell_quoted;
use hookward_sys::process;

use self::units::{JOBS, Unit};
use crate::edit::create_folders;
use crate::memory;
use crate::outcome::{Action, Mode, Outcome};

/// The service manager that starts the jobs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheduler {
    Systemd,
    Launchd,
}

/// The flags of `hookward memory schedule`.
pub struct Options {
    pub scheduler: Scheduler,
    /// Every job is removed.
    pub remove: bool,
    /// The monthly review by a model is wanted too.
    pub semantic_review: bool,
    pub mode: Mode,
}

/// What the scheduler is told to do with a unit.
#[derive(Clone, Copy)]
enum Switch {
    Enable,
    Disable,
}

/// The folder of units that a command works on.
struct UnitFolder {
    scheduler: Scheduler,
    path: PathBuf,
    /// The scheduler does not read this folder, so nothing is activated.
    is_staged: bool,
    mode: Mode,
}

/// Writes and activates the units of the wanted jobs, and removes those of the others.
pub fn schedule(paths: &HostPaths, options: &Options) -> Result<Outcome> {
    let folder = UnitFolder::locate(paths, options.scheduler, options.mode);
    let launcher = launcher(paths)?;
    let mut outcome = Outcome::default();
    let mut installed = Vec::new();
    for job in &JOBS {
        let units = job.units(options.scheduler, &launcher);
        if !options.remove && (options.semantic_review || !job.is_semantic_review) {
            folder.write(&units, &mut outcome)?;
            installed.push(units);
        } else {
            folder.remove(&units, &mut outcome)?;
        }
    }
    for units in installed {
        if let Some(file) = folder.file_to_switch(&units) {
            options.scheduler.switch(&file, Switch::Enable)?;
        }
    }
    if folder.is_staged && !options.remove {
        outcome.note("The units are staged, and not activated.");
    }
    Ok(outcome)
}

/// Returns the shell text that starts `hookward` with the folder of notes that is in use now.
fn launcher(paths: &HostPaths) -> Result<String> {
    let quoted = |path: &Path| shell_quoted(&path.to_string_lossy());
    let dirs = &paths.dirs;
    let mut launcher = format!("exec {}", quoted(&memory::program(paths)?));
    if dirs.claude_dir != dirs.home.join(".claude") {
        launcher = format!("CLAUDE_CONFIG_DIR={} {launcher}", quoted(&dirs.claude_dir));
    }
    ensure!(
        !launcher.contains(char::is_control),
        "a path has a control character, which no unit can hold"
    );
    Ok(launcher)
}

impl UnitFolder {
    fn locate(paths: &HostPaths, scheduler: Scheduler, mode: Mode) -> Self {
        let (variable, in_home) = match scheduler {
            Scheduler::Systemd => ("SYSTEMD_USER_DIR", ".config/systemd/user"),
            Scheduler::Launchd => ("LAUNCHD_TARGET_DIR", "Library/LaunchAgents"),
        };
        let chosen = env::var_os(variable).filter(|folder| !folder.is_empty());
        let is_staged = chosen.is_some() || paths.is_staged();
        let usual = paths.dirs.home.join(in_home);
        let path = match chosen {
            Some(folder) => folder.into(),
            None => paths.prefix.join(usual.strip_prefix("/").unwrap_or(&usual)),
        };
        Self {
            scheduler,
            path,
            is_staged,
            mode,
        }
    }

    /// Returns the file that activates a job, unless the scheduler is to be left alone.
    fn file_to_switch(&self, units: &[Unit]) -> Option<PathBuf> {
        if self.is_staged || self.mode == Mode::DryRun {
            return None;
        }
        Some(self.path.join(&units.last()?.file_name))
    }

    /// Returns the first file in a unit's place that is not Hookward's.
    fn foreign_file(&self, units: &[Unit]) -> Option<PathBuf> {
        units
            .iter()
            .map(|unit| self.path.join(&unit.file_name))
            .find(|file| is_foreign(file))
    }

    fn write(&self, units: &[Unit], outcome: &mut Outcome) -> Result<()> {
        if let Some(file) = self.foreign_file(units) {
            bail!("{} is not Hookward's; move it away first", file.display());
        }
        for Unit { file_name, text } in units {
            let file = self.path.join(file_name);
            let action = match read_unit(&file)? {
                Some(old) if old == *text => continue,
                Some(_) => Action::Update,
                None => Action::Create,
            };
            if self.mode == Mode::Apply {
                create_folders(&self.path, 0o755)?;
                storage::write_atomic(&file, text.as_bytes(), 0o644)?;
            }
            outcome.step(action, file);
        }
        Ok(())
    }

    fn remove(&self, units: &[Unit], outcome: &mut Outcome) -> Result<()> {
        if self.foreign_file(units).is_some() {
            return Ok(());
        }
        if let Some(file) = self.file_to_switch(units).filter(|file| file.exists())
            && let Err(error) = self.scheduler.switch(&file, Switch::Disable)
        {
            outcome.note(error.to_string());
        }
        for unit in units {
            let file = self.path.join(&unit.file_name);
            if read_unit(&file)?.is_none() {
                continue;
            }
            if self.mode == Mode::Apply {
                fs::remove_file(&file)?;
            }
            outcome.step(Action::Remove, file);
        }
        Ok(())
    }
}

impl Scheduler {
    fn switch(self, file: &Path, switch: Switch) -> Result<()> {
        let path = file.to_string_lossy();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (program, arguments) = match (self, switch) {
            (Self::Systemd, Switch::Enable) => {
                ("systemctl", vec!["--user", "enable", "--now", &name])
            }
            (Self::Systemd, Switch::Disable) => {
                ("systemctl", vec!["--user", "disable", "--now", &name])
            }
            (Self::Launchd, Switch::Enable) => ("launchctl", vec!["load", "-w", &path]),
            (Self::Launchd, Switch::Disable) => ("launchctl", vec!["unload", "-w", &path]),
        };
        let cause = match process::run(
            Command::new(program).args(&arguments),
            b"",
            process::TIMEOUT,
        ) {
            Ok(ended) if ended.code() == Some(0) => return Ok(()),
            Ok(ended) => ended.stderr.trim().to_owned(),
            Err(error) => error.to_string(),
        };
        bail!("`{program} {}` failed: {cause}", arguments.join(" "))
    }
}

fn read_unit(file: &Path) -> io::Result<Option<String>> {
    storage::if_present(storage::read_text(file, 1 << 20))
}

/// Tells whether the file is there and is not known to be Hookward's, and so is never replaced.
fn is_foreign(file: &Path) -> bool {
    match read_unit(file) {
        Ok(text) => text.is_some_and(|text| !text.is_empty() && !text.contains("hookward")),
        Err(_) => true,
    }
}
