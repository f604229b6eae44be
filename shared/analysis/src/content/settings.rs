//! The named values of a settings file in any of the usual formats.

use hookward_support::text;
use serde_json::Value;

use super::dotenv::{self, Loader};
use super::loaders;

/// JSON and dotenv are parsed; INI, TOML, YAML, XML and netrc are read a line at a time.
/// A line with no name, such as a bare token, has an empty one.
pub fn named_values(text: &str) -> Vec<(String, String)> {
    if let Some(found) = in_one_piece(text) {
        return found;
    }
    let text = text::with_line_feeds(text);
    let file = dotenv::parse(&text);
    let lines: Vec<&str> = text.lines().collect();
    let mut numbered: Vec<_> = file
        .settings
        .into_iter()
        .map(|setting| (setting.line, vec![(setting.name, setting.value)]))
        .collect();
    numbered.extend(
        file.unread_lines
            .iter()
            .filter_map(|number| Some((*number, other_line(lines.get(number - 1)?.trim())))),
    );
    numbered.sort_by_key(|(line, _)| *line);
    numbered.into_iter().flat_map(|(_, pairs)| pairs).collect()
}

/// As [`named_values`], with every other value that some program could take from the text, or once took.
pub fn possible_values(text: &str) -> Vec<(String, String)> {
    if text.contains('\0') {
        // A shell and a terminal drop a NUL. Other programs end a value there.
        return ["", "\n"]
            .iter()
            .flat_map(|stand_in| possible_values(&text.replace('\0', stand_in)))
            .collect();
    }
    if let Some(found) = in_one_piece(text) {
        return found;
    }
    let text = text::with_line_feeds(text);
    let file = dotenv::parse(&text);
    let mut found = Vec::new();
    for setting in &file.settings {
        // A stray quote takes in the lines below it, which other loaders read as settings.
        if file.doubtful_lines.binary_search(&setting.line).is_ok() {
            setting
                .written
                .lines()
                .skip(1)
                .for_each(|line| push_settings(line, &mut found));
        }
        push_readings(setting, &mut found);
    }
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if line.starts_with('#') {
            // A value that is commented out is no less secret.
            push_settings(line.trim_start_matches('#'), &mut found);
        } else if file.unread_lines.binary_search(&number).is_ok() {
            push_other_line(line, &mut found);
        }
    }
    found
}

/// The values of a text that is not read by lines: JSON, or a key.
fn in_one_piece(text: &str) -> Option<Vec<(String, String)>> {
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        let mut found = Vec::new();
        flatten("", &json, &mut found);
        return Some(found);
    }
    // The lines of a key's body can look like `name=`.
    text.trim_start()
        .starts_with("-----BEGIN")
        .then(|| vec![(String::new(), text.trim().to_owned())])
}

fn push_settings(line: &str, found: &mut Vec<(String, String)>) {
    for setting in dotenv::parse(line).settings {
        push_readings(&setting, found);
    }
}

fn push_readings(setting: &dotenv::Setting, found: &mut Vec<(String, String)>) {
    let mut readings = vec![setting.value.clone()];
    let is_plain = setting
        .written
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-.:/+=@,".contains(&byte));
    if !is_plain {
        // Docker's reading only adds quotes and comments to one of these.
        let loaders = [Loader::Node, Loader::Python, Loader::Compose];
        readings.extend(
            loaders
                .into_iter()
                .filter_map(|loader| setting.reading(loader)),
        );
        if let Some((word, rest)) = loaders::shell_word(setting.written.trim_start()) {
            if word.contains('$') && !setting.written.trim_start().starts_with('\'') {
                readings.extend([without_variables(&word), word.replace("$$", "$")]);
            }
            readings.push(word);
            push_later_assignments(rest, found);
        }
        readings.sort();
        readings.dedup();
        // The same text with a stray quote or a comment around it is no other value.
        readings.retain(|reading| *reading == setting.value || !reading.contains(&setting.value));
    }
    found.extend(
        readings
            .into_iter()
            .map(|value| (setting.name.clone(), value)),
    );
}

/// The rest of `export A=1 B=2`.
fn push_later_assignments(mut rest: &str, found: &mut Vec<(String, String)>) {
    while let Some((word, after)) = loaders::shell_word(rest.trim_start_matches([' ', '\t', ';'])) {
        if word.is_empty() || word.starts_with('#') {
            return;
        }
        found.extend(
            word.split_once('=')
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        rest = after;
    }
}

/// What is left where a loader takes `$name` for a variable that is not set.
fn without_variables(value: &str) -> String {
    let mut pieces = value.split('$');
    let mut left = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        left += match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}').map_or("", |(_, after)| after),
            None => piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'),
        };
    }
    left
}

fn push_other_line(line: &str, found: &mut Vec<(String, String)>) {
    found.extend(other_line(line));
    // YAML, TOML and INI allow a comment after the value.
    if let Some(comment) = [" #", "\t#", " ;", " //"]
        .iter()
        .filter_map(|mark| line.find(mark))
        .min()
    {
        found.extend(other_line(line[..comment].trim_end()));
    }
}

fn flatten(name: &str, json: &Value, found: &mut Vec<(String, String)>) {
    let below = |key: &str| {
        if name.is_empty() {
            key.to_owned()
        } else {
            format!("{name}.{key}")
        }
    };
    match json {
        Value::Object(members) => members
            .iter()
            .for_each(|(key, value)| flatten(&below(key), value, found)),
        Value::Array(items) => items.iter().for_each(|item| flatten(name, item, found)),
        Value::String(text) => found.push((name.to_owned(), text.clone())),
        other => found.push((name.to_owned(), other.to_string())),
    }
}

fn other_line(line: &str) -> Vec<(String, String)> {
    let bare = |text: &str| {
        text.trim()
            .trim_end_matches(',')
            .trim_matches(['"', '\''])
            .to_owned()
    };
    let words: Vec<_> = line.split_whitespace().collect();
    if words.len().is_multiple_of(2)
        && matches!(words.first(), Some(&("machine" | "login" | "password")))
    {
        return words
            .chunks(2)
            .map(|pair| (pair[0].to_owned(), bare(pair[1])))
            .collect();
    }
    if (line.starts_with('[') && line.ends_with(']'))
        || line.starts_with(';')
        || (line.ends_with(':') && words.len() == 1)
    {
        return Vec::new();
    }
    let element = || {
        line.strip_prefix('<')?
            .split_once('>')
            .and_then(|(name, rest)| Some((name, rest.split_once("</")?.0)))
    };
    let assigned = || {
        line.split_once('=')
            .filter(|(name, _)| !name.contains("://") && !name.contains('@'))
    };
    let (name, value) = element()
        .or_else(|| line.split_once(": "))
        .or_else(assigned)
        .unwrap_or(("", line));
    vec![(bare(name.trim_start_matches("- ")), bare(value))]
}
