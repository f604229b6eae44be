//! A note's header, in the flat shape and in Claude Code's, where most keys lie under `metadata`.
//!
//! It is read line by line, because flat headers such as `description: a: b` are not valid YAML.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Empty for a comment, or a line that has no key.
    pub key: String,
    pub value: String,
    /// Under `metadata`.
    pub nested: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub fields: Vec<Field>,
    /// With plain line feeds.
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoHeader {
    NotOpened,
    NotClosed,
}

impl Note {
    #[expect(
        clippy::disallowed_methods,
        reason = "the checks say why such a file is no note"
    )]
    pub fn of(bytes: &[u8]) -> Option<Self> {
        Self::parse(str::from_utf8(bytes).ok()?).ok()
    }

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
                        fields: [fields(&header, false), comments].concat(),
                        body: lines.collect(),
                    });
                }
                "" => {}
                line if line.trim_start().starts_with('#') => comments.push(remark(&[line])),
                line => header.push(line),
            }
        }
    }

    /// The first that is not blank, at the top level if there is one there.
    pub fn get(&self, key: &str) -> Option<&str> {
        let named = self
            .fields
            .iter()
            .filter(|field| field.key == key && !field.value.is_empty());
        named
            .min_by_key(|field| field.nested)
            .map(|field| field.value.as_str())
    }

    /// The header as an index shows it, if escapes could make that differ from its bytes.
    pub fn decoded_header(bytes: &[u8]) -> Option<String> {
        let note = memchr::memchr(b'\\', bytes).and_then(|_| Self::of(bytes))?;
        Some(
            note.fields
                .iter()
                .map(|Field { key, value, .. }| format!("{key}: {value}\n"))
                .collect(),
        )
    }

    pub fn date(&self, key: &str) -> Option<u64> {
        super::dates::parse(self.get(key)?)
    }

    /// Written by Claude Code, which follows conventions of its own.
    pub fn is_native(&self) -> bool {
        self.fields.iter().any(|field| field.nested)
    }

    /// Whether any reader could take it for verified, whichever of several keys it believes.
    pub fn claims_verified(&self) -> bool {
        let says = |value: &str| {
            value
                .split(|c: char| !c.is_alphabetic())
                .any(|word| word.eq_ignore_ascii_case("verified"))
        };
        self.fields.iter().any(|field| {
            same_key(&field.key, "trust-level")
                && (says(&field.value) || field.value.starts_with('*'))
        })
    }
}

/// Whether a reader could take one key for the other.
pub fn same_key(one: &str, other: &str) -> bool {
    let letters = |key| {
        str::bytes(key)
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
    };
    letters(one).eq(letters(other))
}

fn remark(lines: &[&str]) -> Field {
    Field {
        key: String::new(),
        value: lines.join(" ").trim().to_owned(),
        nested: false,
    }
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn fields(lines: &[&str], nested: bool) -> Vec<Field> {
    let level = lines.first().map_or(0, |line| indent(line));
    let mut found = Vec::new();
    // An entry is a line and the deeper ones, or list items, that follow it.
    for entry in
        lines.chunk_by(|_, next| indent(next) > level || next.trim_start().starts_with("- "))
    {
        let Some((key, first)) = entry[0].split_once(':') else {
            found.push(remark(entry));
            continue;
        };
        let (key, first) = (unquoted(key.trim()), first.trim());
        let rest = entry[1..].iter().map(|line| line.trim());
        let is_block = first.starts_with(['>', '|']) && first.len() <= 3;
        let value = Some(first)
            .filter(|first| !is_block && !first.is_empty())
            .into_iter()
            .chain(rest)
            .collect::<Vec<_>>()
            .join(" ");
        match value
            .strip_prefix('{')
            .and_then(|inside| inside.strip_suffix('}'))
        {
            _ if key != "metadata" || nested => found.push(Field {
                key,
                value: unquoted(&value),
                nested,
            }),
            Some(inside) => found.extend(fields(
                &inside.split(',').map(str::trim).collect::<Vec<_>>(),
                true,
            )),
            None => {
                found.extend((!first.is_empty()).then(|| remark(&[first])));
                found.extend(fields(&entry[1..], true));
            }
        }
    }
    found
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
