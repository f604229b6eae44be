//! Identifies the process that sent a request, and the agent that it belongs to.

use anyhow::{Context, Result, ensure};
use hookward_policy::listed;
use hookward_support::text::printable;
use hookward_sys::machine;
use hookward_sys::procfs::Process;
use hookward_sys::socket::{Peer, Socket};

const MAX_ANCESTORS: usize = 1024;
const AGENTS: &str = "claude claude.exe codex";
const SHELLS: &str = "sh dash bash zsh fish";
/// Programs that stand between an agent and its command, and end with the command.
const WRAPPERS: &str = "env timeout nice nohup time setsid stdbuf sudo xargs bwrap hookward";
/// A program and its first options. Later words belong to a script, and say nothing of the process.
const LEADING_WORDS: usize = 4;

/// Returns the process's name and id, fit for a terminal.
pub fn describe_process(process: &Process) -> String {
    format!("{} (pid {})", printable(&process.name), process.pid)
}

fn is_agent(process: &Process) -> bool {
    let names_agent = |path: &String| listed(AGENTS, path.rsplit('/').next().unwrap_or(path));
    names_agent(&process.name) || process.first_arguments(1).iter().any(names_agent)
}

/// Tells whether the process lives for one command only, as a wrapper or `sh -c` does.
fn ends_with_command(process: &Process) -> bool {
    if !listed(SHELLS, &process.name) {
        return listed(WRAPPERS, &process.name);
    }
    let words = process.first_arguments(LEADING_WORDS);
    words
        .iter()
        .skip(1)
        .any(|word| word.starts_with('-') && word.ends_with('c'))
}

/// The process at the other end of a connection.
pub struct Caller {
    /// The process and then its ancestors, without the system's first process.
    lineage: Vec<Process>,
}

impl Caller {
    /// Asks the kernel who is connected. Fails for another user's process.
    pub fn of(socket: &Socket) -> Result<Self> {
        let Peer { user, pid } = socket.peer()?;
        ensure!(
            user == machine::current_user(),
            "the caller (uid {user}) is another user"
        );
        let process = Process::with_id(pid).context("the caller is gone")?;
        let lineage: Vec<_> = std::iter::successors(Some(process), Process::parent)
            .take(MAX_ANCESTORS + 1)
            .collect();
        ensure!(
            lineage.len() <= MAX_ANCESTORS,
            "the caller has more than {MAX_ANCESTORS} ancestors"
        );
        Ok(Self { lineage })
    }

    /// Returns the calling process itself.
    pub fn process(&self) -> &Process {
        &self.lineage[0]
    }

    /// Tells whether the caller is `root` or one of its descendants.
    pub fn descends_from(&self, root: &Process) -> bool {
        self.lineage.contains(root)
    }

    /// Returns the top of the process tree that the person can approve: the nearest agent, or else
    /// the nearest ancestor that outlasts the command.
    pub fn root(&self) -> &Process {
        let ancestors = &self.lineage[1..];
        ancestors
            .iter()
            .find(|process| is_agent(process))
            .or_else(|| ancestors.iter().find(|process| !ends_with_command(process)))
            .unwrap_or(self.process())
    }
}
