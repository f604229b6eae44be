//! Splits code in the usual scripting languages into names, strings and punctuation.

use hookward_policy::listed;

use crate::shell::output::{Escapes, unescaped_as};

/// The words after `=` that start Perl's documentation.
const POD_DIRECTIVES: &str = "pod head1 head2 head3 head4 over item begin for comment encoding";

/// A piece of inline code. Comments, regular expressions and blanks yield no token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// An identifier, a keyword or a number, with its sigil if it has one.
    Name(String),
    /// A string literal, with its escapes decoded.
    Text(String),
    /// A string with code in it. Text and code alternate, starting and ending with text.
    Template(Vec<String>),
    /// The text between backticks that run a command.
    Command(String),
    /// Punctuation or a newline. Member access is always `.`, and concatenation is always `+`.
    Mark(char),
}

/// The languages whose tokens differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Awk,
    JavaScript,
    Perl,
    Php,
    Python,
    R,
    Ruby,
    Other,
}

use Dialect::{Awk, JavaScript, Perl, Php, Python, Ruby};

impl Dialect {
    fn of(language: &str) -> Self {
        match language {
            "awk" => Awk,
            "javascript" => JavaScript,
            "perl" => Perl,
            "php" => Php,
            "python" => Python,
            "r" => Self::R,
            "ruby" => Ruby,
            _ => Self::Other,
        }
    }
}

/// Whether a literal may hold a newline.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lines {
    One,
    Many,
}

/// Returns the tokens of code in the named language.
pub fn split(code: &str, language: &str) -> Vec<Token> {
    let mut lexer = Lexer {
        dialect: Dialect::of(language),
        tokens: Vec::new(),
    };
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        rest = &rest[lexer.read(first, rest)..];
    }
    lexer.tokens
}

/// Collects tokens. Each `read` method takes the rest of the code and returns the bytes it used.
struct Lexer {
    dialect: Dialect,
    tokens: Vec<Token>,
}

impl Lexer {
    fn read(&mut self, first: char, code: &str) -> usize {
        let dialect = self.dialect;
        let has_c_comments = matches!(dialect, JavaScript | Php);
        let line_length = || code.find('\n').unwrap_or(code.len());
        if matches!(dialect, Perl | Ruby)
            && let Some(length) = self
                .documentation_length(code)
                .or_else(|| self.read_quote_operator(code))
        {
            return length;
        }
        match first {
            // Perl's `$#list` starts no comment.
            '$' if dialect == Perl && code.starts_with("$#") => 2,
            '<' if dialect == Dialect::R && code.starts_with("<-") => {
                self.tokens.push(Token::Mark('='));
                2
            }
            // A symbol as a first argument may name a method.
            ':' if dialect == Ruby
                && self.tokens.last() == Some(&Token::Mark('('))
                && name_length(&code[1..]) > 0 =>
            {
                let length = 1 + name_length(&code[1..]);
                self.tokens.push(Token::Text(code[1..length].to_owned()));
                length
            }
            '#' if dialect != JavaScript => line_length(),
            '/' if has_c_comments && code.starts_with("//") => line_length(),
            '/' if has_c_comments && code.starts_with("/*") => {
                code.find("*/").map_or(code.len(), |end| end + 2)
            }
            // An escaped quote opens nothing, and trying each of a long run of them would take
            // quadratic time. In Perl, though, `\"text"` is a reference to a string.
            '\\' if code[1..].starts_with('/') => 2,
            '\\' if dialect != Perl && code[1..].starts_with(['"', '\'', '`']) => 2,
            // A slash divides after a value, and starts a regular expression anywhere else.
            '/' if dialect != Python && !self.follows_value() => {
                literal_body(code, "/", Lines::One).map_or(1, |body| body.len() + 2)
            }
            '"' | '\'' | '`' => self.read_string(first, code),
            '%' | '@' if dialect == Perl => self.read_name(first, code),
            _ if is_name_char(first) || first == '$' => self.read_name(first, code),
            _ => self.read_punctuation(first, code),
        }
    }

