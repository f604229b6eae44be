//! Changes one setting of a dotenv file, and keeps every other byte.

use std::collections::HashSet;

use hookward_support::text;

use super::dotenv::{self, Dotenv, Loader, Setting};
use super::values::is_plain_setting;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// With letters and digits, these mean nothing to any loader outside quotes.
const BARE_PUNCTUATION: &str = "_-./:,@+=%";
/// `docker --env-file` knows no quotes, so it reads back only a bare value.
const QUOTING_LOADERS: [Loader; 4] = [Loader::Node, Loader::Python, Loader::Compose, Loader::Shell];

/// Why a file cannot be changed as asked.
#[derive(Debug, PartialEq, Eq)]
pub enum EditError {
    /// The key is no name that loaders accept.
    BadName,
    /// No way of quoting the value is read alike by the common loaders.
    Unquotable,
    /// The file is in UTF-16, or the setting's own line is not UTF-8.
    NotUtf8,
    /// The change would make other lines read differently, as after a quote that is not closed.
    ChangesOthers,
}

/// A dotenv file's bytes, with the settings in them.
pub struct Document<'a> {
    byte_order_mark: &'a [u8],
    /// Each line with its line break.
    lines: Vec<&'a [u8]>,
    /// The same lines as text, without their line breaks.
    text_lines: Vec<String>,
    parsed: Dotenv,
}

impl<'a> Document<'a> {
    /// Parses a file's bytes.
    pub fn new(bytes: &'a [u8]) -> Self {
        let body = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let text = text::with_line_feeds(&text::decode(bytes).text);
        Self {
            byte_order_mark: &bytes[..bytes.len() - body.len()],
            lines: split_lines(body),
            text_lines: text.lines().map(str::to_owned).collect(),
            parsed: dotenv::parse(&text),
        }
    }

