//! Sync drops no line that a person wrote.

use crate::memory::{Machine, Remote, converge, note};

fn index(machine: &Machine) -> String {
    machine.read("memories/MEMORY.md")
}

fn own_lines(machine: &Machine) -> String {
    index(machine)
        .split("\n<!-- BEGIN")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn words_beside_a_link_to_a_note_are_kept() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    ["alpha", "beta", "gamma"]
        .iter()
        .for_each(|name| a.add(name, ""));
    converge(&[&a, &b]);
    a.change("MEMORY", |text| {
        let text = text
            .replace("About beta", "About beta, ask Ana first")
            .replace("About gamma", "Rarely about gamma");
        format!("Mine\n=======\n{text}- [Deploys](alpha.md): never on Fridays\n")
    });
    converge(&[&a, &b]);
    for words in [
        "Mine\n=======\n",
        "- [Deploys](alpha.md): never on Fridays",
        "(beta.md): ask Ana first",
        "Rarely",
    ] {
        assert_eq!(
            (
                index(&a).matches(words).count(),
                index(&b).matches(words).count()
            ),
            (1, 1),
            "{words}"
        );
    }
    // An entry that is merely out of date is nobody's words.
    a.write(
        "memories/alpha.md",
        &note("alpha", "").replace("About alpha", "About"),
    );
    assert!(!a.sync(0).out.contains("WARN"));
    converge(&[&a, &b]);
    assert!(!index(&a).contains("About alpha") && !index(&b).contains("About alpha"));
    assert_eq!(index(&b).matches("(alpha.md)").count(), 2);
}

#[test]
fn an_entry_that_a_generated_one_replaces_is_backed_up() {
    let remote = Remote::new();
    let [a] = remote.machines();
    a.add("alpha", "");
    a.change("MEMORY", |text| {
        text + "- [Alpha](alpha.md) — a cue of its own\n"
    });
    let result = a.does(&["index"], 0).err;
    let backup = result.trim_end().rsplit(' ').next().unwrap();
    assert!(
        a.0.read(backup).contains("a cue of its own") && !index(&a).contains("a cue"),
        "{result}"
    );
}

#[test]
fn a_merge_keeps_repeated_lines_and_their_order() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.write("memories/MEMORY.md", "One.\nTwo.\n```\nmake\n```\nEnd.\n");
    converge(&[&a, &b]);
    a.change("MEMORY", |text| text.replace("One.", "First."));
    b.change("MEMORY", |text| {
        text.replace("Two.", "Second.")
            .replace("End.", "\n```\nmake test\n```\nEnd.")
    });
    converge(&[&a, &b]);
    for machine in [&a, &b] {
        assert_eq!(
            own_lines(machine),
            "First.\nSecond.\n```\nmake\n```\n\n```\nmake test\n```\nEnd.\n"
        );
    }
}

#[test]
fn both_machines_edits_of_the_readme_are_kept() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.write("README.md", "From A.\n");
    b.write("README.md", "From B.\n");
    converge(&[&a, &b]);
    assert_eq!(a.read("README.md"), "From A.\nFrom B.\n");
}

#[test]
fn two_files_that_differ_only_in_invalid_bytes_are_both_kept() {
    let remote = Remote::new();
    let [a] = remote.machines();
    for byte in [0xe9, 0xe8] {
        std::fs::write(
            a.path("memories/old.md"),
            [note("old", "").as_bytes(), &[byte]].concat(),
        )
        .unwrap();
        a.sync(1);
    }
    assert_eq!(a.files("quarantine").len(), 2);
}
