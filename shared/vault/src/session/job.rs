//! A command that wants secrets, worked out to the point where it can be shown and started.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, io};

use anyhow::{Context as _, Result};
use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::known::{KnownValues, Scrubber};
use hookward_analysis::content::redact;
use hookward_core::journal::{Entry, Journal};
use hookward_core::policy::context::Context;
use hookward_policy::{PASSING_VARIABLES, STEERING_VARIABLES, listed};
use hookward_support::glob;
use hookward_support::text::{printable, shell_quoted, shortened};
use rustix::fs::{Access, RawMode, access};
use rustix::process::{Pid, kill_process};

use super::protocol::{Refusal, Run};
use super::{launch, signals};
use crate::{Values, check_name};

/// Two are equal only if nothing that could steer the program differs.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub secrets: Vec<(String, String)>,
    pub(super) program: PathBuf,
    /// The program's file as it is now: device, inode and time of the last change.
    version: (u64, u64, i64, i64),
    pub(super) argv: Vec<OsString>,
    pub(super) cwd: PathBuf,
    env: BTreeMap<OsString, OsString>,
    passing: Passing,
}

/// What may differ between two runs of one command.
#[derive(Clone)]
struct Passing {
    env: Vec<(OsString, OsString)>,
    umask: RawMode,
}

