//! From the parser's commands to ours. Only a clean parse is accepted.

use std::ops::Range;
use std::rc::Rc;

use hookward_analysis::limits::{COMMAND_BYTES, Error, NESTING, Result};
use shuck_ast::{
    self as ast, BinaryOp, BuiltinCommand, Command, CompoundCommand, ConditionalExpr, DeclOperand,
};
use shuck_parser::parser::Parser;
use shuck_parser::{ShellDialect, ShellProfile};

use super::long_text::{self, Blank};
use super::syntax::{
    Assigned, Assignment, Node, Redirect, RedirectKind, Word, quoted, unquoted, variable,
};

pub fn parse(source: &str) -> Result<Node> {
    Lowering {
        source,
        depth: 0,
        blanks: &[],
    }
    .script()
}

/// Text in which substitutions are run, as in a heredoc.
pub fn parse_template(source: &str) -> Result<Word> {
    Lowering {
        source,
        depth: 0,
        blanks: &[],
    }
    .template(source)
}

#[derive(Clone, Copy)]
pub(super) struct Lowering<'a> {
    pub source: &'a str,
    /// How many times over this text has been cut out of another and parsed again.
    pub depth: usize,
    /// The parts of the source that the parser was not shown, in order.
    pub blanks: &'a [Blank],
}

impl<'a> Lowering<'a> {
    pub fn script(self) -> Result<Node> {
        let blanks = long_text::find_blanks(self.source);
        if !blanks.is_empty() && !self.source.contains('\0') {
            let blanked = long_text::blanked(self.source, &blanks);
            let tree = Lowering {
                source: &blanked,
                ..self
            }
            .tree();
            let node = tree.and_then(|tree| {
                Lowering {
                    blanks: &blanks,
                    ..self
                }
                .sequence(&tree.body)
            });
            if blanks.iter().all(|blank| blank.confirmed.get()) {
                return node;
            }
        }
        self.sequence(&self.tree()?.body)
    }

    /// Whether exactly this part of the source was blanked out, which the parser hereby confirms.
    pub fn confirm_blank(self, range: Range<usize>) -> bool {
        let first = self
            .blanks
            .partition_point(|blank| blank.range.start < range.start);
        let found = self.blanks.get(first).filter(|blank| blank.range == range);
        found.inspect(|blank| blank.confirmed.set(true)).is_some()
    }

    pub fn tree(self) -> Result<ast::File> {
        if self.source.len() > COMMAND_BYTES {
            return Err(Error::long_command());
        }
        if self.depth > 8 {
            return Err(Error::limit(
                "backticks, heredocs or arithmetic are nested more than 8 levels deep",
            ));
        }
        if self.source.contains('\0') {
            return Err(Error::syntax("the command holds a NUL character"));
        }
        long_text::check_cost(self.source)?;
        let parsed = Parser::with_limits_and_profile(
            self.source,
            NESTING,
            1_000_000,
            ShellProfile::native(ShellDialect::Bash),
        )
        .parse();
        if parsed.is_ok() {
            return Ok(parsed.file);
        }
        // The parser's own message can quote the command, which can hold a secret.
        let shuck_parser::Error::Parse {
            message,
            line,
            column,
        } = parsed.strict_error();
        Err(match message {
            _ if message.contains("too deep") => Error::nesting(),
            _ if message.contains("fuel") => {
                Error::limit("parsing the command takes more than 1000000 steps")
            }
            _ if message.contains("chain") => {
                Error::limit("the command has more than 1000 operators in a row")
            }
            _ => Error::syntax(format!(
                "the command is not valid bash (line {line}, column {column})"
            )),
        })
    }

