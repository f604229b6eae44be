//! What each path in the repository is for. Paths are relative to its top, with `/`.

use hookward_analysis::content::hidden::is_invisible;
use hookward_support::digest::sha256_hex;

pub const SHARED: &str = "memories";
pub const INDEX: &str = "MEMORY.md";
/// Where a link, a folder or an oversized file is put when it is quarantined. Never committed.
pub const UNREAD: &str = "quarantine/.unread";
pub const NOTE_BYTES: u64 = 256 << 10;
/// For an index, a report or a quarantine entry.
pub const FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Note,
    Index,
    Quarantined,
    Report,
    SignerProfile,
    /// In a folder of notes, and no note.
    Stray,
    /// Kept in the history, and never written to the disk.
    Foreign,
}

pub fn is_plain_name(name: &str) -> bool {
    let is_odd = |c: char| {
        c.is_control() || is_invisible(c) || matches!(c, '/' | '\\' | char::REPLACEMENT_CHARACTER)
    };
    (1..=200).contains(&name.len()) && !name.starts_with('.') && !name.contains(is_odd)
}

pub fn is_markdown(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("md"))
}

pub fn class(path: &str) -> Class {
    let in_notes = |name: &str| match name {
        INDEX => Class::Index,
        ".gitkeep" => Class::Foreign,
        _ if is_plain_name(name) && is_markdown(name) && !name.eq_ignore_ascii_case(INDEX) => {
            Class::Note
        }
        _ => Class::Stray,
    };
    let is_page = |name| is_plain_name(name) && is_markdown(name);
    match path.split('/').collect::<Vec<_>>()[..] {
        [SHARED, name] => in_notes(name),
        ["projects", project, name] if is_plain_name(project) => in_notes(name),
        ["projects", ".gitkeep"] => Class::Foreign,
        [SHARED | "projects", ..] | ["quarantine" | "audit" | "signers"] => Class::Stray,
        ["quarantine", name] if is_page(name) => Class::Quarantined,
        ["quarantine", project, name]
            if is_plain_name(project) && !is_page(project) && is_page(name) =>
        {
            Class::Quarantined
        }
        ["audit", name]
            if is_page(name)
                && name
                    .trim_start_matches("semantic-")
                    .starts_with(|c: char| c.is_ascii_digit()) =>
        {
            Class::Report
        }
        ["README.md"] => Class::Report,
        ["signers", name] if is_plain_name(name) && name.ends_with(".json") => Class::SignerProfile,
        _ => Class::Foreign,
    }
}

/// The folder and the file's name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn index_of(folder: &str) -> String {
    format!("{folder}/{INDEX}")
}

/// Where a file goes in quarantine. A name that is unfit for it gives way to one that is.
pub fn in_quarantine(path: &str) -> String {
    let (folder, name) = split(path);
    let project = folder
        .strip_prefix("projects/")
        .filter(|id| is_plain_name(id) && !is_markdown(id));
    let folder = project.map_or_else(
        || "quarantine".to_owned(),
        |project| format!("quarantine/{project}"),
    );
    if is_plain_name(name) && is_markdown(name) && name.len() < 180 {
        return format!("{folder}/{name}");
    }
    let letters: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(40)
        .collect();
    format!(
        "{folder}/file_{letters}_{}.md",
        &sha256_hex(path.as_bytes())[..8]
    )
}

/// The folder of notes that a quarantine entry came from.
pub fn home_of(entry: &str) -> String {
    split(entry)
        .0
        .strip_prefix("quarantine/")
        .map_or_else(|| SHARED.to_owned(), |id| format!("projects/{id}"))
}

/// A second name beside `path`, the same on every machine for the same content.
pub fn sibling(path: &str, label: &str, content: &[u8]) -> String {
    let (folder, name) = split(path);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, "txt"));
    let name = format!(
        "{}_{label}_{}.{ending}",
        &stem[..stem.floor_char_boundary(150)],
        &sha256_hex(content)[..8]
    );
    if folder.is_empty() {
        name
    } else {
        format!("{folder}/{name}")
    }
}
