//! Lowers redirections and heredocs.

use shuck_ast as ast;

use super::Lowering;
use crate::limits::{Error, Result};
use crate::shell::syntax::{Redirect, RedirectKind, Word, quoted, unquoted};

const STDIN: i32 = 0;
const STDOUT: i32 = 1;
/// The lowest descriptor that bash picks for `{name}>file`.
const FIRST_ALLOCATED_DESCRIPTOR: i32 = 10;

impl Lowering<'_> {
    /// Lowers the redirections of one command.
    pub(super) fn redirects(self, redirects: &[ast::Redirect]) -> Result<Vec<Redirect>> {
        redirects
            .iter()
            .map(|redirect| self.redirect(redirect))
            .collect()
    }

    fn redirect(self, redirect: &ast::Redirect) -> Result<Redirect> {
        let (kind, default_descriptor) = kind_and_default_descriptor(redirect.kind);
        let descriptor = match redirect.fd {
            Some(descriptor) => descriptor,
            None if redirect.fd_var.is_some() => FIRST_ALLOCATED_DESCRIPTOR,
            None => default_descriptor,
        };
        let mut word = match &redirect.target {
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(heredoc)?,
            // The parser gives the word of `2>&1` no place in the source.
            ast::RedirectTarget::Word(word) if word.span.start == word.span.end => {
                vec![unquoted(word.render(self.source))]
            }
            ast::RedirectTarget::Word(word) => self.word(word)?,
        };
        if redirect.kind == ast::RedirectKind::HereString {
            word.push(quoted("\n"));
        }
        Ok(Redirect {
            descriptor,
            kind,
            word,
        })
    }

    fn heredoc(self, heredoc: &ast::Heredoc) -> Result<Word> {
        let span = heredoc.body.span;
        let raw = self.text(span)?;
        self.confirm_blank(span.start.offset()..span.end.offset());
        let body: String = if heredoc.delimiter.strip_tabs {
            raw.split_inclusive('\n')
                .map(|line| line.trim_start_matches('\t'))
                .collect()
        } else {
            raw.to_owned()
        };
        if heredoc.delimiter.quoted {
            return Ok(vec![quoted(body)]);
        }
        if continuation_moves_end(&body, &heredoc.delimiter.cooked) {
            return Err(Error::syntax(
                "a backslash continues a line into the end of a heredoc",
            ));
        }
        self.template(&body)
    }
}

fn kind_and_default_descriptor(kind: ast::RedirectKind) -> (RedirectKind, i32) {
    use ast::RedirectKind as Parsed;
    match kind {
        Parsed::Output | Parsed::Clobber | Parsed::OutputBoth => (RedirectKind::Write, STDOUT),
        Parsed::Append => (RedirectKind::Append, STDOUT),
        Parsed::DupOutput => (RedirectKind::Duplicate, STDOUT),
        Parsed::DupInput => (RedirectKind::Duplicate, STDIN),
        Parsed::Input => (RedirectKind::Read, STDIN),
        Parsed::ReadWrite => (RedirectKind::ReadWrite, STDIN),
        Parsed::HereDoc | Parsed::HereDocStrip | Parsed::HereString => (RedirectKind::Text, STDIN),
    }
}

/// Tells whether bash and the parser disagree on where a heredoc ends. bash joins lines that end
/// in a backslash before it looks for the delimiter, and the parser does not.
fn continuation_moves_end(body: &str, delimiter: &str) -> bool {
    if let Some(lines) = body.strip_suffix('\n') {
        let final_backslashes = lines.len() - lines.trim_end_matches('\\').len();
        if final_backslashes % 2 == 1 {
            return true;
        }
    }
    body.contains("\\\n")
        && body
            .replace("\\\n", "")
            .lines()
            .any(|line| line == delimiter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_continued_line_can_hide_or_spell_the_delimiter() {
        assert!(continuation_moves_end("text\\\n", "EOF"));
        assert!(continuation_moves_end("E\\\nOF\nmore\n", "EOF"));
        assert!(!continuation_moves_end("text\\\\\n", "EOF"));
        assert!(!continuation_moves_end("one\\\ntwo\n", "EOF"));
    }
}
