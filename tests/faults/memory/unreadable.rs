//! Tests that a file which cannot be read never counts as deleted.

use std::fs;
use std::os::unix::fs::symlink;

use super::{chmod, paste, repair_in, run, sync};
use crate::memory::{Machine, Remote, converge, note};

const NOTE: &str = "projects/shop/alpha.md";
const INDEX: &str = "projects/shop/MEMORY.md";

fn shop(remote: &Remote) -> [Machine; 2] {
    let [a, b] = remote.machines();
    a.write(NOTE, &note("alpha", ""));
    a.write(INDEX, "My own line.\n");
    converge(&[&a, &b]);
    [a, b]
}

#[track_caller]
fn assert_whole(machine: &Machine) {
    machine.sync(0);
    assert_eq!(machine.read(NOTE), note("alpha", ""));
    assert!(machine.read(INDEX).starts_with("My own line.\n"));
}

#[test]
fn what_cannot_be_read_is_named_and_not_deleted() {
    let remote = Remote::new();
    let [a, b] = shop(&remote);
    for (number, (path, mode)) in [
        ("projects/shop", 0),
        ("projects/shop", 0o400),
        ("projects", 0),
        (NOTE, 0),
        (INDEX, 0),
    ]
    .into_iter()
    .enumerate()
    {
        chmod(&a.path(path), mode);
        a.add(&format!("other{number}"), "");
        let result = sync(&a);
        assert!(
            result.code == 1 && result.out.contains(&format!("{path} cannot be read")),
            "{path}: {result:?}"
        );
        assert_eq!(run(&a.0, &["memory", "check"]).code, 1, "{path}");
        assert_whole(&b);
        assert!(b.has(&format!("memories/other{number}.md")));
        paste(&a.0, repair_in(&result.out));
        assert_whole(&a);
    }
    fs::remove_file(a.path(NOTE)).unwrap();
    converge(&[&a, &b]);
    assert!(!b.has(NOTE));
}

#[test]
fn a_change_to_an_unreadable_folder_waits_and_is_not_undone() {
    let remote = Remote::new();
    let [a, b] = shop(&remote);
    b.write(NOTE, &note("alpha", "From B."));
    b.sync(0);
    chmod(&a.path("projects/shop"), 0);
    let result = sync(&a);
    assert!(
        result.code == 6 && result.out.contains("must wait"),
        "{result:?}"
    );
    paste(&a.0, repair_in(&result.out));
    converge(&[&a, &b]);
    assert!(a.read(NOTE).contains("From B.") && b.read(NOTE).contains("From B."));
}

#[test]
fn a_dangling_link_or_a_file_in_a_folders_place_deletes_nothing() {
    for is_link in [true, false] {
        let remote = Remote::new();
        let [a, b] = shop(&remote);
        let folder = a.path("projects/shop");
        fs::remove_dir_all(&folder).unwrap();
        if is_link {
            symlink(a.0.path("~/unmounted"), &folder)
        } else {
            fs::write(&folder, "")
        }
        .unwrap();
        let result = a.sync(1);
        assert_whole(&b);
        paste(&a.0, repair_in(&result.out));
        assert_whole(&a);
        assert_whole(&b);
    }
}

#[test]
fn a_note_or_an_index_that_is_a_link_or_too_large_keeps_its_last_version() {
    let remote = Remote::new();
    let [a, b] = shop(&remote);
    for path in [NOTE, INDEX] {
        a.write(path, &"Many words.\n".repeat(400_000));
        a.sync(1);
        fs::remove_file(a.path(path)).unwrap();
        symlink(a.0.path("~/nowhere"), a.path(path)).unwrap();
        a.sync(1);
        assert_whole(&a);
        assert_whole(&b);
    }
    assert!(a.0.has_on_disk("Many words."));
}

#[test]
fn notes_that_cannot_be_read_stop_the_adoption() {
    let machine = Machine(crate::support::Scratch::empty());
    let name = machine
        .0
        .project
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = format!("~/.claude/projects/{name}/memory");
    machine
        .0
        .write(&format!("{folder}/alpha.md"), &note("alpha", ""));
    chmod(&machine.0.path(&folder), 0);
    let result = run(&machine.0, &["memory", "init"]);
    assert!(
        result.code == 1 && !machine.0.path(".claude/settings.local.json").exists(),
        "{result:?}"
    );
    paste(&machine.0, repair_in(&result.err));
    assert!(
        machine
            .does(&["init"], 0)
            .out
            .contains("adopt       alpha.md")
    );
}
