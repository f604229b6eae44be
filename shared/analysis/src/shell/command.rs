//! One command: its assignments, its redirects, and who gets its words.

use std::mem;
use std::rc::Rc;

use hookward_policy::PRINT_CREDENTIAL;
use hookward_support::text::shell_quoted;
use path_clean::PathClean;

use super::Shell;
use super::state::State;
use super::stream::{Piece, Stream};
use super::syntax::{Assigned, Assignment, Node, Part, Redirect, RedirectKind, Word};
use crate::effect::Access;
use crate::limits::Result;
use crate::word::encoding::UNKNOWN;

impl Shell<'_> {
    pub fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        mut state: State,
    ) -> Result<Vec<State>> {
        let takes_settings = matches!(words.first().map(Vec::as_slice), Some([Part::Text { text, .. }]) if ["env", "eval", "source", "."].contains(&text.as_str()));
        let arguments = if takes_settings {
            self.expand_settings(words, &mut state)?
        } else {
            self.expand(words, &mut state)?
        };
        let before = (!assignments.is_empty() && !arguments.is_empty()).then(|| state.clone());
        for assignment in assignments {
            self.assign(assignment, &mut state)?;
        }
        if arguments.is_empty() {
            return Ok(vec![state.ended(None)]);
        }
        let mut after = self.execute(&arguments, state)?;
        if let Some(before) = before {
            for state in &mut after {
                assignments
                    .iter()
                    .for_each(|assignment| state.restore(&assignment.name, &before));
            }
        }
        Ok(after)
    }

    pub fn assign(&mut self, assignment: &Assignment, state: &mut State) -> Result<()> {
        let Assignment {
            name,
            append,
            subscript,
            value,
        } = assignment;
        let kept = *append || subscript.is_some();
        let mut values = state
            .variables
            .get(name)
            .filter(|_| kept)
            .cloned()
            .unwrap_or_default();
        self.bytes
            .spend(values.iter().map(|value| value.len() + 1).sum())?;
        match value {
            Assigned::Array(words) => values.extend(self.expand(words, state)?),
            Assigned::Scalar(word) => {
                let text = self.expand_text(word, state)?;
                let index = subscript
                    .as_ref()
                    .map(|word| self.expand_text(word, state))
                    .transpose()?;
                match values.get_mut(index.map_or(0, |index| index.parse().unwrap_or(usize::MAX))) {
                    Some(value) if *append => value.push_str(&text),
                    Some(value) => *value = text,
                    None => values.push(text),
                }
            }
        }
        state.set_array(name, values);
        Ok(())
    }

    pub fn execute(&mut self, arguments: &[String], state: State) -> Result<Vec<State>> {
        let Some((name, rest)) = arguments.split_first() else {
            return Ok(vec![state]);
        };
        if let Some(text) = state.aliases.get(name) {
            let words: Vec<_> = rest.iter().map(|word| shell_quoted(word)).collect();
            let mut inside = state.clone();
            Rc::make_mut(&mut inside.aliases).remove(name);
            self.run_text(&format!("{text} {}", words.join(" ")), inside)?;
        }
        if let Some(function) = state.functions.get(name).cloned() {
            self.uncalled.retain(|uncalled| *uncalled != function);
            let mut inside = State {
                arguments: Some(arguments.into()),
                ..state.clone()
            };
            // A function that calls itself is followed once.
            Rc::make_mut(&mut inside.functions).remove(name);
            let returned = |mut after: State| {
                Rc::make_mut(&mut after.functions).insert(name.clone(), function.clone());
                for local in after
                    .variables
                    .get(super::builtins::LOCALS)
                    .cloned()
                    .unwrap_or_default()
                {
                    after.restore(&local, &state);
                }
                after.restore(super::builtins::LOCALS, &state);
                State {
                    arguments: state.arguments.clone(),
                    left: state.left,
                    ..after
                }
            };
            inside.set_array(super::builtins::LOCALS, Vec::new());
            return Ok(self
                .nested(|shell| shell.run(&function.0, inside))?
                .into_iter()
                .map(returned)
                .collect());
        }
        self.builtin(name, rest, state)
    }

    pub fn redirected(
        &mut self,
        node: &Node,
        redirects: &[Redirect],
        mut state: State,
    ) -> Result<Vec<State>> {
        let outer_stdin = self.stdin.clone();
        let (mut output, mut input_effects) = (None, None);
        for Redirect {
            descriptor,
            kind,
            word,
        } in redirects
        {
            if *kind == RedirectKind::Text {
                self.stdin = Stream::text(self.expand_text(word, &mut state)?);
                continue;
            }
            for target in self.expand(std::slice::from_ref(word), &mut state)? {
                let is_descriptor = target
                    .trim_end_matches('-')
                    .bytes()
                    .all(|byte| byte.is_ascii_digit());
                match kind {
                    RedirectKind::Duplicate if is_descriptor => {
                        if *descriptor == 1 {
                            output = Some((None, false));
                        }
                    }
                    RedirectKind::Read | RedirectKind::ReadWrite => {
                        let start = self.mark();
                        self.touch(Access::Read, &state, &target);
                        if *kind == RedirectKind::ReadWrite {
                            self.touch(Access::Write, &state, &target);
                        }
                        if *descriptor == 0 {
                            input_effects = Some((start, self.mark()));
                            self.stdin = self.file_stream(&state, &target);
                        } else if *descriptor == 1
                            && let Some((Some(file), _)) = output.replace((Some(target), true))
                        {
                            self.touch(Access::Write, &state, &file);
                        }
                    }
                    _ if *descriptor == 1 => {
                        let earlier = output.replace((Some(target), *kind == RedirectKind::Append));
                        if let Some((Some(file), _)) = earlier {
                            self.touch(Access::Write, &state, &file);
                        }
                    }
                    _ => self.touch(Access::Write, &state, &target),
                }
            }
        }
        self.took_stdin = false;
        let after = match output {
            None => self.run(node, state)?,
            Some((file, append)) => {
                let is_silenced = file.as_deref() == Some("/dev/null");
                self.side_effects += usize::from(!is_silenced);
                let (after, text) = self.capture(|shell| {
                    shell.silenced_at = (is_silenced && matches!(node, Node::Simple { .. }))
                        .then_some(shell.depth + 1);
                    shell.run(node, state.clone())
                })?;
                if let Some(file) = file {
                    self.write_file(&state, &file, text, append)?;
                }
                after
            }
        };
        if let Some((start, end)) =
            input_effects.filter(|_| self.took_stdin && matches!(node, Node::Simple { .. }))
        {
            self.hand_over(start, end);
        }
        self.stdin = outer_stdin;
        Ok(after)
    }

    pub fn write_file(
        &mut self,
        state: &State,
        typed: &str,
        text: Stream,
        append: bool,
    ) -> Result<()> {
        let start = self.effects.len();
        self.touch(Access::Write, state, typed);
        self.note_text(start, &text, append)?;
        let is_stored = self.effects.len() > start && !typed.starts_with("/dev/std");
        if is_stored && self.holds_environment(&text)? {
            self.refuse(&PRINT_CREDENTIAL, "env");
        }
        let path = state.path(typed).clean();
        let mut pieces = match self.written.remove(&path).filter(|_| append) {
            Some(earlier) => earlier.into_pieces(),
            None if append => vec![Piece::Text(format!("{UNKNOWN}\n"))],
            None => Vec::new(),
        };
        pieces.extend(text.into_pieces());
        self.written.insert(path, Stream::Pieces(Rc::new(pieces)));
        Ok(())
    }

    /// Runs `work` with other input.
    pub fn with_stdin<T>(&mut self, stdin: Stream, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.stdin, stdin);
        let done = work(self);
        self.stdin = outer;
        done
    }
}
