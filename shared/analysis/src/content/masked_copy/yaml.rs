//! Copies YAML, whose structure is read from its indentation.

use super::flow::{Reader, quoted_length};
use super::tree::{MAX_DEPTH, Node};
use super::{Place, SecretSetting};

const DOCUMENT_START: &str = "---";

/// A line that is neither blank nor a comment.
#[derive(Clone, Copy)]
struct Line<'a> {
    indent: usize,
    text: &'a str,
}

impl Line<'_> {
    fn is_item(&self) -> bool {
        self.text == "-" || self.text.starts_with("- ")
    }
}

/// Tells whether a text starts as YAML does, and as INI does not.
pub fn looks_like(text: &str) -> bool {
    lines_of(text).next().is_some_and(|line| {
        let has_key = split_key(line.text).is_some_and(|(key, _)| !key.contains(['=', ';', '[']));
        line.text == DOCUMENT_START || line.is_item() || has_key
    })
}

/// Returns the copy of each document in the text.
pub fn copy(text: &str, secrets: SecretSetting) -> String {
    let lines: Vec<_> = lines_of(text).collect();
    let documents = lines.split(|line| line.indent == 0 && line.text.starts_with(DOCUMENT_START));
    let mut copies = Vec::new();
    for document in documents.filter(|lines| !lines.is_empty()) {
        // A lone scalar has no name that could show it to be harmless.
        if let node @ (Node::Map(_) | Node::List(_)) = read_block(document, 0) {
            let copy = node.masked(Place::TOP, secrets);
            copies.extend(copy.map(|node| format!("{}\n", written(&node, 0).trim_start())));
        }
    }
    copies.join("---\n")
}

fn lines_of(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = text.lines().map(|line| Line {
        indent: line.len() - line.trim_start().len(),
        text: line.trim(),
    });
    lines.filter(|line| !line.text.is_empty() && !line.text.starts_with('#'))
}

/// Reads the lines of one value that starts on a line of its own.
fn read_block(lines: &[Line], depth: usize) -> Node {
    let Some((first, below)) = lines.split_first() else {
        return Node::Scalar("null".into());
    };
    if depth > MAX_DEPTH {
        Node::Opaque
    } else if first.is_item() {
        let items = entries(lines, |line| line.indent <= first.indent);
        let items = items.filter(|(line, _)| line.is_item());
        Node::List(
            items
                .map(|(line, below)| read_item(line, below, depth + 1))
                .collect(),
        )
    } else if split_key(first.text).is_some() {
        // A list may stand at the same indentation as its key.
        let members = entries(lines, |line| line.indent <= first.indent && !line.is_item());
        let members = members.filter_map(|(line, below)| {
            let (key, rest) = split_key(line.text)?;
            Some((key.to_owned(), read_value(rest, below, depth + 1)))
        });
        Node::Map(members.collect())
    } else {
        read_value(first.text, below, depth + 1)
    }
}

/// Returns the first line of each entry, with the lines that belong to it.
fn entries<'a, 'b>(
    lines: &'b [Line<'a>],
    starts_entry: impl Fn(&Line) -> bool,
) -> impl Iterator<Item = (&'b Line<'a>, &'b [Line<'a>])> {
    let entries = lines.chunk_by(move |_, next| !starts_entry(next));
    entries.filter_map(<[Line]>::split_first)
}

fn read_item(line: &Line, below: &[Line], depth: usize) -> Node {
    let text = line.text[1..].trim_start();
    let indent = line.indent + line.text.len() - text.len();
    let first = Line { indent, text };
    if first.is_item() || split_key(text).is_some() {
        read_block(&[&[first], below].concat(), depth)
    } else {
        read_value(text, below, depth)
    }
}

/// Reads a value that starts with `text`, after a key or a dash.
fn read_value(text: &str, below: &[Line], depth: usize) -> Node {
    if text.is_empty() || text.starts_with('#') {
        read_block(below, depth)
    } else if depth > MAX_DEPTH {
        Node::Opaque
    } else if text.starts_with('&') {
        let (anchor, rest) = text.split_once(' ').unwrap_or((text, ""));
        let node = read_value(rest.trim_start(), below, depth + 1);
        Node::Anchored(anchor.into(), node.into())
    } else if text.starts_with(['[', '{']) {
        let whole = below
            .iter()
            .fold(text.to_owned(), |all, line| all + "\n" + line.text);
        Reader { rest: &whole }.value(depth).unwrap_or(Node::Opaque)
    } else if !below.is_empty() || text.starts_with(['|', '>']) {
        Node::Opaque
    } else {
        let quoted = quoted_length(text).unwrap_or(0);
        let end = text[quoted..]
            .find(" #")
            .map_or(text.len(), |at| quoted + at);
        Node::Scalar(text[..end].trim_end().into())
    }
}

/// Splits `key: value` or `key:` into the key and what follows the colon.
fn split_key(text: &str) -> Option<(&str, &str)> {
    if text.starts_with(['[', '{', '#']) {
        return None;
    }
    let quoted = quoted_length(text).unwrap_or(0);
    let mut colons = text[quoted..].match_indices(':').map(|(at, _)| quoted + at);
    let colon = colons.find(|at| {
        text[at + 1..]
            .chars()
            .next()
            .is_none_or(char::is_whitespace)
    })?;
    let key = text[..colon].trim_end();
    (!key.contains(" #")).then(|| (key, text[colon + 1..].trim_start()))
}

/// Returns a value as it follows a key's colon or a dash.
fn written(node: &Node, indent: usize) -> String {
    let entry = |head: &str, node| format!("\n{:indent$}{head}{}", "", written(node, indent + 2));
    match node {
        Node::Map(members) if !members.is_empty() => members
            .iter()
            .map(|(key, node)| entry(&format!("{key}:"), node))
            .collect(),
        Node::List(items) if !items.is_empty() => {
            items.iter().map(|node| entry("-", node)).collect()
        }
        Node::Anchored(anchor, node) => format!(" {anchor}{}", written(node, indent)),
        _ => format!(" {}", node.inline(": ")),
    }
}
