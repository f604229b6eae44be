//! Parses a word again with the characters that mislead the parser disguised.
//!
//! The parser leaves the inside of `{a,"b"}` and of `@('a'|b)` as plain text, with its quotes and
//! substitutions unread. With the braces and group characters replaced by private-use characters
//! it reads an ordinary word. `restore` puts the real characters back into the literal text.

use shuck_ast::{self as ast, WordPart};

use crate::limits::Result;
use crate::shell::lower::{Lowering, unanalysable};
use crate::shell::syntax::Word;

/// The characters whose meaning the parser misses between braces.
const SPECIAL_IN_BRACES: [char; 10] = ['\'', '"', '$', '`', ';', '&', '|', '<', '>', '\n'];
/// What a group such as `@(a|b)` may hold that would end a word anywhere else.
const GROUP_CHARACTERS: &str = "()|&;<> \t\n";
/// A disguised character is the private-use character at this offset from the ASCII one.
const DISGUISE_OFFSET: u32 = 0x10_fd00;

/// Which characters are disguised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Disguise {
    Braces,
    BracesAndGroups,
}

impl Lowering<'_> {
    /// Tells whether a word has both quotes and a group such as `@(…)`.
    pub(super) fn has_quotes_in_glob_group(self, word: &ast::Word) -> Result<bool> {
        for span in literal_spans(word) {
            let mut parentheses = self.text(span)?.match_indices('(');
            if parentheses.any(|(at, _)| !self.is_escaped(span.start.offset() + at)) {
                let text = self.text(word.span)?;
                return Ok(text.contains(['\'', '"']) && !text.starts_with("=("));
            }
        }
        Ok(false)
    }

    /// Tells whether a word has both a literal `{` and a character that braces would hide.
    pub(super) fn has_braces_and_special_characters(self, word: &ast::Word) -> Result<bool> {
        let has_brace = literal_spans(word).any(|span| self.text(span).is_ok_and(has_open_brace));
        Ok(has_brace && self.text(word.span)?.contains(SPECIAL_IN_BRACES))
    }

    /// Parses and lowers the disguised word, as the only argument of a made-up command.
    pub(super) fn reparse_disguised(self, span: ast::Span, disguise: Disguise) -> Result<Word> {
        let source = format!(": {}", disguised(self.text(span)?, disguise));
        let inner = self.nested(&source);
        let tree = inner.parse_tree()?;
        if let [statement] = tree.body.as_slice()
            && statement.redirects.is_empty()
            && let ast::Command::Simple(command) = &statement.command
            && let [word] = &command.args[..]
        {
            return inner.word(word);
        }
        Err(unanalysable())
    }

    fn is_escaped(self, offset: usize) -> bool {
        let before = self.source[..offset].bytes().rev();
        before.take_while(|byte| *byte == b'\\').count() % 2 == 1
    }
}

fn literal_spans(word: &ast::Word) -> impl Iterator<Item = ast::Span> {
    word.parts
        .iter()
        .filter(|part| matches!(part.kind, WordPart::Literal(_)))
        .map(|part| part.span)
}

fn has_open_brace(text: &str) -> bool {
    text.match_indices('{')
        .any(|(at, _)| !text[..at].ends_with(['\\', '$']))
}

/// Returns a glob's group in a form that the parser reads as part of a word.
pub(in crate::shell) fn disguised_group(group: &str) -> String {
    disguised(group, Disguise::BracesAndGroups)
}

/// Returns the word with the misleading characters outside quotes and substitutions disguised.
fn disguised(word: &str, disguise: Disguise) -> String {
    let mut output = String::new();
    let mut open_groups = 0usize;
    // The characters that will close the open quotes and substitutions, innermost last.
    let mut closers = Vec::new();
    let mut chars = word.chars();
    while let Some(c) = chars.next() {
        let after_dollar = output.ends_with('$');
        let opens_expansion = after_dollar && matches!(c, '{' | '(');
        let in_group = disguise == Disguise::BracesAndGroups && (open_groups > 0 || c == '(');
        let misleads = matches!(c, '{' | '}') || (in_group && GROUP_CHARACTERS.contains(c));
        if closers.is_empty() && misleads && !opens_expansion {
            open_groups = open_groups + usize::from(c == '(') - usize::from(c == ')');
            output.extend(char::from_u32(DISGUISE_OFFSET + u32::from(c)));
            continue;
        }
        output.push(c);
        let closer = closers.last().copied();
        match c {
            _ if closer == Some(c) => drop(closers.pop()),
            _ if closer == Some('\'') => {}
            '\\' => output.extend(chars.next()),
            '(' if after_dollar || closer == Some(')') => closers.push(')'),
            '{' if after_dollar => closers.push('}'),
            '"' | '`' => closers.push(c),
            '\'' if closer != Some('"') => closers.push(c),
            _ => {}
        }
    }
    output
}

/// Returns the character that a disguised one stands for, and any other character unchanged.
pub(super) fn restore(c: char) -> char {
    let code = u32::from(c).checked_sub(DISGUISE_OFFSET);
    match code.and_then(char::from_u32) {
        Some(real) if matches!(real, '{' | '}') || GROUP_CHARACTERS.contains(real) => real,
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_substitutions_are_not_disguised() {
        for word in [
            "'{a}'",
            "\"{a}\"",
            "$(a {b} (c))",
            "${a}",
            "\\{",
            "`{ a; }`",
        ] {
            assert_eq!(disguised(word, Disguise::BracesAndGroups), word);
        }
    }

    #[test]
    fn restoring_undoes_the_disguise() {
        let word = "{a,'b'}@(c|'d' e)";
        let hidden = disguised(word, Disguise::BracesAndGroups);
        assert!(!hidden.contains(['{', '}', '(', ')', '|', ' ']));
        assert_eq!(hidden.chars().map(restore).collect::<String>(), word);
    }
}
