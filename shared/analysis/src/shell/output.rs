//! The text that `echo` and `printf` print.

use crate::limits::{Budget, Result};
use crate::word::encoding::{bytes_of_word, word_from_bytes};

/// Returns what `echo` prints.
pub fn echo(arguments: &[String]) -> String {
    let is_option = |word: &&String| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c))
    };
    let options: Vec<_> = arguments.iter().take_while(is_option).collect();
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = arguments[options.len()..].join(" ");
    let mut text = if has('e') {
        unescaped_as(&text, Escapes::Bytes)
    } else {
        text
    };
    if !has('n') {
        text.push('\n');
    }
    text
}

/// Returns what `printf` prints. Widths and precisions are ignored.
pub fn printf(format: &str, arguments: &[String], bytes: &Budget) -> Result<String> {
    let format = unescaped_as(format, Escapes::Bytes);
    let mut arguments = arguments.iter();
    let mut text = String::new();
    loop {
        bytes.spend(format.len())?;
        let remaining = arguments.len();
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                text.push(c);
                continue;
            }
            let mut argument = || arguments.next().map_or("", String::as_str);
            match chars.find(|c| c.is_ascii_alphabetic() || *c == '%') {
                None | Some('%') => text.push(c),
                Some('b') => text.push_str(&unescaped_as(argument(), Escapes::Bytes)),
                Some(_) => text.push_str(argument()),
            }
        }
        if arguments.len() == 0 || arguments.len() == remaining {
            return Ok(text);
        }
    }
}

/// What `\xe9` and `\351` stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    /// A byte, as in a shell.
    Bytes,
    /// The character `é`, as in a Python or JavaScript string.
    Characters,
}

/// Replaces the backslash escapes that shells and the usual languages share.
pub fn unescaped_as(text: &str, escapes: Escapes) -> String {
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.extend_from_slice(&bytes_of_word(before));
        let (code, used) = escape_at(after).unwrap_or((u32::from(b'\\'), 0));
        let is_byte = escapes == Escapes::Bytes && !after.starts_with(['u', 'U']);
        match char::from_u32(code) {
            Some(c) if !is_byte => plain.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            // Python writes the byte 0xe9 of a file's name as `\udce9`.
            _ => plain.push(code as u8),
        }
        rest = &after[used..];
    }
    plain.extend_from_slice(&bytes_of_word(rest));
    word_from_bytes(&plain).into_owned()
}

/// Returns the code and the length of the escape whose backslash has been read.
fn escape_at(text: &str) -> Option<(u32, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = text[skip..]
            .chars()
            .take(most)
            .map_while(|c| c.to_digit(radix));
        let (code, count) = digits.fold((0, 0), |(code, count), digit| {
            (code * radix + digit, count + 1)
        });
        (count > 0).then_some((code, skip + count))
    };
    match text.chars().next()? {
        'n' => Some((u32::from(b'\n'), 1)),
        't' => Some((u32::from(b'\t'), 1)),
        'r' => Some((u32::from(b'\r'), 1)),
        same @ ('\\' | '"' | '\'') => Some((u32::from(same), 1)),
        'x' => number(1, 16, 2),
        'u' => number(1, 16, 4),
        'U' => number(1, 16, 8),
        '0'..='7' => number(0, 8, 3),
        _ => None,
    }
}