    /// Returns a key's value. Of several, the last counts, as it does for the common loaders.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(&self.settings_named(name).next_back()?.value)
    }

    /// Returns the keys whose value is not plain, or that loaders read differently. `is_secret`
    /// can tell of a plain-looking name and value that it is secret after all.
    pub fn secret_names(&self, is_secret: impl Fn(&str, &str) -> bool) -> HashSet<&str> {
        let mut names = HashSet::new();
        for setting in &self.parsed.settings {
            let Setting { name, value, .. } = setting;
            let doubtful = self.parsed.doubtful_lines.binary_search(&setting.line);
            if doubtful.is_ok() || !is_plain_setting(name, value) || is_secret(name, value) {
                names.insert(name.as_str());
            }
            // A stray quote takes in the lines below it, which other loaders read as settings.
            names.extend(setting.written.lines().skip(1).filter_map(assigned_name));
        }
        // Node's loader also reads `NAME: value`.
        let unread = self.parsed.unread_lines.iter();
        let unread = unread.filter_map(|number| self.text_lines.get(number - 1));
        names.extend(unread.filter_map(|line| assigned_name(line)));
        names
    }

    /// Returns the file with each setting of this key changed, or with a new last line for it.
    pub fn with_value(&self, name: &str, value: &str) -> Result<Vec<u8>, EditError> {
        if !is_name(name) {
            return Err(EditError::BadName);
        }
        let mut bytes = self.with_replaced(name, |setting| rewritten(setting, value).map(Some))?;
        if self.get(name).is_none() {
            self.append(&mut bytes, &format!("{name}={}", quoted(value, "")?));
        }
        self.checked(bytes, name, Some(value))
    }

    /// Returns the file without this key. A comment on its line stays.
    pub fn without(&self, name: &str) -> Result<Vec<u8>, EditError> {
        let bytes = self.with_replaced(name, |setting| {
            let comment = setting.after_value().trim_start();
            Ok((!comment.is_empty()).then(|| comment.to_owned()))
        })?;
        self.checked(bytes, name, None)
    }

    fn settings_named(&self, name: &str) -> impl DoubleEndedIterator<Item = &Setting> {
        let settings = self.parsed.settings.iter();
        settings.filter(move |setting| setting.name == name)
    }

    /// Returns the file with a new line, or with none, in the place of each setting of this key.
    fn with_replaced(
        &self,
        name: &str,
        new_line: impl Fn(&Setting) -> Result<Option<String>, EditError>,
    ) -> Result<Vec<u8>, EditError> {
        let is_utf16 = |line: &&[u8]| matches!(line, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if self.lines.iter().any(|line| line.contains(&0))
            || self.lines.first().is_some_and(is_utf16)
        {
            return Err(EditError::NotUtf8);
        }
        let mut bytes = self.byte_order_mark.to_vec();
        let mut next = 0;
        for setting in self.settings_named(name) {
            let first = setting.line - 1;
            let last = first + setting.written.matches('\n').count();
            let old = self
                .lines
                .get(first..=last)
                .ok_or(EditError::NotUtf8)?
                .concat();
            if str::from_utf8(&old).is_err() {
                return Err(EditError::NotUtf8);
            }
            bytes.extend(self.lines[next..first].concat());
            if let Some(line) = new_line(setting)? {
                bytes.extend([line.as_bytes(), line_break(&old)].concat());
            }
            next = last + 1;
        }
        bytes.extend(self.lines[next..].concat());
        if self.lacks_last_break() {
            bytes.truncate(bytes.len() - line_break(&bytes).len());
        }
        Ok(bytes)
    }

    fn lacks_last_break(&self) -> bool {
        self.lines
            .last()
            .is_some_and(|line| line_break(line).is_empty())
    }

    /// Adds a line, which ends as the file's last line did.
    fn append(&self, bytes: &mut Vec<u8>, line: &str) {
        let mut breaks = self.lines.iter().map(|line| line_break(line));
        let usual = breaks.rfind(|found| !found.is_empty()).unwrap_or(b"\n");
        bytes.extend(if self.lacks_last_break() {
            [usual, line.as_bytes()].concat()
        } else {
            [line.as_bytes(), usual].concat()
        });
    }

    /// Returns the new bytes if the key reads as it should in them, and all others as before.
    fn checked(
        &self,
        bytes: Vec<u8>,
        name: &str,
        value: Option<&str>,
    ) -> Result<Vec<u8>, EditError> {
        let after = Document::new(&bytes);
        if after.get(name) == value && after.others(name).eq(self.others(name)) {
            Ok(bytes)
        } else {
            Err(EditError::ChangesOthers)
        }
    }

    fn others(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        let settings = self.parsed.settings.iter();
        let others = settings.filter(move |setting| setting.name != name);
        others.map(|setting| (setting.name.as_str(), setting.value.as_str()))
    }
}

/// Returns the names of the variables that a loader may expand in a value: `$NAME` and `${NAME}`.
pub fn referenced_names(value: &str) -> impl Iterator<Item = &str> {
    let after_dollars = value.split('$').skip(1);
    after_dollars.filter_map(|rest| {
        let mut words = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().filter(|name| is_name(name))
    })
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(is_name_character)
}

/// Returns the name that some loader may take a line to set.
fn assigned_name(line: &str) -> Option<&str> {
    let (head, _) = line.split_once(['=', ':'])?;
    head.split_whitespace().next_back()
}

/// Splits after each LF, CRLF and lone CR, which is where the parser ends a line.
fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    let mut start = 0;
    for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
        if !bytes[at..].starts_with(b"\r\n") {
            lines.push(&bytes[start..=at]);
            start = at + 1;
        }
    }
    lines.extend((start < bytes.len()).then(|| &bytes[start..]));
    lines
}

fn line_break(line: &[u8]) -> &'static [u8] {
    match line {
        [.., b'\r', b'\n'] => b"\r\n",
        [.., b'\n'] => b"\n",
        [.., b'\r'] => b"\r",
        _ => b"",
    }
}

/// Returns a setting's line with another value, in the same quotes if they suit it.
fn rewritten(setting: &Setting, value: &str) -> Result<String, EditError> {
    let Setting { head, written, .. } = setting;
    let source = written.trim_start();
    let blanks = &written[..written.len() - source.len()];
    let quote = ["\"", "'"]
        .into_iter()
        .find(|quote| source.starts_with(quote));
    let value = quoted(value, quote.unwrap_or(""))?;
    Ok(if source.starts_with('#') {
        // There was no value, and the comment must not become part of the new one.
        let gap = if blanks.is_empty() { " " } else { blanks };
        format!("{head}={value}{gap}{source}")
    } else {
        format!("{head}={blanks}{value}{}", setting.after_value())
    })
}

