//! The checks on one file: the same for `check`, the pre-commit hook, sync and a session's start.

use std::path::Path;

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::{hidden, injection, redact};
use hookward_core::notes::layout::{Class, NOTE_BYTES};
use hookward_core::notes::note::Note;
use hookward_core::notes::personal::Owner;
use hookward_core::notes::structure::Severity;
use hookward_core::notes::{layout, structure};
use hookward_core::policy::context::Context;
use hookward_core::sources;
use hookward_support::text::{printable, shortened};
use hookward_support::{glob, text};
use serde::Serialize;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Structure,
    Secret,
    Format,
    Injection,
    Advice,
}

impl Kind {
    pub fn blocks(self) -> bool {
        self <= Kind::Format
    }

    /// The verdict, the mark before a remark, and the exit code.
    pub fn signs(self) -> (&'static str, char, u8) {
        match self {
            Kind::Structure => ("FAIL-STRUCT", 'E', 1),
            Kind::Secret => ("SECRET-DETECTED", '!', 1),
            Kind::Format => ("FAIL-FORMAT", 'E', 2),
            Kind::Injection => ("FLAGGED", '?', 3),
            Kind::Advice => ("WARN-SEMANTIC", 'W', 3),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub kind: Kind,
    /// Quotes nothing from the file.
    pub message: String,
}

impl Remark {
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }
}

/// Why a blob of git's has no bytes to check.
pub const UNREADABLE: &str = "it is a link, a submodule, or too large";
const MAX_OF_A_KIND: usize = 10;

pub struct Checker {
    detector: Detector,
    allowed: Vec<String>,
    pub owner: Owner,
}

impl Checker {
    pub fn new(context: &Context, root: &Path) -> Self {
        Self {
            detector: Detector::new(sources::gather(context, &context.project.start)),
            allowed: context.policy.memory.allow.clone(),
            owner: Owner::load(context, root),
        }
    }

    /// Secrets and personal data, in order and apart from each other.
    fn leaks(&self, class: Class, bytes: &[u8]) -> Vec<Finding> {
        let mut found = self.detector.find(bytes);
        found.retain(|finding| {
            let text = text::decode(&bytes[finding.span.clone()]).text;
            finding.counts()
                && !self
                    .allowed
                    .iter()
                    .any(|pattern| glob::matches(pattern, &text))
        });
        if !matches!(class, Class::SignerProfile | Class::Foreign | Class::Report) {
            found.extend(self.owner.find_personal_data(bytes));
            found.sort_by_key(|finding| finding.span.start);
        }
        found.dedup_by(|next, kept| {
            let overlaps = next.span.start < kept.span.end;
            kept.span.end = if overlaps {
                kept.span.end.max(next.span.end)
            } else {
                kept.span.end
            };
            overlaps
        });
        found
    }

    /// As text, with placeholders where it leaked, and no invisible characters.
    pub fn cleaned(&self, bytes: &[u8]) -> String {
        let mut text = text::decode(bytes).text.into_owned();
        if !hidden::find(&text).is_empty() {
            text.retain(|c| !hidden::is_invisible(c));
        }
        redact::replaced_text(&text, &self.leaks(Class::Note, text.as_bytes()))
    }

    /// A path, fit for a terminal or a log: a file's name may hold a secret too.
    pub fn display(&self, path: &str) -> String {
        shortened(
            &printable(&redact::replaced_text(
                path,
                &self.detector.find(path.as_bytes()),
            )),
            200,
        )
    }

    /// The gravest first. Without `advice`, only what blocks.
    pub fn remarks(&self, class: Class, name: &str, bytes: &[u8], advice: bool) -> Vec<Remark> {
        if class == Class::Stray {
            return vec![Remark::new(
                Kind::Structure,
                "it is no note: a Markdown file with a plain name",
            )];
        }
        if class == Class::Note && bytes.len() as u64 > NOTE_BYTES {
            return vec![Remark::new(
                Kind::Structure,
                format!("it is larger than {} KiB", NOTE_BYTES >> 10),
            )];
        }
        let leak = |finding: Finding| {
            let line = memchr::memchr_iter(b'\n', &bytes[..finding.span.start]).count() + 1;
            Remark::new(Kind::Secret, format!("line {line} has {}", finding.what))
        };
        let mut remarks: Vec<_> = self
            .leaks(class, bytes)
            .into_iter()
            .take(MAX_OF_A_KIND)
            .map(leak)
            .collect();
        let in_name = self.leaks(class, name.as_bytes()).into_iter();
        remarks
            .extend(in_name.map(|finding| {
                Remark::new(Kind::Secret, format!("its name has {}", finding.what))
            }));
        match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => {
                if matches!(class, Class::Note | Class::Index) {
                    remarks.extend(on_text(class, name, text, advice));
                }
            }
            // Claude Code reads a note as UTF-8 only.
            _ if class != Class::Foreign => {
                remarks.push(Remark::new(
                    Kind::Structure,
                    "it is not UTF-8 text; save it as UTF-8",
                ));
            }
            _ => {
                let decoded = self.leaks(class, text::decode(bytes).text.as_bytes());
                let first = decoded.first().filter(|_| remarks.is_empty());
                remarks.extend(
                    first.map(|finding| {
                        Remark::new(Kind::Secret, format!("it has {}", finding.what))
                    }),
                );
            }
        }
        if let Some(header) = Note::decoded_header(bytes).filter(|_| class == Class::Note) {
            let is_new = |escaped: &Remark| !remarks.iter().any(|plain| plain.kind == escaped.kind);
            let escaped: Vec<_> = self
                .remarks(Class::Index, "", header.as_bytes(), advice)
                .into_iter()
                .filter(is_new)
                .collect();
            let in_header = |Remark { kind, message }| {
                Remark::new(kind, format!("with its header's escapes undone, {message}"))
            };
            remarks.extend(escaped.into_iter().map(in_header));
        }
        remarks.retain(|remark| advice || remark.kind.blocks());
        remarks.sort_by_key(|remark| remark.kind);
        remarks
    }

    /// Why the file may not be at that path in the repository, if it may not.
    pub fn failure(&self, path: &str, bytes: &[u8]) -> Option<String> {
        let remarks = self.remarks(layout::class(path), layout::split(path).1, bytes, false);
        let messages: Vec<_> = remarks
            .into_iter()
            .take(3)
            .map(|remark| remark.message)
            .collect();
        (!messages.is_empty()).then(|| messages.join("; "))
    }
}

fn on_text(class: Class, name: &str, text: &str, advice: bool) -> Vec<Remark> {
    let unseen = |(line, c): (usize, char)| {
        Remark::new(
            Kind::Format,
            format!("line {line} has the invisible character U+{:04X}", c as u32),
        )
    };
    let mut remarks: Vec<_> = hidden::find(text).into_iter().take(1).map(unseen).collect();
    if class == Class::Note {
        remarks.extend(structure::check(name, text).into_iter().map(|problem| {
            let kind = match problem.severity {
                Severity::Structure => Kind::Structure,
                Severity::Format => Kind::Format,
                Severity::Wording | Severity::Convention => Kind::Advice,
            };
            Remark::new(kind, problem.message)
        }));
    }
    if advice {
        let sign = |hit: injection::Hit| {
            Remark::new(
                Kind::Injection,
                format!(
                    "line {} has {} ({})",
                    hit.line, hit.sign.reason, hit.sign.id
                ),
            )
        };
        remarks.extend(
            injection::find(text)
                .into_iter()
                .take(MAX_OF_A_KIND)
                .map(sign),
        );
    }
    remarks
}
