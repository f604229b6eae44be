//! Import and export.

use serde_json::json;

use super::Shelf;
use crate::memory::{Machine, note};
use crate::support::github_token;

#[test]
fn each_form_of_export_round_trips() {
    let shelf = Shelf::with(&[]);
    let texts = [
        "plain",
        "gone",
        "two\n\n## lines -->\n> <!-- record {} -->\n",
        " carriage\r\nreturn ",
    ];
    shelf.import(texts.map(
        |text| json!({"text": text, "subject": "a --> b\n", "ref": "r", "source": {"type": "t", "reference": "x"}}),
    ));
    shelf.does(&[
        "remember",
        "newer",
        "--supersedes",
        "1",
        "--link",
        "3",
        "--trust",
        "user_confirmed",
        "--sensitivity",
        "secret_reference",
    ]);
    shelf.does(&["forget", "2"]);
    let whole = shelf.said(&["export", "--json"]).out;
    for (name, flags) in [
        ("a.md", &[][..]),
        ("a.jsonl", &[]),
        ("a.bin", &["--export-passphrase-env", "OTHER"]),
    ] {
        shelf.does(&[&["export", "-o", name], flags].concat());
        let text = shelf.scratch.read(name);
        assert_eq!(text.contains("carriage"), flags.is_empty());
        let (empty, used) = (Shelf::with(&[]), Shelf::with(&[]));
        used.import((0..9).map(|n| json!({"text": format!("earlier {n}")})));
        for target in [&empty, &used] {
            target
                .scratch
                .write(name, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
            assert_eq!(
                target.does(&[&["import", name], flags].concat())["added"],
                4
            );
            assert_eq!(
                target.does(&[&["import", name], flags].concat())["merged"],
                4
            );
        }
        assert_eq!(empty.said(&["export", "--json"]).out, whole, "{name}");
        assert_eq!(
            used.does(&["recall", "newer", "--include-secret-references"])["items"][0]["links"],
            json!([11])
        );
    }
    assert_eq!(
        shelf.fails(&["import", "a.bin", "--passphrase-env", "PHRASE"]),
        "auth_failed"
    );
    shelf.scratch.write(
        "a.bin",
        shelf
            .scratch
            .read("a.bin")
            .trim_end()
            .rsplit_once('\n')
            .unwrap()
            .0,
    );
    assert!(
        shelf
            .said(&["import", "a.bin", "--passphrase-env", "OTHER"])
            .err
            .contains("cut short")
    );
}

#[test]
fn a_malformed_line_imports_nothing_and_a_secret_is_left_out() {
    let shelf = Shelf::with(&[]);
    shelf.scratch.write(
        "a.jsonl",
        &format!(
            "{{\"text\": \"fine\"}}\n\n{{\"text\": \"x\", \"kind\": \"{}\"}}\n",
            github_token()
        ),
    );
    let said = shelf.said(&["import", "a.jsonl"]);
    assert!(
        said.code == 1
            && said.err.contains("a.jsonl:3")
            && !said.err.contains(&github_token())
            && shelf.finds(&["fine"]).is_empty()
    );
    shelf.scratch.write(
        "docs/Set Up.MD",
        &format!(
            "Intro\n# Build\nRun make.\n```\n# no heading\n```\n## Token\n{}\n",
            github_token()
        ),
    );
    let said = shelf.said(&["import", "docs"]);
    assert!(
        said.code == 1 && said.out.contains("Set Up.MD:7") && said.out.contains("2 added"),
        "{said:?}"
    );
    let item = &shelf.does(&["recall", "heading", "--marker", "file:set_up"])["items"][0];
    assert!(item["subject"] == "Build" && item["scope"] == "import");
}

#[test]
fn synced_notes_bring_their_tier_and_quarantined_ones_never_come() {
    let machine = Machine(Shelf::with(&[]).scratch);
    machine.does(&["init"], 0);
    ["signed", "plain", "held"]
        .iter()
        .for_each(|name| machine.add(name, ""));
    machine.does(&["promote", "signed"], 0);
    machine.does(&["quarantine", "held"], 0);
    machine.write(
        "memories/forged.md",
        &note("forged", "").replace("metadata:", "trust-level: verified\nmetadata:"),
    );
    let (root, entry) = (machine.path(""), machine.path("quarantine/held.md"));
    let shelf = Shelf {
        scratch: machine.0,
        flags: Vec::new(),
    };
    assert!(
        shelf.does(&["import", root.to_str().unwrap()])["added"] == 3
            && shelf.does(&["import", "--notes"])["merged"] == 3
    );
    assert_eq!(
        shelf.fails(&["import", entry.to_str().unwrap()]),
        "invalid_request"
    );
    let trust = |name| shelf.does(&["recall", name])["items"][0]["trust"].clone();
    assert_eq!(
        ["signed", "plain", "forged", "held"].map(trust),
        [
            json!("user_confirmed"),
            json!("agent_inferred"),
            json!("agent_inferred"),
            json!(null)
        ]
    );
}

#[test]
fn a_file_gets_no_more_trust_than_it_is_given() {
    let shelf = Shelf::with(&[]);
    shelf.does(&["remember", "mine", "--trust", "user_confirmed"]);
    shelf.scratch.write(
        "a.jsonl",
        r#"{"text": "claims", "trust": "user_confirmed", "status": "verified"}"#,
    );
    shelf.does(&["import", "a.jsonl", "--trust", "external_untrusted"]);
    let item = &shelf.does(&["recall", "claims"])["items"][0];
    assert!(
        item["trust"] == "external_untrusted" && item["status"] == "active",
        "{item}"
    );
    shelf
        .scratch
        .write("a.jsonl", r#"{"text": "replaces", "supersedes": [1]}"#);
    assert_eq!(
        shelf.fails(&["import", "a.jsonl", "--trust", "external_untrusted"]),
        "invalid_request"
    );
    shelf.import([
        json!({"id": 1, "text": "mine"}),
        json!({"id": 2, "text": "replaces", "supersedes": [1]}),
    ]);
    assert_eq!(shelf.finds(&["mine"]), [1]);
}

#[test]
fn an_import_loses_nothing_in_silence() {
    let shelf = Shelf::with(&[]);
    let done = shelf.import([
        json!({"Text": "cased", "SCOPE": "shop", "author": "x", "markers": ["status:open"], github_token(): 1}),
    ]);
    assert_eq!(done["ignored_keys"], json!(["author", "others"]));
    assert_eq!(
        shelf.finds(&["--scope", "shop", "--marker", "status:open"]),
        [1]
    );
    let (heading, line) = (
        "word ".repeat(60) + "ending",
        "filler ".repeat(12_000) + "distant",
    );
    shelf.scratch.write(
        "a.md",
        &format!("---\ntitle: frontal\n---\n# {heading}\n# Long\n{line}\n"),
    );
    shelf.does(&["import", "a.md"]);
    assert_eq!(
        ["frontal", "ending", "distant"].map(|word| shelf.finds(&[word]).len()),
        [1; 3]
    );
    shelf.scratch.write(
        "misfit",
        r#"{"text": "a", "scope": null, "source": "wiki"}"#,
    );
    assert!(
        shelf
            .said(&["import", "misfit"])
            .err
            .contains("`source` does not fit: expected an object with")
    );
    shelf.scratch.write("array", r#"[{"text": "a"}]"#);
    assert!(
        shelf
            .said(&["import", "array"])
            .err
            .contains("one JSON object on one line")
    );
}

#[test]
fn an_export_holds_nothing_that_a_terminal_acts_on() {
    let shelf = Shelf::with(&[]);
    shelf.import([json!({"text": "a\u{1b}[2J\u{9b}2J"})]);
    for format in ["markdown", "jsonl"] {
        assert!(
            !shelf
                .said(&["export", "--format", format])
                .out
                .contains(['\u{1b}', '\u{9b}'])
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_export_to_its_own_output_adds_to_what_is_there() {
    let shelf = Shelf::with(&[]);
    shelf.does(&["remember", "exported"]);
    shelf.scratch.write("log", "earlier\n");
    std::os::unix::fs::symlink("/proc/self/fd/1", shelf.scratch.path("out")).unwrap();
    let log = std::fs::File::options()
        .append(true)
        .open(shelf.scratch.path("log"))
        .unwrap();
    assert!(
        shelf
            .process(&["export", "-o", "out"])
            .stdout(log)
            .status()
            .unwrap()
            .success()
    );
    assert!(
        shelf.scratch.read("log").starts_with("earlier\n")
            && shelf.scratch.read("log").contains("> exported")
    );
}
