//! `hookward scan`.

mod faults;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use crate::install::succeed;
use crate::support::{HOOKWARD, Said, Scratch, github_token, noise};

fn report(scratch: &Scratch, flags: &[&str]) -> Said {
    let said = Said::from(
        scratch
            .command(HOOKWARD)
            .arg("scan")
            .args(flags)
            .output()
            .unwrap(),
    );
    assert!(!format!("{said:?}").contains(&github_token()));
    said
}

/// Each finding as `path:line`.
fn found(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let said = report(scratch, &[flags, &["--json"]].concat());
    let place =
        |finding: &Value| format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"]);
    let places: Vec<_> = said.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(place)
        .collect();
    assert_eq!(said.code, i32::from(!places.is_empty()));
    places
}

#[test]
fn a_tree_is_scanned_by_its_ignore_files_and_the_gate() {
    let scratch = Scratch::empty();
    scratch.write(".gitignore", ".env\n");
    scratch.write(".env", &format!("DB_PASSWORD={}\n", noise(60, 20)));
    scratch.write(".ci/a.yml", &format!("\n{}\n", github_token()));
    scratch.write(
        "b.txt",
        &format!("copied {}\npassword = 'Hunter2Hunter'\n", noise(60, 20)),
    );
    scratch.write("c.bin", &format!("\0{}", github_token()));
    assert_eq!(found(&scratch, &[]), [".ci/a.yml:2", "b.txt:1"]);
    assert_eq!(
        found(&scratch, &["b.txt", "--confidence", "possible"]),
        ["b.txt:1", "b.txt:2"]
    );
    assert_eq!(
        found(&scratch, &["--no-ignore"]),
        [".ci/a.yml:2", ".env:1", "b.txt:1"]
    );
    scratch
        .hookward(&["scan", "absent"])
        .code(1)
        .stderr(contains("absent"));
}

#[test]
fn a_large_file_loses_and_repeats_nothing_at_its_seams() {
    let scratch = Scratch::empty();
    let line = format!("{} {}\n", "-".repeat(961), github_token());
    scratch.write("big.log", &line.repeat(3500));
    assert_eq!(
        found(&scratch, &[]),
        (1..=3500)
            .map(|line| format!("big.log:{line}"))
            .collect::<Vec<_>>()
    );
}

#[test]
fn git_modes_report_a_secret_where_it_is_added() {
    let (scratch, token) = (Scratch::empty(), github_token());
    assert_eq!(found(&scratch, &["--history"]), [""; 0]);
    scratch.write("0.bin", "\0binary");
    scratch.write("a b\né.txt", &format!("{token}\n"));
    scratch.git(&["add", "-A"]);
    scratch.write("unstaged.txt", &token);
    assert_eq!(found(&scratch, &["--staged"]), ["a b\né.txt:1"]);
    scratch
        .hookward(&["scan", "--staged"])
        .stdout(contains("a b\\né.txt:1"));
    scratch.git(&["commit", "-qm", "Add"]);
    scratch.write("a b\né.txt", &format!("more\n{token}\n"));
    scratch.git(&["add", "-u"]);
    assert_eq!(found(&scratch, &["--staged"]), [""; 0]);
    scratch.git(&["commit", "-qm", "Edit"]);
    scratch.git(&["rm", "-q", "a b\né.txt"]);
    scratch.git(&["commit", "-qm", "Remove"]);
    assert_eq!(found(&scratch, &["--history"]), ["a b\né.txt:1"]);
    scratch
        .hookward(&["scan", "--history"])
        .stdout(contains("added in "));
}

#[test]
fn deep_adds_histories_and_transcripts() {
    let scratch = Scratch::empty();
    scratch.write("~/.zsh_history", &github_token());
    scratch.write(
        "~/.claude/projects/a/b.jsonl",
        &format!("{{}}\n{{\"text\":\"x\\n{}\"}}\n", github_token()),
    );
    assert_eq!(found(&scratch, &[]), [""; 0]);
    scratch
        .hookward(&["scan", "--deep"])
        .code(1)
        .stdout(contains("~/.zsh_history:1").and(contains("a/b.jsonl:2")));
}

#[test]
fn a_baseline_accepts_only_what_it_has_seen() {
    let scratch = Scratch::empty();
    scratch.write("a.txt", &github_token());
    succeed(&scratch, &["scan", "--write-baseline"]);
    assert_eq!(
        scratch.read(".hookward-baseline.json"),
        include_str!("../formats/baseline-v1.json")
    );
    scratch.write(
        "a.txt",
        &format!("\n{}\nghp_{}", github_token(), noise(61, 36)),
    );
    assert_eq!(found(&scratch, &[]), ["a.txt:3"]);
    scratch
        .shell("hookward scan --write-baseline")
        .blocks("person-only");
    scratch.shell("hookward scan --json").passes();
    scratch
        .hookward(&["scan", "--baseline", "a.txt"])
        .code(1)
        .stderr(contains("cannot read the baseline"));
}

#[test]
fn sarif_has_the_rule_and_the_place() {
    let scratch = Scratch::empty();
    scratch.write("my notes.txt", &github_token());
    let sarif = report(&scratch, &["--format", "sarif"]).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        result["ruleId"],
        sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"]
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "my%20notes.txt"
    );
}

#[test]
fn what_git_would_publish_is_never_passed_over() {
    let scratch = Scratch::empty();
    scratch.write(".gitignore", "forced.txt\n");
    scratch.write(".ignore", "searchless.txt\n");
    ["forced.txt", "searchless.txt"]
        .iter()
        .for_each(|name| scratch.write(name, &github_token()));
    scratch.git(&["add", "-f", "forced.txt"]);
    assert_eq!(found(&scratch, &[]), ["forced.txt:1", "searchless.txt:1"]);
    ["forced.txt", "searchless.txt"]
        .iter()
        .for_each(|name| drop(succeed(&scratch, &["scan", name, "--write-baseline"])));
    assert_eq!(found(&scratch, &[]), [""; 0]);
    scratch.commit();
    scratch.git(&[
        "clone",
        "-q",
        "--depth=1",
        &format!("file://{}", scratch.project.display()),
        "shallow",
    ]);
    let mut shallow = scratch.command(HOOKWARD);
    shallow
        .args(["scan", "--history"])
        .current_dir(scratch.path("shallow"))
        .assert()
        .code(1)
        .stderr(contains("--unshallow"));
}
