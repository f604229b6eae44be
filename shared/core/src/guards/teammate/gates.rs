//! Runs the trusted `[[gate]]` entries.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::{redact, values};
use hookward_analysis::disk::Kind;
use hookward_support::digest;
use hookward_support::text::{printable, shortened};
use hookward_sys::process;
use serde::{Deserialize, Serialize};

use super::Objection;
use super::work::Work;
use crate::policy::context::Context;
use crate::policy::{Gate, MAX_GATE_TIMEOUT};
use crate::repo::PatternList;
use crate::storage;

/// A failed gate's output is shown to the agent only this far from its end.
const TAIL_LINES: usize = 30;
const MAX_LINE_CHARS: usize = 200;
const MAX_NAME_CHARS: usize = 60;
/// The starts of the names of variables that hold a model vendor's credentials.
const VENDOR_PREFIXES: [&str; 6] = [
    "ANTHROPIC_",
    "CLAUDE_",
    "OPENAI_",
    "AZURE_OPENAI_",
    "CODEX_",
    "AWS_BEARER_TOKEN_BEDROCK",
];

/// The stored record of gates that need not run again.
#[derive(Default, Serialize, Deserialize)]
struct Passes {
    /// For the hash of each gate's command, the digest of the work tree in which it last passed.
    passed: BTreeMap<String, String>,
}

/// How a gate failed.
struct Failure {
    /// Completes "the gate …".
    outcome: String,
    /// Its standard output and its standard error.
    output: [String; 2],
}

/// Runs each gate that covers a changed file and has not passed on this content before.
pub fn run(context: &Context, detector: &Detector, work: &Work, gates: &[&Gate]) -> Vec<Objection> {
    let due: Vec<_> = gates
        .iter()
        .filter(|gate| covers_any_file(gate, work))
        .collect();
    if due.is_empty() {
        return Vec::new();
    }
    let folder = context.dirs.state_dir().join("gates");
    let file = folder.join(storage::name_for(&work.root) + ".json");
    // A damaged record is replaced below, and until then every gate is due.
    let mut passes: Passes = storage::read_json(&file).unwrap_or_else(|_| Passes::default());
    let state = work.tree_state();
    let started = Instant::now();
    let mut objections = Vec::new();
    for gate in due {
        let id = digest::sha256_hex(gate.run.join("\0").as_bytes());
        if state.is_complete && passes.passed.get(&id) == Some(&state.digest) {
            continue;
        }
        // All gates together must end before the host gives up on the hook.
        let time_left = MAX_GATE_TIMEOUT.saturating_sub(started.elapsed());
        match run_gate(gate, work, gate.timeout.0.min(time_left)) {
            Ok(()) => {
                passes.passed.insert(id, state.digest.clone());
            }
            Err(Failure { outcome, output }) => objections.push(Objection {
                rule: "gate",
                // The gate may itself have changed files, so the state is taken again.
                fingerprint: Some(format!("{id} {}", work.tree_state().digest)),
                summary: format!(
                    "the gate {:?} {outcome}",
                    shortened(&gate.name, MAX_NAME_CHARS)
                ),
                detail: output.map(|text| redacted_tail(detector, &text)).concat(),
            }),
        }
    }
    // Without this record a gate is only run again.
    let _ = storage::write_json(&file, &passes);
    objections
}

fn covers_any_file(gate: &Gate, work: &Work) -> bool {
    let patterns = PatternList::new(gate.paths.iter().map(|pattern| pattern.0.as_str()));
    let is_covered = |inside: &Path| {
        patterns.is_empty() || patterns.covers(&inside.to_string_lossy(), Kind::File)
    };
    work.files
        .iter()
        .any(|file| file.strip_prefix(&work.root).is_ok_and(is_covered))
}

fn run_gate(gate: &Gate, work: &Work, timeout: Duration) -> Result<(), Failure> {
    let Some((program, arguments)) = gate.run.split_first() else {
        return Ok(());
    };
    let mut command = if program.contains('/') {
        Command::new(work.root.join(program))
    } else {
        Command::new(program)
    };
    command.args(arguments).current_dir(&work.root);
    for (name, _) in env::vars_os() {
        if is_vendor_credential(&name.to_string_lossy()) {
            command.env_remove(name);
        }
    }
    let ended = process::run(&mut command, b"", timeout).map_err(|error| Failure {
        outcome: format!("could not start {program:?}: {error}"),
        output: Default::default(),
    })?;
    if ended.code() == Some(0) {
        return Ok(());
    }
    let outcome = match ended.status {
        Some(_) => ended.outcome(),
        None => format!("ran out of time after {} s", timeout.as_secs()),
    };
    Err(Failure {
        outcome,
        output: [ended.stdout, ended.stderr],
    })
}

/// Tells whether a variable holds the host's own credentials, which a hook inherits and a gate
/// must not.
fn is_vendor_credential(name: &str) -> bool {
    VENDOR_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && (values::is_secret_name(name) || name.ends_with("HEADERS"))
}

/// Returns the last lines of a gate's output, without secrets, each indented on a line of its own.
fn redacted_tail(detector: &Detector, output: &str) -> String {
    let output = redact::replaced_text(output, &detector.find(output.as_bytes()));
    let lines: Vec<_> = output.lines().collect();
    let mut tail = String::new();
    for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
        tail += "\n    ";
        tail += &printable(&shortened(&line.replace('\t', "    "), MAX_LINE_CHARS));
    }
    tail
}
