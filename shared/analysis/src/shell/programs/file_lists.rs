//! Arguments that stand for several files: a file of names, and curl's lists.

use hookward_policy::{Role, Trait};

use super::options::Invocation;
use crate::effect::{Access, file_url_path};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::FileText;

impl Shell<'_> {
    /// Replaces each of the call's values that stands for several files by a value for each.
    pub fn expand_file_lists(&mut self, call: &mut Invocation, state: &State) -> Result<()> {
        let has_lists = call.has(Trait::FileLists);
        if !has_lists && call.value(Role::OperandList).is_none() {
            return Ok(());
        }
        let mut values = Vec::new();
        for (role, value) in call.all() {
            let (role, names) = match role {
                Role::OperandList => (
                    call.row.operands.list[0],
                    self.listed_names(call, state, value)?,
                ),
                Role::Read if has_lists => (role, self.curl_glob(value)?),
                Role::Url if has_lists && file_url_path(value).is_some() => {
                    (role, self.curl_glob(value)?)
                }
                Role::Upload if has_lists => (role, form_files(value)),
                _ => (role, vec![value.to_owned()]),
            };
            self.steps.spend(names.len())?;
            values.extend(names.into_iter().map(|name| (role, name)));
        }
        call.set_values(values);
        Ok(())
    }

    /// Records the reading of a file of names, and returns the names.
    fn listed_names(
        &mut self,
        call: &Invocation,
        state: &State,
        file: &str,
    ) -> Result<Vec<String>> {
        let mut state = state.clone();
        for folder in call.values(Role::Chdir) {
            state.cwd = state.path(folder);
        }
        self.record_access(Access::Read, &state, file);
        // A message could quote a path that is made from a secret's lines.
        if self.is_secret(&state.path(file)) {
            return Ok(Vec::new());
        }
        let text = self.text_of(&self.file_stream(&state, file), FileText::Names)?;
        let names = text.split(['\n', '\0']).filter(|name| !name.is_empty());
        Ok(names
            .map(|name| name.trim_matches(['"', '\r']).to_owned())
            .collect())
    }

    /// Returns the names that curl makes of `{a,b}` and `[a-z]`.
    fn curl_glob(&self, pattern: &str) -> Result<Vec<String>> {
        let (mut names, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
        while let Some(name) = pending.pop() {
            let Some((before, choices, after)) = first_set(&name) else {
                names.push(name);
                continue;
            };
            self.steps.spend(choices.len())?;
            self.bytes.spend(choices.len() * name.len())?;
            pending.extend(
                choices
                    .iter()
                    .map(|choice| format!("{before}{choice}{after}")),
            );
        }
        Ok(names)
    }
}

/// Splits a name at its first `{a,b}`, or else at its first range of single characters.
fn first_set(name: &str) -> Option<(&str, Vec<String>, &str)> {
    if let Some((before, rest)) = name.split_once('{')
        && let Some((choices, after)) = rest.split_once('}')
    {
        return Some((
            before,
            choices.split(',').map(str::to_owned).collect(),
            after,
        ));
    }
    name.match_indices('[')
        .find_map(|(at, _)| match name.as_bytes()[at..] {
            [_, from, b'-', to, b']', ..] if from <= to && to.is_ascii_alphanumeric() => {
                let choices = (from..=to).map(|byte| char::from(byte).to_string());
                Some((&name[..at], choices.collect(), &name[at + 5..]))
            }
            _ => None,
        })
}

/// Returns a form field once for each file that it sends, as in `docs=@a;type=text/plain,b` and
/// `note=text;headers=@c`.
fn form_files(field: &str) -> Vec<String> {
    let mut fields: Vec<_> = match field.split_once("=@") {
        Some((name, files)) if !name.contains(['=', ' ', '{', '"']) => files
            .split(',')
            .map(|file| format!("{name}=@{file}"))
            .collect(),
        _ => vec![field.to_owned()],
    };
    let headers = field
        .split(';')
        .skip(1)
        .filter(|part| part.trim_start().starts_with("headers="));
    fields.extend(headers.map(|part| part.trim_start().to_owned()));
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_field_is_split_only_where_it_lists_files() {
        assert_eq!(form_files("d=@a;type=x/y,b"), ["d=@a;type=x/y", "d=@b"]);
        assert_eq!(form_files("to=a@b,c"), ["to=a@b,c"]);
    }
}
