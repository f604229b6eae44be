//! Names, strings and punctuation of the usual scripting languages.

use crate::shell::output::{Escapes, unescaped_as};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Name(String),
    Text(String),
    /// A string with code in it, as text and code in turn.
    Template(Vec<String>),
    /// Backticks that run a command.
    Command(String),
    Mark(char),
}

pub fn split(code: &str, language: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = code;
    while let Some(c) = rest.chars().next() {
        let after_value = matches!(
            tokens.last(),
            Some(Token::Name(_) | Token::Text(_) | Token::Template(_) | Token::Mark(')' | ']'))
        );
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let length = match c {
            '#' if language != "javascript" => line_end(),
            '/' if matches!(language, "javascript" | "php") && rest.starts_with("//") => line_end(),
            '/' if matches!(language, "javascript" | "php") && rest.starts_with("/*") => {
                rest.find("*/").map_or(rest.len(), |end| end + 2)
            }
            // An escaped quote opens nothing. Trying each of a long run of them would cost its length squared.
            '\\' if language != "perl" && rest[1..].starts_with(['/', '"', '\'', '`']) => 2,
            '\\' if rest[1..].starts_with('/') => 2,
            '/' if language != "python" && !after_value => {
                quoted(rest, "/", true).map_or(1, |(_, length)| length)
            }
            '"' | '\'' | '`' => {
                let prefix = match tokens.last() {
                    Some(Token::Name(name))
                        if language == "python"
                            && name.len() <= 2
                            && name.chars().all(|c| "rbfuRBF".contains(c)) =>
                    {
                        Some(name.to_lowercase())
                    }
                    _ => None,
                };
                tokens.truncate(tokens.len() - usize::from(prefix.is_some()));
                let triple = ["\"\"\"", "'''"]
                    .into_iter()
                    .find(|triple| language == "python" && rest.starts_with(triple));
                let one_line = triple.is_none()
                    && c != '`'
                    && matches!(language, "python" | "javascript" | "awk");
                quoted(rest, triple.unwrap_or(&rest[..1]), one_line).map_or(1, |(body, length)| {
                    tokens.push(string(
                        body,
                        c,
                        language,
                        prefix.as_deref().unwrap_or_default(),
                    ));
                    length
                })
            }
            _ if c.is_alphanumeric()
                || "_$".contains(c)
                || (language == "perl" && "%@".contains(c)) =>
            {
                let length = rest[c.len_utf8()..]
                    .find(|c: char| !c.is_alphanumeric() && c != '_')
                    .map_or(rest.len(), |end| end + c.len_utf8());
                tokens.push(Token::Name(rest[..length].to_owned()));
                length
            }
            _ => {
                let member = rest.starts_with("::")
                    || (language != "python" && rest.starts_with("->"))
                    || rest.starts_with("?.");
                let mark = if member {
                    '.'
                } else if c == '.' && matches!(language, "perl" | "php") {
                    '+'
                } else {
                    c
                };
                tokens.extend((c == '\n' || !c.is_whitespace()).then_some(Token::Mark(mark)));
                c.len_utf8() + usize::from(member)
            }
        };
        rest = &rest[length..];
    }
    tokens
}

/// The body of a string that starts here, and the length of it all.
fn quoted<'c>(code: &'c str, quote: &str, one_line: bool) -> Option<(&'c str, usize)> {
    let inside = &code[quote.len()..];
    let mut chars = inside.char_indices();
    loop {
        match chars.next()? {
            (at, _) if inside[at..].starts_with(quote) => {
                return Some((&inside[..at], at + 2 * quote.len()));
            }
            (_, '\\') => drop(chars.next()),
            (_, '\n') if one_line => return None,
            _ => {}
        }
    }
}

fn string(body: &str, quote: char, language: &str, prefix: &str) -> Token {
    let has_characters = matches!(language, "python" | "javascript") && !prefix.contains('b');
    let unescaped = |text| {
        unescaped_as(
            text,
            if has_characters {
                Escapes::Characters
            } else {
                Escapes::Bytes
            },
        )
    };
    let opener = match (language, quote) {
        ("python", _) if prefix.contains('f') => "{",
        ("javascript", '`') => "${",
        ("ruby", '"') => "#{",
        (_, '`') => return Token::Command(body.to_owned()),
        ("perl" | "php", '"') => return interpolated(body),
        _ => {
            return Token::Text(if prefix.contains('r') {
                body.to_owned()
            } else {
                unescaped(body)
            });
        }
    };
    let (mut pieces, mut rest) = (Vec::new(), body);
    while let Some((text, (code, after))) = rest
        .split_once(opener)
        .and_then(|(text, after)| Some((text, after.split_once('}')?)))
    {
        pieces.extend([unescaped(text), code.to_owned()]);
        rest = after;
    }
    pieces.push(unescaped(rest));
    Token::Template(pieces)
}

/// Perl's `"$dir/name"` and `"$ENV{HOME}/name"`.
fn interpolated(body: &str) -> Token {
    let unescaped = |text| unescaped_as(text, Escapes::Bytes);
    let (mut pieces, mut rest) = (Vec::new(), body);
    while let Some((text, after)) = rest.split_once('$') {
        let mut end = after
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(after.len());
        if after[end..].starts_with('{') {
            end = after.find('}').map_or(after.len(), |close| close + 1);
        }
        pieces.extend([unescaped(text), format!("${}", &after[..end])]);
        rest = &after[end..];
    }
    pieces.push(unescaped(rest));
    Token::Template(pieces)
}
