//! From the parser's words to ours.
//!
//! Its unescaped text is not dependable and it misreads escapes inside backticks, so both are
//! redone here from the source. Any substitution that it left as plain text is refused.

use std::rc::Rc;

use hookward_analysis::limits::{Error, Result};
use shuck_ast::{
    self as ast, BourneParameterExpansion as Expansion, HeredocBodyPart, ParameterOp, PatternPart,
    WordPart,
};

use super::long_text::{self, Place};
use super::lower::{Lowering, unanalysable};
use super::output::{Escapes, unescaped_as};
use super::syntax::{Operation, Parameter, Part, Word, quoted, unquoted, variable};

const QUOTES: [char; 10] = ['\'', '"', '$', '`', ';', '&', '|', '<', '>', '\n'];
/// What a group such as `@(a|b)` may hold that would end a word anywhere else.
const GROUP_MARKS: &str = "()|&;<> \t\n";
/// While a word is parsed again, an ASCII mark is written as the private-use character at this offset from it.
const DISGUISE_OFFSET: u32 = 0x10_fd00;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Double,
    Heredoc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Disguise {
    Braces,
    BracesAndGroups,
}

impl Lowering<'_> {
    pub fn words<'w>(self, words: impl IntoIterator<Item = &'w ast::Word>) -> Result<Vec<Word>> {
        words.into_iter().map(|word| self.argument(word)).collect()
    }

    /// A word that may be a glob. The parser leaves the quotes in a group such as `@('a')` as they are.
    pub fn argument(self, word: &ast::Word) -> Result<Word> {
        if self.has_quoted_group(word)? {
            self.parsed_again(word.span, Disguise::BracesAndGroups)
        } else {
            self.word(word)
        }
    }

    fn has_quoted_group(self, word: &ast::Word) -> Result<bool> {
        for part in word
            .parts
            .iter()
            .filter(|part| matches!(part.kind, WordPart::Literal(_)))
        {
            if self
                .raw(part.span)?
                .match_indices('(')
                .any(|(at, _)| !self.is_escaped(part.span, at))
            {
                let raw = self.raw(word.span)?;
                return Ok(raw.contains(['\'', '"']) && !raw.starts_with("=("));
            }
        }
        Ok(false)
    }

    fn is_escaped(self, span: ast::Span, at: usize) -> bool {
        let before = self.source[..span.start.offset() + at].bytes().rev();
        before.take_while(|byte| *byte == b'\\').count() % 2 == 1
    }

    pub fn word(self, word: &ast::Word) -> Result<Word> {
        // zsh's `=(command)` names a file that holds the command's output.
        if let Some(Ok(raw)) = (word.span.start != word.span.end).then(|| self.raw(word.span))
            && let Some(inside) = raw
                .strip_prefix("=(")
                .and_then(|rest| rest.strip_suffix(')'))
        {
            return Ok(vec![Part::Process(Rc::new(self.again(inside).script()?))]);
        }
        if !self.has_braces_and_quotes(word)? {
            return self.parts(&word.parts, Quoting::None);
        }
        // The parser reads nothing inside such braces.
        self.parsed_again(word.span, Disguise::Braces)
    }

    /// Parses a word with the marks that mislead the parser disguised.
    fn parsed_again(self, span: ast::Span, disguise: Disguise) -> Result<Word> {
        let source = format!(": {}", with_marks_disguised(self.raw(span)?, disguise));
        let inner = self.again(&source);
        match inner.tree()?.body.as_slice() {
            [
                ast::Stmt {
                    command: ast::Command::Simple(simple),
                    redirects,
                    ..
                },
            ] if redirects.is_empty() && simple.args.len() == 1 => inner.word(&simple.args[0]),
            _ => Err(unanalysable()),
        }
    }

    fn has_braces_and_quotes(self, word: &ast::Word) -> Result<bool> {
        let is_brace = |text: &str| {
            text.match_indices('{')
                .any(|(at, _)| !text[..at].ends_with(['\\', '$']))
        };
        let mut literals = word
            .parts
            .iter()
            .filter(|part| matches!(part.kind, WordPart::Literal(_)));
        Ok(literals.any(|part| self.raw(part.span).is_ok_and(is_brace))
            && self.raw(word.span)?.contains(QUOTES))
    }

    fn parts(self, parts: &[ast::WordPartNode], quoting: Quoting) -> Result<Word> {
        let mut word = Word::new();
        let in_quotes = quoting != Quoting::None;
        for part in parts {
            self.refuse_brace_command(part.span)?;
            match &part.kind {
                WordPart::Literal(ast::LiteralText::Owned(text))
                    if part.span.start == part.span.end =>
                {
                    literal(text, quoting, &mut word)?
                }
                WordPart::Literal(_) => literal(self.raw(part.span)?, quoting, &mut word)?,
                WordPart::SingleQuoted { dollar: true, .. } => {
                    let inside = self
                        .raw(part.span)?
                        .strip_prefix("$'")
                        .and_then(|text| text.strip_suffix('\''))
                        .ok_or_else(unanalysable)?;
                    word.push(quoted(
                        unescaped_as(inside, Escapes::Bytes)
                            .split('\0')
                            .next()
                            .unwrap_or_default(),
                    ));
                }
                WordPart::SingleQuoted { value, .. } => word.push(quoted(value.slice(self.source))),
                WordPart::DoubleQuoted { .. }
                    if self.confirm_blank(
                        part.span.start.offset() + 1..part.span.end.offset().saturating_sub(1),
                    ) =>
                {
                    let raw = self.raw(part.span)?;
                    word.extend(self.quoted_text(&raw[1..raw.len() - 1], Quoting::Double)?);
                }
                WordPart::DoubleQuoted { parts, .. } => {
                    let inside = self.parts(parts, Quoting::Double)?;
                    word.extend(if inside.is_empty() {
                        vec![quoted("")]
                    } else {
                        inside
                    });
                }
                WordPart::Variable(name) => word.push(variable(name, in_quotes)),
                WordPart::CommandSubstitution { body, syntax } => {
                    word.push(self.substitution(body, *syntax, part.span, quoting)?)
                }
                WordPart::ProcessSubstitution { body, .. } => {
                    word.push(Part::Process(Rc::new(self.sequence(body)?)))
                }
                WordPart::ArithmeticExpansion {
                    expression,
                    expression_ast,
                    ..
                } => {
                    word.push(self.arithmetic(expression, expression_ast.is_some(), part.span)?);
                }
                WordPart::Parameter(expansion) => word.push(self.parameter(expansion, quoting)?),
                WordPart::ArrayAccess(name) => {
                    word.push(self.reference(name, Operation::Value, quoting)?)
                }
                WordPart::ParameterExpansion {
                    reference,
                    operator,
                    operand_word_ast,
                    ..
                } => {
                    word.push(self.reference(
                        reference,
                        self.operation(operator, operand_word_ast.as_deref(), quoting)?,
                        quoting,
                    )?);
                }
                _ => word.push(self.opaque(self.raw(part.span)?.trim_start_matches('$'))?),
            }
        }
        Ok(word)
    }

    /// `${ command; }` and `${|command;}` run a command in newer shells. The parser takes them for variables.
    fn refuse_brace_command(self, span: ast::Span) -> Result<()> {
        match self
            .source
            .as_bytes()
            .get(span.start.offset()..span.end.offset())
        {
            Some([b'$', b'{', b' ' | b'\t' | b'\n' | b'|', ..]) => Err(unanalysable()),
            _ => Ok(()),
        }
    }

    fn opaque(self, text: &str) -> Result<Part> {
        Ok(Part::Opaque(Rc::new([self.template(text)?])))
    }

    fn substitution(
        self,
        body: &ast::StmtSeq,
        syntax: ast::CommandSubstitutionSyntax,
        span: ast::Span,
        quoting: Quoting,
    ) -> Result<Part> {
        let body = match syntax {
            ast::CommandSubstitutionSyntax::DollarParen if !self.raw(span)?.ends_with(')') => {
                return Err(unanalysable());
            }
            // The parser can take a pattern's `)` for the end. What it then has is no valid script.
            ast::CommandSubstitutionSyntax::DollarParen if self.raw(span)?.contains("case ") => {
                let inside = self
                    .raw(span)?
                    .strip_prefix("$(")
                    .and_then(|text| text.strip_suffix(')'));
                self.again(inside.ok_or_else(unanalysable)?).script()?
            }
            ast::CommandSubstitutionSyntax::DollarParen => self.sequence(body)?,
            ast::CommandSubstitutionSyntax::Backtick => {
                let inside = self
                    .raw(span)?
                    .strip_prefix('`')
                    .and_then(|text| text.strip_suffix('`'))
                    .ok_or_else(unanalysable)?;
                let escapable = if quoting == Quoting::Double {
                    "$`\\\""
                } else {
                    "$`\\"
                };
                let mut chars = inside.chars().peekable();
                let next = || {
                    chars.next().map(|c| {
                        chars
                            .next_if(|next| c == '\\' && escapable.contains(*next))
                            .unwrap_or(c)
                    })
                };
                self.again(&std::iter::from_fn(next).collect::<String>())
                    .script()?
            }
        };
        Ok(Part::Output {
            body: Rc::new(body),
            quoted: quoting != Quoting::None,
        })
    }

    /// What is not arithmetic, such as `$((cmd) )`, bash runs as commands.
    fn arithmetic(
        self,
        expression: &ast::SourceText,
        is_arithmetic: bool,
        span: ast::Span,
    ) -> Result<Part> {
        let inside = self
            .raw(span)?
            .strip_prefix("$(")
            .and_then(|text| text.strip_suffix(')'));
        let mut word = self.template(expression.slice(self.source))?;
        if let Some(inside) = inside
            .filter(|inside| !is_arithmetic && !inside.trim_matches(['(', ')', ' ']).is_empty())
        {
            match self.again(inside).script() {
                Ok(body) => word.push(Part::Output {
                    body: Rc::new(body),
                    quoted: true,
                }),
                Err(fault) if fault.is_limit() || !inside.ends_with(')') => return Err(fault),
                Err(_) => {}
            }
        }
        Ok(Part::Opaque(Rc::new([word])))
    }

    fn parameter(self, expansion: &ast::ParameterExpansion, quoting: Quoting) -> Result<Part> {
        // The parser can end the expansion at a brace inside a substitution, and lose the rest.
        let body = expansion.raw_body.slice(self.source);
        if body.contains("[$(") && (body.contains('\'') || !body.contains(']')) {
            return Err(unanalysable());
        }
        // zsh's `${${…}}` hides a value.
        if body.starts_with("${") || body.starts_with("$(") {
            return Err(unanalysable());
        }
        match expansion.bourne().ok_or_else(unanalysable)? {
            Expansion::Access { reference } => self.reference(reference, Operation::Value, quoting),
            Expansion::Operation {
                reference,
                operator,
                operand_word_ast,
                ..
            } => self.reference(
                reference,
                self.operation(operator, operand_word_ast.as_deref(), quoting)?,
                quoting,
            ),
            Expansion::Slice {
                reference,
                offset,
                length,
                ..
            } => {
                let length = length
                    .as_ref()
                    .map(|length| self.template(length.slice(self.source)))
                    .transpose()?;
                self.reference(
                    reference,
                    Operation::Slice(self.template(offset.slice(self.source))?, length),
                    quoting,
                )
            }
            Expansion::Indirect {
                reference,
                operator: None,
                ..
            } => self.reference(reference, Operation::Indirect, quoting),
            Expansion::Transformation { reference, .. } if body.ends_with("@P") => {
                self.reference(reference, Operation::Prompt, quoting)
            }
            Expansion::Transformation { reference, .. } => {
                self.reference(reference, Operation::Other(Word::new()), quoting)
            }
            _ => self.opaque(expansion.raw_body.slice(self.source)),
        }
    }

    fn operation(
        self,
        operator: &ParameterOp,
        operand: Option<&ast::Word>,
        quoting: Quoting,
    ) -> Result<Operation> {
        let operand = || match operand {
            // In "${x:-'$(cmd)'}" the single quotes protect nothing.
            Some(word)
                if quoting != Quoting::None
                    && word
                        .parts
                        .iter()
                        .any(|part| matches!(part.kind, WordPart::SingleQuoted { .. })) =>
            {
                self.template(self.raw(word.span)?)
            }
            Some(word) if quoting == Quoting::None && self.has_quoted_group(word)? => {
                match self.argument(word) {
                    // An operand, unlike an argument, may be several words.
                    Err(fault) if fault.is_syntax() => self.parts(&word.parts, quoting),
                    lowered => lowered,
                }
            }
            Some(word) => self.parts(&word.parts, quoting),
            None => Ok(Word::new()),
        };
        let trim = |pattern, suffix, longest| {
            Ok(Operation::Trim {
                pattern: self.pattern(pattern)?,
                suffix,
                longest,
            })
        };
        match operator {
            ParameterOp::UseDefault | ParameterOp::AssignDefault => Ok(Operation::Default {
                word: operand()?,
                assign: matches!(operator, ParameterOp::AssignDefault),
            }),
            ParameterOp::UseReplacement => Ok(Operation::Alternative(operand()?)),
            // Its message is expanded, but is never the value.
            ParameterOp::Error => Ok(Operation::Default {
                word: vec![Part::Opaque(Rc::new([operand()?]))],
                assign: false,
            }),
            ParameterOp::RemovePrefixShort { pattern } => trim(pattern, false, false),
            ParameterOp::RemovePrefixLong { pattern } => trim(pattern, false, true),
            ParameterOp::RemoveSuffixShort { pattern } => trim(pattern, true, false),
            ParameterOp::RemoveSuffixLong { pattern } => trim(pattern, true, true),
            ParameterOp::ReplaceFirst {
                pattern,
                replacement_word_ast,
                ..
            }
            | ParameterOp::ReplaceAll {
                pattern,
                replacement_word_ast,
                ..
            } => {
                let all = matches!(operator, ParameterOp::ReplaceAll { .. });
                Ok(Operation::Replace {
                    pattern: self.pattern(pattern)?,
                    with: self.word(replacement_word_ast)?,
                    all,
                })
            }
            ParameterOp::UpperAll | ParameterOp::LowerAll if operand()?.is_empty() => {
                Ok(Operation::Case {
                    upper: matches!(operator, ParameterOp::UpperAll),
                })
            }
            _ => Ok(Operation::Other(operand()?)),
        }
    }

    fn reference(self, name: &ast::VarRef, operation: Operation, quoting: Quoting) -> Result<Part> {
        let parameter = Parameter {
            name: name.name.to_string(),
            subscript: self.subscript(name)?,
            operation,
        };
        Ok(Part::Parameter {
            parameter: Rc::new(parameter),
            quoted: quoting != Quoting::None,
        })
    }

    pub fn subscript(self, name: &ast::VarRef) -> Result<Option<Word>> {
        name.subscript
            .as_ref()
            .map(|subscript| self.template(subscript.syntax_text(self.source)))
            .transpose()
    }

    pub fn pattern(self, pattern: &ast::Pattern) -> Result<Word> {
        let mut word = Word::new();
        for part in &pattern.parts {
            match &part.kind {
                PatternPart::Literal(text) => literal(
                    text.syntax_str(self.source, part.span),
                    Quoting::None,
                    &mut word,
                )?,
                PatternPart::AnyString => word.push(unquoted("*")),
                PatternPart::AnyChar => word.push(unquoted("?")),
                PatternPart::CharClass(class) => {
                    literal(class.slice(self.source), Quoting::None, &mut word)?
                }
                PatternPart::Group { patterns, .. } => {
                    word.push(Part::Opaque(
                        patterns
                            .iter()
                            .map(|pattern| self.pattern(pattern))
                            .collect::<Result<_>>()?,
                    ));
                }
                PatternPart::Word(inner) => word.extend(self.word(inner)?),
            }
        }
        Ok(word)
    }

    pub fn heredoc(self, heredoc: &ast::Heredoc) -> Result<Word> {
        let raw = self.raw(heredoc.body.span)?;
        self.confirm_blank(heredoc.body.span.start.offset()..heredoc.body.span.end.offset());
        let unindented = || {
            raw.split_inclusive('\n')
                .map(|line| line.trim_start_matches('\t'))
                .collect::<String>()
        };
        let text = if heredoc.delimiter.strip_tabs {
            unindented()
        } else {
            raw.to_owned()
        };
        if heredoc.delimiter.quoted {
            return Ok(vec![quoted(text)]);
        }
        // bash joins continued lines before it looks for the end, and the parser does not.
        let continued_end = text
            .strip_suffix('\n')
            .is_some_and(|text| (text.len() - text.trim_end_matches('\\').len()) % 2 == 1);
        if continued_end
            || (text.contains("\\\n")
                && text
                    .replace("\\\n", "")
                    .lines()
                    .any(|line| line == heredoc.delimiter.cooked))
        {
            return Err(Error::syntax(
                "a backslash continues a line into the end of a heredoc",
            ));
        }
        self.template(&text)
    }

    /// Text in which only `$`, backticks and backslashes mean anything, as in a heredoc.
    pub fn template(self, text: &str) -> Result<Word> {
        self.quoted_text(text, Quoting::Heredoc)
    }

    fn quoted_text(self, text: &str, quoting: Quoting) -> Result<Word> {
        let mut word = Word::new();
        for piece in long_text::pieces(text, Place::Text) {
            word.extend(self.quoted_piece(piece, quoting)?);
        }
        Ok(word)
    }

    fn quoted_piece(self, text: &str, quoting: Quoting) -> Result<Word> {
        let mut word = Word::new();
        if !text.contains(['$', '`']) {
            literal(text, quoting, &mut word)?;
            return Ok(word);
        }
        let end = "E".repeat(
            1 + text
                .lines()
                .filter(|line| line.bytes().all(|byte| byte == b'E'))
                .map(str::len)
                .max()
                .unwrap_or(0),
        );
        let source = format!(": <<{end}\n{text}\n{end}\n");
        let inner = self.again(&source);
        let tree = inner.tree()?;
        let heredoc = tree
            .body
            .first()
            .and_then(|statement| statement.redirects.first()?.heredoc())
            .ok_or_else(unanalysable)?;
        for part in &heredoc.body.parts {
            inner.refuse_brace_command(part.span)?;
            match &part.kind {
                HeredocBodyPart::Literal(_) => literal(inner.raw(part.span)?, quoting, &mut word)?,
                HeredocBodyPart::Variable(name) => word.push(variable(name, true)),
                HeredocBodyPart::CommandSubstitution { body, syntax } => {
                    word.push(inner.substitution(body, *syntax, part.span, quoting)?)
                }
                HeredocBodyPart::ArithmeticExpansion {
                    expression,
                    expression_ast,
                    ..
                } => {
                    word.push(inner.arithmetic(expression, expression_ast.is_some(), part.span)?);
                }
                HeredocBodyPart::Parameter(expansion) => {
                    word.push(inner.parameter(expansion, quoting)?)
                }
            }
        }
        // The newline that was added above.
        if let Some(Part::Text { text, .. }) = word.last_mut() {
            text.pop();
        }
        Ok(word)
    }
}

