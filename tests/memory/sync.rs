//! Tests of sync between machines that approve each other.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use super::{Remote, converge, note};
use crate::support::{HOOKWARD, github_token};

#[test]
fn different_notes_reach_both_machines_in_commits_that_git_verifies() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("one", "");
    b.add("two", "");
    [&a, &b, &a]
        .iter()
        .for_each(|machine| drop(machine.sync(0)));
    for machine in [&a, &b] {
        assert_eq!(machine.files("memories"), ["one.md", "two.md"]);
        assert!(!machine.is_verified("one") && machine.git(&["status", "--porcelain"]).is_empty());
        assert!(
            machine
                .git(&["log", "--format=%G?"])
                .lines()
                .all(|state| state == "G")
        );
        assert!(!machine.alerts().contains("Memory"), "{}", machine.alerts());
    }
    a.git(&["fsck", "--strict"]);
    let head = a.head();
    fs::remove_file(b.path("memories/one.md")).unwrap();
    assert!(
        b.does(&["sync", "--dry-run"], 0)
            .out
            .contains("would commit memories/one.md")
    );
    assert_eq!(b.head(), head);
    converge(&[&a, &b]);
    assert_eq!(a.files("memories"), ["two.md"]);
}

#[test]
fn a_conflict_loses_neither_side_and_leaves_no_markers() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("appended", "");
    a.add("rewritten", "old");
    a.add("deleted", "");
    converge(&[&a, &b]);
    for (machine, word) in [(&a, "alpha"), (&b, "beta")] {
        machine.change("appended", |text| format!("{text}{word}\n"));
        machine.change("rewritten", |text| {
            text.replace("old\n", &format!("{word}\n"))
        });
    }
    fs::remove_file(a.path("memories/deleted.md")).unwrap();
    b.change("deleted", |text| text + "beta\n");
    a.sync(0);
    b.sync(3);
    assert!(b.git(&["status", "--porcelain"]).is_empty());
    assert!(
        b.0.read("~/.claude/logs/memory-sync.log")
            .contains("] ERROR rebase: conflict in memories/appended.md")
    );
    converge(&[&a, &b]);
    let texts: Vec<_> = a
        .files("memories")
        .iter()
        .map(|name| a.read(&format!("memories/{name}")))
        .collect();
    let words: Vec<_> = texts
        .iter()
        .map(|text| {
            (
                text.contains("alpha"),
                text.contains("beta"),
                text.contains("<<<"),
            )
        })
        .collect();
    assert_eq!(
        words,
        [
            (true, true, false),
            (false, true, false),
            (false, true, false),
            (true, false, false)
        ]
    );
}

#[test]
fn dates_indexes_and_distant_edits_merge_by_themselves() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("dated", "");
    a.add("long", "top\n1\n2\n3\nbottom");
    converge(&[&a, &b]);
    for (machine, year, line) in [(&a, "2022", "top"), (&b, "2021", "bottom")] {
        machine.change("dated", |text| text.replace("2020", year));
        machine.change("long", |text| {
            text.replace("2020", year)
                .replace(line, &line.to_uppercase())
        });
        machine.change("MEMORY", |text| format!("My line of {year}.\n{text}"));
        machine.sync(0);
    }
    a.sync(0);
    assert!(
        a.read("memories/dated.md").contains("2022")
            && a.read("memories/long.md").contains("TOP\n1\n2\n3\nBOTTOM")
    );
    assert!(
        a.read("memories/MEMORY.md")
            .starts_with("My line of 2022.\nMy line of 2021.\n")
    );
    assert!(
        a.0.read("~/.claude/rules/hookward-shared-memory.md")
            .contains("My line of 2021.")
    );
}

#[test]
fn offline_commits_wait_and_then_arrive() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    let away = remote.by_hand.path("~/away");
    fs::rename(&remote.url, &away).unwrap();
    let before = a.head();
    for name in ["one", "two"] {
        a.add(name, "");
        a.does(&["sync", "--bundle", "backup.bundle"], 6);
    }
    assert!(!a.is_verified("two"));
    assert_eq!(
        a.does(&["status", "--json"], 1).json()["pending"]["push"],
        2
    );
    a.0.git(&["clone", "-q", "backup.bundle", "restored"]);
    assert!(a.0.path("restored/memories/two.md").exists());
    fs::rename(&away, &remote.url).unwrap();
    a.sync(0);
    b.sync(0);
    assert_eq!(b.git(&["rev-list", "--count", &format!("{before}..")]), "2");
}

