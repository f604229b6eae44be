//! The checks that need no policy: secrets, conflict markers and invalid notes in changed files.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::disk::LastLink;
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_policy::Class;
use hookward_support::digest::sha256_hex;
use hookward_support::text;

use super::work::Work;
use super::{Objection, conflicts};
use crate::notes::locations::{Kind, Locations};
use crate::notes::structure;
use crate::policy::Location;
use crate::policy::context::Context;
use crate::storage;

/// Any one finding holds the teammate. The rest of a file's findings are named once these are mended.
const MAX_NAMED_IN_FILE: usize = 5;
/// Git calls a file binary if there is a NUL among this many of its first bytes.
const BINARY_PROBE_BYTES: u64 = 8000;
/// A fingerprint keeps so few digits of a hash that no guess at a secret can be tested against it.
const FINGERPRINT_DIGITS: usize = 4;

/// What the checks found.
#[derive(Default)]
pub struct Report {
    pub objections: Vec<Objection>,
    /// Each file that could not be checked, with the cause.
    pub unchecked: Vec<String>,
}

/// Checks each changed file that is in the project or steers an agent.
pub fn run(context: &Context, detector: &Detector, work: &Work) -> Report {
    let locations = Locations::new(context);
    let mut report = Report::default();
    for path in &work.files {
        let kind = locations.kind(path);
        let is_in_project =
            path.starts_with(&work.root) || path.starts_with(context.project.main_root());
        if kind == Kind::Ordinary && !is_in_project {
            continue;
        }
        match read_if_text(path) {
            Ok(Some(text)) => {
                let file = ChangedFile {
                    context,
                    path,
                    kind,
                    text,
                };
                report.objections.extend(file.objections(detector, work));
            }
            Ok(None) => {}
            Err(error) => report
                .unchecked
                .push(format!("{} ({error})", context.display(path))),
        }
    }
    report
}

/// Returns `None` for a file that is gone, is binary or is not a regular file.
fn read_if_text(path: &Path) -> io::Result<Option<String>> {
    if !storage::if_present(path.metadata())?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    let (file, _) = storage::open_regular(path)?;
    let mut start = Vec::new();
    file.take(BINARY_PROBE_BYTES).read_to_end(&mut start)?;
    if text::decode(&start).text.contains('\0') {
        return Ok(None);
    }
    let bytes = storage::read(path, JUDGED_FILE_BYTES)?;
    Ok(Some(text::decode(&bytes).text.into_owned()))
}

struct ChangedFile<'a> {
    context: &'a Context,
    path: &'a Path,
    kind: Kind,
    text: String,
}

impl ChangedFile<'_> {
    fn objections(&self, detector: &Detector, work: &Work) -> Vec<Objection> {
        let mut secrets = detector.find(self.text.as_bytes());
        secrets.retain(|finding| finding.is_actionable_in(self.path));
        if !secrets.is_empty() && self.may_hold_secrets() {
            secrets.clear();
        }
        let conflicts = conflicts::find(&self.text);
        let mut objections = Vec::new();
        // Git is started only when there is something that the earlier text could excuse.
        if !secrets.is_empty() || !conflicts.is_empty() {
            let earlier = work.earlier_content(self.path);
            let earlier = text::decode(&earlier).text;
            objections.extend(self.added_secrets(secrets, detector, earlier.as_bytes()));
            let added = conflicts::added_since(conflicts, &earlier);
            objections.extend(added.iter().take(MAX_NAMED_IN_FILE).map(|conflict| {
                let identity = conflict.text.as_bytes();
                self.objection(
                    "conflict-markers",
                    identity,
                    conflict.line,
                    "conflict markers",
                )
            }));
        }
        objections.extend(self.invalid_note());
        objections
    }

    /// Tells whether this is a secret file that git does not track, or one that the policy excepts.
    fn may_hold_secrets(&self) -> bool {
        if self.kind != Kind::Ordinary {
            return false;
        }
        let Context { policy, disk, .. } = self.context;
        let real = disk.resolve(self.path, LastLink::Follow);
        let is_secret_file = policy
            .protection(disk, &real, Class::Secret, Location::OnDisk)
            .is_some_and(|protection| !protection.is_by_content());
        (is_secret_file && !disk.may_be_tracked(&real)) || policy.is_excepted(&real)
    }

    fn added_secrets(
        &self,
        mut secrets: Vec<Finding>,
        detector: &Detector,
        earlier: &[u8],
    ) -> Vec<Objection> {
        let text = self.text.as_bytes();
        let old: HashSet<_> = detector
            .find(earlier)
            .iter()
            .map(|finding| finding.identity(earlier))
            .collect();
        secrets.retain(|finding| !old.contains(&finding.identity(text)));
        let to_objection = |finding: &Finding| {
            let line = memchr::memchr_iter(b'\n', &text[..finding.span.start]).count() + 1;
            self.objection("secret", &finding.identity(text), line, &finding.what)
        };
        secrets
            .iter()
            .take(MAX_NAMED_IN_FILE)
            .map(to_objection)
            .collect()
    }

    fn invalid_note(&self) -> Vec<Objection> {
        if !matches!(self.kind, Kind::Note | Kind::SyncedNote) {
            return Vec::new();
        }
        structure::check("", &self.text)
            .iter()
            .filter(|problem| problem.is_error())
            .map(|problem| {
                let what = format!("an invalid memory: {}", problem.message);
                self.objection("memory-structure", problem.message.as_bytes(), 1, &what)
            })
            .collect()
    }

    /// `identity` tells this finding from the file's others, wherever its line moves.
    fn objection(&self, rule: &'static str, identity: &[u8], line: usize, what: &str) -> Objection {
        let hash = &sha256_hex(identity)[..FINGERPRINT_DIGITS];
        Objection {
            rule,
            fingerprint: Some(format!("{rule} {} {hash}", self.path.display())),
            summary: format!("{}:{line} has {what}", self.context.display(self.path)),
            detail: String::new(),
        }
    }
}
