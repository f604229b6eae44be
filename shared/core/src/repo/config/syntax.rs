//! Parses one git configuration file. Git reads it as bytes, in no particular encoding.

use std::io;

/// One line of the form `name = value`.
#[derive(Debug, PartialEq, Eq)]
pub struct Assignment {
    /// `section.name` or `section.subsection.name`. Only the subsection keeps its letter case.
    pub key: Vec<u8>,
    /// A name with no `=` has no value, which git reads as true.
    pub value: Option<Vec<u8>>,
}

/// Returns the file's assignments in order, or an error that names the first invalid line.
pub fn parse(bytes: &[u8]) -> io::Result<Vec<Assignment>> {
    let mut parser = Parser {
        rest: bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes),
    };
    parser.assignments().ok_or_else(|| {
        let consumed = &bytes[..(bytes.len() - parser.rest.len()).saturating_sub(1)];
        let line = memchr::memchr_iter(b'\n', consumed).count() + 1;
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("line {line} is not valid"),
        )
    })
}

/// A cursor over the file. Its methods return `None` at a syntax error.
struct Parser<'a> {
    rest: &'a [u8],
}

impl Parser<'_> {
    /// Consumes one byte. CRLF and the end of the file both read as a line feed.
    fn next(&mut self) -> u8 {
        let (byte, rest) = match self.rest {
            [] => return b'\n',
            [b'\r', b'\n', rest @ ..] => (b'\n', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        self.rest = rest;
        byte
    }

    fn skip_line(&mut self) {
        while self.next() != b'\n' {}
    }

    fn assignments(&mut self) -> Option<Vec<Assignment>> {
        let mut assignments = Vec::new();
        let mut prefix = Vec::new();
        while !self.rest.is_empty() {
            match self.next() {
                b' ' | b'\t' | b'\r' | b'\n' => {}
                b'#' | b';' => self.skip_line(),
                b'[' => {
                    prefix = self.section()?;
                    prefix.push(b'.');
                }
                first if first.is_ascii_alphabetic() => {
                    assignments.push(self.assignment(&prefix, first)?)
                }
                _ => return None,
            }
        }
        Some(assignments)
    }

    fn section(&mut self) -> Option<Vec<u8>> {
        let mut name = Vec::new();
        loop {
            match self.next() {
                b']' if !name.is_empty() => return Some(name),
                b' ' | b'\t' | b'\r' => return self.subsection(name),
                byte if is_name_byte(byte) || byte == b'.' => name.push(byte.to_ascii_lowercase()),
                _ => return None,
            }
        }
    }

    fn subsection(&mut self, mut name: Vec<u8>) -> Option<Vec<u8>> {
        loop {
            match self.next() {
                b' ' | b'\t' | b'\r' => {}
                b'"' => break,
                _ => return None,
            }
        }
        name.push(b'.');
        loop {
            let byte = match self.next() {
                b'"' => return (self.next() == b']').then_some(name),
                b'\\' => self.next(),
                byte => byte,
            };
            // Git would cut the key short at a NUL, and so read some other setting.
            if matches!(byte, b'\n' | 0) {
                return None;
            }
            name.push(byte);
        }
    }

    fn assignment(&mut self, prefix: &[u8], first: u8) -> Option<Assignment> {
        let mut key = prefix.to_vec();
        let mut byte = first;
        while is_name_byte(byte) {
            key.push(byte.to_ascii_lowercase());
            byte = self.next();
        }
        while matches!(byte, b' ' | b'\t') {
            byte = self.next();
        }
        match byte {
            b'\n' => Some(Assignment { key, value: None }),
            b'=' => Some(Assignment {
                key,
                value: Some(self.value()?),
            }),
            _ => None,
        }
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        let mut is_quoted = false;
        // The length of the value without its trailing, unquoted white space.
        let mut length = 0;
        loop {
            match self.next() {
                b'\n' if is_quoted => return None,
                b'\n' => break,
                b'#' | b';' if !is_quoted => {
                    self.skip_line();
                    break;
                }
                space @ (b' ' | b'\t' | b'\r') if !is_quoted => {
                    if !value.is_empty() {
                        value.push(space);
                    }
                    continue;
                }
                b'"' => is_quoted = !is_quoted,
                b'\\' => match self.next() {
                    b'\n' => {}
                    b'n' => value.push(b'\n'),
                    b't' => value.push(b'\t'),
                    b'b' => value.push(0x08),
                    byte @ (b'\\' | b'"') => value.push(byte),
                    _ => return None,
                },
                byte => value.push(byte),
            }
            length = value.len();
        }
        value.truncate(memchr::memchr(0, &value).unwrap_or(length));
        Some(value)
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_subsection_keeps_its_case() {
        let parsed = parse(b"[Remote \"Up\"]\r\n URL = \" a\" b ; comment\nbare").unwrap();
        assert_eq!(parsed[0].key, b"remote.Up.url");
        assert_eq!(parsed[0].value.as_deref(), Some(&b" a b"[..]));
        assert_eq!(parsed[1].value, None);
    }

    #[test]
    fn an_error_names_its_line() {
        let error = parse(b"[a]\nb = \"open\nc = 1\n").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not valid");
    }
}
