//! Redirections, and the text that they write to files.

use std::rc::Rc;
use std::{mem, slice};

use hookward_policy::PRINT_CREDENTIAL;
use path_clean::PathClean;

use super::Shell;
use super::command::literal_program;
use super::environment::Checkpoint;
use super::state::State;
use super::stream::{Stream, WriteMode};
use super::syntax::{Node, Redirect, RedirectKind};
use crate::effect::Access;
use crate::limits::Result;

const STDIN: i32 = 0;
const STDOUT: i32 = 1;

/// Where a command's standard output goes.
#[derive(Default)]
enum Destination {
    #[default]
    Unchanged,
    /// To another descriptor, as with `>&2`.
    Descriptor,
    File(String, WriteMode),
}

/// What the redirections of one command have set up.
#[derive(Default)]
struct Redirections {
    stdout: Destination,
    /// The effects of opening the file that is the standard input lie between these.
    input_effects: Option<(Checkpoint, Checkpoint)>,
}

impl Shell<'_> {
    /// Runs a command with its redirections.
    pub fn redirected(
        &mut self,
        node: &Node,
        redirects: &[Redirect],
        mut state: State,
    ) -> Result<Vec<State>> {
        let outer_stdin = self.stdin.clone();
        let mut opened = Redirections::default();
        for redirect in redirects {
            if redirect.kind == RedirectKind::Text {
                self.stdin = Stream::text(self.expand_text(&redirect.word, &mut state)?);
                continue;
            }
            for target in self.expand(slice::from_ref(&redirect.word), &mut state)? {
                self.quote_in_error(&target, "the shell");
                self.open(node, redirect, target, &state, &mut opened)?;
            }
        }
        self.took_stdin = false;
        let after = match opened.stdout {
            Destination::Unchanged => self.run(node, state)?,
            destination => self.run_into(node, &destination, state)?,
        };
        if let Some((start, end)) = opened.input_effects
            && self.took_stdin
            && matches!(node, Node::Simple { .. })
        {
            self.record_consumed(start, end);
        }
        // The rest of the command may print to wherever `exec` has pointed its output.
        if matches!(node, Node::Simple { words, .. } if words.len() == 1 && literal_program(words) == Some("exec"))
        {
            self.unfollowed += 1;
        }
        self.stdin = outer_stdin;
        Ok(after)
    }

    fn open(
        &mut self,
        node: &Node,
        redirect: &Redirect,
        target: String,
        state: &State,
        opened: &mut Redirections,
    ) -> Result<()> {
        let is_descriptor = target
            .trim_end_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit());
        let mode = match redirect.kind {
            RedirectKind::Duplicate if is_descriptor => {
                if redirect.descriptor == STDOUT {
                    self.redirect_stdout(Destination::Descriptor, state, opened);
                }
                return Ok(());
            }
            // With no command, zsh prints the input.
            RedirectKind::Read
                if redirect.descriptor == STDIN
                    && self.follows_values(state)
                    && !matches!(node, Node::Simple { words, .. } if words.is_empty()) =>
            {
                let start = self.checkpoint();
                self.stdin = self.open_input(state, &target)?;
                opened.input_effects = Some((start, self.checkpoint()));
                return Ok(());
            }
            RedirectKind::Read | RedirectKind::ReadWrite => {
                let start = self.checkpoint();
                self.record_access(Access::Read, state, &target);
                if redirect.kind == RedirectKind::ReadWrite {
                    self.record_access(Access::Write, state, &target);
                }
                if redirect.descriptor == STDIN {
                    opened.input_effects = Some((start, self.checkpoint()));
                    self.stdin = self.file_stream(state, &target);
                }
                if redirect.descriptor != STDOUT {
                    return Ok(());
                }
                WriteMode::Append
            }
            _ if redirect.descriptor != STDOUT => {
                self.record_access(Access::Write, state, &target);
                return Ok(());
            }
            RedirectKind::Append => WriteMode::Append,
            _ => WriteMode::Truncate,
        };
        self.redirect_stdout(Destination::File(target, mode), state, opened);
        Ok(())
    }

    fn redirect_stdout(
        &mut self,
        destination: Destination,
        state: &State,
        opened: &mut Redirections,
    ) {
        let earlier = mem::replace(&mut opened.stdout, destination);
        // zsh writes to each of several destinations.
        self.unfollowed += usize::from(!matches!(earlier, Destination::Unchanged));
        // The shell opens an earlier file for writing even though the output goes elsewhere.
        if let Destination::File(earlier, _) = earlier {
            self.record_access(Access::Write, state, &earlier);
        }
    }

    fn run_into(
        &mut self,
        node: &Node,
        destination: &Destination,
        state: State,
    ) -> Result<Vec<State>> {
        let is_silenced = matches!(destination, Destination::File(file, _) if file == "/dev/null");
        self.side_effects += usize::from(!is_silenced);
        let (after, text) = self.capture(|shell| {
            if is_silenced && matches!(node, Node::Simple { .. }) {
                shell.silenced_at = Some(shell.depth + 1);
            }
            shell.run(node, state.clone())
        })?;
        match destination {
            // In a pipe, zsh also sends the output on.
            _ if is_silenced && self.stdout.is_none() => {}
            Destination::File(file, mode) => self.write_file(&state, file, text, *mode)?,
            _ => self.show_stream(&text, "the shell")?,
        }
        Ok(after)
    }

    /// Records a write, and keeps its text for later commands of the call that read the file.
    pub fn write_file(
        &mut self,
        state: &State,
        typed: &str,
        text: Stream,
        mode: WriteMode,
    ) -> Result<()> {
        let start = self.effects.len();
        self.record_access(Access::Write, state, typed);
        self.attach_text(start, &text, mode)?;
        let is_stored = self.effects.len() > start && !typed.starts_with("/dev/std");
        if is_stored && self.holds_environment(&text)? {
            self.refuse(&PRINT_CREDENTIAL, "env");
        }
        if self.write_settings(state, typed, (&text, mode), start)? {
            return Ok(());
        }
        self.show_stream(&text, "a redirection")?;
        let path = state.path(typed).clean();
        let mut pieces = match mode {
            WriteMode::Truncate => Vec::new(),
            WriteMode::Append => self
                .written
                .remove(&path)
                .unwrap_or_else(Stream::unknown)
                .into_pieces(),
        };
        pieces.extend(text.into_pieces());
        self.written.insert(path, Stream::Pieces(Rc::new(pieces)));
        Ok(())
    }

    /// Runs `work` with other input.
    pub fn with_stdin<T>(&mut self, stdin: Stream, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.stdin, stdin);
        let result = work(self);
        self.stdin = outer;
        result
    }
}
