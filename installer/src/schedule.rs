//! systemd and launchd units for the memory's regular jobs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use hookward_core::storage;
use hookward_support::text::shell_quoted;

use crate::edit::create_folders;
use crate::outcome::{Action, Outcome};
use crate::paths::HostPaths;
use crate::{memory, process};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheduler {
    Systemd,
    Launchd,
}

pub struct Options {
    pub scheduler: Scheduler,
    pub remove: bool,
    pub semantic_review: bool,
    pub dry_run: bool,
}

struct Job {
    name: &'static str,
    verb: &'static str,
    calendar: &'static str,
    /// launchd's keys. It cannot say "the first Monday", so the review runs on the first of the month.
    interval: &'static str,
    /// Exit codes that have been reported already, or mean that there was nothing to do.
    harmless: &'static str,
}

const JOBS: [Job; 3] = [
    Job {
        name: "memory-sync",
        verb: "sync --lock-timeout 30",
        calendar: "hourly",
        interval: "<key>StartInterval</key><integer>3600</integer><key>RunAtLoad</key><true/>",
        harmless: "1 2 3",
    },
    Job {
        name: "memory-audit",
        verb: "audit",
        calendar: "Mon *-*-* 09:00:00",
        interval: "<key>StartCalendarInterval</key><dict><key>Weekday</key><integer>1</integer><key>Hour</key><integer>9</integer><key>Minute</key><integer>0</integer></dict>",
        harmless: "2",
    },
    Job {
        name: "memory-review",
        verb: "semantic-review",
        calendar: "Mon *-*-01..07 11:00:00",
        interval: "<key>StartCalendarInterval</key><dict><key>Day</key><integer>1</integer><key>Hour</key><integer>11</integer><key>Minute</key><integer>0</integer></dict>",
        harmless: "2",
    },
];

impl Job {
    /// Each file's name and text. The last is the one to activate.
    fn files(&self, scheduler: Scheduler, start: &str) -> Vec<(String, String)> {
        let Self {
            name,
            verb,
            calendar,
            interval,
            harmless,
        } = self;
        // A login shell brings the PATH on which git and the model's command are.
        let script = format!("{start} memory {verb}");
        if scheduler == Scheduler::Launchd {
            let script = script
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let text = format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>hookward.{name}</string>\n\
                 <key>ProgramArguments</key><array><string>/bin/sh</string><string>-lc</string><string>{script}</string></array>\n\
                 {interval}\n</dict></plist>\n"
            );
            return vec![(format!("hookward.{name}.plist"), text)];
        }
        let script = script
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
            .replace('$', "$$");
        let service = format!(
            "[Unit]\nDescription=hookward memory {verb}\nAfter=network-online.target\n\n\
             [Service]\nType=oneshot\nExecStart=/bin/sh -lc \"{script}\"\nSuccessExitStatus={harmless}\n"
        );
        let timer = format!(
            "[Unit]\nDescription=hookward memory {verb}\n\n[Timer]\nOnCalendar={calendar}\nPersistent=true\nRandomizedDelaySec=300\n\n\
             [Install]\nWantedBy=timers.target\n"
        );
        vec![
            (format!("{name}.service"), service),
            (format!("{name}.timer"), timer),
        ]
    }
}

impl Scheduler {
    /// The folder, and whether it is only a staging place.
    fn folder(self, site: &HostPaths) -> (PathBuf, bool) {
        let (variable, usual) = match self {
            Scheduler::Systemd => ("SYSTEMD_USER_DIR", ".config/systemd/user"),
            Scheduler::Launchd => ("LAUNCHD_TARGET_DIR", "Library/LaunchAgents"),
        };
        let usual = site.dirs.home.join(usual);
        let under_prefix = || {
            (
                site.prefix.join(usual.strip_prefix("/").unwrap_or(&usual)),
                site.prefix != Path::new("/"),
            )
        };
        env::var_os(variable)
            .filter(|folder| !folder.is_empty())
            .map_or_else(under_prefix, |folder| (folder.into(), true))
    }

