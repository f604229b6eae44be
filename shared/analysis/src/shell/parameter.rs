//! `$name` and the operations of `${…}`.

use hookward_support::glob;

use super::expand::Fields;
use super::state::State;
use super::syntax::{Operation, Parameter};
use super::{Shell, lower};
use crate::limits::Result;
use crate::word::encoding::{UNKNOWN, obscured, unknown};

/// Matching a pattern against every part of a value costs its length squared or cubed.
const MAX_MATCHED_BYTES: usize = 1024;

impl Shell<'_> {
    pub fn parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        state: &mut State,
        fields: &mut Fields,
    ) -> Result<()> {
        let Parameter {
            name,
            subscript,
            operation,
        } = parameter;
        let subscript = subscript
            .as_ref()
            .map(|word| self.expand_text(word, state))
            .transpose()?;
        let is_list = matches!(subscript.as_deref().unwrap_or(name), "@" | "*");
        let values = self.values(name, subscript.as_deref(), state);
        self.bytes
            .spend(values.iter().flatten().map(|value| value.len() + 1).sum())?;
        let is_set = values.as_ref().is_some_and(|values| {
            values
                .iter()
                .any(|value| !value.is_empty() && *value != unknown())
        });
        let is_empty = values
            .as_ref()
            .is_some_and(|values| values.concat().is_empty());
        let mut values = values.unwrap_or_else(|| vec![unknown()]);
        if !matches!(operation, Operation::Value)
            && values.iter().any(|value| self.discovered.contains(value))
        {
            self.omitted.get_mut().names_edited = true;
        }
        let mut edit = |change: &dyn Fn(&str) -> String| {
            values.iter_mut().for_each(|value| *value = change(value))
        };
        match operation {
            Operation::Value => {}
            Operation::Default { word, assign: true } if !is_set => {
                values = vec![self.expand_text(word, state)?];
                state.set_array(name, values.clone());
            }
            Operation::Default { word, .. } if !is_set => {
                return self.expand_parts(word, state, fields, true);
            }
            Operation::Alternative(word) if !is_empty => {
                return self.expand_parts(word, state, fields, true);
            }
            // Expanded all the same: the real shell may see another value.
            Operation::Default { word, .. } | Operation::Alternative(word) => {
                drop(self.expand_text(word, state)?)
            }
            Operation::Trim {
                pattern,
                suffix,
                longest,
            } => {
                let pattern = self.expand_pattern(pattern, state)?;
                edit(&|value| keep_secrecy(value, trimmed(value, &pattern, *suffix, *longest)));
            }
            Operation::Replace { pattern, with, all } => {
                let (pattern, with) = (
                    self.expand_pattern(pattern, state)?,
                    self.expand_text(with, state)?,
                );
                let longest = values
                    .iter()
                    .map(String::len)
                    .max()
                    .unwrap_or(0)
                    .min(MAX_MATCHED_BYTES);
                self.bytes
                    .spend(values.len() * longest * (longest + with.len()))?;
                let total: usize = values
                    .iter()
                    .map(String::len)
                    .filter(|length| *length > MAX_MATCHED_BYTES)
                    .sum();
                self.bytes
                    .spend(total / pattern.len().max(1) * with.len())?;
                let replace =
                    |value: &String| keep_secrecy(value, replaced(value, &pattern, &with, *all));
                values = values.iter().map(replace).collect();
            }
            Operation::Slice(offset, length) => {
                let offset = number(&self.expand_text(offset, state)?);
                let length = length
                    .as_ref()
                    .map(|word| self.expand_text(word, state))
                    .transpose()?;
                match (
                    offset,
                    length.map_or(Some(usize::MAX), |length| number(&length)),
                ) {
                    (Some(offset), Some(length)) if is_list => {
                        values = values
                            .into_iter()
                            .skip(offset.saturating_sub(usize::from(subscript.is_none())))
                            .take(length)
                            .collect();
                    }
                    (Some(offset), Some(length)) => edit(&|value| {
                        if value.contains(UNKNOWN) {
                            obscured(value)
                        } else {
                            value.chars().skip(offset).take(length).collect()
                        }
                    }),
                    _ => edit(&obscured),
                }
            }
            Operation::Case { upper } => edit(&|value| {
                if *upper {
                    value.to_uppercase()
                } else {
                    value.to_lowercase()
                }
            }),
            Operation::Indirect => {
                let name = values.concat();
                let subscript = state.choices.contains_key(&name).then_some("@");
                values = self
                    .values(&name, subscript, state)
                    .unwrap_or_else(|| vec![unknown()])
            }
            Operation::Prompt => {
                values = vec![self.expand_text(&lower::parse_template(&values.concat())?, state)?]
            }
            Operation::Other(word) => {
                self.expand_text(word, state)?;
                edit(&obscured);
            }
        }
        if values.is_empty() && !is_list {
            values.push(String::new());
        }
        for (index, value) in values.iter().enumerate() {
            if index > 0 && quoted && subscript.as_deref().unwrap_or(name) == "*" {
                fields.push_quoted(" ");
            } else if index > 0 {
                fields.end_field();
            }
            fields.push_value(value, quoted);
        }
        Ok(())
    }

    fn values(&self, name: &str, subscript: Option<&str>, state: &State) -> Option<Vec<String>> {
        if matches!(name, "@" | "*") {
            return Some(state.arguments.as_ref()?.iter().skip(1).cloned().collect());
        }
        if let Ok(position) = name.parse::<usize>() {
            return Some(
                state
                    .arguments
                    .as_ref()?
                    .get(position)
                    .cloned()
                    .into_iter()
                    .collect(),
            );
        }
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            || name.contains(['=', '\0'])
        {
            return None;
        }
        let mut values = self.variable(state, name)?;
        Some(match subscript.unwrap_or("0").trim().parse::<usize>() {
            Ok(index) if index < values.len() => vec![values.swap_remove(index)],
            Ok(_) => Vec::new(),
            // `@`, or an index that could be any.
            Err(_) => values,
        })
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "anything else is arithmetic, whose value is not worked out"
)]
fn number(text: &str) -> Option<usize> {
    text.trim().parse().ok()
}

