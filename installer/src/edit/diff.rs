//! The diff of a dry run.

use std::path::Path;

use hookward_support::text::{printable, printable_path};
use similar::TextDiff;

use super::document::Format;
use crate::hooks::{Bins, HOOKS};

/// Strings that were in the file before are hidden, since any of them may be a token.
pub fn masked(path: &Path, before: Option<&str>, after: Option<&str>) -> String {
    let name =
        |side: Option<&str>| side.map_or_else(|| "/dev/null".to_owned(), |_| printable_path(path));
    let mut shown = format!("--- {}\n+++ {}\n", name(before), name(after));
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    // Only in JSON can every line be masked by itself: TOML has comments and strings that span lines.
    let context = if Format::of(path) == Format::Json {
        2
    } else {
        0
    };
    let ours: String = HOOKS
        .iter()
        .map(|hook| hook.group(Bins::Personal).to_string())
        .collect();
    let is_private = |text: &str| before.contains(text) && !ours.contains(text);
    for line in TextDiff::from_lines(before, after)
        .unified_diff()
        .context_radius(context)
        .to_string()
        .lines()
    {
        // A line of the person's that has only moved may be the inside of a string.
        let (mark, content) = line.split_at_checked(1).unwrap_or_default();
        let is_moved = context == 0
            && !content.trim().is_empty()
            && !content.starts_with('[')
            && [before, after]
                .iter()
                .all(|side| side.lines().any(|other| other == content));
        let line = if is_moved {
            &format!("{mark}…")
        } else {
            line
        };
        let parts: Vec<_> = mask(line, &is_private).split('\t').map(printable).collect();
        shown += &parts.join("\t");
        shown.push('\n');
    }
    shown
}

fn mask(line: &str, is_private: &dyn Fn(&str) -> bool) -> String {
    let (mut shown, mut rest) = (String::new(), line);
    while let Some(start) = rest.find(['"', '\'', '#']) {
        let (literal, tail) = rest[start..].split_at(literal_length(&rest[start..]));
        let is_key = tail.trim_start().starts_with([':', '=']);
        shown += &rest[..start];
        shown += if !is_key && is_private(literal) {
            "\"…\""
        } else {
            literal
        };
        rest = tail;
    }
    shown + rest
}

/// The length of the string or comment that `text` starts with.
fn literal_length(text: &str) -> usize {
    let (opener, mut escaped) = (text.as_bytes()[0], false);
    let closer = text.bytes().skip(1).position(|byte| {
        let closes = byte == opener && opener != b'#' && !escaped;
        escaped = opener == b'"' && byte == b'\\' && !escaped;
        closes
    });
    closer.map_or(text.len(), |index| index + 2)
}
