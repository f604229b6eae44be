//! The journal: nothing lost, nothing secret, and tampering found.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use hookward_core::journal::{Entry, Journal, Retention};
use hookward_core::storage::dirs::Dirs;
use serde_json::json;

use crate::policy::{PERSONAL, PROJECT};
use crate::support::{ACCESS_LOGGER, Said, Scratch, api_key, github_token};

const FIRST: &str = "~/.local/state/hookward/journal/000000000001.jsonl";
const HEAD: &str = "~/.local/state/hookward/journal-head.json";

fn reading(scratch: &Scratch, name: impl ToString) -> String {
    scratch.after("Read", json!({"file_path": name.to_string()}), json!({}))
}

fn log_read(scratch: &Scratch, name: impl ToString) -> Said {
    scratch.hook(ACCESS_LOGGER, "claude", reading(scratch, name))
}

#[track_caller]
fn assert_verify(scratch: &Scratch, code: i32, words: &str) {
    let outcome = scratch.run(&["log", "verify"]);
    assert!(
        outcome.code == code && outcome.out.contains(words),
        "no {words:?} in {outcome:?}"
    );
}

#[test]
fn a_record_holds_neither_a_secret_nor_a_files_text() {
    let scratch = Scratch::with_secrets();
    for command in [
        format!("curl -H Auth:{} -u me:hunter2 host.invalid/{}", api_key(), github_token()),
        "mysql -phunter2 --password hunter2 postgres://a:hunter2@db; DB_PASSWORD=hunter2 make".into(),
        "echo hunter2 > a.txt".into(),
        "echo hunter2 | docker login --password-stdin; htpasswd -b f bob hunter2; sed -i s/a/hunter2/ README.md".into(),
        "python3 - <<'E'\nhunter2\nE".into(),
        "sed -i 's/a/hunter2/' README.md; tool \"say hunter2\"".into(),
        format!("cat .env {}.txt", github_token()),
    ] {
        scratch.hook(ACCESS_LOGGER, "codex", scratch.after("Bash", json!({"command": command}), json!({}))).passes();
        scratch.shell(&format!("cat .env; {command}")).blocks("dotenv");
    }
    let write = scratch.after(
        "Write",
        json!({"file_path": "b.txt", "content": "hunter2"}),
        json!({"agent_id": "a1"}),
    );
    scratch.hook(ACCESS_LOGGER, "claude", write).passes();
    let text = scratch.read(FIRST);
    assert!(
        [&api_key(), &github_token(), "hunter2"]
            .iter()
            .all(|secret| !text.contains(secret)),
        "{text}"
    );
    let records = scratch.log(&[]);
    assert_eq!(records.len(), 15);
    assert_eq!(
        records[0]["paths"],
        json!([{"effect": "write", "path": scratch.path("b.txt")}])
    );
    let fields = ["verdict", "host", "session", "agent", "tool"]
        .map(|key| records[0][key].as_str().unwrap());
    assert_eq!(fields, ["pass", "claude", "session-1", "a1", "Write"]);
    assert_eq!(
        [&records[1]["rule"], &records[1]["hook"]],
        ["dotenv", "protect-files"]
    );
}

#[test]
fn claude_codes_folder_after_a_command_is_not_entered_twice() {
    let scratch = Scratch::with_secrets();
    let event = scratch.after(
        "Bash",
        json!({"command": "cd src && cat main.rs"}),
        json!({"cwd": "{project}/src"}),
    );
    scratch.hook(ACCESS_LOGGER, "claude", event).passes();
    assert_eq!(scratch.log(&["--path", "src/main.rs"]).len(), 1);
}

#[test]
fn many_writers_lose_and_repeat_nothing() {
    let scratch = Scratch::empty();
    let calls_each =
        std::env::var("HOOKWARD_TEST_ROUNDS").map_or(640, |rounds| rounds.parse().unwrap()) / 16;
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let scratch = &scratch;
            scope.spawn(move || {
                (0..calls_each)
                    .for_each(|call| log_read(scratch, format!("{writer}-{call}")).passes())
            });
        }
    });
    let records = scratch.log(&["--all"]);
    let paths: BTreeSet<_> = records
        .iter()
        .map(|record| record["paths"].to_string())
        .collect();
    assert_eq!([records.len(), paths.len()], [16 * calls_each; 2]);
    assert_verify(&scratch, 0, "is intact");
}

