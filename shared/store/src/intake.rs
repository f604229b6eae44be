//! What every record passes on its way in: limits, write-guard's detector, and what an agent may claim.

use anyhow::{Result, ensure};
use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::{hidden, injection};
use hookward_core::policy::context::Context;
use hookward_core::sources;
use hookward_core::storage::cipher;
use hookward_support::digest;
use hookward_sys::clock;
use serde::Deserialize;

use crate::record::{Kind, Record, Sensitivity, Source, Status, Trust, ValueType, marker};
use crate::{Remembered, Store, fail};

pub const TEXT_BYTES: usize = 64 << 10;
const LABEL_BYTES: usize = 1024;
const MAX_LISTED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    Agent,
}

#[derive(Deserialize)]
pub struct Turn {
    pub role: String,
    #[serde(alias = "content")]
    pub text: String,
}

pub struct Intake {
    detector: Detector,
    pub author: Author,
}

fn fits(kind: ValueType, text: &str) -> bool {
    match kind {
        ValueType::Text => true,
        ValueType::Symbol | ValueType::Reference => !text.contains(char::is_whitespace),
        ValueType::Number => text.parse::<serde_json::Number>().is_ok(),
        ValueType::Boolean => text.parse::<bool>().is_ok(),
        ValueType::Timestamp => hookward_core::notes::dates::parse(text).is_some(),
        ValueType::Json => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
    }
}

/// The label that `remember_session` puts before an ordinary turn, which poses as nothing.
fn own_role(record: &Record) -> Option<&str> {
    let (role, _) = record.text.split_once(": ")?;
    let is_marked = || {
        record.markers.iter().any(|it| {
            it.strip_prefix("role:")
                .is_some_and(|it| it.eq_ignore_ascii_case(role))
        })
    };
    (["user", "human", "assistant"]
        .iter()
        .any(|usual| role.eq_ignore_ascii_case(usual))
        && is_marked())
    .then_some(role)
}

impl Intake {
    pub fn new(context: &Context, author: Author) -> Self {
        Self {
            detector: Detector::new(sources::gather(context, &context.project.start)),
            author,
        }
    }

    pub fn pass(&self, mut record: Record) -> Result<Record> {
        let invalid = |message: String| fail("invalid_params", message);
        ensure!(
            !record.text.trim().is_empty(),
            invalid("`text` is missing or empty".into())
        );
        ensure!(
            record.text.len() <= TEXT_BYTES,
            invalid(format!("the text is longer than {} KiB", TEXT_BYTES >> 10))
        );
        ensure!(
            fits(record.value_type, record.text.trim()),
            invalid(format!("the text is no {}", record.value_type.name()))
        );
        let listed = record
            .markers
            .len()
            .max(record.links.len())
            .max(record.supersedes.len());
        ensure!(
            listed <= MAX_LISTED * if self.author == Author::Agent { 1 } else { 16 },
            invalid("it has too many markers or links".into())
        );
        let claims = record.trust == Trust::UserConfirmed
            || record.status == Status::Verified
            || record.status.is_obsolete();
        ensure!(
            self.author == Author::Person || !claims,
            fail(
                "invalid_request",
                "only the person can make a record user_confirmed, verified or hidden"
            )
        );

        let source = record
            .source
            .iter()
            .flat_map(|Source { kind, reference }| [kind, reference]);
        let labels = [&record.subject, &record.session, &record.reference]
            .into_iter()
            .flatten()
            .chain(source)
            .chain(&record.markers)
            .chain([&record.scope]);
        let mut whole = record.text.clone();
        for label in labels {
            ensure!(
                label.len() <= LABEL_BYTES,
                invalid(format!(
                    "a subject, scope, marker or reference is longer than {LABEL_BYTES} bytes"
                ))
            );
            whole.extend(["\n", label]);
        }
        ensure!(
            whole.len() - record.text.len() <= TEXT_BYTES,
            invalid("its markers together are too long".into())
        );
        let mut found = self.detector.find(whole.as_bytes());
        found.extend(
            record
                .subject
                .iter()
                .flat_map(|subject| self.detector.find_under(subject, &record.text)),
        );
        if let Some(Finding { what, .. }) = found.iter().find(|finding| finding.counts()) {
            return Err(fail(
                "secret_refused",
                format!("it holds {what}. Keep the value in the vault, and remember its name"),
            ));
        }
        let said = &whole[own_role(&record).map_or(0, |role| role.len() + 2)..];
        record.flags = injection::find(said)
            .into_iter()
            .map(|hit| hit.sign.id.to_owned())
            .collect();
        record
            .flags
            .extend((!hidden::find(&whole).is_empty()).then(|| "hidden-characters".to_owned()));

        record.markers = record
            .markers
            .iter()
            .map(|text| marker(text))
            .collect::<Result<_>>()?;
        if record.value_type == ValueType::Reference {
            record.sensitivity = Sensitivity::SecretReference;
        }
        if record.scope.trim().is_empty() {
            record.scope = "global".into();
        }
        record.created = if record.created == 0 {
            clock::now()
        } else {
            record.created
        };
        record.updated = record.updated.max(record.created);
        Ok(record)
    }

    pub fn remember(&self, store: &Store, record: Record) -> Result<Remembered> {
        let record = self.pass(record)?;
        store.write(|writer| writer.remember(record, self.author))
    }

    /// One record for each turn, all or none. `common` gives their other fields.
    pub fn remember_session(
        &self,
        store: &Store,
        mut common: Record,
        turns: Vec<Turn>,
    ) -> Result<(String, Vec<Remembered>)> {
        ensure!(
            !turns.is_empty(),
            fail("invalid_params", "there are no turns")
        );
        let session = common
            .session
            .get_or_insert(digest::hex(&cipher::random::<8>()?))
            .clone();
        let record = |Turn { role, text }: Turn| {
            let markers = common
                .markers
                .iter()
                .cloned()
                .chain([format!("role:{role}")])
                .collect();
            self.pass(Record {
                text: format!("{role}: {text}"),
                markers,
                ..common.clone()
            })
        };
        let records: Vec<_> = turns.into_iter().map(record).collect::<Result<_>>()?;
        let remembered = store.write(|writer| {
            let known = records
                .iter()
                .map(|record| writer.has(record))
                .collect::<Result<Vec<_>>>()?;
            if records.len() > 1 && !known.contains(&false) {
                writer.expect_repeats();
            }
            records
                .into_iter()
                .map(|record| writer.remember(record, self.author))
                .collect()
        })?;
        Ok((session, remembered))
    }
}

impl Turn {
    /// A turn's kind and trust, unless others are given.
    pub const USUAL: (Kind, Trust) = (Kind::ProjectFact, Trust::ToolObserved);
}
