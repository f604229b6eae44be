//! Redacts the file in which a host saves an output that is too long to show.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use hookward_analysis::disk::LastLink;
use hookward_analysis::limits::{Error, ErrorKind, Result, SAVED_OUTPUT_BYTES};
use hookward_support::text;
use hookward_sys::fs::FileStatus;

use super::inspector::record_findings;
use crate::policy::context::Context;
use crate::storage;

/// The form in which a file's content is scanned.
enum Reading {
    Bytes,
    Decoded,
}

/// Redacts the file in place, and returns a description of each secret that it held.
pub fn redact(context: &Context, detector: &Detector, file: &Path) -> Result<BTreeSet<String>> {
    rewrite(context, detector, file).map_err(|error| Error {
        kind: ErrorKind::Disk,
        rule: "saved-output",
        cause: format!(
            "the saved output {} cannot be redacted: {error}",
            context.display(file)
        ),
        instead: "Delete that file, and run the command so that it prints less.",
    })
}

fn rewrite(context: &Context, detector: &Detector, file: &Path) -> io::Result<BTreeSet<String>> {
    let mut secrets = BTreeSet::new();
    let Some(metadata) = storage::if_present(file.symlink_metadata())? else {
        return Ok(secrets);
    };
    // The path comes from the input. Rewriting what a link leads to, or a secret file, would
    // destroy its values.
    let Context { policy, disk, .. } = context;
    if metadata.is_symlink() || policy.names_secret(&disk.resolve(file, LastLink::Follow)) {
        return Err(io::Error::other(
            "it is a link or a secret file, which the host never saves to",
        ));
    }
    let mut bytes = storage::read(file, SAVED_OUTPUT_BYTES)?;
    // Text in UTF-16 is scanned as text, and then saved as UTF-8. Decoding would alter a file with
    // invalid bytes, so that one is scanned as it is first.
    let order = if text::decode(&bytes).is_lossy {
        [Reading::Bytes, Reading::Decoded]
    } else {
        [Reading::Decoded, Reading::Bytes]
    };
    for reading in order {
        let scanned = match (reading, text::decode(&bytes).text) {
            (Reading::Bytes, _) => Cow::Borrowed(&bytes[..]),
            (Reading::Decoded, Cow::Owned(decoded)) => Cow::Owned(decoded.into_bytes()),
            (Reading::Decoded, Cow::Borrowed(_)) => continue,
        };
        let found = detector.find(&scanned);
        if record_findings(&mut secrets, &found) {
            bytes = redact::replaced(&scanned, &found);
        }
    }
    if !secrets.is_empty() {
        storage::write_atomic(file, &bytes, metadata.permission_bits())?;
    }
    Ok(secrets)
}