#[test]
fn writers_that_are_killed_do_no_damage() {
    let (scratch, mut random) = (Scratch::empty(), fastrand::Rng::with_seed(12));
    scratch.write(PERSONAL, "[journal]\nmax-megabytes = 1\n");
    let names: Vec<_> = (0..100)
        .map(|index| format!("{index}{}", "x".repeat(100)))
        .collect();
    let event = scratch.after(
        "Bash",
        json!({"command": format!("cat {}", names.join(" "))}),
        json!({}),
    );
    let started = std::time::Instant::now();
    scratch
        .hook(ACCESS_LOGGER, "claude", event.clone())
        .passes();
    let whole_run = started.elapsed();
    for _ in 0..200 {
        let mut child = scratch
            .process(ACCESS_LOGGER)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(event.as_bytes())
            .unwrap();
        std::thread::sleep(whole_run.mul_f64(random.f64() * 1.5));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    log_read(&scratch, "last").passes();
    assert_verify(&scratch, 0, "is intact");
}

#[test]
fn a_torn_record_is_survived_and_reported() {
    let scratch = Scratch::empty();
    log_read(&scratch, "a").passes();
    scratch.write(FIRST, &(scratch.read(FIRST) + "{\"format\":1,\"se"));
    assert_verify(&scratch, 0, "is torn");
    assert_eq!(scratch.log(&[]).len(), 1);
    log_read(&scratch, "b").passes();
    assert_verify(&scratch, 0, "unfinished record of 15 bytes");
    assert_eq!(scratch.log(&["--verdict", "pass"]).len(), 2);
}

#[test]
fn a_write_that_does_not_fit_fails_clearly_and_leaves_no_trace() {
    let scratch = Scratch::empty();
    log_read(&scratch, "a").passes();
    let before = scratch.read(FIRST);
    // A limit on file size cuts a write short as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\"";
    let output = scratch
        .command("bash")
        .args(["-c", limited, ACCESS_LOGGER])
        .write_stdin(reading(&scratch, "b/".repeat(500)))
        .output();
    Said::from(output.unwrap()).blocks("The call ran, but Hookward has no record of it: it could not be checked, because the journal cannot be written");
    assert_eq!(scratch.read(FIRST), before);
}

#[test]
fn a_busy_journal_is_no_failure() {
    let scratch = Scratch::empty();
    log_read(&scratch, "a").passes();
    let lock = File::open(scratch.path("~/.local/state/hookward/journal/journal.lock")).unwrap();
    lock.lock().unwrap();
    log_read(&scratch, "b").passes();
    lock.unlock().unwrap();
    assert_eq!(scratch.log(&[]).len(), 2);
    assert_verify(&scratch, 0, "2 records");
}

#[test]
fn verify_says_what_was_done_and_where() {
    let scratch = Scratch::empty();
    (1..=5).for_each(|number| log_read(&scratch, format!("file-{number}")).passes());
    scratch.start("claude").passes();
    assert_verify(&scratch, 0, "7 records, signed through 6");
    let (text, head) = (scratch.read(FIRST), scratch.read(HEAD));
    let keeping = |order: &[usize]| {
        order
            .iter()
            .map(|index| text.split_inclusive('\n').nth(*index).unwrap())
            .collect::<String>()
    };
    for (damaged, words) in [
        (
            text.replace("file-3", "file-9"),
            ".jsonl:3: Record 3 was edited",
        ),
        (
            text.replace("file-3\"", "file-3"),
            ".jsonl:3: Record 3 was edited",
        ),
        (
            keeping(&[0, 1, 3, 4, 5, 6]),
            ".jsonl:3: Record 3 was removed",
        ),
        (
            keeping(&[0, 2, 1, 3, 4, 5, 6]),
            ".jsonl:3: Record 2 is out of order",
        ),
        (keeping(&[2, 3, 4, 5, 6]), "Records 1 to 2 were removed"),
        (
            keeping(&[0, 1, 2]),
            "signed through record 6, and ends at 3",
        ),
        (String::new(), "ends at 0"),
    ] {
        scratch.write(FIRST, &damaged);
        assert_verify(&scratch, 1, words);
        assert!(scratch.log(&[]).len() <= damaged.lines().count());
    }
    // Neither later records nor a new signature cover a cut up.
    (1..=9).for_each(|number| log_read(&scratch, number).passes());
    assert_verify(&scratch, 1, "cut or rewritten");
    scratch.start("claude").passes();
    assert_verify(&scratch, 1, "cut or rewritten");
    scratch.write(FIRST, &text);
    scratch.write(HEAD, &head.replace("\"kept_from\": 1", "\"kept_from\": 3"));
    assert_verify(&scratch, 1, "signature over record 6 is not valid");
}

#[test]
fn retention_bounds_size_and_age_and_is_not_a_projects_to_set() {
    let scratch = Scratch::empty();
    let dirs = Dirs::under(scratch.home.clone());
    let journal = Journal {
        dirs: &dirs,
        retention: Some(Retention {
            megabytes: 1,
            days: 30,
        }),
    };
    let files = || {
        let entries = fs::read_dir(scratch.path(FIRST).parent().unwrap())
            .unwrap()
            .map(|entry| entry.unwrap().path());
        entries
            .filter(|path| path.extension().unwrap() == "jsonl")
            .collect::<BTreeSet<_>>()
    };
    for round in 0..3 {
        (0..400).for_each(|_| {
            journal
                .append(Entry::note("test", "x".repeat(2000)))
                .unwrap()
        });
        assert!(
            files()
                .iter()
                .map(|file| file.metadata().unwrap().len())
                .sum::<u64>()
                <= (1 << 20) + 4096
        );
        assert!(
            (400..500).contains(&scratch.log(&["--all"]).len()),
            "round {round}"
        );
        assert_verify(&scratch, 0, "is intact");
    }
    let age = |file| {
        File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(3 * 86_400))
            .unwrap()
    };
    let count = files().len();
    files().into_iter().take(4).for_each(age);
    for (policy, left) in [(PROJECT, count), (PERSONAL, count - 4)] {
        scratch.write(policy, "[journal]\nkeep-days = 2\n");
        scratch.start("claude").passes();
        assert_eq!(files().len(), left);
    }
    assert_verify(&scratch, 0, "is intact");
    fs::remove_file(files().first().unwrap()).unwrap();
    assert_verify(&scratch, 1, "were removed");
}

#[test]
fn a_deleted_journal_raises_an_alert_at_the_next_start() {
    let scratch = Scratch::empty();
    scratch.start("claude").passes();
    fs::remove_file(scratch.path(FIRST)).unwrap();
    scratch
        .start("claude")
        .warns("The journal was cut or deleted");
}
