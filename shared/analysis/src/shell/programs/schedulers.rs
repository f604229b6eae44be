//! `at` and `crontab`, which run commands later.

use hookward_policy::Role;

use super::options::Invocation;
use crate::effect::Access;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::{FileText, Stream};
use crate::word::encoding::unknown;

/// The fields before the command in a line of a crontab.
const TIME_FIELDS: usize = 5;

impl Shell<'_> {
    /// Runs the commands that a scheduler is given, as if their time had come.
    pub fn schedule(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let file = call.value(Role::Read).unwrap_or("-");
        self.record_access(Access::Read, state, file);
        let mut script = self.text_of(&self.file_stream(state, file), FileText::Script)?;
        let mut state = state.clone();
        if call.name == "crontab" {
            let commands: Vec<_> = script.lines().map(cron_command).collect();
            script = commands.join("\n");
            let home = self.variable(&state, "HOME");
            state.cwd = state.path(&home.map_or_else(unknown, |values| values.concat()));
        }
        self.with_stdin(Stream::unknown(), |shell| {
            shell.run_doubtful_text(&script, state)
        })?;
        Ok(())
    }
}

/// Returns a line of a crontab without its schedule. Settings and comments read as shell text.
fn cron_command(line: &str) -> &str {
    let mut rest = line.trim_start();
    let fields = match rest.chars().next() {
        Some('@') => 1,
        Some('*' | '0'..='9') => TIME_FIELDS,
        _ => 0,
    };
    for _ in 0..fields {
        rest = rest
            .trim_start_matches(|c: char| !c.is_whitespace())
            .trim_start();
    }
    rest
}