impl PartialEq for Passing {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn find_program(name: &OsStr, cwd: &Path, path: &OsStr) -> Result<PathBuf, Refusal> {
    let folders: Vec<_> = if name.as_encoded_bytes().contains(&b'/') {
        vec![PathBuf::new()]
    } else {
        env::split_paths(path).collect()
    };
    let files: Vec<_> = folders
        .iter()
        .map(|folder| cwd.join(folder).join(name))
        .filter(|file| file.is_file())
        .collect();
    let runnable = files
        .iter()
        .find(|file| access(*file, Access::EXEC_OK).is_ok());
    runnable
        .map(|file| file.components().collect())
        .ok_or_else(|| match files.is_empty() {
            true => Refusal::new(
                "program_not_found",
                format!("{}: command not found", name.display()),
            ),
            false => Refusal::new(
                "cannot_execute",
                format!("{}: permission denied", name.display()),
            ),
        })
}

impl Job {
    pub fn new(request: Run) -> Result<Self, Refusal> {
        request
            .secrets
            .iter()
            .try_for_each(|(name, variable)| check_name(name).and(check_name(variable)))?;
        let mut filled = BTreeMap::new();
        if let Some((_, variable)) = request
            .secrets
            .iter()
            .find(|(name, variable)| *filled.entry(variable).or_insert(name) != name)
        {
            return Err(Refusal::new(
                "variable_clash",
                format!("two secrets are meant for the variable {variable}"),
            ));
        }
        let argv: Vec<OsString> = request.argv.into_iter().map(Into::into).collect();
        let name = argv
            .first()
            .ok_or_else(|| Refusal::new("no_command", "there is no command"))?;
        let cwd = Some(PathBuf::from(OsString::from(request.cwd)))
            .filter(|cwd| cwd.is_absolute() && cwd.is_dir());
        let Some(Ok(cwd)) = cwd.map(|cwd| cwd.canonicalize()) else {
            return Err(Refusal::new(
                "bad_folder",
                "the folder to run in does not exist",
            ));
        };
        let variables = request
            .env
            .into_iter()
            .map(|(name, value)| (OsString::from(name), OsString::from(value)));
        // With `=` in its name, one variable could pass for another.
        let variables = variables.filter(|(name, _)| !name.as_encoded_bytes().contains(&b'='));
        let (passing, env): (Vec<_>, Vec<_>) =
            variables.partition(|(name, _)| listed(PASSING_VARIABLES, &name.to_string_lossy()));
        let env = BTreeMap::from_iter(env);
        let program = find_program(
            name,
            &cwd,
            env.get(OsStr::new("PATH"))
                .map_or(OsStr::new("/usr/bin:/bin"), OsString::as_os_str),
        )?;
        let file = program.metadata().map_err(anyhow::Error::from)?;
        let version = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
        Ok(Self {
            secrets: request.secrets,
            program,
            version,
            argv,
            cwd,
            env,
            passing: Passing {
                env: passing,
                umask: request.umask,
            },
        })
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.secrets.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Such a command says nothing of what it will do.
    pub(super) fn takes_code_from_stdin(&self) -> bool {
        let name = self
            .program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let words: Vec<_> = self.argv[1..]
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        let has_no_script = words.iter().all(|word| word.starts_with('-'))
            || words.iter().any(|word| listed("- -s /dev/stdin", word));
        name == "xargs"
            || has_no_script
                && glob::matches_any("sh dash bash zsh fish python* node perl ruby php", &name)
    }

    pub(super) fn umask(&self) -> RawMode {
        self.passing.umask
    }

    /// Those of the values that it asks for.
    pub(super) fn pick(&self, values: &Values) -> Result<Values, Refusal> {
        let unknown = |name| {
            Refusal::new(
                "unknown_secret",
                format!("the vault has no secret {name}, or it is not granted to you"),
            )
        };
        let pick = |name: String| {
            values
                .0
                .get(&name)
                .map(|value| (name.clone(), value.clone()))
                .ok_or_else(|| unknown(name))
        };
        self.names()
            .into_iter()
            .map(pick)
            .collect::<Result<_, _>>()
            .map(Values)
    }

    pub(super) fn prepare(&self, command: &mut Command, values: &Values) {
        let secrets = self
            .secrets
            .iter()
            .filter_map(|(name, variable)| Some((variable, values.0.get(name)?.as_str())));
        command
            .current_dir(&self.cwd)
            .env_clear()
            .envs(&self.env)
            .envs(self.passing.env.iter().cloned())
            .envs(secrets);
        command.env("PWD", &self.cwd);
    }

    /// With no secret in it, and fit for a terminal.
    pub fn line(&self, known: &KnownValues) -> String {
        let words = self
            .argv
            .iter()
            .map(|word| shell_quoted(&without_secrets(&word.to_string_lossy(), known)));
        printable(&words.collect::<Vec<_>>().join(" "))
    }

    /// All that the person needs to judge it. Nothing is cut short, since the harm could be in the rest.
    pub fn describe(&self, known: &KnownValues) -> String {
        // Only the vault's own values are hidden: a caller could dress commands up as some other secret.
        let shown = |text: &OsStr| printable(&Scrubber::whole(known, &text.to_string_lossy()));
        let command = self
            .argv
            .iter()
            .map(|word| shell_quoted(&shown(word)))
            .collect::<Vec<_>>()
            .join(" ");
        let secret = |(name, variable): &(String, String)| {
            if name == variable {
                name.clone()
            } else {
                format!("{name} as {variable}")
            }
        };
        let differing = self
            .env
            .iter()
            .filter(|(name, value)| env::var_os(name).as_ref() != Some(value));
        let (steering, others): (Vec<_>, Vec<_>) = differing.partition(|(name, _)| {
            glob::matches_any(STEERING_VARIABLES, &name.to_string_lossy().to_uppercase())
        });
        let mut lines: Vec<_> = steering
            .iter()
            .map(|(name, value)| ("sets", format!("{}={}", shown(name), shown(value))))
            .collect();
        lines.extend((!others.is_empty()).then(|| {
            (
                "also sets",
                others
                    .iter()
                    .map(|(name, _)| shown(name))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        }));
        lines.extend([
            ("folder", shown(self.cwd.as_ref())),
            ("program", shown(self.program.as_ref())),
            ("command", command),
        ]);
        lines.extend(self.takes_code_from_stdin().then(|| {
            (
                "input",
                "it runs whatever it is sent, which cannot be shown".to_owned(),
            )
        }));
        let secrets = self
            .secrets
            .iter()
            .map(secret)
            .collect::<Vec<_>>()
            .join(", ");
        lines.push((
            "secrets",
            if secrets.is_empty() {
                "(none)".into()
            } else {
                secrets
            },
        ));
        lines
            .iter()
            .map(|(label, text)| format!("  {label:<10}{text}"))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// `how` completes "The command was …".
    pub fn record(
        &self,
        journal: &Journal,
        known: &KnownValues,
        is_allowed: bool,
        how: &str,
    ) -> Result<()> {
        let names = self.names().into_iter().collect::<Vec<_>>().join(", ");
        let message = shortened(
            &without_secrets(&format!("The command was {how}. Secrets: {names}"), known),
            1000,
        );
        let note = Entry::note("vault-run", message)
            .in_project(hookward_core::repo::project::Project::discover(&self.cwd).main_root());
        let verdict = if is_allowed {
            note.verdict.clone()
        } else {
            "block".into()
        };
        let entry = Entry {
            command: shortened(&self.line(known), 300),
            verdict,
            ..note
        };
        journal
            .append(entry)
            .context("the journal cannot be written")
    }
}

pub(super) fn without_secrets(text: &str, known: &KnownValues) -> String {
    let text = Scrubber::whole(known, text);
    redact::replaced_text(&text, &Detector::default().find(text.as_bytes()))
}

/// Without a guard: as this process's own child, at its terminal.
pub fn run_here(context: &Context, job: &Job, values: &Values) -> Result<ExitStatus, Refusal> {
    let picked = job.pick(values)?;
    job.record(
        &context.journal(),
        &values.matcher(),
        true,
        "run with the password",
    )?;
    let start = || -> Result<launch::Started> {
        let streams = [
            io::stdin().as_fd().try_clone_to_owned()?,
            io::stdout().as_fd().try_clone_to_owned()?,
            io::stderr().as_fd().try_clone_to_owned()?,
        ];
        let running = launch::start(job, &picked, streams, false)?;
        let pid = Pid::from_child(&running.child);
        // What the terminal sends reaches the whole group by itself.
        signals::forward(move |signal, origin| {
            let _ = (origin == signals::Origin::Process).then(|| kill_process(pid, signal));
        })?;
        Ok(running)
    };
    start()?.wait(&|| false)
}
