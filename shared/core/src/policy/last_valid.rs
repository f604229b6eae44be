//! Keeps each policy file's last valid text, so that a typo neither lifts the rules nor stops all
//! work.

use std::io;
use std::path::Path;

use hookward_analysis::limits::POLICY_BYTES;

use super::{PolicyError, PolicyFile};
use crate::storage;
use crate::storage::dirs::Dirs;

const FORMAT_1_HEADER: &str = "# hookward last valid policy, format 1\n";
const HEADER: &str = "# hookward last valid policy, format 2\n";
/// Marks a complete copy. One that was cut short could still be valid TOML, with fewer rules.
const TRAILER: &str = "\n# end of the copy\n";

/// Returns the policy in force for this file, or `None` if there is no file. If the file is
/// invalid, that is its last valid version, and a warning comes with it.
pub fn load(dirs: &Dirs, path: &Path) -> Result<Option<(PolicyFile, Option<String>)>, PolicyError> {
    let Some(text) = PolicyFile::read(path).transpose() else {
        return Ok(None);
    };
    let copy = dirs
        .state_dir()
        .join("last-valid")
        .join(storage::name_for(path));
    match text.and_then(|text| Ok((PolicyFile::parse(path, &text)?, text))) {
        Ok((file, text)) => {
            // Without the copy a later typo blocks calls, which is safe; so failing here is not
            // fatal.
            let _ = storage::write_if_changed(&copy, [HEADER, &text, TRAILER].concat().as_bytes());
            Ok(Some((file, None)))
        }
        Err(error) => match read_copy(&copy) {
            Ok(file) => Ok(Some((
                file,
                Some(format!("{error}. Its last valid version stays in force.")),
            ))),
            Err(_) => Err(error),
        },
    }
}

fn read_copy(copy: &Path) -> io::Result<PolicyFile> {
    let kept = storage::read_text(copy, 4 * POLICY_BYTES)?;
    let text = kept
        .strip_prefix(HEADER)
        .and_then(|rest| rest.strip_suffix(TRAILER))
        .or(kept.strip_prefix(FORMAT_1_HEADER));
    match text.map(|text| PolicyFile::parse(copy, text)) {
        Some(Ok(file)) => Ok(file),
        _ => Err(io::Error::other("it is damaged")),
    }
}

/// Checks that a kept copy can be read, and changes nothing.
pub fn check(copy: &Path) -> io::Result<()> {
    read_copy(copy)
        .map(drop)
        .map_err(|error| storage::unusable(copy, error))
}
