//! Running the trusted `[[gate]]` entries.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::{redact, values};
use hookward_support::digest;
use hookward_support::text::{printable, shortened};
use hookward_sys::process;
use serde::{Deserialize, Serialize};

use super::Objection;
use super::changes::Work;
use crate::policy::context::Context;
use crate::policy::{Gate, MAX_GATE_TIMEOUT};
use crate::repo::PatternList;
use crate::storage;

const TAIL_LINES: usize = 30;

/// For each gate's command, the state of the work tree in which it last passed.
#[derive(Default, Serialize, Deserialize)]
struct Passes {
    passed: BTreeMap<String, String>,
}

pub fn run(context: &Context, detector: &Detector, work: &Work, gates: &[&Gate]) -> Vec<Objection> {
    let due: Vec<_> = gates.iter().filter(|gate| concerns(gate, work)).collect();
    if due.is_empty() {
        return Vec::new();
    }
    let file = context
        .dirs
        .state_dir()
        .join("gates")
        .join(storage::name_for(&work.root) + ".json");
    // A damaged record is replaced below, and until then every gate is due.
    let mut passes: Passes = storage::read_json(&file).unwrap_or_else(|_| Passes::default());
    let ((state, is_whole), started) = (work.state(), Instant::now());
    let mut objections = Vec::new();
    for gate in due {
        let id = digest::sha256_hex(gate.run.join("\0").as_bytes());
        if is_whole && passes.passed.get(&id) == Some(&state) {
            continue;
        }
        // All gates together must end before the host gives up on the hook.
        match failure(
            gate,
            work,
            gate.timeout
                .0
                .min(MAX_GATE_TIMEOUT.saturating_sub(started.elapsed())),
        ) {
            None => drop(passes.passed.insert(id, state.clone())),
            Some((outcome, output)) => objections.push(Objection {
                rule: "gate",
                fingerprint: Some(format!("{id} {}", work.state().0)),
                summary: format!("the gate {:?} {outcome}", shortened(&gate.name, 60)),
                detail: output
                    .iter()
                    .map(|text| {
                        tail(&redact::replaced_text(
                            text,
                            &detector.find(text.as_bytes()),
                        ))
                    })
                    .collect(),
            }),
        }
    }
    // Without this record a gate is only run again.
    let _ = storage::write_json(&file, &passes);
    objections
}

fn concerns(gate: &Gate, work: &Work) -> bool {
    let patterns = PatternList::new(gate.paths.iter().map(|pattern| pattern.0.as_str()));
    let is_covered =
        |inside: &Path| patterns.is_empty() || patterns.covers(&inside.to_string_lossy(), false);
    work.files
        .iter()
        .any(|file| file.strip_prefix(&work.root).is_ok_and(is_covered))
}

/// The host's own credentials, which a hook inherits and a gate must not.
fn is_hosts_key(name: &str) -> bool {
    let vendors = [
        "ANTHROPIC_",
        "CLAUDE_",
        "OPENAI_",
        "AZURE_OPENAI_",
        "CODEX_",
        "AWS_BEARER_TOKEN_BEDROCK",
    ];
    vendors.iter().any(|prefix| name.starts_with(prefix))
        && (values::is_secret_name(name) || name.ends_with("HEADERS"))
}

/// How it failed, and its two streams.
fn failure(gate: &Gate, work: &Work, timeout: Duration) -> Option<(String, [String; 2])> {
    let (program, arguments) = gate.run.split_first()?;
    let mut command = Command::new(if program.contains('/') {
        work.root.join(program)
    } else {
        program.into()
    });
    command.args(arguments).current_dir(&work.root);
    for (name, _) in env::vars_os().filter(|(name, _)| is_hosts_key(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    match process::run(&mut command, b"", timeout) {
        Ok(ended) if ended.code() == Some(0) => None,
        Ok(ended) if ended.status.is_none() => Some((
            format!("ran out of time after {} s", timeout.as_secs()),
            [ended.stdout, ended.stderr],
        )),
        Ok(ended) => Some((ended.outcome(), [ended.stdout, ended.stderr])),
        Err(error) => Some((
            format!("could not start {program:?}: {error}"),
            Default::default(),
        )),
    }
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let last = lines[lines.len().saturating_sub(TAIL_LINES)..].iter();
    last.map(|line| {
        format!(
            "\n    {}",
            printable(&shortened(&line.replace('\t', "    "), 200))
        )
    })
    .collect()
}
