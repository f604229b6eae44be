//! zsh's glob qualifiers, as in `*(.)`. Two of them, `e:CODE:` and `+COMMAND`, run code for each file.
//! The hosts run commands in the person's shell, so every glob is given this reading as well as bash's.

use hookward_analysis::limits::Result;
use hookward_support::glob;

use super::Shell;
use super::state::State;
use crate::effect::UNKNOWN;

impl Shell<'_> {
    /// The names that zsh would find for a pattern that ends in qualifiers.
    pub fn qualified_pathnames(&mut self, pattern: &str, state: &State) -> Result<Vec<String>> {
        let Some((base, qualifiers)) = split_qualifiers(pattern) else {
            return Ok(Vec::new());
        };
        let (flags, code) = flags_and_code(&qualifiers);
        let with_dots = State {
            dotglob: state.dotglob || flags.contains('D'),
            ..state.clone()
        };
        let mut names = self.pathnames(base, &with_dots)?;
        // `.` selects files and `/` folders. Other qualifiers are taken to select everything.
        if flags.contains(['.', '/']) && !flags.contains(['^', ',']) {
            names.retain(|name| state.path(name).is_dir() == flags.contains('/'));
        }
        let mut replies = Vec::new();
        for text in &code {
            for name in names.iter().cloned().chain([UNKNOWN.to_string()]) {
                let mut inside = state.clone();
                inside.set("REPLY", name);
                // The code may put other names in the file's place.
                for after in self.nested(|shell| shell.run_doubtful_text(text, inside))? {
                    let values = ["REPLY", "reply"]
                        .into_iter()
                        .flat_map(|variable| after.possible_values(variable));
                    replies.extend(values.flatten().cloned());
                }
            }
        }
        names.extend(replies);
        Ok(names)
    }
}

/// The pattern before its qualifiers, and their text.
fn split_qualifiers(pattern: &str) -> Option<(&str, String)> {
    if !pattern.ends_with(')') {
        return None;
    }
    let (mut start, mut depth) = (None, 0usize);
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '(' => {
                // Only lists that start with `#q` can follow one another.
                if depth == 0 && !start.is_some_and(|start| pattern[start..].starts_with("(#q")) {
                    start = Some(at);
                }
                depth += 1;
            }
            ')' if at + 1 == pattern.len() => {
                let (base, list) = pattern[..at].split_at(start?);
                return (!base.is_empty()).then(|| (base, glob::unescaped(&list[1..])));
            }
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// Separates the code in a list of qualifiers from the rest.
fn flags_and_code(qualifiers: &str) -> (String, Vec<String>) {
    let (mut flags, mut code) = (String::new(), Vec::new());
    let mut rest = qualifiers;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        if matches!(c, 'e' | 'u' | 'g' | 'f' | 'P')
            && !rest.starts_with(|next: char| {
                c != 'e' && (next.is_ascii_digit() || "=+-?".contains(next))
            })
            && let Some((argument, after)) = delimited(rest)
        {
            code.extend((c == 'e').then(|| argument.to_owned()));
            rest = after;
        } else if c == '+' && rest.starts_with(|next: char| next.is_alphabetic() || next == '_') {
            let end = rest
                .find(|next: char| !next.is_alphanumeric() && next != '_')
                .unwrap_or(rest.len());
            code.push(rest[..end].to_owned());
            rest = &rest[end..];
        } else {
            flags.push(c);
        }
    }
    (flags, code)
}

/// The text between the first character and its partner, and what follows.
fn delimited(text: &str) -> Option<(&str, &str)> {
    let opener = text.chars().next()?;
    let closer = match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        same => same,
    };
    text[opener.len_utf8()..].split_once(closer)
}
