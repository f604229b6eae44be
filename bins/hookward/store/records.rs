//! `hookward store remember`, `remember-session` and `recall`.

use std::io;

use anyhow::Result;
use hookward_core::storage;
use hookward_memory::SyncedNotes;
use hookward_store::record::{Kind, Record, Sensitivity, Source, Status, Trust, ValueType};
use hookward_store::{Intake, Mode, Query, Turn, expectation, fail};
use hookward_support::text;
use serde_json::json;

use super::Call;
use crate::Health;

const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_SESSION_BYTES: u64 = 64 << 20;

fn read_stdin(limit: u64) -> Result<String> {
    let refuse = |error| fail("invalid_params", format!("stdin is refused: {error}"));
    let mut bytes = Vec::new();
    storage::read_all(io::stdin(), limit, &mut bytes).map_err(refuse)?;
    Ok(text::decode(&bytes).exact().map_err(refuse)?.into_owned())
}

#[derive(clap::Args)]
pub struct Labels {
    /// Such as a project's name [default: global; for Markdown, import]
    #[arg(long)]
    scope: Option<String>,
    /// user_preference, project_fact, task_state, decision, procedure, tool_result, evidence, hypothesis, temporary_note or deprecated_fact
    #[arg(long)]
    kind: Option<Kind>,
    /// user_confirmed, tool_observed, system_generated, agent_inferred or external_untrusted
    #[arg(long)]
    pub trust: Option<Trust>,
    /// `category:value`, or a word; can be repeated
    #[arg(long)]
    marker: Vec<String>,
}

impl Labels {
    pub fn record(self, (kind, trust): (Kind, Trust)) -> Record {
        let (scope, markers) = (
            self.scope.unwrap_or_default(),
            self.marker.into_iter().collect(),
        );
        Record {
            scope,
            markers,
            kind: self.kind.unwrap_or(kind),
            trust: self.trust.unwrap_or(trust),
            ..Record::default()
        }
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Prints the record's id.\n\nExample:\n  hookward store remember 'We deploy on Tuesdays' --kind decision --scope shop"
)]
pub struct Remember {
    /// `-` reads it from stdin
    text: String,
    #[command(flatten)]
    labels: Labels,
    /// What it is about; a query that names this ranks it higher
    #[arg(long)]
    subject: Option<String>,
    /// text, symbol, number, boolean, timestamp, json, or reference (to a secret, and hidden)
    #[arg(long = "type", default_value = "text")]
    value_type: ValueType,
    /// active, verified, temporary or unverified
    #[arg(long, default_value = "active")]
    status: Status,
    /// public, private, confidential or secret_reference
    #[arg(long, default_value = "private")]
    sensitivity: Sensitivity,
    /// Where it comes from
    #[arg(long, value_name = "TYPE:REFERENCE")]
    source: Option<String>,
    /// Your own name for it
    #[arg(long = "ref")]
    reference: Option<String>,
    /// The conversation whose next turn it is
    #[arg(long)]
    session: Option<String>,
    /// A related record; can be repeated
    #[arg(long, value_name = "ID")]
    link: Vec<u64>,
    /// A record that it replaces; can be repeated
    #[arg(long, value_name = "ID")]
    supersedes: Vec<u64>,
}

