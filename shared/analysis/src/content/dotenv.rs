//! Dotenv files as people write them. Nothing is expanded.

pub use super::loaders::Loader;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: String,
    pub line: usize,
    /// What stands before the `=`.
    head: String,
    /// What stands after the `=`, up to the end of the value's last line.
    pub(super) written: String,
}

impl Setting {
    /// The value that this loader gives a program, before it expands variables. `None` if it rejects or skips the line.
    pub fn reading(&self, loader: Loader) -> Option<String> {
        loader.read(&self.head, &self.written)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Dotenv {
    pub settings: Vec<Setting>,
    /// Lines that are neither a setting, a comment nor blank.
    pub unread_lines: Vec<usize>,
    /// Settings that programs read differently: a quote is not closed, text follows it, or it is `NAME= #text`.
    pub doubtful_lines: Vec<usize>,
}

pub fn parse(text: &str) -> Dotenv {
    let text = hookward_support::text::with_line_feeds(text);
    let mut file = Dotenv::default();
    let (mut rest, mut line) = (text.as_str(), 1);
    while !rest.is_empty() {
        let this_line = rest.split('\n').next().unwrap_or(rest);
        let mut used = this_line.len();
        if let Some((name, start)) = name_of(this_line) {
            let (value, length) = value_of(&rest[start..]);
            used = start + length;
            let (written, after) = (
                &rest[start..used],
                rest[used..].split('\n').next().unwrap_or_default().trim(),
            );
            let is_unclosed = written.starts_with(['"', '\''])
                && value.starts_with(&written[..1])
                && written.trim_end().starts_with(&value);
            let may_be_comment =
                written.starts_with('#') && !value.is_empty() && !rest[..start].ends_with('=');
            let has_tail = !after.is_empty() && !after.starts_with('#');
            file.doubtful_lines
                .extend((is_unclosed || has_tail || may_be_comment).then_some(line));
            let line_end = rest[used..].find('\n').map_or(rest.len(), |at| used + at);
            let (head, written) = rest[..line_end].split_once('=').unwrap_or_default();
            file.settings.push(Setting {
                name: name.into(),
                value,
                line,
                head: head.into(),
                written: written.into(),
            });
        } else if !this_line.trim().is_empty() && !this_line.trim_start().starts_with('#') {
            file.unread_lines.push(line);
        }
        let end = rest[used..]
            .find('\n')
            .map_or(rest.len(), |at| used + at + 1);
        line += rest[..end].matches('\n').count();
        rest = &rest[end..];
    }
    file
}

/// The name that a line sets, and where its value starts.
fn name_of(line: &str) -> Option<(&str, usize)> {
    let (head, value) = line.split_once('=')?;
    // Joining files leaves a byte order mark at the start of a later line.
    let head = head.trim_start_matches('\u{feff}').trim();
    let name = head
        .strip_prefix("export")
        .filter(|rest| rest.starts_with([' ', '\t']))
        .map_or(head, str::trim_start);
    let valid = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c));
    valid.then_some((name, line.len() - value.trim_start().len()))
}

/// The value at the start of `text`, and how many bytes it takes.
fn value_of(text: &str) -> (String, usize) {
    if let Some(quoted) = text
        .chars()
        .next()
        .filter(|c| "\"'`".contains(*c))
        .and_then(|quote| quoted(text, quote))
    {
        return quoted;
    }
    let line = text.split('\n').next().unwrap_or(text);
    let comment = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(|at| line[..*at].ends_with([' ', '\t']) || line.starts_with("# "));
    (
        line[..comment.unwrap_or(line.len())].trim_end().to_owned(),
        line.len(),
    )
}

fn quoted(text: &str, quote: char) -> Option<(String, usize)> {
    let mut value = String::new();
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (at, c) if c == quote => return Some((value, at + 1)),
            (_, '\\') if quote == '"' => match chars.next()?.1 {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                literal @ ('"' | '\\' | '$') => value.push(literal),
                other => value.extend(['\\', other]),
            },
            (_, c) => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_whatever_way_it_was_written() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut text = ["", "\n", "# about\n\n"][random.usize(..3)].to_owned();
            let mut expected = Vec::new();
            for index in 0..random.usize(1..6) {
                let value: String = (0..random.usize(..8))
                    .map(|_| {
                        random
                            .choice("ab =#$\n\"\\é".chars().collect::<Vec<_>>())
                            .unwrap()
                    })
                    .collect();
                let written = match random.u8(..3) {
                    0 if value.chars().all(char::is_alphabetic) => value.clone(),
                    1 => format!("'{value}'"),
                    _ => format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")),
                };
                let (prefix, equals) = (
                    ["", "export ", "  "][random.usize(..3)],
                    ["=", " = "][random.usize(..2)],
                );
                text += &format!(
                    "{prefix}K{index}{equals}{written}{}\n",
                    ["", " # why", "\n"][random.usize(..3)]
                );
                expected.push((format!("K{index}"), value));
            }
            let parsed = parse(&if random.bool() {
                text.replace('\n', "\r\n")
            } else {
                text.clone()
            });
            let found: Vec<_> = parsed
                .settings
                .into_iter()
                .map(|setting| (setting.name, setting.value))
                .collect();
            assert_eq!((found, parsed.unread_lines), (expected, vec![]), "{text:?}");
        }
    }
}
