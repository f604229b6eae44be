//! A scan's findings as SARIF 2.1.0, with the fields that GitHub's code scanning requires.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use hookward_analysis::content::detect::Confidence;
use hookward_core::VERSION;
use hookward_scan::Hit;
use hookward_support::digest::sha256_hex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::report::Report;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
const HELP: &str = "If the secret is real, rotate it and move it out of the file, for example \
    with `hookward vault import`. Otherwise accept it with `hookward scan --write-baseline`.";

/// Returns the whole SARIF document.
pub fn log(report: &Report) -> Value {
    let rules: BTreeSet<_> = report.hits.iter().map(|hit| hit.rule).collect();
    let rules: Vec<_> = rules.into_iter().map(rule).collect();
    let mut counts = HashMap::new();
    let mut results = Vec::new();
    for hit in report.hits {
        let count = counts.entry((hit.rule, &hit.path)).or_insert(0);
        *count += 1;
        results.push(result(hit, &uri(report.relative(&hit.path)), *count));
    }
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Hookward", "version": VERSION, "rules": rules}},
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": notifications(report),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn uri(path: &Path) -> String {
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!(
        "{scheme}{}",
        percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_PATH)
    )
}

fn rule(id: &str) -> Value {
    let description =
        format!("The rule {id} found a secret that anyone who can read the file can use.");
    json!({
        "id": id,
        "shortDescription": {"text": format!("Secret in a file ({id})")},
        "fullDescription": {"text": description},
        "help": {"text": HELP},
    })
}

/// Returns one finding. `ordinal` counts this rule's findings in this file.
fn result(hit: &Hit, uri: &str, ordinal: usize) -> Value {
    // A hash of the value, or of its line, would let a guess be tested.
    let fingerprint = format!(
        "{:.16}:{ordinal}",
        sha256_hex(format!("{}\0{uri}", hit.rule).as_bytes())
    );
    let region = json!({
        "startLine": hit.line,
        "startColumn": hit.column,
        "endLine": hit.end.line,
        "endColumn": hit.end.column,
    });
    json!({
        "ruleId": hit.rule,
        "level": if hit.confidence == Confidence::Possible { "warning" } else { "error" },
        "message": {"text": format!("This is {}.", hit.description)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "properties": {"confidence": hit.confidence.name(), "commit": hit.commit},
    })
}

/// Returns a notification for each thing that was not scanned.
fn notifications(report: &Report) -> Vec<Value> {
    let mut notifications = Vec::new();
    for error in report.errors {
        notifications
            .push(json!({"level": "error", "message": {"text": format!("Not scanned: {error}")}}));
    }
    for path in report.binary_files {
        let uri = uri(report.relative(path));
        notifications.push(json!({
            "level": "note",
            "message": {"text": "This file is binary, and was not read."},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}}}],
        }));
    }
    notifications
}