impl Remember {
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let Self {
            text,
            subject,
            value_type,
            status,
            sensitivity,
            reference,
            session,
            ..
        } = self;
        let source = self.source.map(|source| {
            let (kind, reference) = source.split_once(':').unwrap_or((&source, ""));
            Source {
                kind: kind.into(),
                reference: reference.into(),
            }
        });
        let record = Record {
            text: if text == "-" {
                read_stdin(MAX_TEXT_BYTES)?
            } else {
                text
            },
            links: self.link.into_iter().collect(),
            supersedes: self.supersedes.into_iter().collect(),
            subject,
            value_type,
            status,
            sensitivity,
            source,
            reference,
            session,
            ..self.labels.record(Default::default())
        };
        let remembered = Intake::new(call.context, call.author).remember(&call.open()?, record)?;
        if !call.json && remembered.merged {
            eprintln!("It was there already, and is {}.", remembered.status.name());
        }
        if !call.json && !remembered.flags.is_empty() {
            eprintln!("It is marked as possible prompt injection.");
        }
        call.report(&remembered, remembered.id.to_string())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward store remember-session --turn 'user=Which port?' --turn 'assistant=8080'"
)]
pub struct RememberSession {
    /// Can be repeated (default: a JSON list of {"role", "text"} on stdin)
    #[arg(long, value_name = "ROLE=TEXT")]
    turn: Vec<String>,
    /// A session to go on with (default: a new one)
    #[arg(long, alias = "session-id")]
    session: Option<String>,
    #[command(flatten)]
    labels: Labels,
}

impl RememberSession {
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let turn = |given: &String| {
            given.split_once('=').map(|(role, text)| Turn {
                role: role.into(),
                text: text.into(),
            })
        };
        let turns = if self.turn.is_empty() {
            let misfit = |error| {
                fail(
                    "invalid_params",
                    format!(
                        "stdin is no list of {{\"role\", \"text\"}}{}",
                        expectation(&error)
                    ),
                )
            };
            Some(serde_json::from_str(&read_stdin(MAX_SESSION_BYTES)?).map_err(misfit)?)
        } else {
            self.turn.iter().map(turn).collect()
        };
        let turns = turns.ok_or_else(|| {
            fail(
                "invalid_params",
                "a turn is --turn ROLE=TEXT, or {\"role\", \"text\"} in a list on stdin",
            )
        })?;
        let common = Record {
            session: self.session,
            ..self.labels.record(Turn::USUAL)
        };
        let (session, records) = Intake::new(call.context, call.author).remember_session(
            &call.open()?,
            common,
            turns,
        )?;
        let ids: Vec<_> = records.iter().map(|record| record.id.to_string()).collect();
        call.report(
            &json!({"session": session, "records": records}),
            ids.join("\n"),
        )
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hookward store recall 'when do we deploy' --scope shop --explain"
)]
pub struct Recall {
    /// A question or some words; `-` reads them from stdin. With none, give a filter, and get its newest records
    query: Vec<String>,
    /// focused leaves out weak matches, broad does not, full-scope gives all of a scope
    #[arg(long, default_value = "focused")]
    mode: Mode,
    #[arg(long)]
    scope: Option<String>,
    #[arg(long)]
    kind: Option<Kind>,
    /// Can be repeated; any one must match
    #[arg(long)]
    marker: Vec<String>,
    /// [default: 5]
    #[arg(long, value_name = "N")]
    max_items: Option<usize>,
    /// A budget for the items' text
    #[arg(long, value_name = "N")]
    max_bytes: Option<usize>,
    #[arg(long, default_value_t = 0.0)]
    min_score: f32,
    /// Also deprecated, rejected and superseded records
    #[arg(long)]
    include_deprecated: bool,
    #[arg(long)]
    include_secret_references: bool,
    /// Show how each score comes about; JSON always does
    #[arg(long)]
    explain: bool,
}

impl Recall {
    pub fn run(self, call: &mut Call) -> Result<Health> {
        let Self {
            mode,
            scope,
            kind,
            marker: markers,
            max_items,
            max_bytes,
            min_score,
            include_deprecated,
            include_secret_references,
            ..
        } = self;
        let query = if self.query == ["-"] {
            read_stdin(MAX_TEXT_BYTES)?
        } else {
            self.query.join(" ")
        };
        let query = Query {
            query,
            mode,
            scope,
            kind,
            markers,
            max_items,
            max_bytes,
            min_score,
            include_deprecated,
            include_secret_references,
        };
        let recalled = call
            .open()?
            .recall(&query, call.author, &SyncedNotes::new(call.context))?;
        let text = if call.json {
            String::new()
        } else {
            recalled.framed(self.explain).trim_end().to_owned()
        };
        call.report(&recalled, text)
    }
}
