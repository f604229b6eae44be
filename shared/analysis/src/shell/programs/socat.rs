//! socat, whose two addresses may name files and commands.

use std::mem;

use hookward_policy::listed;

use super::options::Invocation;
use crate::effect::Access;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;

/// The types of address that open a file which may exist.
const FILE_TYPES: &str = "open file gopen pipe fifo";
/// The options with which opening a file changes it, whichever way the data flows.
const CHANGING_OPTIONS: [&str; 9] = [
    "trunc",
    "o-trunc",
    "ftruncate",
    "unlink",
    "delete",
    "remove",
    "new",
    "perm",
    "mode",
];

/// Which way data flows through an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Read,
    Write,
    Both,
}

impl Shell<'_> {
    /// Records what socat does with its addresses, which are its last two arguments.
    pub fn socat(&mut self, call: &Invocation, state: &State) -> Result<()> {
        self.record_operands(call, state)?;
        let [options @ .., first, second] = call.arguments else {
            return Ok(());
        };
        let direction = options.iter().rfind(|word| listed("-u -U", word));
        let flows = match direction.map(String::as_str) {
            Some("-u") => [Flow::Read, Flow::Write],
            Some(_) => [Flow::Write, Flow::Read],
            None => [Flow::Both, Flow::Both],
        };
        for (address, flow) in [first, second].into_iter().zip(flows) {
            match split_address(address).as_slice() {
                [only] => self.socat_address(only, flow, state)?,
                [input, outputs @ ..] => {
                    self.socat_address(input, Flow::Read, state)?;
                    for output in outputs {
                        self.socat_address(output, Flow::Write, state)?;
                    }
                }
                [] => {}
            }
        }
        Ok(())
    }

    /// Records one address, which is given as `TYPE:parameter` and its options.
    fn socat_address(&mut self, fields: &[String], flow: Flow, state: &State) -> Result<()> {
        let Some((head, options)) = fields.split_first() else {
            return Ok(());
        };
        let mut state = state.clone();
        let mut reads = flow != Flow::Write;
        let mut writes = flow != Flow::Read;
        let mut changes = false;
        for option in options {
            let (name, value) = option.split_once('=').unwrap_or((option, "1"));
            match name.to_lowercase().as_str() {
                "chdir" | "cd" => state.cwd = state.path(value),
                "rdonly" if value == "1" => writes = false,
                "wronly" if value == "1" => reads = false,
                name => changes |= CHANGING_OPTIONS.iter().any(|start| name.starts_with(start)),
            }
        }
        let (kind, parameter) = match head.split_once(':') {
            Some((kind, parameter)) if !kind.contains('/') => (kind.to_lowercase(), parameter),
            // An address with a slash and no type is a file.
            _ if head.contains('/') => ("gopen".to_owned(), head.as_str()),
            _ => return Ok(()),
        };
        if listed("exec system shell", &kind) {
            return self.run_doubtful_text(parameter, state).map(drop);
        }
        let is_file = listed(FILE_TYPES, &kind);
        if is_file && reads {
            self.record_access(Access::Read, &state, parameter);
        }
        if (is_file && writes) || changes || listed("create creat", &kind) {
            self.record_access(Access::Write, &state, parameter);
        }
        Ok(())
    }
}

/// Splits an address at `!!`, and each half at its commas. Quotes and backslashes are removed.
fn split_address(address: &str) -> Vec<Vec<String>> {
    let (mut halves, mut fields, mut field) = (Vec::new(), Vec::new(), String::new());
    let mut quote = None;
    let mut chars = address.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => field.extend(chars.next()),
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => field.push(c),
            '"' | '\'' => quote = Some(c),
            ',' => fields.push(mem::take(&mut field)),
            '!' if chars.next_if_eq(&'!').is_some() => {
                fields.push(mem::take(&mut field));
                halves.push(mem::take(&mut fields));
            }
            _ => field.push(c),
        }
    }
    fields.push(field);
    halves.push(fields);
    halves
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_hide_separators() {
        let halves = super::split_address(r#"OPEN:"a,b",rdonly!!FILE:c\!!d"#);
        assert_eq!(halves, [vec!["OPEN:a,b", "rdonly"], vec!["FILE:c!!d"]]);
    }
}
