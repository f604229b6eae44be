//! Merges the states after a branch.
//!
//! A few states are kept apart. Many are joined into one whose variables each have several possible
//! values, which `split` takes apart again for the variables that a command uses.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use super::state::{Choices, State, Value};
use crate::limits::{Budget, Error, Result};
use crate::word::encoding::{UNKNOWN, has_unknown};

const MAX_SEPARATE_STATES: usize = 12;
/// The limit on states that cannot be joined, because they differ in more than their
/// variables.
const MAX_STATES: usize = 512;
/// A variable with more values is taken to be a list that the branches add to.
const MAX_EXACT_VALUES: usize = 12;
const MAX_VALUES: usize = 4096;

/// Returns the distinct states, joined if there are many. States that have exited are dropped
/// unless all have.
pub fn merged(mut states: Vec<State>, steps: &Budget) -> Result<Vec<State>> {
    if states.len() < 2 {
        return Ok(states);
    }
    if states.iter().any(|state| !state.has_exited) {
        states.retain(|state| !state.has_exited);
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

/// Joins the states that differ only in their variables.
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

/// Gives `joined` every value that each variable has in one of the members.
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

/// Drops each list whose items are all in longer ones. `n` branches that each add to a list
/// would otherwise give it 2^n values.
fn without_covered_lists(values: BTreeSet<Option<&Value>>) -> BTreeSet<Option<&Value>> {
    let mut longest_first: Vec<_> = values.into_iter().collect();
    longest_first.sort_by_key(|value| std::cmp::Reverse(value.map_or(0, length)));
    let (mut kept, mut seen, mut stretches) = (BTreeSet::new(), HashSet::new(), HashSet::new());
    for value in longest_first {
        let (mut count, mut has_new_item) = (0, false);
        for item in value.into_iter().flat_map(|value| items(value)) {
            // Of a path with an unknown part, only the known stretches can match a rule.
            if has_unknown(item) {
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

/// Returns the items of a value that is used as a list.
pub fn items(value: &[String]) -> impl Iterator<Item = &str> {
    value
        .iter()
        .flat_map(|text| text.split(is_separator))
        .filter(|item| !item.is_empty())
}
