//! The checks that need no policy: secrets, conflict markers and invalid memories in the changed files.

use std::collections::HashSet;
use std::path::Path;

use hookward_policy::Class;

use super::Objection;
use super::changes::Work;
use crate::content::detect::Detector;
use crate::context::Context;
use crate::digest::sha256_hex;
use crate::limits::JUDGED_FILE_BYTES;
use crate::memory::locations::{Kind, Locations};
use crate::memory::structure;
use crate::storage;

pub fn run(context: &Context, detector: &Detector, work: &Work) -> Vec<Objection> {
    let locations = Locations::new(context);
    let mut objections = Vec::new();
    for file in &work.files {
        let Ok(text) = storage::read(file, JUDGED_FILE_BYTES) else { continue };
        let kind = locations.kind(file);
        let is_scratch =
            kind == Kind::Ordinary && !file.starts_with(&work.root) && !file.starts_with(context.project.main_root());
        if is_scratch || text.contains(&0) {
            continue;
        }
        let mut object = |rule, identity: &[u8], line: usize, what: String| {
            // Too short to test a guess at a secret against.
            let fingerprint = Some(format!("{rule} {} {}", file.display(), &sha256_hex(identity)[..4]));
            let summary = format!("{}:{line} has {what}", context.shown(file));
            objections.push(Objection { rule, fingerprint, summary, detail: String::new() });
        };
        let line_of = |offset: usize| memchr::memchr_iter(b'\n', &text[..offset]).count() + 1;
        let secrets: Vec<_> = detector.find(&text).into_iter().filter(|finding| finding.counts_in(file)).collect();
        let conflict = conflict_in(&text);
        let earlier =
            (!secrets.is_empty() || conflict.is_some()).then(|| work.earlier_text(file)).flatten().unwrap_or_default();
        if !secrets.is_empty() && (kind > Kind::Ordinary || !may_hold_secrets(context, file)) {
            let known: HashSet<_> = detector.find(&earlier).iter().map(|finding| finding.identity(&earlier)).collect();
            for finding in secrets.into_iter().filter(|finding| !known.contains(&finding.identity(&text))).take(5) {
                object("secret", &finding.identity(&text), line_of(finding.span.start), finding.what);
            }
        }
        if let Some((line, marked)) =
            conflict.filter(|(_, marked)| conflict_in(&earlier).is_none_or(|(_, old)| old != *marked))
        {
            object("conflict-markers", &marked, line, "conflict markers".into());
        }
        let problems = if matches!(kind, Kind::Note | Kind::SyncedNote) {
            structure::check("", &String::from_utf8_lossy(&text))
        } else {
            Vec::new()
        };
        for problem in problems.into_iter().filter(structure::Problem::is_error) {
            object(
                "memory-structure",
                problem.message.as_bytes(),
                1,
                format!("an invalid memory: {}", problem.message),
            );
        }
    }
    objections
}

fn may_hold_secrets(context: &Context, file: &Path) -> bool {
    let real = context.disk.real(file, true);
    let is_secret_file = context.policy.protection(&context.disk, &real, Class::Secret, false).is_some();
    (is_secret_file && !context.disk.is_tracked(&real)) || context.policy.is_excepted(&real)
}

/// The first conflict's line and text.
fn conflict_in(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let is_marker = |line: &[u8], marker: &[u8]| {
        line.strip_prefix(marker).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    };
    let lines: Vec<_> = text.split(|byte| *byte == b'\n').collect();
    let start = lines.iter().position(|line| is_marker(line, b"<<<<<<<"))?;
    let length = lines[start..].iter().position(|line| is_marker(line, b">>>>>>>"))?;
    Some((start + 1, lines[start..start + length].concat()))
}
