//! Extracts the named values from a settings file in any of the usual formats.

mod blocks;
mod xml;

use hookward_support::text;
use serde_json::Value;

use super::dotenv::{self, Loader};
use super::loaders;

/// A setting's name and its value. A value with no name, such as a bare token, has an empty one.
pub type NamedValue = (String, String);

/// Returns the values in a settings file, in order. JSON and dotenv are parsed; INI, TOML, YAML,
/// XML and netrc are read a line at a time.
pub fn named_values(text: &str) -> Vec<NamedValue> {
    if let Some(found) = whole_text_values(text) {
        return found;
    }
    let text = text::with_line_feeds(text);
    let file = dotenv::parse(&text);
    let lines: Vec<&str> = text.lines().collect();
    let mut numbered = Vec::new();
    for setting in file.settings {
        numbered.push((setting.line, (setting.name, setting.value)));
    }
    for number in file.unread_lines {
        let Some(line) = lines.get(number - 1) else {
            continue;
        };
        for value in non_dotenv_values(line.trim()) {
            numbered.push((number, value));
        }
    }
    numbered.sort_by_key(|(number, _)| *number);
    numbered.into_iter().map(|(_, value)| value).collect()
}

/// Returns every value that some program could take from a settings file, and those that are
/// commented out.
pub fn possible_values(text: &str) -> Vec<NamedValue> {
    if text.contains('\0') {
        // A shell and a terminal drop a NUL. Other programs end a value there.
        return ["", "\n"]
            .iter()
            .flat_map(|replacement| possible_values(&text.replace('\0', replacement)))
            .collect();
    }
    if let Some(found) = whole_text_values(text) {
        return found;
    }
    let text = text::with_line_feeds(text);
    let file = dotenv::parse(&text);
    let mut found = Vec::new();
    for setting in &file.settings {
        // A stray quote takes in the lines below it, which other loaders read as settings.
        if file.doubtful_lines.binary_search(&setting.line).is_ok() {
            for line in setting.written.lines().skip(1) {
                push_settings(line, &mut found);
            }
        }
        push_readings(setting, &mut found);
    }
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if line.starts_with('#') {
            // A value that is commented out is no less secret.
            push_settings(line.trim_start_matches('#'), &mut found);
        } else if file.unread_lines.binary_search(&number).is_ok() {
            push_non_dotenv_line(line, &mut found);
        }
    }
    found.extend(blocks::values(&text));
    found.extend(xml::values(&text));
    found
}

