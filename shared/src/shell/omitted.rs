//! A glob or a listing leaves out most of the files that no rule applies to, since they cost time and decide nothing.
//! That holds only while their names are used as they are. A command that makes other names from them, such as
//! `cp docs/* .claude/` or `cat "${name%.pub}"`, is judged again with every file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::effect::Effect;

pub const MAX_ORDINARY_FILES: usize = 200;

#[derive(Default)]
pub struct OmittedFiles {
    /// Set for the second run.
    pub keeps_all: bool,
    /// Whether the command has cut or edited a name that came from a glob or a listing.
    pub names_edited: bool,
    /// For each list that was cut short, a file that was kept to stand for the others.
    samples: HashSet<PathBuf>,
}

impl OmittedFiles {
    /// Whether a list that has `count` ordinary files so far keeps one more.
    pub fn keeps(&mut self, count: usize, path: impl FnOnce() -> PathBuf) -> bool {
        if !self.keeps_all && count == MAX_ORDINARY_FILES {
            self.samples.insert(path());
        }
        self.keeps_all || count <= MAX_ORDINARY_FILES
    }

    pub fn could_matter(&self, effects: &[Effect], real: impl Fn(&Path) -> PathBuf) -> bool {
        if self.samples.is_empty() || self.names_edited {
            return !self.samples.is_empty();
        }
        let stems: HashSet<_> = self.samples.iter().map(|sample| stem(sample)).collect();
        effects.iter().any(|effect| match effect {
            Effect::File(file) => stems.contains(stem(&file.path)) && !self.samples.contains(&real(&file.path)),
            _ => false,
        })
    }
}

/// The file's name without its extensions.
fn stem(path: &Path) -> &[u8] {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.split(|byte| *byte == b'.').find(|part| !part.is_empty()).unwrap_or(name)
}
