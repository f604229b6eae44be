//! The sed commands that read, write or run something.

use crate::effect::Access;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;

/// Records the effects of a sed script.
pub fn analyse(shell: &mut Shell, script: &str, state: &State) -> Result<()> {
    let mut rest = script;
    while let Some(command) = rest.chars().next() {
        rest = &rest[command.len_utf8()..];
        match command {
            '/' => rest = after(rest, '/'),
            's' | 'y' => {
                let Some(delimiter) = rest.chars().next() else {
                    break;
                };
                rest = after(after(&rest[delimiter.len_utf8()..], delimiter), delimiter);
                rest = rest.trim_start_matches(|flag: char| {
                    flag.is_ascii_digit() || "gpiImMe".contains(flag)
                });
            }
            'r' | 'R' | 'w' | 'W' | 'e' | 'a' | 'i' | 'c' | '#' | ':' | 'b' | 't' => {
                let end = if matches!(command, ':' | 'b' | 't') {
                    &['\n', ';'][..]
                } else {
                    &['\n']
                };
                let (operand, next) = rest.split_once(end).unwrap_or((rest, ""));
                match command {
                    'r' | 'R' => shell.record_access(Access::Read, state, operand.trim()),
                    'w' | 'W' => shell.record_access(Access::Write, state, operand.trim()),
                    'e' => drop(shell.run_doubtful_text(operand, state.clone())?),
                    _ => {}
                }
                rest = next;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns the text after the next delimiter that is not escaped.
fn after(text: &str, delimiter: char) -> &str {
    let mut chars = text.chars();
    while let Some(c) = chars.next().filter(|c| *c != delimiter) {
        if c == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}
