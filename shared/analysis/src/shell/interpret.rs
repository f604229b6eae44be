//! Control flow. Every branch is taken, and so is code that could never run.

use std::rc::Rc;

use path_clean::PathClean;

use super::branches::{Output, merged, split_for};
use super::state::{Function, State};
use super::syntax::Node;
use super::{Shell, lower, too_large};
use crate::effect::{Access, Effect, FileEffect};
use crate::limits::Result;
use crate::word::encoding::TOO_LARGE;

impl Shell<'_> {
    pub fn run_text(&mut self, text: &str, state: State) -> Result<Vec<State>> {
        self.bytes.spend(text.len())?;
        if text.contains(TOO_LARGE) {
            return Err(too_large());
        }
        self.run(&lower::parse(text)?, state)
    }

    /// Runs text that may be meant for a shell, or may be anything else. A shell runs the lines before a syntax
    /// error, so each line that parses is run, and the words of the others are judged as paths.
    pub fn run_doubtful_text(&mut self, text: &str, state: State) -> Result<Vec<State>> {
        match self.run_text(text, state.clone()) {
            Err(fault) if fault.is_syntax() => {}
            done => return done,
        }
        let mut states = vec![state];
        for line in text.lines() {
            let mut after = Vec::new();
            for state in states {
                match self.run_text(line, state.clone()) {
                    Err(fault) if fault.is_syntax() => {
                        let words =
                            line.split(|c: char| c.is_whitespace() || "\"'`;&|<>(){}".contains(c));
                        for word in words.filter(|word| !word.is_empty()) {
                            self.steps.spend(1)?;
                            self.guess(&state, word);
                        }
                        after.push(state);
                    }
                    done => after.extend(done?),
                }
            }
            states = merged(after, &self.steps)?;
        }
        Ok(states)
    }

    pub fn run_each(&mut self, node: &Node, states: Vec<State>) -> Result<Vec<State>> {
        let mut after = Vec::new();
        for state in states {
            after.extend(self.run(node, state)?);
        }
        merged(after, &self.steps)
    }

    pub fn run(&mut self, node: &Node, state: State) -> Result<Vec<State>> {
        let output = if self.stdout.is_some() {
            Output::Captured
        } else {
            Output::Terminal
        };
        if let Some(states) = split_for(node, &state, output, &self.steps)? {
            return self.run_each(node, states);
        }
        let (start, missing) = (self.effects.len(), state.missing.clone());
        let mut after = self.run_node(node, state)?;
        if let Some(missing) = &missing {
            for effect in &mut self.effects[start..] {
                if let Effect::File(FileEffect {
                    access: access @ (Access::Write | Access::Replace),
                    path,
                    ..
                }) = effect
                    && path.stand_in().clean() == *missing
                {
                    *access = Access::Create;
                }
            }
        }
        // What a test found counts only in the branch that it leads to.
        if matches!(node, Node::AndOr(..) | Node::If { .. }) {
            after
                .iter_mut()
                .for_each(|state| state.missing.clone_from(&missing));
        }
        Ok(after)
    }

    fn run_node(&mut self, node: &Node, mut state: State) -> Result<Vec<State>> {
        // Copying and comparing states costs in step with their variables.
        self.steps.spend(1 + state.variables.len() / 64)?;
        match node {
            Node::Simple { assignments, words } => self.simple(assignments, words, state),
            Node::Declare {
                name,
                assignments,
                words,
            } => self.declare(name, assignments, words, state),
            Node::Redirected(node, redirects) => self.redirected(node, redirects, state),
            Node::Sequence(nodes) => self.nested(|shell| {
                nodes.iter().try_fold(vec![state], |states, node| {
                    let fresh = states.into_iter().map(|state| State {
                        missing: None,
                        ..state.ended(None)
                    });
                    shell.run_each(node, merged(fresh.collect(), &shell.steps)?)
                })
            }),
            Node::AndOr(first, rest) => {
                rest.iter()
                    .try_fold(self.run(first, state)?, |states, (on_success, node)| {
                        let (ran, skipped) = self.run_if(*on_success, node, states)?;
                        merged([ran, skipped].concat(), &self.steps)
                    })
            }
            Node::If {
                branches,
                otherwise,
            } => {
                let (mut done, mut undecided) = (Vec::new(), vec![state]);
                for (condition, body) in branches {
                    let tested = self.run_each(condition, undecided)?;
                    let (ran, skipped) = self.run_if(true, body, tested.clone())?;
                    done.extend(ran);
                    undecided = if skipped.is_empty() {
                        tested
                            .into_iter()
                            .map(|state| State {
                                left: true,
                                ..state
                            })
                            .collect()
                    } else {
                        skipped
                    };
                }
                done.extend(match otherwise {
                    Some(body) => self.run_each(body, undecided)?,
                    None => undecided
                        .into_iter()
                        .map(|state| state.ended(None))
                        .collect(),
                });
                merged(done, &self.steps)
            }
            Node::Cases(bodies) => {
                let mut after = Vec::new();
                for body in bodies {
                    after.extend(self.run(body, state.clone())?);
                }
                after.push(state.ended(None));
                merged(after, &self.steps)
            }
            Node::Pipeline(stages) => self.pipeline(stages, state),
            Node::Not(node) => {
                let inverted = |state: State| State {
                    succeeded: state.succeeded.map(|succeeded| !succeeded),
                    ..state
                };
                Ok(self.run(node, state)?.into_iter().map(inverted).collect())
            }
            Node::Subshell(node) => self
                .run(node, state.clone())
                .map(|_| vec![state.ended(None)]),
            Node::For { name, words, body } => {
                let items = self.expand(words, &mut state)?;
                self.for_each(items, body, vec![state], |state, item| {
                    state.set(name, item.to_owned())
                })
            }
            Node::While { condition, body } => self.while_loop(condition, body, state),
            Node::Function { name, body } => {
                let function = Function(Rc::clone(body));
                self.steps.spend(self.uncalled.len() / 64)?;
                self.uncalled.push(function.clone());
                Rc::make_mut(&mut state.functions).insert(name.clone(), function);
                Ok(vec![state.ended(Some(true))])
            }
            Node::Evaluate(words) => {
                for word in words {
                    self.expand_text(word, &mut state)?;
                }
                Ok(vec![state.ended(None)])
            }
            Node::Leave => Ok(vec![State {
                left: true,
                ..state
            }]),
        }
    }

    /// Runs a node in the states whose last status may be `wanted`. Gives those states, and the others.
    fn run_if(
        &mut self,
        wanted: bool,
        node: &Node,
        states: Vec<State>,
    ) -> Result<(Vec<State>, Vec<State>)> {
        let with = |status: bool| -> Vec<State> {
            states
                .iter()
                .filter(|state| state.succeeded != Some(!status))
                .map(|state| state.clone().ended(Some(status)))
                .collect()
        };
        let (taken, skipped) = (with(wanted), with(!wanted));
        if taken.is_empty() {
            self.run_each(node, states)?;
        }
        Ok((self.run_each(node, taken)?, skipped))
    }

    fn pipeline(&mut self, stages: &[Node], state: State) -> Result<Vec<State>> {
        let outer_stdin = self.stdin.clone();
        let start = self.mark();
        for (index, stage) in stages.iter().enumerate() {
            let before = self.mark();
            self.took_stdin = false;
            if index + 1 < stages.len() {
                self.stdin = self.capture(|shell| shell.run(stage, state.clone()))?.1;
            } else {
                self.run(stage, state.clone())?;
            }
            if self.took_stdin && index > 0 && is_one_command(stage) {
                self.hand_over(start, before);
            }
        }
        self.stdin = outer_stdin;
        self.took_stdin = false;
        Ok(vec![state.ended(None)])
    }
}

fn is_one_command(node: &Node) -> bool {
    match node {
        Node::Redirected(inner, _) => is_one_command(inner),
        _ => matches!(node, Node::Simple { .. }),
    }
}
