//! Tests of syncs that are killed, and of long random runs.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Machine, Remote, converge, note};
use crate::support::{HOOKWARD, github_token};

/// Runs a sync that is killed just after its git call of this number. Tells whether it got that
/// far.
fn kill_at(machine: &Machine, call: usize) -> bool {
    let script = "#!/bin/sh\nPATH=${PATH#*:}; git \"$@\"; code=$?; echo >> ~/calls\n\
        [ $(wc -l < ~/calls) = $KILL_AT ] && kill -9 $PPID; exit $code\n";
    machine.0.write("~/bin/git", script);
    machine.0.write("~/calls", "");
    fs::set_permissions(
        machine.0.path("~/bin/git"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let path = format!(
        "{}:/usr/local/bin:/usr/bin:/bin",
        machine.0.path("~/bin").display()
    );
    let mut sync = machine.0.process(HOOKWARD);
    sync.args(["memory", "sync"])
        .env("PATH", path)
        .env("KILL_AT", call.to_string())
        .output()
        .unwrap()
        .status
        .code()
        .is_none()
}

#[test]
fn a_kill_at_any_stage_loses_nothing_and_activates_nothing() {
    let remote = Remote::new();
    let a = remote.machine();
    a.add("common", "");
    a.sync(0);
    for call in 1.. {
        remote.push(|clone| {
            clone.write(&format!("memories/theirs{call}.md"), &note("theirs", ""));
            clone.write(
                "memories/common.md",
                &note("common", &format!("round {call}")),
            );
            clone.write("memories/bad.md", &note("bad", &github_token()));
        });
        a.add(&format!("mine{call}"), "");
        let was_killed = kill_at(&a, call);
        assert!(!a.has("memories/bad.md"), "at call {call}");
        let result = a.try_to(&["sync"]);
        assert!(
            [0, 2].contains(&result.code) && a.git(&["status", "--porcelain"]).is_empty(),
            "at call {call}: {result:?}"
        );
        assert_eq!(
            (a.files("memories").len(), a.files("quarantine").len()),
            (2 * call + 1, 1),
            "at call {call}"
        );
        assert_eq!(
            a.read("memories/common.md"),
            note("common", &format!("round {call}"))
        );
        assert_eq!(a.head(), a.git(&["rev-parse", "origin/main"]));
        if !was_killed {
            return assert!(call > 20);
        }
    }
}

#[test]
fn three_machines_converge_after_300_random_steps_and_lose_no_line() {
    let remote = Remote::new();
    let machines: [Machine; 3] = remote.machines();
    let (mut random, mut written) = (fastrand::Rng::with_seed(5), BTreeSet::new());
    for step in 0..300 {
        let machine = &machines[random.usize(..3)];
        let (line, new) = (
            format!("line-{step}-here"),
            format!("n{}", random.usize(..30)),
        );
        let existing = random
            .choice(machine.files("memories"))
            .map(|file| file.trim_end_matches(".md").to_owned());
        match (random.usize(..20), existing) {
            (0..4, _) if !machine.has(&format!("memories/{new}.md")) => machine.add(&new, &line),
            (0..7, Some(name)) => machine.change(&name, |text| format!("{text}{line}\n")),
            (7..9, Some(name)) => machine.change(&name, |text| {
                text.replacen("The person", &format!("{line} The person"), 1)
            }),
            (9, _) => machine.add(&format!("bad{step}"), &format!("{line} {}", github_token())),
            (10, Some(name)) => drop(machine.does(&["quarantine", &name], 0)),
            (11, Some(name)) => drop(machine.try_to(&["promote", &name])),
            (12, _) => drop(kill_at(machine, random.usize(5..45))),
            (kind, _) => {
                let flags: &[&str] = match kind {
                    13 => &["sync", "--pull-only"],
                    14 => &["sync", "--push-only"],
                    _ => &["sync"],
                };
                let result = machine.try_to(flags);
                assert!(result.code <= 3, "step {step}: {result:?}");
            }
        }
        written.extend(
            everything(machine, "memories")
                .contains(&line)
                .then_some(line),
        );
    }
    converge(&machines.each_ref());
    let kept: String = machines
        .iter()
        .map(|machine| everything(machine, "memories") + &everything(machine, "quarantine"))
        .collect();
    assert_eq!(
        written
            .iter()
            .filter(|line| !kept.contains(*line))
            .collect::<Vec<_>>(),
        Vec::<&String>::new()
    );
    assert!(
        written.len() > 100
            && !kept.contains("<<<<")
            && !remote.history().contains(&github_token())
    );
    assert!(
        machines
            .iter()
            .all(|machine| everything(machine, "memories") == everything(&machines[0], "memories"))
    );
}

fn everything(machine: &Machine, folder: &str) -> String {
    machine
        .files(folder)
        .iter()
        .map(|name| machine.read(&format!("{folder}/{name}")))
        .collect()
}