    /// Returns the length of the `=begin` or `=pod` block that the code starts with, if it does.
    fn documentation_length(&self, code: &str) -> Option<usize> {
        if !matches!(self.tokens.last(), None | Some(Token::Mark('\n'))) {
            return None;
        }
        let directive = code.strip_prefix('=')?.split(char::is_whitespace).next()?;
        let end = match self.dialect {
            Ruby if directive == "begin" => "\n=end",
            Perl if listed(POD_DIRECTIVES, directive) => "\n=cut",
            _ => return None,
        };
        Some(code.find(end).map_or(code.len(), |at| at + end.len()))
    }

    /// Reads a literal such as Perl's `qq{…}` or Ruby's `%w(…)`, if the code starts with one.
    fn read_quote_operator(&mut self, code: &str) -> Option<usize> {
        let start = usize::from(self.dialect == Ruby);
        let rest = code
            .strip_prefix(if self.dialect == Ruby { '%' } else { 'q' })
            .map(|_| &code[start..])?;
        let (operator, rest) = rest.split_at(name_length(rest));
        let quote = match (self.dialect, operator) {
            // It may be a method, or the letter q in a substitution such as `s/a/q/`.
            (Perl, _) if matches!(self.tokens.last(), Some(Token::Mark('.' | '/' | '|' | '!'))) => {
                return None;
            }
            (_, "q") | (Perl, "qw") | (Ruby, "w" | "i") => '\'',
            (Perl, "qq") | (Ruby, "Q" | "W") => '"',
            (Ruby, "") if !self.follows_value() || self.follows_name("puts print p") => '"',
            (Perl, "qx") | (Ruby, "x") => '`',
            _ => return None,
        };
        let body = delimited_body(rest)?;
        if operator.ends_with(['w', 'i']) {
            self.tokens.push(Token::Mark('('));
            self.tokens.extend(
                body.split_whitespace()
                    .map(|word| Token::Text(word.to_owned())),
            );
            self.tokens.push(Token::Mark(')'));
        } else {
            self.tokens
                .push(string_token(body, quote, self.dialect, ""));
        }
        Some(code.len().min(start + operator.len() + body.len() + 2))
    }

    fn follows_name(&self, names: &str) -> bool {
        matches!(self.tokens.last(), Some(Token::Name(name)) if listed(names, name))
    }

    fn follows_value(&self) -> bool {
        matches!(
            self.tokens.last(),
            Some(Token::Name(_) | Token::Text(_) | Token::Template(_) | Token::Mark(')' | ']'))
        )
    }

    fn read_name(&mut self, first: char, code: &str) -> usize {
        let length = first.len_utf8() + name_length(&code[first.len_utf8()..]);
        self.tokens.push(Token::Name(code[..length].to_owned()));
        length
    }

    fn read_punctuation(&mut self, first: char, code: &str) -> usize {
        let is_member_access = code.starts_with("::")
            || code.starts_with("?.")
            || (self.dialect != Python && code.starts_with("->"));
        if is_member_access {
            self.tokens.push(Token::Mark('.'));
            return 2;
        }
        if first == '.' && matches!(self.dialect, Perl | Php) {
            self.tokens.push(Token::Mark('+'));
        } else if first == '\n' || !first.is_whitespace() {
            self.tokens.push(Token::Mark(first));
        }
        first.len_utf8()
    }

    fn read_string(&mut self, quote: char, code: &str) -> usize {
        let prefix = self.take_string_prefix();
        let is_triple = code.starts_with("\"\"\"") || code.starts_with("'''");
        let (delimiter, lines) = match self.dialect {
            Python if is_triple => (&code[..3], Lines::Many),
            Python | JavaScript | Awk if quote != '`' => (&code[..1], Lines::One),
            _ => (&code[..1], Lines::Many),
        };
        // A quote that is never closed is skipped.
        let Some(body) = literal_body(code, delimiter, lines) else {
            return 1;
        };
        let token = string_token(body, quote, self.dialect, &prefix);
        self.tokens.push(token);
        body.len() + 2 * delimiter.len()
    }

