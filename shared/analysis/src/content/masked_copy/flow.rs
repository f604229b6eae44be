//! Reads the values that TOML, HCL and YAML write with quotes, brackets and braces.

use super::tree::{MAX_DEPTH, Node};

/// The text that is still to be read. A method returns `None` for what it does not understand.
pub struct Reader<'a> {
    pub rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Skips white space, commas and comments.
    pub fn skip_gaps(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', ',']);
            let end = if self.rest.starts_with("/*") {
                "*/"
            } else if self.rest.starts_with('#') || self.rest.starts_with("//") {
                "\n"
            } else {
                return;
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, after)| after);
        }
    }

    /// Reads `key = value` or `key: value`.
    pub fn member(&mut self, depth: usize) -> Option<(String, Node)> {
        let quoted = quoted_length(self.rest).unwrap_or(0);
        let key = self.take(quoted + self.rest[quoted..].find(['=', ':', '\n'])?);
        self.rest = self.rest.strip_prefix(['=', ':'])?;
        Some((key.trim().to_owned(), self.value(depth)?))
    }

    /// Reads one value, which may go on for several lines.
    pub fn value(&mut self, depth: usize) -> Option<Node> {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if depth > MAX_DEPTH {
            None
        } else if self.accept("[") {
            self.until("]", |it| it.value(depth + 1)).map(Node::List)
        } else if self.accept("{") {
            self.until("}", |it| it.member(depth + 1)).map(Node::Map)
        } else if self.accept("<<") {
            self.heredoc()
        } else if self.accept("\"\"\"") {
            self.long_string("\"\"\"")
        } else if self.accept("'''") {
            self.long_string("'''")
        } else if self.rest.starts_with(['"', '\'']) {
            Some(Node::Scalar(self.take(quoted_length(self.rest)?).into()))
        } else {
            self.bare_word()
        }
    }

    fn until<T>(&mut self, end: &str, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        loop {
            self.skip_gaps();
            if self.accept(end) {
                return Some(items);
            }
            items.push(read(self)?);
        }
    }

    fn heredoc(&mut self) -> Option<Node> {
        let mut lines = self.rest.split_inclusive('\n');
        let first = lines.next()?;
        let mark = first.trim_start_matches('-').trim();
        let mut length = first.len();
        lines.find(|line| {
            length += line.len();
            line.trim() == mark
        })?;
        self.take(length);
        Some(Node::Opaque)
    }

    fn long_string(&mut self, quotes: &str) -> Option<Node> {
        self.take(length_through(self.rest, quotes)?);
        self.rest = self.rest.trim_start_matches(&quotes[..1]);
        Some(Node::Opaque)
    }

    fn bare_word(&mut self) -> Option<Node> {
        let ends_word = |(at, c): &(usize, char)| {
            ",]}#\n".contains(*c)
                || ["\t//", " //", " /*"]
                    .iter()
                    .any(|it| self.rest[*at..].starts_with(it))
        };
        let end = self.rest.char_indices().find(ends_word);
        let word = self.take(end.map_or(self.rest.len(), |(at, _)| at)).trim();
        // A bracket in it belongs to an expression, whose end is not known.
        (!word.is_empty() && !word.contains(['(', '[', '{'])).then(|| Node::Scalar(word.into()))
    }

    fn accept(&mut self, start: &str) -> bool {
        let after = self.rest.strip_prefix(start);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

/// Returns the length of the quoted string that a text starts with, if it does and that is closed.
pub fn quoted_length(text: &str) -> Option<usize> {
    let quote = ["\"", "'"].into_iter().find(|it| text.starts_with(it))?;
    Some(1 + length_through(&text[1..], quote)?)
}

/// Returns the length of a string's content and its closing quotes.
fn length_through(text: &str, quotes: &str) -> Option<usize> {
    let mut chars = text.char_indices();
    loop {
        match chars.next()? {
            (_, '\\') if quotes.starts_with('"') => drop(chars.next()),
            (at, _) if text[at..].starts_with(quotes) => return Some(at + quotes.len()),
            _ => {}
        }
    }
}
