//! Control flow. Every branch is taken, and so is code that could never run.

use std::rc::Rc;

use path_clean::PathClean;

use super::branches::merged;
use super::split::{Output, split_for};
use super::state::{ExitStatus, Function, State};
use super::syntax::Node;
use super::{Shell, lower, too_large};
use crate::effect::{Access, Effect};
use crate::limits::Result;
use crate::word::encoding::TOO_LARGE;

/// The states after a command that runs only on success, or only on failure.
struct Branch {
    ran: Vec<State>,
    skipped: Vec<State>,
}

impl Shell<'_> {
    /// Parses and runs shell text. Returns the states that the shell could be in afterwards.
    pub fn run_text(&mut self, text: &str, state: State) -> Result<Vec<State>> {
        self.bytes.spend(text.len())?;
        if text.contains(TOO_LARGE) {
            return Err(too_large());
        }
        self.run(&lower::parse(text)?, state)
    }

    /// Runs text that may be meant for a shell, or may be anything else. A shell runs the lines
    /// before a syntax error, so each line that parses is run, and the words of the others are
    /// judged as paths.
    pub fn run_doubtful_text(&mut self, text: &str, state: State) -> Result<Vec<State>> {
        match self.run_text(text, state.clone()) {
            Err(error) if error.is_syntax() => {}
            result => return result,
        }
        let mut states = vec![state];
        for line in text.lines() {
            let mut after = Vec::new();
            for state in states {
                match self.run_text(line, state.clone()) {
                    Err(error) if error.is_syntax() => {
                        self.guess_words(line, &state)?;
                        after.push(state);
                    }
                    result => after.extend(result?),
                }
            }
            states = merged(after, &self.steps)?;
        }
        Ok(states)
    }

    fn guess_words(&mut self, line: &str, state: &State) -> Result<()> {
        let words = line.split(|c: char| c.is_whitespace() || "\"'`;&|<>(){}".contains(c));
        for word in words.filter(|word| !word.is_empty()) {
            self.steps.spend(1)?;
            self.record_guess(state, word);
        }
        Ok(())
    }

    /// Runs a node once in each state.
    pub fn run_each(&mut self, node: &Node, states: Vec<State>) -> Result<Vec<State>> {
        let mut after = Vec::new();
        for state in states {
            after.extend(self.run(node, state)?);
        }
        merged(after, &self.steps)
    }

    /// Runs a node. Returns the states that the shell could be in afterwards.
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
                if let Effect::File(file) = effect
                    && matches!(file.access, Access::Write | Access::Replace)
                    && file.path.with_placeholders().clean() == *missing
                {
                    file.access = Access::Create;
                }
            }
        }
        // What a test found counts only in the branch that it leads to.
        if matches!(node, Node::AndOr(..) | Node::If { .. }) {
            for state in &mut after {
                state.missing.clone_from(&missing);
            }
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
            Node::Sequence(nodes) => self.nested(|shell| shell.sequence(nodes, state)),
            Node::AndOr(first, rest) => self.and_or(first, rest, state),
            Node::If {
                branches,
                otherwise,
            } => self.conditional(branches, otherwise.as_deref(), state),
            Node::Cases(bodies) => self.cases(bodies, state),
            Node::Pipeline(stages) => self.pipeline(stages, state),
            Node::Not(node) => self.negation(node, state),
            Node::While { condition, body } => self.while_loop(condition, body, state),
            Node::Function { name, body } => self.define_function(name, body, state),
            Node::Subshell(node) => {
                self.run(node, state.clone())?;
                Ok(vec![state.with_status(ExitStatus::Unknown)])
            }
            Node::For { name, words, body } => {
                let items = self.expand(words, &mut state)?;
                self.for_each(items, body, vec![state], |state, item| {
                    state.set(name, item.to_owned())
                })
            }
            Node::Evaluate(words) => {
                let mut texts = Vec::new();
                for word in words {
                    texts.push(self.expand_text(word, &mut state)?);
                }
                if state.tracing {
                    self.show(&texts.concat(), "set -x");
                }
                self.check_comparison(&texts.iter().map(String::as_str).collect::<Vec<_>>());
                Ok(vec![state.with_status(ExitStatus::Unknown)])
            }
            Node::Leave => Ok(vec![State {
                has_exited: true,
                ..state
            }]),
        }
    }

    fn sequence(&mut self, nodes: &[Node], state: State) -> Result<Vec<State>> {
        let mut states = vec![state];
        for node in nodes {
            for state in &mut states {
                (state.missing, state.status) = (None, ExitStatus::Unknown);
            }
            states = self.run_each(node, merged(states, &self.steps)?)?;
        }
        Ok(states)
    }

    fn and_or(
        &mut self,
        first: &Node,
        rest: &[(ExitStatus, Node)],
        state: State,
    ) -> Result<Vec<State>> {
        let mut states = self.run(first, state)?;
        for (wanted, node) in rest {
            let Branch { mut ran, skipped } = self.run_if(*wanted, node, &states)?;
            ran.extend(skipped);
            states = merged(ran, &self.steps)?;
        }
        Ok(states)
    }

    fn conditional(
        &mut self,
        branches: &[(Node, Node)],
        otherwise: Option<&Node>,
        state: State,
    ) -> Result<Vec<State>> {
        let (mut after, mut undecided) = (Vec::new(), vec![state]);
        for (condition, body) in branches {
            let tested = self.run_each(condition, undecided)?;
            let Branch { ran, skipped } = self.run_if(ExitStatus::Success, body, &tested)?;
            after.extend(ran);
            undecided = skipped;
            // Later branches cannot be reached. They are run all the same, but leave no state.
            if undecided.is_empty() {
                undecided.extend(tested.into_iter().map(|state| State {
                    has_exited: true,
                    ..state
                }));
            }
        }
        match otherwise {
            Some(body) => after.extend(self.run_each(body, undecided)?),
            None => after.extend(
                undecided
                    .into_iter()
                    .map(|state| state.with_status(ExitStatus::Unknown)),
            ),
        }
        merged(after, &self.steps)
    }

    /// Runs a node in the states whose last status may be `wanted`.
    fn run_if(&mut self, wanted: ExitStatus, node: &Node, states: &[State]) -> Result<Branch> {
        let assuming = |status: ExitStatus| -> Vec<State> {
            let possible = states
                .iter()
                .filter(|state| state.status != status.negated());
            possible
                .map(|state| state.clone().with_status(status))
                .collect()
        };
        let (taken, skipped) = (assuming(wanted), assuming(wanted.negated()));
        // Code that seems unreachable still has its effects recorded.
        if taken.is_empty() {
            self.run_each(node, states.to_vec())?;
        }
        Ok(Branch {
            ran: self.run_each(node, taken)?,
            skipped,
        })
    }

    fn cases(&mut self, bodies: &[Node], state: State) -> Result<Vec<State>> {
        let mut after = Vec::new();
        for body in bodies {
            after.extend(self.run(body, state.clone())?);
        }
        after.push(state.with_status(ExitStatus::Unknown));
        merged(after, &self.steps)
    }

    fn negation(&mut self, node: &Node, state: State) -> Result<Vec<State>> {
        let mut after = self.run(node, state)?;
        for state in &mut after {
            state.status = state.status.negated();
        }
        Ok(after)
    }

    fn define_function(
        &mut self,
        name: &str,
        body: &Rc<Node>,
        mut state: State,
    ) -> Result<Vec<State>> {
        let function = Function(Rc::clone(body));
        self.steps.spend(self.uncalled.len() / 64)?;
        self.uncalled.push(function.clone());
        Rc::make_mut(&mut state.functions).insert(name.to_owned(), function);
        Ok(vec![state.with_status(ExitStatus::Success)])
    }

    fn pipeline(&mut self, stages: &[Node], state: State) -> Result<Vec<State>> {
        let outer_stdin = self.stdin.clone();
        let start = self.checkpoint();
        for (index, stage) in stages.iter().enumerate() {
            let before = self.checkpoint();
            self.took_stdin = false;
            if index + 1 < stages.len() {
                (_, self.stdin) = self.capture(|shell| shell.run(stage, state.clone()))?;
            } else {
                self.run(stage, state.clone())?;
            }
            if self.took_stdin && index > 0 && is_one_command(stage) {
                self.record_consumed(start, before);
            }
        }
        self.stdin = outer_stdin;
        self.took_stdin = false;
        Ok(vec![state.with_status(ExitStatus::Unknown)])
    }
}

fn is_one_command(node: &Node) -> bool {
    match node {
        Node::Redirected(inner, _) => is_one_command(inner),
        _ => matches!(node, Node::Simple { .. }),
    }
}
