//! The checks that need no policy: secrets, conflict markers and invalid memories in the changed files.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::Path;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_policy::Class;
use hookward_support::digest::sha256_hex;
use hookward_support::text;

use super::Objection;
use super::changes::Work;
use crate::notes::locations::{Kind, Locations};
use crate::notes::structure;
use crate::policy::context::Context;
use crate::storage;

/// Any one finding holds the teammate. The rest of a file's findings are named once these are mended.
const MAX_NAMED_IN_FILE: usize = 5;
/// Git calls a file binary if there is a NUL among this many of its first bytes.
const BINARY_PROBE_BYTES: u64 = 8000;

#[derive(Default)]
pub struct Report {
    pub objections: Vec<Objection>,
    /// Each file that could not be checked, with the cause.
    pub unchecked: Vec<String>,
}

pub fn run(context: &Context, detector: &Detector, work: &Work) -> Report {
    let locations = Locations::new(context);
    let mut report = Report::default();
    for file in &work.files {
        let kind = locations.kind(file);
        if kind == Kind::Ordinary
            && !file.starts_with(&work.root)
            && !file.starts_with(context.project.main_root())
        {
            continue;
        }
        match read_if_text(file) {
            Ok(Some(text)) => report
                .objections
                .extend(check_text(context, detector, work, file, kind, &text)),
            Ok(None) => {}
            Err(error) => report
                .unchecked
                .push(format!("{} ({error})", context.display(file))),
        }
    }
    report
}

/// `None` for a file that is gone, is binary or is not a regular file.
fn read_if_text(file: &Path) -> io::Result<Option<String>> {
    if !storage::if_present(file.metadata())?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    let mut start = Vec::new();
    storage::open_regular(file)?
        .0
        .take(BINARY_PROBE_BYTES)
        .read_to_end(&mut start)?;
    if text::decode(&start).text.contains('\0') {
        return Ok(None);
    }
    Ok(Some(
        text::decode(&storage::read(file, JUDGED_FILE_BYTES)?)
            .text
            .into_owned(),
    ))
}

fn check_text(
    context: &Context,
    detector: &Detector,
    work: &Work,
    file: &Path,
    kind: Kind,
    text: &str,
) -> Vec<Objection> {
    let mut objections = Vec::new();
    let mut object = |rule, identity: &[u8], line: usize, what: String| {
        // Too short to test a guess at a secret against.
        let fingerprint = Some(format!(
            "{rule} {} {}",
            file.display(),
            &sha256_hex(identity)[..4]
        ));
        let summary = format!("{}:{line} has {what}", context.display(file));
        objections.push(Objection {
            rule,
            fingerprint,
            summary,
            detail: String::new(),
        });
    };
    let bytes = text.as_bytes();
    let secrets: Vec<_> = detector
        .find(bytes)
        .into_iter()
        .filter(|finding| finding.counts_in(file))
        .collect();
    let conflicts = conflicts_in(text);
    let earlier = if secrets.is_empty() && conflicts.is_empty() {
        Vec::new()
    } else {
        work.earlier_text(file)
    };
    let earlier = text::decode(&earlier).text;

    if !secrets.is_empty() && (kind > Kind::Ordinary || !may_hold_secrets(context, file)) {
        let old = earlier.as_bytes();
        let known: HashSet<_> = detector
            .find(old)
            .iter()
            .map(|finding| finding.identity(old))
            .collect();
        let new = secrets
            .into_iter()
            .filter(|finding| !known.contains(&finding.identity(bytes)));
        for finding in new.take(MAX_NAMED_IN_FILE) {
            let line = memchr::memchr_iter(b'\n', &bytes[..finding.span.start]).count() + 1;
            object("secret", &finding.identity(bytes), line, finding.what);
        }
    }
    for conflict in new_conflicts(conflicts, &earlier)
        .into_iter()
        .take(MAX_NAMED_IN_FILE)
    {
        object(
            "conflict-markers",
            conflict.text.as_bytes(),
            conflict.line,
            "conflict markers".into(),
        );
    }
    if matches!(kind, Kind::Note | Kind::SyncedNote) {
        for problem in structure::check("", text)
            .into_iter()
            .filter(structure::Problem::is_error)
        {
            let what = format!("an invalid memory: {}", problem.message);
            object("memory-structure", problem.message.as_bytes(), 1, what);
        }
    }
    objections
}

fn may_hold_secrets(context: &Context, file: &Path) -> bool {
    let real = context.disk.real(file, true);
    let is_secret_file = context
        .policy
        .protection(&context.disk, &real, Class::Secret, false)
        .is_some();
    (is_secret_file && !context.disk.may_be_tracked(&real)) || context.policy.is_excepted(&real)
}

struct Conflict {
    line: usize,
    /// Without line endings, which a checkout may have changed.
    text: String,
}

fn conflicts_in(text: &str) -> Vec<Conflict> {
    let is_marker = |line: &str, marker: &str| {
        line.strip_prefix(marker).is_some_and(|rest| {
            rest.bytes()
                .next()
                .is_none_or(|byte| byte.is_ascii_whitespace())
        })
    };
    let mut conflicts = Vec::new();
    let mut open = None;
    for (index, line) in text.lines().enumerate() {
        if is_marker(line, ">>>>>>>") {
            conflicts.extend(open.take());
        } else if open.is_none() && is_marker(line, "<<<<<<<") {
            open = Some(Conflict {
                line: index + 1,
                text: String::new(),
            });
        }
        if let Some(conflict) = &mut open {
            conflict.text.push_str(line);
        }
    }
    conflicts
}

/// Each conflict of the earlier text excuses one that is the same.
fn new_conflicts(mut conflicts: Vec<Conflict>, earlier: &str) -> Vec<Conflict> {
    let mut old: HashMap<String, usize> = HashMap::new();
    for conflict in conflicts_in(earlier) {
        *old.entry(conflict.text).or_default() += 1;
    }
    conflicts.retain(|conflict| match old.get_mut(&conflict.text) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    });
    conflicts
}