/// A long value that a pattern may have changed: the names that it holds, and something unknown.
fn roughly(value: &str) -> String {
    format!("{value}\n{UNKNOWN}")
}

/// Part of a secret is still secret, whatever was cut from its stand-in.
fn keep_secrecy(before: &str, after: String) -> String {
    let rest = obscured(before);
    if rest != unknown() && !after.contains(&rest) {
        rest
    } else {
        after
    }
}

fn cuts(text: &str) -> Vec<usize> {
    (0..=text.len())
        .filter(|cut| text.is_char_boundary(*cut))
        .collect()
}

fn trimmed(value: &str, pattern: &str, suffix: bool, longest: bool) -> String {
    if value.len() > MAX_MATCHED_BYTES {
        return trimmed_long(value, pattern, suffix, longest);
    }
    let mut cuts = cuts(value);
    if suffix != longest {
        cuts.reverse();
    }
    let parts = cuts
        .into_iter()
        .map(|cut| value.split_at(cut))
        .map(|(head, tail)| if suffix { (tail, head) } else { (head, tail) });
    let mut kept = parts
        .filter(|(removed, _)| glob::matches(pattern, removed))
        .map(|(_, kept)| kept);
    match kept.next().unwrap_or(value) {
        "" if value.contains(UNKNOWN) => unknown(),
        kept => kept.to_owned(),
    }
}

/// The usual patterns, which are plain text with at most a `*` on the outer side, need only a search.
fn trimmed_long(value: &str, pattern: &str, suffix: bool, longest: bool) -> String {
    let inner = if suffix {
        pattern.trim_end_matches('*')
    } else {
        pattern.trim_start_matches('*')
    };
    if glob::has_wildcard(inner) {
        return roughly(value);
    }
    let text = glob::unescaped(inner);
    let kept = if inner.len() == pattern.len() {
        if suffix {
            value.strip_suffix(&text)
        } else {
            value.strip_prefix(&text)
        }
    } else {
        let halves = if suffix == longest {
            value.split_once(&text)
        } else {
            value.rsplit_once(&text)
        };
        halves.map(|(head, tail)| if suffix { head } else { tail })
    };
    kept.unwrap_or(value).to_owned()
}

fn replaced(value: &str, pattern: &str, with: &str, all: bool) -> String {
    if !pattern.is_empty() && !glob::has_wildcard(pattern) {
        let text = glob::unescaped(pattern);
        return if all {
            value.replace(&text, with)
        } else {
            value.replacen(&text, with, 1)
        };
    }
    if value.len() > MAX_MATCHED_BYTES {
        return roughly(value);
    }
    let (mut result, mut rest) = (String::new(), value);
    while let Some(c) = rest.chars().next() {
        match cuts(rest)
            .into_iter()
            .rev()
            .find(|end| *end > 0 && glob::matches(pattern, &rest[..*end]))
        {
            Some(end) if all => (result, rest) = (result + with, &rest[end..]),
            Some(end) => return result + with + &rest[end..],
            None => {
                result.push(c);
                rest = &rest[c.len_utf8()..];
            }
        }
    }
    result
}
