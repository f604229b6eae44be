//! Setting up, and the scheduler.

use std::fs;

use serde_json::{Value, json};

use super::{Machine, Remote, note};
use crate::support::{Scratch, WRITE_GUARD, github_token};

fn linked_folder(scratch: &Scratch, project: &str) -> String {
    let settings: Value =
        serde_json::from_str(&scratch.read(&format!("{project}.claude/settings.local.json")))
            .unwrap();
    settings["autoMemoryDirectory"].as_str().unwrap().to_owned()
}

#[test]
fn existing_notes_are_previewed_backed_up_and_adopted() {
    let (remote, a) = (Remote::new(), Machine(Scratch::empty()));
    let old = format!(
        "~/.claude/projects/{}/memory",
        a.0.project
            .to_str()
            .unwrap()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    );
    a.0.write(&format!("{old}/tabs.md"), &note("tabs", ""));
    a.0.write(&format!("{old}/leaky.md"), &note("leaky", &github_token()));
    a.0.write(
        &format!("{old}/MEMORY.md"),
        "My own line.\n- [tabs](tabs.md) — cue\n",
    );
    let preview = a
        .does(&["init", "--remote", &remote.url, "--dry-run"], 0)
        .out;
    assert!(
        preview.contains("adopt       tabs.md")
            && preview.contains("quarantine  leaky.md")
            && !a.has(""),
        "{preview}"
    );
    assert_eq!(
        a.0.at_terminal(&["memory", "init", "--remote", &remote.url], "n\n")
            .code,
        1
    );
    a.does(&["init", "--remote", "/nowhere.git"], 1);
    assert!(!a.has(""));

    a.does(&["init", "--remote", &remote.url], 0);
    let index = a.0.read(&format!("{}/MEMORY.md", linked_folder(&a.0, "")));
    assert!(
        index.starts_with("My own line.")
            && index.matches("tabs.md").count() == 1
            && !index.contains("leaky"),
        "{index}"
    );
    let backup = fs::read_dir(a.0.path("~/.claude/backups/memory"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert_eq!(fs::read_dir(backup).unwrap().count(), 3);
    assert!(
        remote.history().contains("workflows/memory.yml")
            && !remote.history().contains(&github_token())
    );
    assert!(!a.0.read("~/.gitconfig").contains("sign"));
    let head = a.head();
    a.does(&["init"], 0);
    assert_eq!(a.head(), head);
}

#[test]
fn projects_stay_apart_and_meet_across_machines() {
    let remote = Remote::new();
    let [a, b] = [(); 2].map(|()| Machine(Scratch::empty()));
    a.0.git(&["remote", "add", "origin", "git@host.invalid:first/app.git"]);
    b.0.git(&["remote", "add", "origin", "https://host.invalid/first/app"]);
    [&a, &b]
        .iter()
        .for_each(|machine| drop(machine.does(&["init", "--remote", &remote.url], 0)));
    a.0.git(&["init", "-q", "../app"]);
    a.0.git(&[
        "-C",
        "../app",
        "remote",
        "add",
        "origin",
        "git@host.invalid:second/app.git",
    ]);
    a.0.command(crate::support::HOOKWARD)
        .current_dir(a.0.path("../app"))
        .args(["memory", "init"])
        .assert()
        .success();
    assert_eq!(linked_folder(&a.0, ""), linked_folder(&b.0, ""));
    assert_ne!(linked_folder(&a.0, ""), linked_folder(&a.0, "../app/"));

    a.0.hookward(&["install", "--host", "claude"]).success();
    assert!(!a.0.start("claude").out.contains("autoMemoryDirectory"));
    a.0.write(
        ".claude/settings.local.json",
        &a.0.read("../app/.claude/settings.local.json"),
    );
    a.0.start("claude").warns("autoMemoryDirectory");
}

#[test]
fn the_pre_commit_hook_and_the_workflow_refuse_a_secret() {
    let a = Remote::new().machine();
    a.add("leaky", &github_token());
    a.git(&["add", "-A"]);
    a.0.command("git")
        .current_dir(a.path(""))
        .args(["commit", "-m", "x"])
        .assert()
        .failure();
    a.commit_by_hand();
    a.0.command(crate::support::HOOKWARD)
        .current_dir(a.path(""))
        .args(["memory", "check", "--committed"])
        .assert()
        .code(1);
}

#[test]
fn the_agent_may_look_and_sync_but_not_vouch() {
    let a = Remote::new().machine();
    for verb in [
        "promote a.md",
        "restore a.md",
        "signer add x",
        "init",
        "review",
        "backfill",
        "schedule",
        "sync --bundle /tmp/b",
        "audit --output=x",
    ] {
        a.0.shell(&format!("env hookward memory {verb}"))
            .blocks("person-only");
    }
    a.0.shell("MEMORY_SYNC_LOG=.claude/settings.json hookward memory sync")
        .blocks("person-only");
    [
        "check a.md",
        "status --json",
        "sync",
        "quarantine a.md",
        "index",
    ]
    .iter()
    .for_each(|verb| a.0.shell(&format!("hookward memory {verb}")).passes());
    a.0.shell("echo {} > ~/.claude/memory-shared/.git/hookward-sync.json")
        .blocks("hookward-files");
    a.0.command(crate::support::HOOKWARD)
        .env("CLAUDECODE", "1")
        .args(["memory", "promote", "a.md"])
        .assert()
        .code(1);
    let write = |body| {
        a.0.before(
            "Write",
            json!({"file_path": a.path("memories/a.md"), "content": note("who", body)}),
        )
    };
    a.0.hook(WRITE_GUARD, "claude", write("Ask other@host.invalid"))
        .blocks("memory-personal-data");
    a.0.hook(WRITE_GUARD, "claude", write("Ask dev@host.invalid"))
        .passes();
}

#[test]
fn schedules_are_staged_and_removed() {
    let scratch = Scratch::empty();
    for (scheduler, folder, counts) in [
        ("systemd", ".config/systemd/user", [4, 6, 0]),
        ("launchd", "Library/LaunchAgents", [2, 3, 0]),
    ] {
        let folder = scratch
            .path("stage")
            .join(scratch.home.strip_prefix("/").unwrap())
            .join(folder);
        for (flag, count) in ["install", "--semantic-review", "remove"]
            .into_iter()
            .zip(counts)
        {
            scratch
                .hookward(&[
                    "memory",
                    "schedule",
                    flag,
                    "--scheduler",
                    scheduler,
                    "--prefix",
                    "stage",
                ])
                .success();
            let texts: Vec<_> = fs::read_dir(&folder)
                .unwrap()
                .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
                .collect();
            assert_eq!(
                (
                    texts.len(),
                    texts.concat().contains("memory sync --lock-timeout 30")
                ),
                (count, count > 0)
            );
        }
    }
    assert!(!scratch.path("~/.config/systemd").exists());
}
