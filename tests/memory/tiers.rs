//! Promotion, quarantine, backfill, and a session's start.

use std::fs;
use std::os::unix::fs::symlink;

use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Signer;
use hookward_memory::tier;

use super::{Machine, note};
use crate::support::{Scratch, github_token};

/// Returns a machine whose clone has no remote.
pub fn without_remote() -> Machine {
    let machine = Machine(Scratch::empty());
    machine.does(&["init"], 0);
    machine
}

#[test]
fn a_change_of_substance_drops_a_promotion_at_the_next_start() {
    let a = without_remote();
    a.0.start("claude").passes();
    a.add("tabs", "Use tabs.");
    a.does(&["promote", "tabs.md"], 0);
    a.change("tabs", |text| text.replace("2020-01-01", "2020-02-02"));
    a.0.start("claude").passes();
    assert!(a.is_verified("tabs"));
    a.change("tabs", |text| text.replace("Use tabs", "Use spaces"));
    a.does(&["index", "--check"], 1);
    a.0.start("claude").passes();
    assert!(!a.is_verified("tabs"));
    a.does(&["index", "--check"], 0);

    let today = hookward_core::notes::dates::now();
    a.change("tabs", |text| {
        text.replace("metadata:", &format!("created-at: {today}\nmetadata:"))
    });
    assert!(a.does(&["promote", "tabs"], 1).out.contains("seven days"));
    a.does(&["promote", "tabs", "--yes"], 0);
}

#[test]
fn any_file_can_be_quarantined_and_only_a_sound_one_restored() {
    let a = without_remote();
    a.add("sound", "");
    a.add("leaky", &github_token());
    a.write("memories/broken.md", "---\nname: never closed");
    a.write("memories/folder.md/inside.md", "");
    fs::write(a.path("memories/binary.txt"), [0xff, 0]).unwrap();
    symlink("/nowhere", a.path("memories/link.md")).unwrap();
    for name in [
        "sound.md",
        "leaky.md",
        "broken.md",
        "folder.md",
        "binary.txt",
        "link.md",
    ] {
        a.does(
            &[
                "quarantine",
                &format!("memories/{name}"),
                "--reason",
                "say \"no\"\n---",
            ],
            0,
        );
    }
    a.does(&["quarantine", "memories/sound.md"], 0);
    a.does(&["quarantine", "memories/MEMORY.md"], 1);
    assert!(
        a.files("memories").is_empty()
            && a.files("quarantine").len() == 6
            && !a.read("memories/MEMORY.md").contains("sound")
    );
    a.does(&["restore", "leaky.md"], 2);
    a.does(&["restore", "broken.md"], 2);
    a.does(&["restore", "sound.md"], 0);
    assert!(a.is_verified("sound") && !a.read("memories/sound.md").contains("quarantine"));
}

#[test]
fn a_session_start_quarantines_and_reports() {
    let a = without_remote();
    a.add("leaky", &github_token());
    a.write(
        "memories/fresh.md",
        &note("fresh", "").replace(
            "2020-01-01T00:00:00.000Z",
            &hookward_core::notes::dates::now(),
        ),
    );
    a.write(
        ".git/hookward-sync.json",
        "{\"format\": 1, \"last_success\": 1000000000}",
    );
    let result = a.0.start("claude");
    for words in [
        "1 failed the checks",
        "1 new in the last day: memories/fresh.md",
        "1 quarantined",
        "last successful sync was on 2001",
    ] {
        result.warns(words);
    }
    assert!(a.files("memories") == ["fresh.md"] && !result.out.contains("additionalContext"));
    assert_eq!(
        a.does(&["status", "--json"], 1).json()["memories"]["by_tier"]["quarantined"],
        1
    );
    assert!(
        a.does(&["status", "--detail"], 1)
            .out
            .contains("commits in 30 days")
    );
    Machine(Scratch::empty()).does(&["status"], 2);
}

#[test]
fn a_promotion_goes_stale_and_is_renewed() {
    let a = without_remote();
    let signer = Signer::open(&Dirs::under(a.0.home.clone())).unwrap();
    a.write(
        "memories/tabs.md",
        &tier::promoted("memories/tabs.md", &note("tabs", ""), &signer, "2020-01-01").unwrap(),
    );
    a.0.start("claude").warns("1 stale: memories/tabs.md");
    assert!(
        a.is_verified("tabs")
            && a.does(&["audit", "--dry-run"], 0)
                .out
                .contains("last verified on 2020-01-01")
    );
    a.does(&["promote", "tabs"], 0);
    a.0.start("claude").passes();
}

#[test]
fn backfill_previews_backs_up_and_is_idempotent() {
    let a = without_remote();
    a.does(&["backfill"], 2);
    let text = note("tabs", "").replace('\n', "\r\n");
    a.write("memories/tabs.md", &text);
    a.write("memories/broken.md", "no header");
    a.does(&["backfill"], 1);
    assert_eq!(a.read("memories/tabs.md"), text);
    a.does(&["backfill", "--execute"], 1);
    let (filled, files) = (a.read("memories/tabs.md"), a.files("memories"));
    assert!(
        filled.contains("trust-level: inferred\r\n---")
            && a.read(&format!("memories/{}", files[2])) == text
    );
    assert!(a.does(&["backfill", "--execute"], 1).out.contains("0 of 2"));
    assert_eq!(
        (a.read("memories/tabs.md"), a.files("memories")),
        (filled, files)
    );
}
