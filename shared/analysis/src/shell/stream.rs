//! What flows through a pipe. Files are read, and folders walked, only if something uses the text.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{io, mem};

use path_clean::PathClean;

use super::Shell;
use super::programs::Listing;
use super::state::State;
use crate::effect::Effect;
use crate::effect::change::{Change, Part};
use crate::effect::search::Query;
use crate::limits::Result;
use crate::word::FilePath;
use crate::word::encoding::{
    LISTED_SECRET, TOO_LARGE, UNKNOWN, decode, has_unknown, unknown, word_from_bytes,
    word_from_masked,
};

/// The size limit for a file that is read as [`FileText::Words`].
pub const MAX_WORDS_FILE_BYTES: u64 = 1 << 20;
/// The size limit for a file that is read as [`FileText::Names`].
pub const MAX_NAMES_FILE_BYTES: u64 = 16 << 20;

/// Whether a write replaces a file's text or adds to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Truncate,
    Append,
}

/// What the text of a file on disk is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileText {
    /// Scripts on disk are not analysed, so the file is not read.
    Script,
    /// Words, which are seldom paths: `$(tail -1 app.log)`.
    Words,
    /// A list of paths, or a patch.
    Names,
}

/// The input or output of a command.
#[derive(Clone)]
pub enum Stream {
    Terminal,
    Pieces(Rc<Vec<Piece>>),
}

/// One stretch of a stream.
#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// Text from a secret file, in which one character stands for each secret value.
    Masked(String),
    File(PathBuf),
    Listing(Rc<Listing>),
    /// A listing of the environment, with the names of the variables that hold inherited secrets.
    Environment(Rc<[String]>),
    /// Some of another stream's lines: those that a query selects, or any of them.
    Lines(Stream, Option<Rc<Query>>),
}

impl Stream {
    /// Returns a stream that holds this text.
    pub fn text(text: String) -> Self {
        Stream::Pieces(Rc::new(vec![Piece::Text(text)]))
    }

    /// Returns a stream of which nothing is known.
    pub fn unknown() -> Self {
        Self::text(format!("{UNKNOWN}\n"))
    }

    /// Returns the pieces. What is typed at the terminal is not known.
    pub fn into_pieces(self) -> Vec<Piece> {
        match self {
            Stream::Terminal => vec![Piece::Text(format!("{UNKNOWN}\n"))],
            Stream::Pieces(pieces) => Rc::unwrap_or_clone(pieces),
        }
    }

    /// Returns the text that the command itself spells out.
    pub fn literal_text(&self) -> impl Iterator<Item = &str> {
        let pieces = if let Stream::Pieces(pieces) = self {
            pieces.as_slice()
        } else {
            &[]
        };
        pieces.iter().filter_map(|piece| {
            if let Piece::Text(text) = piece {
                Some(text.as_str())
            } else {
                None
            }
        })
    }
}