/// Returns the value in the preferred quotes, or in the first that the loaders all read back.
fn quoted(value: &str, preferred: &str) -> Result<String, EditError> {
    let suits = |quote: &&str| match *quote {
        "" => value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || BARE_PUNCTUATION.contains(c)),
        "\"" => !value.contains('$'),
        _ => true,
    };
    let is_read_back = |written: &String| {
        let reads_it = |loader: &Loader| loader.read("NAME", written).as_deref() == Some(value);
        !value.contains(char::is_control) && QUOTING_LOADERS.iter().all(reads_it)
    };
    let quotes = [preferred, "", "'", "\""].into_iter().filter(suits);
    let mut candidates = quotes.map(|quote| format!("{quote}{value}{quote}"));
    candidates.find(is_read_back).ok_or(EditError::Unquotable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str, value: &str) -> Result<String, EditError> {
        let bytes = Document::new(text.as_bytes()).with_value("A", value)?;
        Ok(String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn only_the_value_changes() {
        for (before, after) in [
            ("", "A=2\n"),
            ("B=1", "B=1\nA=2"),
            ("\u{feff}A=1\r\nB=1\r\n", "\u{feff}A=2\r\nB=1\r\n"),
            ("# a\r\n\r\n", "# a\r\n\r\nA=2\r\n"),
            ("B=1\rA=1", "B=1\rA=2"),
            ("  export A = \"1\"  # why\n", "  export A = \"2\"  # why\n"),
            (
                "A=1 # why\nB='x\ny'\nA='3'\n",
                "A=2 # why\nB='x\ny'\nA='2'\n",
            ),
            ("A= # why\n", "A=2 # why\n"),
            ("# A=1\nAB=1\n", "# A=1\nAB=1\nA=2\n"),
        ] {
            assert_eq!(set(before, "2").unwrap(), after);
        }
        let latin = Document::new(b"# caf\xe9\nA=1\n").with_value("A", "2");
        assert_eq!(latin.unwrap(), b"# caf\xe9\nA=2\n");
    }

    #[test]
    fn removing_a_key_keeps_the_rest() {
        for (before, after) in [
            ("A=1\r\nB=1\r\nA=2\r\n", "B=1\r\n"),
            ("B=1\nA=1", "B=1"),
            ("\u{feff}export A=1 # why\nB=1", "\u{feff}# why\nB=1"),
        ] {
            assert_eq!(
                Document::new(before.as_bytes()).without("A").unwrap(),
                after.as_bytes()
            );
        }
    }

    #[test]
    fn a_value_is_quoted_as_the_loaders_need() {
        for (value, written) in [
            ("http://a:1/b", "http://a:1/b"),
            ("a #b", "'a #b'"),
            ("$5", "'$5'"),
            ("{\"a\":1}", "'{\"a\":1}'"),
            ("it's", "\"it's\""),
        ] {
            assert_eq!(set("", value).unwrap(), format!("A={written}\n"));
        }
        for value in ["a\nB=1", "it's \"so\"", "it's $5"] {
            assert_eq!(set("", value), Err(EditError::Unquotable), "{value}");
        }
    }

    #[test]
    fn a_change_that_would_close_a_stray_quote_is_refused() {
        assert_eq!(set("B='x\n", "a b"), Err(EditError::ChangesOthers));
        assert!(set("B='x\n", "ab").is_ok());
    }

    #[test]
    fn a_key_that_any_loader_reads_as_secret_is_secret() {
        let text = b"PORT=1\nEMPTY=\nA=1\nA=x!y\nB: c\nC=\"1\"2\nD=\"x\nE=f\nG=\"h\"\n";
        let document = Document::new(text);
        let names = document.secret_names(|_, _| false);
        assert_eq!(names, HashSet::from(["A", "B", "C", "D", "E", "G"]));
    }
}
