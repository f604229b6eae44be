//! A short form of a command for the journal, without its quoted text and its values.

use std::collections::HashSet;

use hookward_policy::listed;

use crate::content::{mask, values};

/// A longer word that starts with one dash may be an option with its value joined to it.
const MAX_SHORT_OPTION_BYTES: usize = 4;

const OPERATORS: [char; 3] = [';', '|', '&'];
const MAX_PLAIN_BYTES: usize = 32;
/// Programs whose operands are text or credentials rather than names.
const PROGRAMS_TAKING_TEXT: &str = "echo printf sed awk perl htpasswd sshpass login";
/// Short options that often take a password or a user.
const CREDENTIAL_OPTIONS: &str = "-p -P -a -u";

/// Returns the command's first line with `…` in place of its text and values. A word whose last
/// part is among `file_names` is kept.
pub fn outline(command: &str, file_names: &HashSet<String>) -> String {
    let command = command.trim();
    let (line, later_lines) = command.split_once('\n').unwrap_or((command, ""));
    let line = without_quoted_text(line);
    let words: Vec<_> = line.split_whitespace().collect();
    let mut shown = Vec::new();
    let mut command_start = 0;
    for (index, word) in words.iter().enumerate() {
        let (text, operator) = word.split_at(word.trim_end_matches(OPERATORS).len());
        let name = text.trim_end_matches('/').rsplit('/').next();
        if file_names.contains(name.unwrap_or(text)) {
            shown.push((*word).to_owned());
        } else {
            shown.push(recordable_part(text, &words[command_start..index]) + operator);
        }
        if !operator.is_empty() {
            command_start = index + 1;
        }
    }
    if !later_lines.is_empty() {
        shown.push("…".to_owned());
    }
    shown.dedup_by(|word, earlier| word == "…" && earlier == "…");
    shown.join(" ")
}

fn without_quoted_text(line: &str) -> String {
    let mut unquoted = String::new();
    let mut open_quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (c, open_quote) {
            ('\\', None | Some('"')) => drop(chars.next()),
            ('\'' | '"', None) => {
                open_quote = Some(c);
                unquoted.push('…');
            }
            (_, None) => unquoted.push(c),
            (_, Some(quote)) if c == quote => open_quote = None,
            (_, Some(_)) => {}
        }
    }
    unquoted
}

/// Returns as much of a word as is safe to record, given the words before it in its command. No
/// detector could know a short password, so only names, options and plain words are kept.
fn recordable_part(word: &str, before: &[&str]) -> String {
    let previous = before.last().copied().unwrap_or_default();
    let program_takes_text = before
        .iter()
        .any(|program| listed(PROGRAMS_TAKING_TEXT, program));
    if let Some((name, _)) = word.split_once('=') {
        let is_name = name.len() <= MAX_PLAIN_BYTES && mask::is_made_of_words(name);
        return if is_name && !program_takes_text {
            format!("{name}=…")
        } else {
            "…".to_owned()
        };
    }
    let is_plain = word.len() <= MAX_PLAIN_BYTES
        && word
            .chars()
            .all(|c| c.is_ascii_lowercase() || "-_.<>&…".contains(c));
    if word.starts_with("--") && is_plain {
        return word.to_owned();
    }
    // A value can be joined to a short option.
    if word.starts_with('-') && word.len() > MAX_SHORT_OPTION_BYTES {
        return word.chars().take(2).chain(['…']).collect();
    }
    let is_option_or_redirect = (word.len() <= MAX_SHORT_OPTION_BYTES
        && word.starts_with(['-', '>', '<']))
        || word.starts_with("2>");
    let may_be_secret = program_takes_text
        || listed(CREDENTIAL_OPTIONS, previous)
        || (!previous.contains('=') && values::is_secret_name(previous));
    if is_option_or_redirect || before.is_empty() || (is_plain && !may_be_secret) {
        word.to_owned()
    } else {
        "…".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_values_are_left_out() {
        let files = HashSet::from(["Main.rs".to_owned()]);
        for (command, expected) in [
            (
                "git commit -m 'a b' src/Main.rs",
                "git commit -m … src/Main.rs",
            ),
            ("mysql -phunter2 -u root", "mysql -p… -u …"),
            ("echo hello there; ls\npwd", "echo … …; ls …"),
        ] {
            assert_eq!(outline(command, &files), expected);
        }
    }
}