/// Disguises the marks that are outside quotes and substitutions.
fn with_marks_disguised(raw: &str, disguise: Disguise) -> String {
    let mut open_groups = 0usize;
    let (mut disguised, mut closers) = (String::new(), Vec::new());
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        let after_dollar = disguised.ends_with('$');
        let in_group = disguise == Disguise::BracesAndGroups && (open_groups > 0 || c == '(');
        let misleads = matches!(c, '{' | '}') || (in_group && GROUP_MARKS.contains(c));
        match (c, closers.last().copied()) {
            (_, None) if misleads && !(after_dollar && matches!(c, '{' | '(')) => {
                open_groups = open_groups + usize::from(c == '(') - usize::from(c == ')');
                disguised.extend(char::from_u32(DISGUISE_OFFSET + u32::from(c)))
            }
            ('\\', inside) if inside != Some('\'') => {
                disguised.extend([c].into_iter().chain(chars.next()))
            }
            (_, inside) => {
                disguised.push(c);
                match c {
                    _ if inside == Some(c) => drop(closers.pop()),
                    _ if inside == Some('\'') => {}
                    '(' if after_dollar || inside == Some(')') => closers.push(')'),
                    '{' if after_dollar => closers.push('}'),
                    '"' | '`' => closers.push(c),
                    '\'' if inside != Some('"') => closers.push(c),
                    _ => {}
                }
            }
        }
    }
    disguised
}

