//! Parses Codex's `apply_patch` format.

mod apply;

use std::path::{Path, PathBuf};

pub use apply::apply;
use path_clean::PathClean;

use crate::effect::change::Change;
use crate::effect::{Access, Effect};
use crate::word::encoding::unknown;

/// What the first character of a line in a chunk says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Context,
    Removed,
    Added,
}

/// One stretch of changed lines, with their context.
#[derive(Debug, Default)]
pub struct Chunk {
    anchor: Option<String>,
    lines: Vec<(Mark, String)>,
    position: Position,
}

/// Where in the file a chunk may match.
#[derive(Clone, Copy, Debug, Default)]
enum Position {
    #[default]
    Anywhere,
    EndOfFile,
}

impl Chunk {
    /// Returns the lines whose mark is `wanted`.
    pub fn marked(&self, wanted: Mark) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter(move |(mark, _)| *mark == wanted)
            .map(|(_, line)| line.as_str())
    }
}

enum Section {
    Add(PathBuf, String),
    Delete(PathBuf),
    Update {
        from: PathBuf,
        to: Option<PathBuf>,
        chunks: Vec<Chunk>,
    },
}

/// Returns an effect for every file that a section or a move names. Codex checks the patch
/// only after the hook has run, so this reads whatever it can and rejects nothing.
pub fn effects(patch: &str, cwd: &Path) -> Vec<Effect> {
    let mut sections = Vec::new();
    for line in patch.lines() {
        // A header may be indented, except inside an update, where such a line is context.
        let updating = matches!(sections.last(), Some(Section::Update { .. }));
        let trimmed = if updating {
            line.trim_end()
        } else {
            line.trim()
        };
        let header = trimmed
            .strip_prefix("*** ")
            .map(|header| header.split_once(": ").unwrap_or((header, "")));
        match header {
            Some((header, name)) => read_header(header, cwd.join(name).clean(), &mut sections),
            None => read_body(line, cwd, &mut sections),
        }
    }
    sections.into_iter().flat_map(Section::effects).collect()
}

/// Reads a line that starts with `***`.
fn read_header(header: &str, path: PathBuf, sections: &mut Vec<Section>) {
    match (header, sections.last_mut()) {
        ("Move to", Some(Section::Update { to: to @ None, .. })) => *to = Some(path),
        ("Add File" | "Move to", _) => sections.push(Section::Add(path, String::new())),
        ("Delete File", _) => sections.push(Section::Delete(path)),
        ("Update File", _) => sections.push(Section::Update {
            from: path,
            to: None,
            chunks: Vec::new(),
        }),
        ("End of File", Some(Section::Update { chunks, .. })) => {
            if let Some(chunk) = chunks.last_mut() {
                chunk.position = Position::EndOfFile;
            }
        }
        _ => {}
    }
}

/// Reads any other line. Text that is added outside a section goes to a file of unknown name.
fn read_body(line: &str, cwd: &Path, sections: &mut Vec<Section>) {
    match (sections.last_mut(), line.strip_prefix('+')) {
        (Some(Section::Update { chunks, .. }), _) => read_chunk_line(line, chunks),
        (Some(Section::Add(_, text)), Some(added)) => text.extend([added, "\n"]),
        (_, Some(added)) => sections.push(Section::Add(cwd.join(unknown()), format!("{added}\n"))),
        (_, None) => {}
    }
}

fn read_chunk_line(line: &str, chunks: &mut Vec<Chunk>) {
    if let Some(anchor) = line.strip_prefix("@@") {
        let anchor = anchor
            .strip_prefix(' ')
            .filter(|anchor| !anchor.trim().is_empty())
            .map(str::to_owned);
        return chunks.push(Chunk {
            anchor,
            ..Chunk::default()
        });
    }
    let mark = match line.bytes().next() {
        None | Some(b' ') => Mark::Context,
        Some(b'-') => Mark::Removed,
        Some(b'+') => Mark::Added,
        Some(_) => return,
    };
    match chunks.last_mut() {
        Some(chunk) => chunk
            .lines
            .push((mark, line.get(1..).unwrap_or_default().to_owned())),
        None if line.is_empty() => {}
        None => chunks.push(Chunk {
            lines: vec![(mark, line[1..].to_owned())],
            ..Chunk::default()
        }),
    }
}

impl Section {
    fn effects(self) -> Vec<Effect> {
        match self {
            Section::Add(path, text) => vec![Effect::writing(path, Change::whole(&text))],
            Section::Delete(path) => vec![Effect::file(Access::Delete, path)],
            Section::Update { from, to, chunks } => {
                let mut effects = vec![Effect::file(Access::Read, from.clone())];
                if to.is_some() {
                    effects.push(Effect::file(Access::Delete, from.clone()));
                }
                effects.push(Effect::writing(
                    to.unwrap_or_else(|| from.clone()),
                    Change::Patch { from, chunks },
                ));
                effects
            }
        }
    }
}
