//! Damaged state: no pass, a message, and a repair that works and keeps the file.

use std::fs;

use hookward_core::storage::dirs::Dirs;
use hookward_memory::health;

use super::{Damage, paste, repair_in, run, sync};
use crate::memory::{Machine, Remote, converge};

fn faults(machine: &Machine) -> Vec<hookward_core::storage::FileProblem> {
    health::file_problems(&Dirs::under(machine.0.home.clone()))
}

#[test]
fn lost_sync_state_neither_lets_held_notes_in_nor_deletes_them() {
    let remote = Remote::new();
    let [a] = remote.machines();
    a.0.write(
        "~/.config/hookward/policy.toml",
        "[memory]\nrequire-signers = true\n",
    );
    a.add("edited", "");
    a.sync(0);
    let stranger = remote.machine();
    stranger.add("new", "");
    stranger.change("edited", |text| text + "From a stranger.\n");
    stranger.change("MEMORY", |text| text + "A stranger's line.\n");
    stranger.sync(0);
    a.sync(0);
    let head = a.head();
    for damage in Damage::ALL {
        assert!(faults(&a).is_empty());
        damage.inflict(&a.path(".git/hookward-sync.json"));
        let result = sync(&a);
        assert_eq!(result.code, 6, "{damage:?}: {result:?}");
        if damage != Damage::Unreadable {
            assert_eq!(faults(&a).len(), 1, "{damage:?}");
        }
        paste(&a.0, repair_in(&result.out));
        fs::rename(
            a.path(".git/hookward-sync.json.damaged"),
            a.path(&format!(".git/{damage:?}.damaged")),
        )
        .unwrap();
        a.sync(0);
        a.sync(0);
        assert_eq!(
            (a.head(), a.files("memories")),
            (head.clone(), vec!["edited.md".into()]),
            "{damage:?}"
        );
        assert!(
            !a.read("memories/edited.md").contains("stranger")
                && !a.read("memories/MEMORY.md").contains("stranger")
        );
    }
    assert_eq!(
        a.files(".git")
            .iter()
            .filter(|name| name.contains(".damaged"))
            .count(),
        Damage::ALL.len()
    );
    a.does(&["signer", "add", &stranger.key()], 0);
    assert!(a.has("memories/new.md") && a.read("memories/edited.md").contains("From a stranger."));
}

#[test]
fn a_revocation_outlives_its_file() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.does(&["signer", "revoke", &b.key()], 0);
    b.add("poison", "");
    b.sync(0);
    let file = a.0.path("~/.local/share/hookward/memory-signers.json");
    Damage::CutShort.inflict(&file);
    assert!(a.sync(6).out.contains("memory-signers.json") && !a.has("memories/poison.md"));
    fs::remove_file(file).unwrap();
    a.sync(2);
    assert!(!a.has("memories/poison.md"));
    a.does(&["signer", "add", &b.key()], 0);
    b.add("sound", "");
    converge(&[&b, &a]);
    assert!(a.has("memories/sound.md"));
}

#[test]
fn a_damaged_profile_is_restored_and_never_committed() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    converge(&[&a, &b]);
    let head = a.head();
    for (damage, machine) in Damage::ALL.into_iter().zip([&a, &b].into_iter().cycle()) {
        let card = format!("signers/{}.json", &machine.key()[8..24]);
        damage.inflict(&a.path(&card));
        assert!(damage == Damage::Unreadable || faults(&a)[0].repair == "hookward memory sync");
        let result = sync(&a);
        assert!(
            result.code == 0 && result.out.contains("was damaged"),
            "{damage:?}: {result:?}"
        );
        assert!(
            a.head() == head && a.read(&card) == b.read(&card) && faults(&a).is_empty(),
            "{damage:?}"
        );
    }
}

#[test]
fn a_damaged_mark_does_not_turn_a_set_aside_note_into_a_deletion() {
    let remote = Remote::new();
    let [a] = remote.machines();
    a.add("alpha", "");
    a.sync(0);
    a.write("memories/alpha.md", "No header.\n");
    a.0.start("claude");
    for mark in a.files(".git/hookward-set-aside") {
        Damage::Emptied.inflict(&a.path(&format!(".git/hookward-set-aside/{mark}")));
    }
    assert!(!a.has("memories/alpha.md"));
    let _ = a.try_to(&["sync"]);
    assert!(a.read("memories/alpha.md").contains("About alpha"));
}

#[test]
fn damaged_links_stop_init_and_a_damaged_lock_names_its_repair() {
    let machine = Machine(crate::support::Scratch::empty());
    machine.does(&["init", "--project", "shop"], 0);
    Damage::CutShort.inflict(&machine.0.path("~/.local/state/hookward/memory-links.json"));
    assert!(machine.does(&["init"], 1).err.contains("memory-links.json"));
    assert_eq!(machine.files("projects"), ["shop"]);
    Damage::Garbage.inflict(&machine.0.path("~/.claude/.memory-sync.lock"));
    let result = sync(&machine);
    assert_eq!((result.code, faults(&machine).len()), (5, 1));
    paste(&machine.0, repair_in(&result.out));
    assert_ne!(run(&machine.0, &["memory", "sync"]).code, 5);
}
