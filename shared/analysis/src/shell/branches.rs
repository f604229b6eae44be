//! The states after a branch. A few are kept apart. Many are joined into one whose variables each have several
//! possible values, and that one is split again only for the variables that a command uses.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem;
use std::rc::Rc;

use super::state::{Choices, State, Value};
use super::syntax::{Assigned, Node, Operation, Part, Word};
use crate::limits::{Budget, Error, Result};
use crate::word::encoding::UNKNOWN;

const MAX_SEPARATE_STATES: usize = 12;
/// States that differ in more than their variables, such as in their folder, cannot be joined.
const MAX_STATES: usize = 512;
/// A variable with more values is taken to be a list that the branches add to.
const MAX_EXACT_VALUES: usize = 12;
const MAX_VALUES: usize = 4096;
/// Past this, only the variables that share a word are combined, in pairs. The others take each value in turn.
const MAX_COMBINATIONS: usize = 32;

pub fn merged(mut states: Vec<State>, steps: &Budget) -> Result<Vec<State>> {
    if states.len() < 2 {
        return Ok(states);
    }
    if states.iter().any(|state| !state.left) {
        states.retain(|state| !state.left);
    }
    // States that were split for one command are joined again at once.
    if states.iter().any(|state| state.was_joined) {
        return joined(states.into_iter(), steps);
    }
    let mut distinct = Vec::new();
    let mut rest = states.into_iter();
    while let Some(state) = rest.next() {
        if !distinct.contains(&state) {
            distinct.push(state);
        }
        if distinct.len() > MAX_SEPARATE_STATES {
            return joined(distinct.into_iter().chain(rest), steps);
        }
    }
    Ok(distinct)
}

fn joined(states: impl Iterator<Item = State>, steps: &Budget) -> Result<Vec<State>> {
    let mut groups: Vec<(State, Vec<State>)> = Vec::new();
    for state in states {
        steps.spend(1 + groups.len() / 16 + state.variables.len() / 64)?;
        let key = State {
            variables: Rc::default(),
            choices: Rc::default(),
            was_joined: true,
            ..state.clone()
        };
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(state),
            None => groups.push((key, vec![state])),
        }
        if groups.len() > MAX_STATES {
            return Err(Error::limit(format!(
                "its branches leave the shell in more than {MAX_STATES} states"
            )));
        }
    }
    groups
        .into_iter()
        .map(|(key, members)| join_variables(key, &members, steps))
        .collect()
}

fn join_variables<'s>(mut joined: State, members: &'s [State], steps: &Budget) -> Result<State> {
    let first = &members[0];
    if members
        .iter()
        .all(|member| member.variables == first.variables && member.choices == first.choices)
    {
        return Ok(State {
            was_joined: true,
            ..first.clone()
        });
    }
    let names: BTreeSet<&String> = members
        .iter()
        .flat_map(|member| member.variables.keys())
        .collect();
    let (mut variables, mut choices) = (BTreeMap::new(), BTreeMap::new());
    for name in names {
        let held = |member: &'s State| (member.choices.get(name), member.variables.get(name));
        if let (same_choices, Some(value)) = held(first)
            && members.iter().all(|member| held(member) == held(first))
        {
            variables.insert(name.clone(), value.clone());
            choices.extend(same_choices.map(|values| (name.clone(), Rc::clone(values))));
            continue;
        }
        let values = possible_values(name, members, steps)?;
        if let Some(longest) = values.iter().flatten().max_by_key(|value| length(value)) {
            variables.insert(name.clone(), longest.clone());
        }
        if values.len() > 1 {
            choices.insert(name.clone(), values);
        }
    }
    (joined.variables, joined.choices) = (variables.into(), choices.into());
    Ok(joined)
}

fn possible_values(name: &str, members: &[State], steps: &Budget) -> Result<Choices> {
    let (mut values, mut shared) = (BTreeSet::new(), HashSet::new());
    for member in members {
        match member.choices.get(name) {
            Some(choices) if shared.insert(Rc::as_ptr(choices)) => {
                values.extend(choices.iter().map(Option::as_ref))
            }
            Some(_) => {}
            None => drop(values.insert(member.variables.get(name))),
        }
    }
    let bytes: usize = values.iter().flatten().map(|value| length(value)).sum();
    steps.spend(values.len() / 16 + bytes / 1024)?;
    if values.len() > MAX_EXACT_VALUES {
        values = without_covered_lists(values);
    }
    if values.len() > MAX_VALUES {
        return Err(Error::limit(format!(
            "its branches give one variable more than {MAX_VALUES} values"
        )));
    }
    Ok(Rc::new(
        values.into_iter().map(|value| value.cloned()).collect(),
    ))
}

/// `n` branches that each add to a list give it 2^n values. The longest lists hold the items of all the others.
fn without_covered_lists(values: BTreeSet<Option<&Value>>) -> BTreeSet<Option<&Value>> {
    let mut longest_first: Vec<_> = values.into_iter().collect();
    longest_first.sort_by_key(|value| std::cmp::Reverse(value.map_or(0, length)));
    let (mut kept, mut seen, mut stretches) = (BTreeSet::new(), HashSet::new(), HashSet::new());
    for value in longest_first {
        let (mut count, mut has_new_item) = (0, false);
        for item in value.into_iter().flat_map(|value| items(value)) {
            // Of a path with an unknown part, only the known stretches can match a rule.
            if item.contains(UNKNOWN) {
                count += 2;
                let last = item.matches(UNKNOWN).count();
                for (index, stretch) in item.split(UNKNOWN).enumerate() {
                    has_new_item |= stretches.insert((index == 0, stretch, index == last));
                }
            } else {
                count += 1;
                has_new_item |= seen.insert(item);
            }
        }
        let is_list = count > 1
            || value.is_some_and(|value| value.iter().any(|text| text.contains(is_separator)));
        if has_new_item || !is_list {
            kept.insert(value);
        }
    }
    kept
}

