//! What could not be made a known value, and how the person learns of it.

use std::fmt;

use hookward_support::digest::sha256_hex;

use super::cache;
use super::files::{MAX_ENTRIES, MAX_FILES};
use crate::decision::Warning;
use crate::policy::context::Context;

const MAX_GAPS_IN_WARNING: usize = 3;

/// Paths are as a message shows them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    NotText { file: String },
    TooLarge { file: String },
    Unreadable { file: String, cause: String },
    TooManyValues { file: String },
    TooManyFiles,
    TooManyEntries,
    UnreadableFolder { folder: String },
    Pipe { file: String },
    Data { place: String },
}

impl Gap {
    /// Whether the person should mend it. The others are part of a healthy project, such as a database's own folder.
    pub fn needs_action(&self) -> bool {
        !matches!(
            self,
            Gap::UnreadableFolder { .. } | Gap::Pipe { .. } | Gap::Data { .. }
        )
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Gap::NotText { file } => write!(
                f,
                "{file} is not UTF-8 text, so its values are recognised only as far as they can be read. Save it as UTF-8"
            ),
            Gap::TooLarge { file } => write!(
                f,
                "{file} is past the limit for settings (4 MiB a file, 16 MiB in all), so its values are not \
                 recognised. Move the bulky ones to files of their own"
            ),
            Gap::Unreadable { file, cause } => write!(
                f,
                "{file} cannot be read, so its values are not recognised: {cause}. Make it readable for your user"
            ),
            Gap::TooManyValues { file } => write!(
                f,
                "there are too many secret values, so some in {file} are not recognised. Remove those that are out of use"
            ),
            Gap::TooManyFiles => write!(
                f,
                "the project has more than {MAX_FILES} secret files of one kind, so the values of the deepest are not \
                 recognised. Move those that are out of use elsewhere"
            ),
            Gap::TooManyEntries => write!(
                f,
                "the project has more than {MAX_ENTRIES} files and folders, so the deepest were not searched for \
                 secret files. Move bulk data out of it, or keep secret files near its top"
            ),
            Gap::UnreadableFolder { folder } => write!(
                f,
                "the folder {folder} cannot be listed, so the values of secret files in it are not recognised. If it \
                 has any, make it readable for your user"
            ),
            Gap::Pipe { file } => write!(
                f,
                "{file} is a pipe, which Hookward does not open, so its values are not recognised. `hookward run` \
                 scrubs the values that it hands to a program"
            ),
            Gap::Data { place } => write!(
                f,
                "{place} holds too much data to read on each call. The rules for paths still guard it, but not all \
                 its values are recognised elsewhere. Keep passwords and keys in a dotenv file"
            ),
        }
    }
}

/// A warning about the gaps that the person has not been told of in this project.
pub fn warning(context: &Context, gaps: &[Gap]) -> Option<Warning> {
    if gaps.is_empty() {
        return None;
    }
    let file = cache::file(context, &context.project.root, "warned");
    let told: Vec<String> = cache::load(&file).unwrap_or_default();
    let digests: Vec<String> = gaps
        .iter()
        .map(|gap| sha256_hex(gap.to_string().as_bytes())[..16].to_owned())
        .collect();
    let is_new = |(_, digest): &(&Gap, &String)| told.binary_search(digest).is_err();
    let new: Vec<String> = gaps
        .iter()
        .zip(&digests)
        .filter(is_new)
        .map(|(gap, _)| gap.to_string())
        .collect();
    if new.is_empty() {
        return None;
    }
    let mut all = [told, digests].concat();
    all.sort();
    all.dedup();
    cache::store(&file, &all);
    let mut text = new[..new.len().min(MAX_GAPS_IN_WARNING)].join(". Also, ");
    text += ". This is said once; `hookward check` lists all that is left out.";
    Some(Warning::for_person("values-left-out", text))
}
