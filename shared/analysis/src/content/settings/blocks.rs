//! Finds the secret values that stand below their name, in YAML, TOML, HCL and INI.

use std::iter::Peekable;
use std::str::Lines;

use hookward_policy::listed;

use super::{NamedValue, unquoted};
use crate::content::values::{is_harmless_name, is_secret_name, words};

/// Headings under which a setting of any name holds a secret.
const SECRET_HEADINGS: &str = "passwords passphrases tokens";
/// This bounds the work on values that are never closed. Later lines are still read one by one.
const MAX_LINES: usize = 200;

/// Returns the lines of block scalars, long strings and heredocs that have a secret's name, and the
/// values under a heading such as `passwords`.
pub fn values(text: &str) -> Vec<NamedValue> {
    let mut found = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((name, opener)) = split_opener(line.trim()) else {
            continue;
        };
        let name = unquoted(name.trim_start_matches("- "));
        let heading = words(&name)
            .pop()
            .filter(|last| listed(SECRET_HEADINGS, last));
        if let Some(heading) = heading {
            let name = heading.trim_end_matches('s');
            let values = body(line, opener, &mut lines)
                .into_iter()
                .filter_map(value_of);
            found.extend(values.map(|value| (name.to_owned(), value)));
        } else if is_secret_name(&name) && opener != "[" {
            let mut body = body(line, opener, &mut lines.clone());
            // Otherwise the lines are settings with names of their own.
            let is_one_text = body.len() == 1 && !opener.is_empty();
            if opener.is_empty() && body.iter().any(|line| line.contains(':')) {
                continue;
            }
            body.retain(|line| is_one_text || !line.trim_end_matches('=').contains([' ', '=']));
            found.extend(body.into_iter().map(|line| (name.clone(), unquoted(line))));
        }
    }
    found
}

/// Splits a line whose value goes on below into its name and what opens the value. That is `[` for
/// a section, and empty for a YAML key that stands alone.
fn split_opener(line: &str) -> Option<(&str, &str)> {
    if let Some(section) = line.strip_prefix('[') {
        return Some((section.split_once(']')?.0, "["));
    }
    let (name, rest) = line.split_once([':', '='])?;
    let is_yaml = line[name.len()..].starts_with(':');
    match rest.trim_start() {
        rest if is_yaml && (rest.is_empty() || rest.starts_with('#')) => Some((name, "")),
        rest if is_yaml => rest.starts_with(['|', '>']).then_some((name, "|")),
        rest => ["\"\"\"", "'''", "<<"]
            .iter()
            .any(|start| rest.starts_with(start))
            .then_some((name, rest)),
    }
}

/// Takes the lines of the value that `opener` starts on `line`, and returns them trimmed.
fn body<'a>(line: &str, opener: &'a str, lines: &mut Peekable<Lines<'a>>) -> Vec<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut body = Vec::new();
    if let Some(quotes @ ("\"\"\"" | "'''")) = opener.get(..3) {
        for line in [&opener[3..]].into_iter().chain(lines).take(MAX_LINES) {
            body.extend(line.split(quotes).next());
            if line.contains(quotes) {
                break;
            }
        }
    } else {
        let belongs = |next: &&str| match opener {
            "[" => !next.trim_start().starts_with('['),
            "" if next.trim_start().starts_with("- ") => indent(next) >= indent(line),
            "" | "|" => next.trim().is_empty() || indent(next) > indent(line),
            heredoc => next.trim() != heredoc.trim_start_matches(['<', '-']),
        };
        body.extend(std::iter::from_fn(|| lines.next_if(belongs)).take(MAX_LINES));
    }
    let trimmed = body
        .into_iter()
        .map(|line| line.trim().trim_start_matches("- "));
    trimmed
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect()
}

/// Returns the value in a line under a secret heading, unless its own name makes it harmless.
fn value_of(line: &str) -> Option<String> {
    let setting = line
        .split_once(": ")
        .or_else(|| line.trim_end_matches('=').split_once('='));
    let (name, value) = setting.unwrap_or(("", line));
    let value = value.split(" #").next()?;
    (!line.ends_with(':') && !is_harmless_name(name)).then(|| unquoted(value))
}

#[cfg(test)]
mod tests {
    use crate::content::sniff::holds_secret_setting;

    #[test]
    fn a_secret_below_its_name_is_found() {
        let mut random = fastrand::Rng::with_seed(43);
        let secret: String = (0..24).map(|_| random.alphanumeric()).collect();
        for form in [
            "@: |\n  %\n",
            "db:\n  - @: >- # why\n\n      %\n",
            "@:\n  %\n",
            "@:\n- %\n",
            "@ = \"\"\"\n%\n\"\"\"\n",
            "@ = '''%\n'''\n",
            "@ = <<-EOT\n  %\n  EOT\n",
            "@s:\n  admin: %\n",
            "[@s]\nadmin = \"%\"\n",
            "<configuration><add key=\"ClearText@\" value=\"%\"/></configuration>",
            "<a>\n<add value='%'\n name='@' />\n</a>",
            "<settings><user @=\"%\"/></settings>",
            "<settings><server><@>%</@></server></settings>",
        ] {
            let holds = |name, value| {
                holds_secret_setting(form.replace('@', name).replace('%', value).as_bytes())
            };
            assert!(holds("Password", &secret), "{form}");
            assert!(!holds("Build", &secret), "{form}");
            assert!(!holds("Password", "${DB_PASSWORD}"), "{form}");
        }
        for text in [
            "password: |\nbuild: Release2024x\n",
            "secret:\n  secretName: Release2024x\n",
            "tokens:\n  issuer: Release2024x\n",
        ] {
            assert!(!holds_secret_setting(text.as_bytes()), "{text}");
        }
    }
}