    fn switch(self, file: &Path, on: bool) -> Result<()> {
        let (path, name) = (
            file.to_string_lossy(),
            file.file_name().unwrap_or_default().to_string_lossy(),
        );
        let (program, args) = match self {
            Scheduler::Systemd => (
                "systemctl",
                vec![
                    "--user",
                    if on { "enable" } else { "disable" },
                    "--now",
                    &name,
                ],
            ),
            Scheduler::Launchd => (
                "launchctl",
                vec![if on { "load" } else { "unload" }, "-w", &path],
            ),
        };
        let ended = process::run(Command::new(program).args(&args), b"", process::TIMEOUT);
        let said = ended
            .as_ref()
            .map_or_else(ToString::to_string, |ended| ended.stderr.trim().to_owned());
        ensure!(
            ended.is_ok_and(|ended| ended.code() == Some(0)),
            "`{program} {}` failed: {said}",
            args.join(" ")
        );
        Ok(())
    }
}

fn read_unit(unit: &Path) -> std::io::Result<Option<String>> {
    storage::if_present(storage::read_text(unit, 1 << 20))
}

/// A unit that cannot be read is not known to be Hookward's, and so is never replaced.
fn is_foreign(unit: &Path) -> bool {
    match read_unit(unit) {
        Ok(text) => text.is_some_and(|text| !text.is_empty() && !text.contains("hookward")),
        Err(_) => true,
    }
}

pub fn schedule(site: &HostPaths, options: &Options) -> Result<Outcome> {
    let Options {
        scheduler,
        remove,
        semantic_review,
        dry_run,
    } = *options;
    let ((folder, is_staged), mut outcome) = (scheduler.folder(site), Outcome::default());
    let quoted = |path: &Path| shell_quoted(&path.to_string_lossy());
    let mut start = format!("exec {}", quoted(&memory::program(site)?));
    if site.dirs.claude_dir != site.dirs.home.join(".claude") {
        start = format!(
            "CLAUDE_CONFIG_DIR={} {start}",
            quoted(&site.dirs.claude_dir)
        );
    }
    ensure!(
        !start.contains(char::is_control),
        "a path has a control character, which no unit can hold"
    );
    let mut to_start = Vec::new();
    for job in &JOBS {
        let is_wanted = !remove && (semantic_review || job.verb != "semantic-review");
        let files: Vec<_> = job
            .files(scheduler, &start)
            .into_iter()
            .map(|(name, text)| (folder.join(name), text))
            .collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| is_foreign(path)) {
            ensure!(
                !is_wanted,
                "{} is not Hookward's; move it away first",
                path.display()
            );
            continue;
        }
        let unit = files
            .last()
            .map(|(path, _)| path.clone())
            .filter(|_| !is_staged && !dry_run);
        if let Some(Err(error)) = unit
            .as_ref()
            .filter(|unit| !is_wanted && unit.exists())
            .map(|unit| scheduler.switch(unit, false))
        {
            outcome.note(error.to_string());
        }
        for (path, text) in files {
            let action = match (read_unit(&path)?, is_wanted) {
                (None, true) => Action::Create,
                (Some(old), true) if old != text => Action::Update,
                (Some(_), false) => Action::Remove,
                _ => continue,
            };
            match action {
                _ if dry_run => {}
                Action::Remove => fs::remove_file(&path)?,
                _ => create_folders(&folder, 0o755)
                    .and_then(|()| storage::write_atomic(&path, text.as_bytes(), 0o644))?,
            }
            outcome.step(action, path);
        }
        to_start.extend(unit.filter(|_| is_wanted));
    }
    to_start
        .iter()
        .try_for_each(|unit| scheduler.switch(unit, true))?;
    if is_staged && !remove {
        outcome.note("The units are staged, and not activated.");
    }
    Ok(outcome)
}
