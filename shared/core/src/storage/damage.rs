//! Describes stored files that cannot be used, and sets them aside.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hookward_support::text::{printable_path, shell_quoted};

/// The extension that a damaged file is kept under, followed by a number if that name is taken.
const DAMAGED: &str = "damaged";

/// A stored file that cannot be used.
#[derive(Debug)]
pub struct FileProblem {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: String,
    /// A shell command that mends it and keeps the damaged file.
    pub repair: String,
}

/// Tells whether the error means that a later release wrote the file. Such a file is sound, and is
/// never replaced.
pub fn is_newer_format(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Unsupported
}

/// Tells whether the path lies in one of the folders that `hookward repair` looks after.
fn is_own_file(path: &Path) -> bool {
    path.ancestors().any(|folder| {
        folder.ends_with(".local/state/hookward") || folder.ends_with(".local/share/hookward")
    })
}

/// Adds the file's name and its repair to an error from reading it.
pub fn unusable(path: &Path, error: io::Error) -> io::Error {
    let printable = printable_path(path);
    let repair = if is_newer_format(&error) {
        "upgrade this one".to_owned()
    } else if is_own_file(path) {
        "run `hookward repair`".to_owned()
    } else {
        format!(
            "restore it, or set it aside with `{}`",
            set_aside_command(path)
        )
    };
    io::Error::new(error.kind(), format!("{printable}: {error}; {repair}"))
}

/// Adds the file's name and a remedy to an error from writing it.
pub fn unwritable(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!(
            "{}: {error}; {}",
            printable_path(path),
            write_remedy(&error)
        ),
    )
}

/// Returns what the person can do when one of Hookward's own files cannot be written.
pub fn write_remedy(error: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match error.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "free some space on that disk",
        ReadOnlyFilesystem => {
            "mount that disk for writing, or, in a confined command, run `hookward` with nothing piped or chained to it"
        }
        _ => "run `hookward repair`",
    }
}

/// Returns the first unused path of the form `NAME.damaged` or `NAME.damaged-N`.
fn unused_name(path: &Path) -> PathBuf {
    let mut kept = path.with_added_extension(DAMAGED);
    let mut number = 1;
    while kept.symlink_metadata().is_ok() {
        number += 1;
        kept = path.with_added_extension(format!("{DAMAGED}-{number}"));
    }
    kept
}

/// Returns the shell command that does what [`set_aside`] does.
pub fn set_aside_command(path: &Path) -> String {
    format!(
        "mv {} {}",
        shell_quoted(&printable_path(path)),
        shell_quoted(&printable_path(&unused_name(path)))
    )
}

/// Renames a damaged file, or whatever is in its place, so that a new one can be made. Returns
/// where it is kept.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let kept = unused_name(path);
    fs::rename(path, &kept).map_err(|error| unwritable(path, error))?;
    Ok(kept)
}

/// Tells whether the file has a name that [`set_aside`] gives.
pub fn is_set_aside(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.as_encoded_bytes().starts_with(DAMAGED.as_bytes()))
}
