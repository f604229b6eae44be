//! Lowers templates: text in which only `$`, backticks and backslashes are special.

use shuck_ast::{self as ast, HeredocBodyPart};

use super::Quoting;
use super::literal::push_literal;
use crate::limits::Result;
use crate::shell::long_text::{self, Place};
use crate::shell::lower::{Lowering, unanalysable};
use crate::shell::syntax::{Part, Word};

impl Lowering<'_> {
    /// Lowers text as bash reads the body of a heredoc.
    pub fn template(self, text: &str) -> Result<Word> {
        self.quoted_text(text, Quoting::Heredoc)
    }

    /// Lowers the inside of a heredoc or of double quotes, in pieces that are cheap to parse.
    pub(super) fn quoted_text(self, text: &str, quoting: Quoting) -> Result<Word> {
        let mut word = Word::new();
        for piece in long_text::pieces(text, Place::Text) {
            word.extend(self.quoted_piece(piece, quoting)?);
        }
        Ok(word)
    }

    fn quoted_piece(self, text: &str, quoting: Quoting) -> Result<Word> {
        if !text.contains(['$', '`']) {
            let mut word = Word::new();
            push_literal(&mut word, text, quoting)?;
            return Ok(word);
        }
        // The parser reads only scripts, so the text is given to it as a heredoc.
        let delimiter = unused_delimiter(text);
        let source = format!(": <<{delimiter}\n{text}\n{delimiter}\n");
        let inner = self.nested(&source);
        let tree = inner.parse_tree()?;
        let heredoc = tree
            .body
            .first()
            .and_then(|statement| statement.redirects.first()?.heredoc())
            .ok_or_else(unanalysable)?;
        let mut word = inner.heredoc_parts(heredoc, quoting)?;
        // The newline before the delimiter is not part of the text.
        if let Some(Part::Text { text, .. }) = word.last_mut() {
            text.pop();
        }
        Ok(word)
    }

    fn heredoc_parts(self, heredoc: &ast::Heredoc, quoting: Quoting) -> Result<Word> {
        let mut word = Word::new();
        for part in &heredoc.body.parts {
            let span = part.span;
            self.refuse_brace_command(span)?;
            match &part.kind {
                HeredocBodyPart::Literal(_) => push_literal(&mut word, self.text(span)?, quoting)?,
                HeredocBodyPart::Variable(name) => {
                    word.push(self.plain_variable(name, span, quoting)?)
                }
                HeredocBodyPart::CommandSubstitution { body, syntax } => {
                    word.push(self.command_substitution(body, *syntax, span, quoting)?);
                }
                HeredocBodyPart::ArithmeticExpansion {
                    expression,
                    expression_ast,
                    ..
                } => {
                    let parsed = expression_ast.as_ref();
                    word.push(self.arithmetic_expansion(expression, parsed, span)?);
                }
                HeredocBodyPart::Parameter(expansion) => {
                    word.push(self.parameter_expansion(expansion, quoting)?);
                }
            }
        }
        Ok(word)
    }
}

/// Returns a heredoc delimiter that is not a line of the text.
fn unused_delimiter(text: &str) -> String {
    let longest_taken = text
        .lines()
        .filter(|line| line.bytes().all(|byte| byte == b'E'))
        .map(str::len)
        .max();
    "E".repeat(longest_taken.unwrap_or(0) + 1)
}
