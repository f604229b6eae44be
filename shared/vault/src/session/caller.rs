//! Who is calling, in the kernel's words.

use std::fs;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};
use hookward_policy::listed;
use hookward_support::text::{decode, printable};

const MAX_ANCESTORS: usize = 1024;
/// What stands between an agent and its command, and is gone with the command.
const WRAPPERS: &str = "env timeout nice nohup time setsid stdbuf sudo xargs bwrap hookward";

/// The start time tells it from a later process with the same id.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    started: u64,
    parent: i32,
    name: String,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }
}

impl Process {
    #[expect(
        clippy::disallowed_methods,
        reason = "a process that cannot be examined is admitted to nothing"
    )]
    fn at(pid: i32) -> Option<Self> {
        let stat = decode(&fs::read(format!("/proc/{pid}/stat")).ok()?)
            .text
            .into_owned();
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = fields.split_whitespace().collect();
        Some(Self {
            pid,
            started: fields.get(19)?.parse().ok()?,
            parent: fields.get(1)?.parse().ok()?,
            name: printable(name),
        })
    }

    pub fn describe(&self) -> String {
        format!("{} (pid {})", self.name, self.pid)
    }

    /// The program and its first options. Later words belong to a script, and say nothing about the process.
    fn arguments(&self) -> Vec<String> {
        // Without them, the process is judged by its name alone.
        let Ok(line) = fs::read(format!("/proc/{}/cmdline", self.pid)) else {
            return Vec::new();
        };
        decode(&line)
            .text
            .split('\0')
            .take(4)
            .map(str::to_owned)
            .collect()
    }

    fn is_agent(&self) -> bool {
        let is_host = |name: &str| {
            listed(
                "claude claude.exe codex",
                name.rsplit('/').next().unwrap_or(name),
            )
        };
        is_host(&self.name)
            || self
                .arguments()
                .first()
                .is_some_and(|program| is_host(program))
    }

    fn is_passing(&self) -> bool {
        let runs_text = || {
            self.arguments()
                .iter()
                .skip(1)
                .any(|word| word.starts_with('-') && word.ends_with('c'))
        };
        listed(WRAPPERS, &self.name) || listed("sh dash bash zsh fish", &self.name) && runs_text()
    }
}

/// The calling process, and then its ancestors up to but without the first process.
pub struct Caller(Vec<Process>);

impl Caller {
    #[cfg(target_os = "linux")]
    pub(super) fn credentials(socket: &UnixStream) -> Result<(rustix::process::Uid, i32)> {
        let peer = rustix::net::sockopt::socket_peercred(socket)?;
        Ok((peer.uid, peer.pid.as_raw_nonzero().get()))
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn credentials(_: &UnixStream) -> Result<(rustix::process::Uid, i32)> {
        anyhow::bail!("callers can be identified on Linux only")
    }

    pub fn of(socket: &UnixStream) -> Result<Self> {
        let (uid, pid) = Self::credentials(socket)?;
        ensure!(
            uid == rustix::process::geteuid(),
            "the caller (uid {}) is another user",
            uid.as_raw()
        );
        let own = Process::at(pid).context("the caller is gone")?;
        // A parent that is younger than its child has only got the id of one that died.
        let parent = |child: &Process| {
            Process::at(child.parent)
                .filter(|parent| parent.pid > 1 && parent.started <= child.started)
        };
        let line: Vec<_> = std::iter::successors(Some(own), parent)
            .take(MAX_ANCESTORS + 1)
            .collect();
        ensure!(
            line.len() <= MAX_ANCESTORS,
            "the caller has more than {MAX_ANCESTORS} ancestors"
        );
        Ok(Self(line))
    }

    pub fn process(&self) -> &Process {
        &self.0[0]
    }

    pub fn descends_from(&self, root: &Process) -> bool {
        self.0.contains(root)
    }

    /// The top of "this agent's process tree": the nearest agent, else the nearest process that outlasts the command.
    pub fn root(&self) -> &Process {
        let ancestors = || self.0.iter().skip(1);
        let lasting = ancestors().find(|process| !process.is_passing());
        ancestors()
            .find(|process| process.is_agent())
            .or(lasting)
            .unwrap_or(self.process())
    }
}
