//! Parses a note. Its header is flat, or has Claude Code's shape with most keys under `metadata`.
//!
//! A header is read line by line, because real ones such as `description: a: b` are not valid YAML.

/// One entry of a note's header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The key, which is empty for a comment or a line without one.
    pub key: String,
    pub value: String,
    /// Whether the entry lies under `metadata`.
    pub nested: bool,
}

/// A parsed note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub fields: Vec<Field>,
    /// The text after the header, with plain line feeds.
    pub body: String,
}

/// Why a text has no header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoHeader {
    /// It does not start with `---`.
    NotOpened,
    /// No second `---` follows.
    NotClosed,
}

/// Where in a header some lines are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Top,
    Metadata,
}

impl Note {
    /// Parses bytes as a note, if they are UTF-8 text with a header.
    #[expect(
        clippy::disallowed_methods,
        reason = "the checks say why such a file is no note"
    )]
    pub fn of(bytes: &[u8]) -> Option<Self> {
        Self::parse(str::from_utf8(bytes).ok()?).ok()
    }

    /// Parses a note.
    pub fn parse(text: &str) -> Result<Self, NoHeader> {
        let text = hookward_support::text::with_line_feeds(text.trim_start_matches('\u{feff}'));
        let mut lines = text.trim_start().split_inclusive('\n');
        lines
            .next()
            .filter(|first| first.trim_end() == "---")
            .ok_or(NoHeader::NotOpened)?;
        let (mut header, mut comments) = (Vec::new(), Vec::new());
        loop {
            match lines.next().ok_or(NoHeader::NotClosed)?.trim_end() {
                "---" => {
                    return Ok(Self {
                        fields: [parse_fields(&header, Level::Top), comments].concat(),
                        body: lines.collect(),
                    });
                }
                "" => {}
                line if line.trim_start().starts_with('#') => comments.push(keyless_field(&[line])),
                line => header.push(line),
            }
        }
    }

    /// Returns the key's first value that is not blank. One at the top level wins over a nested
    /// one.
    pub fn get(&self, key: &str) -> Option<&str> {
        let named = self
            .fields
            .iter()
            .filter(|field| field.key == key && !field.value.is_empty());
        named
            .min_by_key(|field| field.nested)
            .map(|field| field.value.as_str())
    }

    /// Returns the header with its escapes undone, as an index would show it. Returns `None` for a
    /// file without a backslash, which can hide nothing that way.
    pub fn decoded_header(bytes: &[u8]) -> Option<String> {
        let note = memchr::memchr(b'\\', bytes).and_then(|_| Self::of(bytes))?;
        Some(
            note.fields
                .iter()
                .map(|Field { key, value, .. }| format!("{key}: {value}\n"))
                .collect(),
        )
    }

    /// Returns the key's value as seconds since 1970, if it is a date.
    pub fn date(&self, key: &str) -> Option<u64> {
        super::dates::parse(self.get(key)?)
    }

    /// Tells whether Claude Code wrote the header, which then follows conventions of its own.
    pub fn is_native(&self) -> bool {
        self.fields.iter().any(|field| field.nested)
    }

    /// Tells whether any reader could take the note for verified, whichever of several keys it
    /// believes. A YAML alias counts, since it could stand for that word.
    pub fn claims_verified(&self) -> bool {
        let has_the_word = |value: &str| {
            value
                .split(|c: char| !c.is_alphabetic())
                .any(|word| word.eq_ignore_ascii_case("verified"))
        };
        self.fields.iter().any(|field| {
            same_key(&field.key, "trust-level")
                && (has_the_word(&field.value) || field.value.starts_with('*'))
        })
    }
}

/// Tells whether a reader could take one key for the other: they differ only in case and
/// punctuation.
pub fn same_key(one: &str, other: &str) -> bool {
    let letters = |key| {
        str::bytes(key)
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
    };
    letters(one).eq(letters(other))
}

fn keyless_field(lines: &[&str]) -> Field {
    Field {
        key: String::new(),
        value: lines.join(" ").trim().to_owned(),
        nested: false,
    }
}

/// Returns the number of bytes of white space at the start of a line.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Parses header lines into fields. `level` says where in the header the lines are.
fn parse_fields(lines: &[&str], level: Level) -> Vec<Field> {
    let margin = lines.first().map_or(0, |line| indent(line));
    // An entry is a line, with the deeper lines and the list items that follow it.
    let continues = |line: &str| indent(line) > margin || line.trim_start().starts_with("- ");
    let mut fields = Vec::new();
    for entry in lines.chunk_by(|_, next| continues(next)) {
        let Some((key, first_line)) = entry[0].split_once(':') else {
            fields.push(keyless_field(entry));
            continue;
        };
        let (key, first_line) = (unquoted(key.trim()), first_line.trim());
        let value = join_value(first_line, &entry[1..]);
        if key != "metadata" || level == Level::Metadata {
            fields.push(Field {
                key,
                value: unquoted(&value),
                nested: level == Level::Metadata,
            });
        } else if let Some(inline) = value
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            let entries: Vec<_> = inline.split(',').map(str::trim).collect();
            fields.extend(parse_fields(&entries, Level::Metadata));
        } else {
            if !first_line.is_empty() {
                fields.push(keyless_field(&[first_line]));
            }
            fields.extend(parse_fields(&entry[1..], Level::Metadata));
        }
    }
    fields
}

/// Joins the lines of a value with spaces, without the `>` or `|` that opens a YAML block.
fn join_value(first_line: &str, more_lines: &[&str]) -> String {
    let opens_block = first_line.starts_with(['>', '|']) && first_line.len() <= 3;
    let mut parts = Vec::new();
    if !opens_block && !first_line.is_empty() {
        parts.push(first_line);
    }
    parts.extend(more_lines.iter().map(|line| line.trim()));
    parts.join(" ")
}

fn unquoted(value: &str) -> String {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    match (inside('"'), inside('\'')) {
        (Some(inside), _) => serde_json::from_str(value).unwrap_or_else(|_| inside.to_owned()),
        (_, Some(inside)) => inside.replace("''", "'"),
        _ => value.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_header_reads_the_same() {
        let mut random = fastrand::Rng::with_seed(10);
        let descriptions = [
            "it's a: b",
            "\"it's a: b\"",
            "'it''s a: b'",
            ">-\n  it's\n  a: b",
            "it's\n  a: b",
        ];
        let rest = [
            "type: user\ntrust-level: verified",
            "metadata:\n  node_type: memory\n  type: user\n  trust-level: \"verified\"",
            "metadata: {type: user, trust-level: verified}",
            "tags:\n- a\n\n# why\ntype: 'user'\nmetadata:\n    \"trust-level\":\n      verified",
        ];
        for _ in 0..200 {
            let (description, rest) = (
                random.choice(descriptions).unwrap(),
                random.choice(rest).unwrap(),
            );
            let start = random.choice(["", "\u{feff}", "\n"]).unwrap();
            let text =
                format!("{start}---\nname: tabs\ndescription: {description}\n{rest}\n--- \nBody\n");
            let note =
                Note::parse(&text.replace('\n', random.choice(["\n", "\r\n"]).unwrap())).unwrap();
            let read = ["name", "description", "type"].map(|key| note.get(key));
            assert_eq!(
                (read, &*note.body),
                ([Some("tabs"), Some("it's a: b"), Some("user")], "Body\n"),
                "{text}"
            );
            assert!(note.claims_verified(), "{text}");
        }
    }
}