impl Shell<'_> {
    /// Runs `work`, and returns its result together with what it printed.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Stream)> {
        let (outer, silenced_at) = (self.stdout.replace(Vec::new()), self.silenced_at.take());
        let result = work(self);
        self.silenced_at = silenced_at;
        let captured = mem::replace(&mut self.stdout, outer).unwrap_or_default();
        Ok((result?, Stream::Pieces(Rc::new(captured))))
    }

    /// Adds a piece to the output, if that is captured.
    pub fn emit(&mut self, piece: Piece) {
        if let Some(captured) = &mut self.stdout {
            captured.push(piece);
        }
    }

    /// Emits one line of text.
    pub fn emit_line(&mut self, line: &str) {
        self.emit(Piece::Text(format!("{line}\n")));
    }

    /// Emits output of which nothing is known.
    pub fn emit_unknown(&mut self) {
        self.emit_line(&unknown());
    }

    /// Emits all of another stream.
    pub fn emit_stream(&mut self, stream: Stream) -> Result<()> {
        if let Some(captured) = &mut self.stdout {
            self.bytes
                .spend(stream.literal_text().map(str::len).sum())?;
            let pieces = stream.into_pieces();
            self.steps.spend(pieces.len())?;
            captured.extend(pieces);
        }
        Ok(())
    }

    /// Returns the content of the file that a word names, as the call has left it so far.
    pub fn file_stream(&self, state: &State, typed: &str) -> Stream {
        let path = state.path(typed);
        match typed {
            _ if is_stdin(typed) => self.stdin.clone(),
            "/dev/null" => Stream::text(String::new()),
            _ => self
                .written
                .get(&path.clean())
                .cloned()
                .unwrap_or_else(|| Stream::Pieces(Rc::new(vec![Piece::File(path)]))),
        }
    }

    /// Tells whether the stream holds an inherited secret from a listing of the environment.
    pub fn holds_environment(&mut self, stream: &Stream) -> Result<bool> {
        Ok(self.listed_environment
            && self
                .text_of(stream, FileText::Script)?
                .contains(LISTED_SECRET))
    }

    /// Works out the text of a stream, which may read files and walk folders.
    pub fn text_of(&mut self, stream: &Stream, wanted: FileText) -> Result<String> {
        let mut text = String::new();
        for piece in stream.clone().into_pieces() {
            let more = match piece {
                Piece::Text(text) => text,
                Piece::Masked(text) => word_from_masked(&text),
                // A secret's text must not reach an effect, and from there a message.
                Piece::File(path) if wanted == FileText::Script || self.is_secret(&path) => {
                    format!("{UNKNOWN}\n")
                }
                Piece::File(path) => self.file_text(&path, wanted),
                Piece::Environment(names) => {
                    names
                        .iter()
                        .map(|name| format!("{name}={LISTED_SECRET}\n"))
                        .collect::<String>()
                        + &format!("{UNKNOWN}\n")
                }
                Piece::Listing(listing) => self
                    .list(&listing)?
                    .iter()
                    .flat_map(|line| [line, "\n"])
                    .collect(),
                Piece::Lines(source, query) => {
                    let all = self.nested(|shell| shell.text_of(&source, wanted))?;
                    let lines = all.lines().filter(|line| {
                        query
                            .as_ref()
                            .is_none_or(|query| self.may_select(query, line))
                    });
                    lines.flat_map(|line| [line, "\n"]).collect()
                }
            };
            self.bytes.spend(more.len() + 1)?;
            text.push_str(&more.replace('\0', "\n"));
        }
        Ok(text)
    }

    /// Tells whether a search may print this line of its input.
    fn may_select(&self, query: &Query, line: &str) -> bool {
        let selects = |line: &str| query.selects(line.as_bytes()) != Some(false);
        match line.strip_suffix(LISTED_SECRET) {
            Some(start) => selects(&self.environment_line(start)),
            None => has_unknown(line) || selects(line),
        }
    }

    /// Attaches the text that is written to each effect from `first_effect` on.
    pub fn attach_text(
        &mut self,
        first_effect: usize,
        text: &Stream,
        mode: WriteMode,
    ) -> Result<()> {
        if first_effect == self.effects.len() {
            return Ok(());
        }
        let mut parts = Vec::new();
        for piece in text.clone().into_pieces() {
            self.steps.spend(1)?;
            match piece {
                Piece::Text(text) => {
                    self.bytes.spend(text.len())?;
                    parts.push(if has_unknown(&text) {
                        Part::Partial(decode(&text))
                    } else {
                        Part::Text(text)
                    });
                }
                Piece::File(path) => parts.push(Part::File(FilePath::new(path))),
                Piece::Masked(_) | Piece::Listing(_) | Piece::Environment(_) | Piece::Lines(..) => {
                    parts.push(Part::unknown())
                }
            }
        }
        let change = Rc::new(Change::Text {
            parts,
            appends: mode == WriteMode::Append,
        });
        for effect in &mut self.effects[first_effect..] {
            if let Effect::File(file) = effect {
                file.change = Some(Rc::clone(&change));
            }
        }
        Ok(())
    }

    /// Works out the text of the standard input.
    pub fn stdin_text(&mut self, wanted: FileText) -> Result<String> {
        self.text_of(&self.stdin.clone(), wanted)
    }
    fn file_text(&self, path: &Path, wanted: FileText) -> String {
        let limit = if wanted == FileText::Names {
            MAX_NAMES_FILE_BYTES
        } else {
            MAX_WORDS_FILE_BYTES
        };
        match self.disk.read(path, limit) {
            // A shell takes the bytes as they are, whatever their encoding.
            Ok(Some(bytes)) => word_from_bytes(&bytes).into_owned(),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => format!("{TOO_LARGE}\n"),
            // A file that an earlier command makes, a pipe or a device.
            Ok(None) | Err(_) => format!("{UNKNOWN}\n"),
        }
    }

    /// Returns the line of the real environment that starts with this `NAME=`, for a search to be
    /// tried on.
    fn environment_line(&self, start: &str) -> String {
        let value = self
            .inherited(start.trim_end_matches('='))
            .unwrap_or_default();
        format!("{start}{value}")
    }
}

/// Tells whether an operand stands for the standard input.
pub fn is_stdin(typed: &str) -> bool {
    matches!(typed, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}