fn length(value: &Value) -> usize {
    value.iter().map(|text| text.len() + 1).sum()
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ':' | ',' | ';' | '|' | '#' | '\\')
}

/// The items of a value that is used as a list.
pub fn items(value: &[String]) -> impl Iterator<Item = &str> {
    value
        .iter()
        .flat_map(|text| text.split(is_separator))
        .filter(|item| !item.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Terminal,
    Captured,
}

fn program_of(node: &Node) -> Option<&str> {
    let Node::Simple { words, .. } = node else {
        return None;
    };
    match words.first()?.as_slice() {
        [Part::Text { text, .. }] => Some(text),
        _ => None,
    }
}

/// The states that a joined one stands for, as far as this node's own words can tell them apart.
/// `None` if they use no variable that has several values.
pub fn split_for(
    node: &Node,
    state: &State,
    output: Output,
    steps: &Budget,
) -> Result<Option<Vec<State>>> {
    if state.choices.is_empty() {
        return Ok(None);
    }
    // A secret that is only shown is found without combining it with anything.
    let only_shows = output == Output::Terminal && matches!(program_of(node), Some("echo" | ":"));
    let words: Vec<Vec<_>> = variables_by_word(node)
        .iter()
        .map(|names| {
            names
                .iter()
                .filter_map(|name| state.choices.get_key_value(*name))
                .collect()
        })
        .collect();
    let used: BTreeMap<_, _> = words.iter().flatten().copied().collect();
    if used.is_empty() {
        return Ok(None);
    }
    // In the base, each of them has the value that `variables` holds.
    let mut base = state.clone();
    Rc::make_mut(&mut base.choices).retain(|name, _| !used.contains_key(name));
    let used: Vec<_> = used.into_iter().collect();
    let count = used.iter().fold(1usize, |count, (_, values)| {
        count.saturating_mul(values.len())
    });
    if count <= MAX_COMBINATIONS && !only_shows {
        return combinations(&base, &used, steps).map(Some);
    }
    let mut states = Vec::new();
    for variable in &used {
        states.extend(combinations(&base, &[*variable], steps)?);
    }
    for word in words.iter().filter(|_| !only_shows) {
        for (index, first) in word.iter().enumerate() {
            for second in &word[index + 1..] {
                states.extend(combinations(&base, &[*first, *second], steps)?);
            }
        }
    }
    Ok(Some(states))
}

fn combinations(
    base: &State,
    variables: &[(&String, &Choices)],
    steps: &Budget,
) -> Result<Vec<State>> {
    let mut states = vec![base.clone()];
    for (name, values) in variables {
        steps.spend(states.len() * values.len() * (1 + base.variables.len() / 16))?;
        let mut next = Vec::new();
        for state in &states {
            for value in values.iter() {
                let mut chosen = state.clone();
                chosen.choose(name, value.clone());
                next.push(chosen);
            }
        }
        states = next;
    }
    Ok(states)
}

/// The variables that the node uses, grouped by the stretch of text without spaces that they are in.
/// Commands inside the node are left out: they are split when they run.
fn variables_by_word(node: &Node) -> Vec<BTreeSet<&str>> {
    let mut groups = Vec::new();
    let mut words: Vec<&Word> = Vec::new();
    match node {
        Node::Simple {
            assignments,
            words: arguments,
        }
        | Node::Declare {
            assignments,
            words: arguments,
            ..
        } => {
            words.extend(arguments);
            for assignment in assignments {
                if assignment.append || assignment.subscript.is_some() {
                    groups.push(BTreeSet::from([assignment.name.as_str()]));
                }
                words.extend(&assignment.subscript);
                match &assignment.value {
                    Assigned::Scalar(word) => words.push(word),
                    Assigned::Array(elements) => words.extend(elements),
                }
            }
            if program_of(node) == Some("cd") {
                groups.extend(["HOME", "OLDPWD"].map(|name| BTreeSet::from([name])));
            }
        }
        Node::Redirected(_, redirects) => {
            words.extend(redirects.iter().map(|redirect| &redirect.word))
        }
        Node::For { words: items, .. } => words.extend(items),
        _ => {}
    }
    while let Some(word) = words.pop() {
        let mut names = BTreeSet::new();
        for part in word {
            match part {
                Part::Parameter { parameter, quoted } => {
                    names.insert(parameter.name.as_str());
                    groups.extend((!quoted).then(|| BTreeSet::from(["IFS"])));
                    words.extend(&parameter.subscript);
                    words.extend(operands(&parameter.operation));
                }
                Part::Text { text, .. } if text.contains(char::is_whitespace) => {
                    groups.push(mem::take(&mut names))
                }
                Part::Text {
                    text,
                    quoted: false,
                } if text.contains('~') => drop(names.insert("HOME")),
                _ => {}
            }
        }
        groups.push(names);
    }
    groups
}

fn operands(operation: &Operation) -> Vec<&Word> {
    match operation {
        Operation::Value | Operation::Case { .. } | Operation::Indirect | Operation::Prompt => {
            Vec::new()
        }
        Operation::Default { word, .. } | Operation::Alternative(word) | Operation::Other(word) => {
            vec![word]
        }
        Operation::Trim { pattern, .. } => vec![pattern],
        Operation::Replace { pattern, with, .. } => vec![pattern, with],
        Operation::Slice(offset, length) => [offset].into_iter().chain(length).collect(),
    }
}
