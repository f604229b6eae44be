//! Our own small form of a command, so that nothing else depends on the parser.

use std::rc::Rc;

#[derive(Debug)]
pub enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `local` and their like.
    Declare {
        name: String,
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Sequence(Vec<Node>),
    /// Each later command runs on success (`true`) or on failure of what came before.
    AndOr(Box<Node>, Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    If {
        branches: Vec<(Node, Node)>,
        otherwise: Option<Box<Node>>,
    },
    Cases(Vec<Node>),
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    /// Words that are expanded and open no file: tests, arithmetic, case patterns.
    Evaluate(Vec<Word>),
    /// `exit`, `return` or `continue`.
    Leave,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub subscript: Option<Word>,
    pub value: Assigned,
}

#[derive(Debug)]
pub enum Assigned {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: i32,
    pub kind: RedirectKind,
    pub word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    Write,
    Append,
    ReadWrite,
    /// To another descriptor, or to a file if the word is no number.
    Duplicate,
    /// A heredoc or here-string.
    Text,
}

pub type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    Parameter {
        parameter: Rc<Parameter>,
        quoted: bool,
    },
    Output {
        body: Rc<Node>,
        quoted: bool,
    },
    Process(Rc<Node>),
    /// Runs what is inside, and gives a value that is not worked out.
    Opaque(Rc<[Word]>),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub subscript: Option<Word>,
    pub operation: Operation,
}

#[derive(Debug)]
pub enum Operation {
    Value,
    Default {
        word: Word,
        assign: bool,
    },
    Alternative(Word),
    Trim {
        pattern: Word,
        suffix: bool,
        longest: bool,
    },
    Replace {
        pattern: Word,
        with: Word,
        all: bool,
    },
    Slice(Word, Option<Word>),
    Case {
        upper: bool,
    },
    Indirect,
    /// `${name@P}`, which runs the substitutions in the value.
    Prompt,
    /// Changes the value in a way that is not worked out.
    Other(Word),
}

pub fn quoted(text: impl Into<String>) -> Part {
    Part::Text {
        text: text.into(),
        quoted: true,
    }
}

pub fn unquoted(text: impl Into<String>) -> Part {
    Part::Text {
        text: text.into(),
        quoted: false,
    }
}

pub fn variable(name: &str, quoted: bool) -> Part {
    Part::Parameter {
        parameter: Rc::new(Parameter {
            name: name.to_owned(),
            subscript: None,
            operation: Operation::Value,
        }),
        quoted,
    }
}