/// Returns the values of a text that is not read by lines: JSON, or an armoured key.
fn whole_text_values(text: &str) -> Option<Vec<NamedValue>> {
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

fn push_settings(line: &str, found: &mut Vec<NamedValue>) {
    for setting in dotenv::parse(line).settings {
        push_readings(&setting, found);
    }
}

/// Adds each distinct value that some loader takes from a setting.
fn push_readings(setting: &dotenv::Setting, found: &mut Vec<NamedValue>) {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:/+=@,".contains(&byte);
    if setting.written.bytes().all(is_plain) {
        found.push((setting.name.clone(), setting.value.clone()));
        return;
    }
    let mut readings = vec![setting.value.clone()];
    // Docker's reading only adds quotes and comments to one of these.
    for loader in [Loader::Node, Loader::Python, Loader::Compose] {
        readings.extend(setting.reading(loader));
    }
    let written = setting.written.trim_start();
    if let Some((word, rest)) = loaders::shell_word(written) {
        if word.contains('$') && !written.starts_with('\'') {
            readings.extend([without_variables(&word), word.replace("$$", "$")]);
        }
        readings.push(word);
        push_later_assignments(rest, found);
    }
    readings.sort();
    readings.dedup();
    // The same text with a stray quote or a comment around it is no other value.
    readings.retain(|reading| *reading == setting.value || !reading.contains(&setting.value));
    for value in readings {
        found.push((setting.name.clone(), value));
    }
}

/// Adds the assignments after the first in `export A=1 B=2`.
fn push_later_assignments(mut rest: &str, found: &mut Vec<NamedValue>) {
    while let Some((word, after)) = loaders::shell_word(rest.trim_start_matches([' ', '\t', ';'])) {
        if word.is_empty() || word.starts_with('#') {
            return;
        }
        if let Some((name, value)) = word.split_once('=') {
            found.push((name.to_owned(), value.to_owned()));
        }
        rest = after;
    }
}

/// Returns what is left of a value if a loader takes each `$name` for a variable that is not set.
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

fn push_non_dotenv_line(line: &str, found: &mut Vec<NamedValue>) {
    found.extend(non_dotenv_values(line));
    // YAML, TOML and INI allow a comment after the value.
    let comments = [" #", "\t#", " ;", " //"].map(|opener| line.find(opener));
    if let Some(comment) = comments.into_iter().flatten().min() {
        found.extend(non_dotenv_values(line[..comment].trim_end()));
    }
}

/// Adds each scalar in a JSON value, under the dotted path of keys that leads to it.
fn flatten(path: &str, json: &Value, found: &mut Vec<NamedValue>) {
    match json {
        Value::Object(members) => {
            let separator = if path.is_empty() { "" } else { "." };
            for (key, member) in members {
                flatten(&format!("{path}{separator}{key}"), member, found);
            }
        }
        Value::Array(items) => {
            for item in items {
                flatten(path, item, found);
            }
        }
        Value::String(text) => found.push((path.to_owned(), text.clone())),
        other => found.push((path.to_owned(), other.to_string())),
    }
}

/// Returns the values in a line of INI, TOML, YAML, XML or netrc.
fn non_dotenv_values(line: &str) -> Vec<NamedValue> {
    let words: Vec<_> = line.split_whitespace().collect();
    let is_netrc = words.len().is_multiple_of(2)
        && matches!(words.first(), Some(&("machine" | "login" | "password")));
    if is_netrc {
        let pairs = words.chunks(2);
        return pairs
            .map(|pair| (pair[0].to_owned(), unquoted(pair[1])))
            .collect();
    }
    let is_heading =
        (line.starts_with('[') && line.ends_with(']')) || (line.ends_with(':') && words.len() == 1);
    if is_heading || line.starts_with(';') {
        return Vec::new();
    }
    let (name, value) = split_xml_element(line)
        .or_else(|| line.split_once(": "))
        .or_else(|| split_assignment(line))
        .unwrap_or(("", line));
    vec![(unquoted(name.trim_start_matches("- ")), unquoted(value))]
}

fn split_xml_element(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('<')?.split_once('>')?;
    let (value, _) = rest.split_once("</")?;
    Some((name, value))
}

/// Splits a line at its first `=`, unless that is inside a URL.
fn split_assignment(line: &str) -> Option<(&str, &str)> {
    line.split_once('=')
        .filter(|(name, _)| !name.contains("://") && !name.contains('@'))
}

fn unquoted(text: &str) -> String {
    let without_comma = text.trim().trim_end_matches(',');
    without_comma.trim_matches(['"', '\'']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_a_name_and_a_value() {
        for (text, name) in [
            ("export A='v' # why", "A"),
            ("[section]\n; note\n\"a\" = \"v\",", "a"),
            ("list:\n  - a: v", "a"),
            ("<a>v</a>", "a"),
            ("password v", "password"),
            (r#"{"a": [{"b": "v"}]}"#, "a.b"),
            ("v", ""),
        ] {
            assert_eq!(named_values(text), [(name.into(), "v".into())], "{text}");
        }
    }

    #[test]
    fn comments_and_other_loaders_give_more_values() {
        let found = possible_values("# OLD=one\nexport A=two B=three\nC=four#five\n");
        for value in ["one", "two", "three", "four", "four#five"] {
            assert!(found.iter().any(|(_, found)| found == value), "{value}");
        }
    }
}