    pub fn raw(self, span: ast::Span) -> Result<&'a str> {
        self.source
            .get(span.start.offset()..span.end.offset())
            .ok_or_else(unanalysable)
    }

    pub fn sequence(self, statements: &ast::StmtSeq) -> Result<Node> {
        Ok(Node::Sequence(
            statements
                .iter()
                .map(|statement| self.statement(statement))
                .collect::<Result<_>>()?,
        ))
    }

    fn statement(self, statement: &ast::Stmt) -> Result<Node> {
        let mut node = self.command(&statement.command)?;
        if !statement.redirects.is_empty() {
            let redirects = statement
                .redirects
                .iter()
                .map(|redirect| self.redirect(redirect));
            node = Node::Redirected(Box::new(node), redirects.collect::<Result<_>>()?);
        }
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        if matches!(
            statement.terminator,
            Some(ast::StmtTerminator::Background(_))
        ) {
            node = Node::Subshell(Box::new(node));
        }
        Ok(node)
    }

    fn command(self, command: &Command) -> Result<Node> {
        match command {
            Command::Simple(simple) => {
                let name = Some(&simple.name).filter(|name| name.span.start != name.span.end);
                if let Some(last) = simple.args.last().or(name) {
                    self.check_group_after(last)?;
                }
                Ok(Node::Simple {
                    assignments: self.assignments(&simple.assignments)?,
                    words: self.words(name.into_iter().chain(&simple.args))?,
                })
            }
            Command::Builtin(builtin) => self.jump(builtin),
            Command::Decl(declaration) => self.declaration(declaration),
            Command::Binary(binary) => self.chain(binary),
            Command::Compound(compound) => self.compound(compound),
            Command::Function(function) => {
                let name = function
                    .static_names()
                    .next()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                Ok(Node::Function {
                    name,
                    body: Rc::new(self.statement(&function.body)?),
                })
            }
            Command::AnonymousFunction(_) => Err(unanalysable()),
        }
    }

    /// The parser takes `cat name(…) other` for three commands. bash rejects it, and zsh reads a glob that may run code.
    fn check_group_after(self, word: &ast::Word) -> Result<()> {
        let after = self
            .source
            .get(word.span.end.offset()..)
            .unwrap_or_default();
        let Some(group) = after.trim_start_matches([' ', '\t']).strip_prefix('(') else {
            return Ok(());
        };
        // Qualifiers that only select, at the end of the command, change nothing.
        let rest = group
            .trim_start_matches(['.', '/', '@', 'N'])
            .strip_prefix(')');
        match rest.map(|rest| rest.trim_start_matches(' ').chars().next()) {
            Some(None | Some(';' | '\n')) => Ok(()),
            _ => Err(unanalysable()),
        }
    }

    fn jump(self, builtin: &BuiltinCommand) -> Result<Node> {
        let (first, others, assignments) = match builtin {
            BuiltinCommand::Break(jump) => (&jump.depth, &jump.extra_args, &jump.assignments),
            BuiltinCommand::Continue(jump) => (&jump.depth, &jump.extra_args, &jump.assignments),
            BuiltinCommand::Return(jump) => (&jump.code, &jump.extra_args, &jump.assignments),
            BuiltinCommand::Exit(jump) => (&jump.code, &jump.extra_args, &jump.assignments),
        };
        let assigned = Node::Simple {
            assignments: self.assignments(assignments)?,
            words: Vec::new(),
        };
        let mut steps = vec![
            assigned,
            Node::Evaluate(self.words(first.iter().chain(others))?),
        ];
        steps.extend((!matches!(builtin, BuiltinCommand::Break(_))).then_some(Node::Leave));
        Ok(Node::Sequence(steps))
    }

    fn declaration(self, declaration: &ast::DeclClause) -> Result<Node> {
        let (mut assignments, mut words) =
            (self.assignments(&declaration.assignments)?, Vec::new());
        for operand in &declaration.operands {
            match operand {
                DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => {
                    words.push(self.word(word)?)
                }
                DeclOperand::Name(name) => words.push(
                    [
                        vec![quoted(name.name.as_str())],
                        self.subscript(name)?.unwrap_or_default(),
                    ]
                    .concat(),
                ),
                DeclOperand::Assignment(assignment) => {
                    assignments.push(self.assignment(assignment)?)
                }
            }
        }
        Ok(Node::Declare {
            name: declaration.variant.to_string(),
            assignments,
            words,
        })
    }

    /// The parser nests a chain to the left; a loop flattens it without deep recursion.
    fn chain(self, last: &ast::BinaryCommand) -> Result<Node> {
        let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let mut links = vec![last];
        let mut first = &last.left;
        while let Command::Binary(earlier) = &first.command
            && is_pipe(earlier.op) == is_pipe(last.op)
            && first.redirects.is_empty()
            && !first.negated
        {
            links.push(earlier);
            first = &earlier.left;
        }
        let first = self.statement(first)?;
        let rest = links
            .iter()
            .rev()
            .map(|link| Ok((link.op == BinaryOp::And, self.statement(&link.right)?)));
        let rest: Vec<_> = rest.collect::<Result<_>>()?;
        Ok(if is_pipe(last.op) {
            Node::Pipeline(
                [first]
                    .into_iter()
                    .chain(rest.into_iter().map(|(_, stage)| stage))
                    .collect(),
            )
        } else {
            Node::AndOr(Box::new(first), rest)
        })
    }

    fn compound(self, compound: &CompoundCommand) -> Result<Node> {
        let boxed = |statements| self.sequence(statements).map(Box::new);
        let arithmetic = |span| Ok(Node::Evaluate(vec![self.template(self.raw(span)?)?]));
        Ok(match compound {
            CompoundCommand::If(command) => {
                let later = command
                    .elif_branches
                    .iter()
                    .map(|(condition, body)| (condition, body));
                let branches = [(&command.condition, &command.then_branch)]
                    .into_iter()
                    .chain(later);
                let branches = branches
                    .map(|(condition, body)| Ok((self.sequence(condition)?, self.sequence(body)?)));
                Node::If {
                    branches: branches.collect::<Result<_>>()?,
                    otherwise: command.else_branch.as_ref().map(boxed).transpose()?,
                }
            }
            CompoundCommand::For(command) => Node::For {
                name: command
                    .targets
                    .iter()
                    .find_map(|target| target.name.as_ref())
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                words: command.words.as_ref().map_or_else(
                    || Ok(vec![vec![variable("@", true)]]),
                    |words| self.words(words),
                )?,
                body: boxed(&command.body)?,
            },
            CompoundCommand::Select(command) => Node::For {
                name: command.variable.to_string(),
                words: self.words(&command.words)?,
                body: boxed(&command.body)?,
            },
            CompoundCommand::ArithmeticFor(command) => Node::While {
                condition: Box::new(arithmetic(
                    command.left_paren_span.merge(command.right_paren_span),
                )?),
                body: boxed(&command.body)?,
            },
            CompoundCommand::While(command) => Node::While {
                condition: boxed(&command.condition)?,
                body: boxed(&command.body)?,
            },
            CompoundCommand::Until(command) => Node::While {
                condition: boxed(&command.condition)?,
                body: boxed(&command.body)?,
            },
            CompoundCommand::Case(command) => {
                let patterns = command
                    .cases
                    .iter()
                    .flat_map(|case| &case.patterns)
                    .map(|pattern| self.pattern(pattern));
                let words = [self.word(&command.word)]
                    .into_iter()
                    .chain(patterns)
                    .collect::<Result<_>>()?;
                let bodies = command
                    .cases
                    .iter()
                    .map(|case| self.sequence(&case.body))
                    .collect::<Result<_>>()?;
                Node::Sequence(vec![Node::Evaluate(words), Node::Cases(bodies)])
            }
            CompoundCommand::Subshell(body) => Node::Subshell(boxed(body)?),
            CompoundCommand::BraceGroup(body) => self.sequence(body)?,
            CompoundCommand::Arithmetic(command) => {
                let inside = self
                    .raw(command.span)?
                    .strip_prefix('(')
                    .and_then(|text| text.strip_suffix(')'));
                let as_commands = match inside
                    .filter(|_| command.expr_ast.is_none())
                    .map(|text| self.again(text).script())
                {
                    Some(Err(fault)) if fault.is_syntax() => None,
                    parsed => parsed.transpose()?,
                };
                Node::Sequence(
                    [arithmetic(command.span)?]
                        .into_iter()
                        .chain(as_commands)
                        .collect(),
                )
            }
            CompoundCommand::Time(command) => command
                .command
                .as_ref()
                .map_or(Ok(Node::Evaluate(Vec::new())), |timed| {
                    self.statement(timed)
                })?,
            CompoundCommand::Conditional(command) => {
                let words = self.conditional(&command.expression)?;
                let opening: Vec<_> = self
                    .raw(command.span)?
                    .split_whitespace()
                    .skip(1)
                    .take(2)
                    .collect();
                match (&opening[..], words.len()) {
                    (["-f" | "-e", _], 1) => file_test(words),
                    (["!", "-f" | "-e"], 1) => Node::Not(Box::new(file_test(words))),
                    _ => Node::Evaluate(words),
                }
            }
            CompoundCommand::Coproc(command) => {
                Node::Subshell(Box::new(self.statement(&command.body)?))
            }
            CompoundCommand::Repeat(_)
            | CompoundCommand::Foreach(_)
            | CompoundCommand::Always(_) => {
                return Err(unanalysable());
            }
        })
    }

    fn conditional(self, expression: &ConditionalExpr) -> Result<Vec<Word>> {
        let (mut words, mut pending) = (Vec::new(), vec![expression]);
        while let Some(expression) = pending.pop() {
            match expression {
                ConditionalExpr::Binary(binary) => pending.extend([&*binary.right, &*binary.left]),
                ConditionalExpr::Unary(unary) => pending.push(&unary.expr),
                ConditionalExpr::Parenthesized(inner) => pending.push(&inner.expr),
                ConditionalExpr::Word(word) | ConditionalExpr::Regex(word) => {
                    words.push(self.word(word)?)
                }
                ConditionalExpr::Pattern(pattern) => words.push(self.pattern(pattern)?),
                ConditionalExpr::VarRef(name) => words.extend(self.subscript(name)?),
            }
        }
        Ok(words)
    }

    fn assignments(self, assignments: &[ast::Assignment]) -> Result<Vec<Assignment>> {
        assignments
            .iter()
            .map(|assignment| self.assignment(assignment))
            .collect()
    }

    fn assignment(self, assignment: &ast::Assignment) -> Result<Assignment> {
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => Assigned::Scalar(self.word(word)?),
            ast::AssignmentValue::Compound(array) => {
                let mut words = Vec::new();
                for element in &array.elements {
                    if let ast::ArrayElem::Keyed { key, .. }
                    | ast::ArrayElem::KeyedAppend { key, .. } = element
                        && key.syntax_text(self.source).contains(['(', '`'])
                    {
                        words.push(self.template(key.syntax_text(self.source))?);
                    }
                    words.push(self.argument(element.value())?);
                }
                Assigned::Array(words)
            }
        };
        let target = &assignment.target;
        Ok(Assignment {
            name: target.name.to_string(),
            append: assignment.append,
            subscript: self.subscript(target)?,
            value,
        })
    }

    fn redirect(self, redirect: &ast::Redirect) -> Result<Redirect> {
        use ast::RedirectKind as Theirs;
        let (kind, usual) = match redirect.kind {
            Theirs::Output | Theirs::Clobber | Theirs::OutputBoth => (RedirectKind::Write, 1),
            Theirs::Append => (RedirectKind::Append, 1),
            Theirs::DupOutput => (RedirectKind::Duplicate, 1),
            Theirs::DupInput => (RedirectKind::Duplicate, 0),
            Theirs::Input => (RedirectKind::Read, 0),
            Theirs::ReadWrite => (RedirectKind::ReadWrite, 0),
            Theirs::HereDoc | Theirs::HereDocStrip | Theirs::HereString => (RedirectKind::Text, 0),
        };
        let mut word = match &redirect.target {
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(heredoc)?,
            // The parser makes up the word of `2>&1`.
            ast::RedirectTarget::Word(word) if word.span.start == word.span.end => {
                vec![unquoted(word.render(self.source))]
            }
            ast::RedirectTarget::Word(word) => self.word(word)?,
        };
        if redirect.kind == Theirs::HereString {
            word.push(quoted("\n"));
        }
        Ok(Redirect {
            descriptor: redirect
                .fd
                .unwrap_or(if redirect.fd_var.is_some() { 10 } else { usual }),
            kind,
            word,
        })
    }

    pub fn again(self, source: &str) -> Lowering<'_> {
        Lowering {
            source,
            depth: self.depth + 1,
            blanks: &[],
        }
    }
}

pub(super) fn unanalysable() -> Error {
    Error::syntax("the command uses shell syntax that cannot be analysed")
}

fn file_test(file: Vec<Word>) -> Node {
    Node::Simple {
        assignments: Vec::new(),
        words: [vec![vec![quoted("test")], vec![quoted("-e")]], file].concat(),
    }
}