    /// Removes the last token if it is a Python string prefix such as `rb`, and returns it in lower
    /// case. Returns an empty string otherwise.
    fn take_string_prefix(&mut self) -> String {
        if self.dialect == Python
            && let Some(Token::Name(name)) = self.tokens.last()
            && name.len() <= 2
            && name.chars().all(|c| "rbfuRBF".contains(c))
        {
            let prefix = name.to_lowercase();
            self.tokens.pop();
            return prefix;
        }
        String::new()
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn name_length(text: &str) -> usize {
    text.find(|c| !is_name_char(c)).unwrap_or(text.len())
}

/// Returns the text between the delimiter that `code` starts with and the next unescaped one.
fn literal_body<'c>(code: &'c str, delimiter: &str, lines: Lines) -> Option<&'c str> {
    let inside = &code[delimiter.len()..];
    let mut chars = inside.char_indices();
    loop {
        match chars.next()? {
            (at, _) if inside[at..].starts_with(delimiter) => return Some(&inside[..at]),
            (_, '\\') => drop(chars.next()),
            (_, '\n') if lines == Lines::One => return None,
            _ => {}
        }
    }
}

/// Returns the text between the bracket or the mark that `code` starts with and the one that closes
/// it. Brackets nest. Code with a literal that is never closed does not run, so the rest is its text.
fn delimited_body(code: &str) -> Option<&str> {
    let opener = code.chars().next()?;
    let closer = match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        '/' | '|' | '!' | '~' | '^' | '"' | '\'' => opener,
        _ => return None,
    };
    let inside = &code[1..];
    let mut depth = 0usize;
    let mut chars = inside.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            _ if c == closer && depth == 0 => return Some(&inside[..at]),
            _ if c == closer => depth -= 1,
            _ if c == opener => depth += 1,
            _ => {}
        }
    }
    Some(inside)
}

fn string_token(body: &str, quote: char, dialect: Dialect, prefix: &str) -> Token {
    let escapes = match dialect {
        Python | JavaScript if !prefix.contains('b') => Escapes::Characters,
        _ => Escapes::Bytes,
    };
    match (dialect, quote) {
        (Python, _) if prefix.contains('f') => brace_template(body, "{", escapes),
        (JavaScript, '`') => brace_template(body, "${", escapes),
        (Ruby, '"') => brace_template(body, "#{", escapes),
        (_, '`') => Token::Command(body.to_owned()),
        (Perl | Php, '"') => variable_template(body),
        _ if prefix.contains('r') => Token::Text(body.to_owned()),
        _ => Token::Text(unescaped_as(body, escapes)),
    }
}

/// Splits a string in which code stands between `opener` and `}`.
fn brace_template(body: &str, opener: &str, escapes: Escapes) -> Token {
    let mut pieces = Vec::new();
    let mut rest = body;
    while let Some((text, after_opener)) = rest.split_once(opener)
        && let Some((code, after_code)) = after_opener.split_once('}')
    {
        pieces.extend([unescaped_as(text, escapes), code.to_owned()]);
        rest = after_code;
    }
    pieces.push(unescaped_as(rest, escapes));
    Token::Template(pieces)
}

/// Splits a string with variables in it, such as Perl's `"$dir/name"` and `"$ENV{HOME}/name"`.
fn variable_template(body: &str) -> Token {
    let mut pieces = Vec::new();
    let mut rest = body;
    while let Some((text, after)) = rest.split_once('$') {
        let mut end = name_length(after);
        if after[end..].starts_with('{') {
            end = after.find('}').map_or(after.len(), |close| close + 1);
        }
        pieces.push(unescaped_as(text, Escapes::Bytes));
        pieces.push(format!("${}", &after[..end]));
        rest = &after[end..];
    }
    pieces.push(unescaped_as(rest, Escapes::Bytes));
    Token::Template(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(pieces: &[&str]) -> Token {
        Token::Template(pieces.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn each_language_interpolates_in_its_own_way() {
        assert_eq!(split("f'a{b}c'", "python"), [template(&["a", "b", "c"])]);
        assert_eq!(split("`a${b}`", "javascript"), [template(&["a", "b", ""])]);
        assert_eq!(
            split("\"$a{b}/c\"", "perl"),
            [template(&["", "$a{b}", "/c"])]
        );
        assert_eq!(split("`id`", "ruby"), [Token::Command("id".to_owned())]);
    }

    #[test]
    fn comments_and_regular_expressions_yield_nothing() {
        assert_eq!(split("/* ' */ /'/ // '", "javascript"), []);
        assert_eq!(split("# '", "python"), []);
    }
}
