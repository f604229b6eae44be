//! The shell's command line, as the `enter` script hands it over.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use hookward_core::hosts::paths::HostPaths;
use hookward_core::repo::project::Project;
use hookward_core::storage::dirs::{BIN_DIR, Dirs};
use hookward_core::wrapper::enter::{EnterLine, SCRIPT_NAME};
use hookward_sys::procfs;

/// A command that does nothing, which takes the enter line's place.
const NO_OPERATION: &str = ":";

/// One start of the agent's shell.
pub struct Invocation {
    /// The installed shell-guard, as the script names it.
    pub program: PathBuf,
    shell: OsString,
    /// They end in `-c`, or in `-lc` for a login shell.
    options: Vec<OsString>,
    /// All that the shell was to run, with the enter line in it.
    script: String,
    pub line: EnterLine,
    line_text: String,
}

impl Invocation {
    /// Reads the arguments `SHELL OPTION... SCRIPT`.
    pub fn parse(program: &OsStr, arguments: &[OsString]) -> Result<Self> {
        let [shell, options @ .., script] = arguments else {
            bail!("`{SCRIPT_NAME}` must be read by a shell that was started with -c");
        };
        let script = script.to_str().context("it is not UTF-8 text")?;
        let program = PathBuf::from(program);
        let line = EnterLine::find(&program.with_file_name(SCRIPT_NAME), script)
            .with_context(|| format!("it does not read `{SCRIPT_NAME}` as the hook has it do"))?;
        Ok(Self {
            program,
            shell: shell.clone(),
            options: options.to_vec(),
            script: script.to_owned(),
            line_text: line.text()?,
            line,
        })
    }

    /// Reads the command line of the shell that started this process.
    pub fn of_parent(program: &OsStr) -> Result<Self> {
        let arguments = procfs::parent_arguments().context("this shell is neither bash nor zsh")?;
        Self::parse(program, &arguments)
    }

    /// Returns the person's folders and the session's project.
    pub fn paths(&self) -> Result<HostPaths> {
        // A host may keep `HOME` from commands, and a profile may change it.
        let depth = Path::new(BIN_DIR).iter().count() + 1;
        let dirs = match self.program.ancestors().nth(depth) {
            Some(home) if self.program.starts_with(home.join(BIN_DIR)) => {
                Dirs::from_env_with_home(home.to_owned())
            }
            _ => Dirs::from_env()?,
        };
        Ok(HostPaths::new(dirs, Project::discover(&self.line.start)))
    }

    /// Returns the command line that the agent wrote, without what its host put around it.
    pub fn agent_command(&self) -> Option<String> {
        let (_, after_line) = self.script.split_once(&self.line_text)?;
        self.line.host.wrapping().agent_command(after_line)
    }

    /// Returns the command that runs the script without the enter line.
    pub fn shell_command(&self) -> Command {
        self.shell_command_after(NO_OPERATION)
    }

    /// Returns the command that runs the script with `prelude` in the enter line's place.
    pub fn shell_command_after(&self, prelude: &str) -> Command {
        let mut command = Command::new(&self.shell);
        let script = match self.script.strip_prefix(&format!("{}\n", self.line_text)) {
            // On the same line, so that the shell's messages count the command's lines from 1.
            Some(rest) => format!("{prelude}; {rest}"),
            None => self.script.replacen(&self.line_text, prelude, 1),
        };
        command.args(&self.options).arg(script);
        command
    }

    /// Returns the command that starts shell-guard in another role, on the same command line.
    pub fn again_as(&self, role: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(role).arg(&self.shell).args(&self.options);
        command.arg(&self.script);
        command
    }
}