#[test]
fn a_lost_remote_is_rebuilt_and_an_unrelated_one_is_refused() {
    let (remote, other) = (Remote::new(), Remote::new());
    let [a, b] = remote.machines();
    a.add("one", "");
    a.sync(0);
    fs::remove_dir_all(&remote.url).unwrap();
    remote.by_hand.git(&["init", "-q", "--bare", &remote.url]);
    converge(&[&b, &a]);
    assert_eq!(remote.machine().files("memories"), ["one.md"]);
    other.machine().add("foreign", "");
    a.git(&["remote", "set-url", "origin", &other.url]);
    assert!(a.sync(6).out.contains("nothing in common"));
}

#[test]
fn a_held_lock_is_waited_for() {
    let remote = Remote::new();
    let a = remote.machine();
    let lock = File::open(a.0.path("~/.claude/.memory-sync.lock")).unwrap();
    lock.lock().unwrap();
    a.does(&["sync", "--lock-timeout", "0"], 5);
    let mut waiting =
        a.0.process(HOOKWARD)
            .args(["memory", "sync"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
    lock.unlock().unwrap();
    assert!(waiting.wait().unwrap().success());
    a.does(&["sync", "--pull-only", "--push-only"], 64);
}

#[test]
fn push_order_decides_whatever_the_clocks_say() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    for (machine, year) in [(&a, "2099"), (&b, "2000")] {
        machine.add(&format!("y{year}"), "");
        machine.git(&["add", "-A"]);
        machine.git(&[
            "commit",
            "-qm",
            year,
            "--date",
            &format!("{year}-01-01T00:00:00Z"),
        ]);
    }
    [&a, &b, &a]
        .iter()
        .for_each(|machine| drop(machine.sync(0)));
    assert_eq!(
        (a.head(), a.git(&["log", "-2", "--format=%s %as"])),
        (b.head(), "2000 2000-01-01\n2099 2099-01-01".into())
    );
}

#[test]
fn a_lost_race_is_retried_and_a_refusal_is_not() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("one", "");
    b.add("two", "");
    a.sync(0);
    assert!(
        b.does(&["sync", "--push-only"], 0)
            .out
            .contains("trying again")
    );
    remote
        .by_hand
        .write("~/remote.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    fs::set_permissions(
        remote.by_hand.path("~/remote.git/hooks/pre-receive"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    b.add("three", "");
    b.sync(4);
    b.does(&["sync", "--pull-only"], 0);
}

#[test]
fn a_failing_local_note_is_never_committed_and_its_last_good_version_returns() {
    let remote = Remote::new();
    let a = remote.machine();
    a.add("edited", "good");
    a.sync(0);
    a.add("edited", &github_token());
    a.write("memories/broken.md", "no header");
    a.add("fine", "");
    assert!(!a.sync(1).out.contains(&github_token()));
    a.sync(0);
    assert_eq!(
        (
            a.read("memories/edited.md"),
            a.files("quarantine").join(" ")
        ),
        (note("edited", "good"), "broken.md edited.md".into())
    );
    assert!(
        a.read("quarantine/edited.md").contains(&github_token())
            && a.git(&["status", "--porcelain"]).is_empty()
    );
    let history = remote.history();
    assert!(
        history.contains("fine.md")
            && !history.contains(&github_token())
            && !history.contains("no header")
    );
}

#[test]
fn a_secret_in_an_intermediate_commit_is_not_pushed() {
    let remote = Remote::new();
    let a = remote.machine();
    for body in [&github_token(), "mended"] {
        a.add("leaky", body);
        a.write("notes.txt", body);
        a.commit_by_hand();
    }
    a.sync(1);
    a.sync(0);
    assert!(remote.history().contains("mended") && !remote.history().contains(&github_token()));
    assert_eq!(
        (a.read("memories/leaky.md"), a.files("memories").len()),
        (note("leaky", "mended"), 1)
    );
}
