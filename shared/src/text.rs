//! Outside text, made fit for a terminal or a message.

use std::path::Path;

/// Escapes control and direction-changing characters, so that the text can only be read.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// A path as a person would write it: from the project's root, or from `~`.
pub fn short_path(path: &Path, root: &Path, home: &Path) -> String {
    let path = &path_clean::clean(path);
    let short = match path.strip_prefix(root).ok().filter(|_| root.is_absolute()) {
        Some(inside) if inside.as_os_str().is_empty() => ".".into(),
        Some(inside) => inside.to_owned(),
        None => path.strip_prefix(home).map_or_else(|_| path.to_owned(), |inside| Path::new("~").join(inside)),
    };
    shortened(&printable_path(&short).replace(char::REPLACEMENT_CHARACTER, "…"), 200)
}

/// At most `limit` characters, with an ellipsis where the text was cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One word for a POSIX shell.
pub fn shell_quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Whatever ended its lines.
pub fn with_line_feeds(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}
