//! Loops. One whose number of passes is not known is repeated until a pass brings nothing new.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::Shell;
use super::branches::{items, merged};
use super::command::literal_program;
use super::state::{ExitStatus, State};
use super::stream::{FileText, Stream};
use super::syntax::{Assignment, Node, Word};
use super::variables::assign_line;
use crate::limits::{Budget, Error, Result};
use crate::word::encoding::{UNKNOWN, has_secret, has_unknown, obscured, unknown, word_from_path};

const MAX_PASSES: usize = 1024;
/// The number of passes for a value that only grows or counts, as in `dir=$dir/..`, and so
/// never becomes stable.
const MAX_GROWING_PASSES: usize = 4;

impl Shell<'_> {
    /// Runs a body once for each item, after `assign` has put the item into the state.
    pub fn for_each(
        &mut self,
        mut items: Vec<String>,
        body: &Node,
        mut states: Vec<State>,
        assign: impl Fn(&mut State, &str),
    ) -> Result<Vec<State>> {
        let unknown = unknown();
        if items.is_empty() {
            items.push(unknown.clone());
        }
        let has_exited = states.iter().all(|state| state.has_exited);
        for item in items {
            let pass = |shell: &mut Self, mut states: Vec<State>| {
                states.iter_mut().for_each(|state| assign(state, &item));
                let after = shell.run_each(body, merged(states, &shell.steps)?)?;
                Ok(back_at_loop(after, has_exited))
            };
            // An unknown item stands for any number of them.
            states = if item == unknown {
                states.iter_mut().for_each(|state| assign(state, &item));
                self.repeat_until_stable(states, pass)?
            } else {
                pass(self, states)?
            };
        }
        Ok(states)
    }

    /// Runs a `while` or `until` loop. `while read` gets one pass for each line of its input.
    pub fn while_loop(
        &mut self,
        condition: &Node,
        body: &Node,
        mut state: State,
    ) -> Result<Vec<State>> {
        if let Some((assignments, words)) = read_command(condition) {
            let arguments = self.expand(words, &mut state)?;
            let mut reading = state.clone();
            for assignment in assignments {
                self.assign(assignment, &mut reading)?;
            }
            let text = self.stdin_text(FileText::Words)?;
            // The body can read the rest of the input.
            let rest = if has_secret(&text) {
                obscured(&text)
            } else {
                unknown()
            };
            let input = mem::replace(&mut self.stdin, Stream::text(rest + "\n"));
            let lines = text.lines().map(str::to_owned).collect();
            let tested = self.run(condition, state)?;
            let names = arguments.get(1..).unwrap_or_default();
            let after = self.for_each(lines, body, tested, |state, line| {
                assign_line(names, line, reading.scalar("IFS"), state)
            });
            self.stdin = input;
            return after;
        }
        let has_exited = state.has_exited;
        let before = state.with_status(ExitStatus::Unknown);
        let mut after = self.repeat_until_stable(vec![before.clone()], |shell, states| {
            let tested = shell.run_each(condition, states)?;
            let after = shell.run_each(body, tested)?;
            Ok(back_at_loop(after, has_exited))
        })?;
        after.push(before);
        merged(after, &self.steps)
    }

    /// Repeats a pass until it brings nothing new, and returns the states after one pass or more.
    fn repeat_until_stable(
        &mut self,
        mut states: Vec<State>,
        pass: impl Fn(&mut Self, Vec<State>) -> Result<Vec<State>>,
    ) -> Result<Vec<State>> {
        let mut seen = SeenValues::default();
        let mut all = Vec::new();
        for number in 1..=MAX_PASSES {
            let after = pass(self, states.clone())?;
            all.extend(after.iter().cloned());
            all = merged(all, &self.steps)?;
            if after.iter().all(|state| states.contains(state)) {
                return Ok(all);
            }
            if number == 1 {
                seen.add(&states, 0, &self.bytes)?;
            }
            if !seen.add(&after, number, &self.bytes)? {
                return Ok(all);
            }
            states = after;
        }
        Err(Error::limit(format!(
            "a loop still gives its variables new values after {MAX_PASSES} passes"
        )))
    }
}

/// Returns the states at the end of a pass. A `continue` in the body does not end the shell, so each
/// gets back the `has_exited` that the loop began with.
fn back_at_loop(mut states: Vec<State>, has_exited: bool) -> Vec<State> {
    for state in &mut states {
        (state.has_exited, state.status) = (has_exited, ExitStatus::Unknown);
    }
    states
}

/// What each variable, the folder and the arguments have held so far.
#[derive(Default)]
struct SeenValues {
    by_name: HashMap<String, HashSet<String>>,
    fewest_arguments: Option<usize>,
}

impl SeenValues {
    /// Records the states, and tells whether they hold anything that another pass should see.
    fn add(&mut self, states: &[State], pass: usize, bytes: &Budget) -> Result<bool> {
        let mut is_new = false;
        for state in states {
            let mut note = |name: &str, value: &[String]| -> Result<()> {
                for item in items(value) {
                    bytes.spend(item.len())?;
                    is_new |= self.add_item(name, item, pass);
                }
                Ok(())
            };
            for name in state.variables.keys() {
                state
                    .possible_values(name)
                    .try_for_each(|value| note(name, value))?;
            }
            note("PWD", &[word_from_path(&state.cwd)])?;
            note("@", state.arguments.as_deref().unwrap_or_default())?;
            note(
                "(options)",
                &[format!(
                    "{:?}",
                    (state.secrets, state.globbing, state.tracing)
                )],
            )?;
            note(
                "(functions)",
                &state
                    .functions
                    .keys()
                    .chain(state.aliases.values())
                    .cloned()
                    .collect::<Vec<_>>(),
            )?;
            // Each `shift` brings another argument to the front.
            if let Some(arguments) = &state.arguments
                && self
                    .fewest_arguments
                    .is_none_or(|fewest| arguments.len() < fewest)
            {
                self.fewest_arguments = Some(arguments.len());
                is_new = true;
            }
        }
        Ok(is_new)
    }

    /// Records one item of a variable, and tells whether it is worth another pass.
    fn add_item(&mut self, name: &str, item: &str, pass: usize) -> bool {
        let seen = self.by_name.entry(name.to_owned()).or_default();
        if seen.contains(item) {
            return false;
        }
        let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let continues = |earlier: &String| {
            item.contains(earlier) || without_digits(item) == without_digits(earlier)
        };
        // What grows by an unknown part names no more than it did before.
        let is_followed = pass < MAX_GROWING_PASSES && !has_unknown(item);
        let only_grows = !is_followed && seen.iter().any(continues);
        seen.insert(item.to_owned());
        !only_grows && item.chars().any(|c| c != UNKNOWN)
    }
}

/// Returns the words of the `read` that a loop's condition starts with.
fn read_command(condition: &Node) -> Option<(&[Assignment], &[Word])> {
    match condition {
        Node::Sequence(nodes) => read_command(nodes.first()?),
        Node::AndOr(first, _) => read_command(first),
        Node::Simple { assignments, words } => {
            (literal_program(words)? == "read").then_some((assignments, words))
        }
        _ => None,
    }
}