fn undisguised(c: char) -> char {
    let mark = u32::from(c)
        .checked_sub(DISGUISE_OFFSET)
        .and_then(char::from_u32);
    mark.filter(|mark| matches!(mark, '{' | '}') || GROUP_MARKS.contains(*mark))
        .unwrap_or(c)
}

/// zsh's `$~name` reads the value as a glob, which can run code. `$=name` and `$^name` expand it too.
fn has_zsh_expansion(text: &str) -> bool {
    text.split('$').skip(1).any(|after| {
        let name = after.trim_start_matches(['~', '=', '^']);
        name.len() < after.len() && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    })
}

/// Removes the backslashes of source text.
fn literal(raw: &str, quoting: Quoting, word: &mut Word) -> Result<()> {
    let in_quotes = quoting != Quoting::None;
    let mut push = |text: &str, quoted: bool| match word.last_mut() {
        _ if text.is_empty() => {}
        Some(Part::Text {
            text: earlier,
            quoted: same,
        }) if *same == quoted => earlier.push_str(text),
        _ => word.push(Part::Text {
            text: text.to_owned(),
            quoted,
        }),
    };
    let mut rest = raw;
    loop {
        let (plain, after) = rest
            .split_once('\\')
            .map_or((rest, None), |(plain, after)| (plain, Some(after)));
        if plain.contains('`') || plain.contains("$(") || (!in_quotes && has_zsh_expansion(plain)) {
            return Err(unanalysable());
        }
        if in_quotes {
            push(plain, true)
        } else {
            push(&plain.chars().map(undisguised).collect::<String>(), false)
        }
        let Some(after) = after else { return Ok(()) };
        let (escaped, next) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
        match (escaped, quoting) {
            ("\n", _) => {}
            ("", _) => push("\\", true),
            (_, Quoting::None) | ("$" | "`" | "\\", _) | ("\"", Quoting::Double) => {
                push(escaped, true)
            }
            _ => push(&format!("\\{escaped}"), true),
        }
        rest = next;
    }
}
