//! Models how the common loaders read one setting of a dotenv file. No variable is expanded.

use std::fmt;

/// A program that puts a dotenv file into the environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    /// The `dotenv` package for Node.
    Node,
    /// The `python-dotenv` package.
    Python,
    /// `docker run --env-file`.
    Docker,
    /// Docker Compose.
    Compose,
    /// A shell's `source`.
    Shell,
}

impl Loader {
    /// Every loader.
    pub const ALL: [Loader; 5] = [
        Loader::Node,
        Loader::Python,
        Loader::Docker,
        Loader::Compose,
        Loader::Shell,
    ];

    /// Returns the value of `head=written`, or `None` if the loader rejects or skips that line.
    pub(super) fn read(self, head: &str, written: &str) -> Option<String> {
        match self {
            Loader::Node => Some(node(written)),
            Loader::Python => python(written),
            Loader::Docker => docker(head, written),
            Loader::Compose => compose(written),
            Loader::Shell => shell(head, written),
        }
    }
}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Loader::Node => "Node's dotenv",
            Loader::Python => "python-dotenv",
            Loader::Docker => "docker --env-file",
            Loader::Compose => "Docker Compose",
            Loader::Shell => "a shell",
        })
    }
}

/// Returns a text up to its first line feed.
pub(super) fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or(text)
}

/// Tells whether the first line of a text holds at most a comment.
pub(super) fn is_blank_or_comment(rest: &str) -> bool {
    let rest = first_line(rest).trim_start();
    rest.is_empty() || rest.starts_with('#')
}

/// Reads as Node does: any `#` outside quotes starts a comment, and the only escapes are `\n` and
/// `\r` in double quotes.
fn node(written: &str) -> String {
    let written = written.trim_start();
    let mut value = written
        .split(['#', '\n'])
        .next()
        .unwrap_or(written)
        .trim_end();
    let Some(quote @ ('"' | '\'' | '`')) = written.chars().next() else {
        return value.to_owned();
    };
    // The value ends at the last quote that ends a line, up to the first that is not escaped.
    for (at, _) in written.match_indices(quote).skip(1) {
        if is_blank_or_comment(&written[at + 1..]) {
            value = &written[..=at];
        }
        if !written[..at].ends_with('\\') {
            break;
        }
    }
    let inside = value
        .strip_prefix(quote)
        .and_then(|rest| rest.strip_suffix(quote))
        .unwrap_or(value);
    if quote == '"' {
        inside.replace(r"\n", "\n").replace(r"\r", "\r")
    } else {
        inside.to_owned()
    }
}

fn python(written: &str) -> Option<String> {
    let value = written.trim_start();
    match value.chars().next() {
        Some('"') => quoted(value, "\\'\"abfnrtv"),
        Some('\'') => quoted(value, "\\'"),
        _ => {
            let line = first_line(written);
            let comment = line
                .match_indices('#')
                .find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
            let end = comment.map_or(line.len(), |(at, _)| at);
            Some(line[..end].trim().to_owned())
        }
    }
}

/// Reads as `docker --env-file` does: quotes and comments are part of the value, and a name with a
/// blank in it is rejected.
fn docker(head: &str, written: &str) -> Option<String> {
    let has_blank = head.trim_start().contains([' ', '\t']);
    (!has_blank).then(|| first_line(written).to_owned())
}

fn compose(written: &str) -> Option<String> {
    let value = written.trim_start();
    match value.chars().next() {
        Some('"') => quoted(value, "\\\"$abfnrtv"),
        Some('\'') => quoted(value, "'"),
        _ => first_line(value)
            .split(" #")
            .next()
            .map(|value| value.trim_end().to_owned()),
    }
}

/// Returns the text inside the quotes that open `written`, if at most a comment follows them. A
/// backslash escapes the characters in `escapes`.
fn quoted(written: &str, escapes: &str) -> Option<String> {
    let mut chars = written.chars();
    let quote = chars.next()?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return is_blank_or_comment(chars.as_str()).then_some(value),
            '\\' => match chars.next()? {
                c if escapes.contains(c) => value.push(unescaped(c)),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

fn unescaped(letter: char) -> char {
    match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    }
}

fn shell(head: &str, written: &str) -> Option<String> {
    let (word, rest) = shell_word(written)?;
    let is_assignment = !head.ends_with([' ', '\t']) && !head.contains(['.', '-']);
    // Before another word, the assignment would hold for that command only.
    let stands_alone = is_blank_or_comment(rest) || rest.trim_start().starts_with(';');
    (is_assignment && stands_alone).then_some(word)
}

/// Returns the first shell word without its quotes, and what follows it. Returns `None` if a quote
/// stays open or a command would run.
pub(super) fn shell_word(written: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    let mut quote = None;
    let mut chars = written.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => word.push(c),
            (_, '`') => return None,
            (_, '\\') => match chars.next()?.1 {
                '\n' => {}
                next if quote.is_none() || "\\\"$`".contains(next) => word.push(next),
                next => word.extend(['\\', next]),
            },
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if " \t\n;&|<>()".contains(c) => return Some((word, &written[at..])),
            _ => word.push(c),
        }
    }
    quote.is_none().then_some((word, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loader_has_its_own_reading() {
        // In the order of `Loader::ALL`. `!` stands for a line that sets nothing.
        for (written, expected) in [
            ("a", ["a", "a", "a", "a", "a"]),
            ("a#b", ["a", "a#b", "a#b", "a#b", "a#b"]),
            ("a #b", ["a", "a", "a #b", "a", "a"]),
            ("a b", ["a b", "a b", "a b", "a b", "!"]),
            ("'a#b' # c", ["a#b", "a#b", "'a#b' # c", "a#b", "a#b"]),
            (
                r#""a\"b""#,
                [r#"a\"b"#, "a\"b", r#""a\"b""#, "a\"b", "a\"b"],
            ),
            (r#""a\nb""#, ["a\nb", "a\nb", r#""a\nb""#, "a\nb", r"a\nb"]),
            (r"a\b", [r"a\b", r"a\b", r"a\b", r"a\b", "ab"]),
            ("'a'b", ["'a'b", "!", "'a'b", "!", "ab"]),
            ("`a`", ["a", "`a`", "`a`", "`a`", "!"]),
        ] {
            let readings =
                Loader::ALL.map(|loader| loader.read("NAME", written).unwrap_or("!".into()));
            assert_eq!(readings, expected, "{written}");
        }
    }
}
