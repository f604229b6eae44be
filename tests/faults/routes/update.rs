//! A newer hook row reaches a repository through a first `install` or `install --update`, and in no other way.

use crate::install::{CODEX, LOCAL, SHARED, change, succeed, tree};
use crate::support::Scratch;

const INSTALL: [&str; 3] = ["install", "--host", "claude"];

fn has_batch_row(scratch: &Scratch, file: &str) -> bool {
    tree(scratch, file)["hooks"]["PostToolBatch"].is_array()
}

fn remove_batch_row(scratch: &Scratch, file: &str) {
    change(scratch, file, |settings| {
        drop(
            settings["hooks"]
                .as_object_mut()
                .unwrap()
                .remove("PostToolBatch"),
        )
    });
}

/// Returns a clone that has the first release's file, and that file's text.
fn clone_of_an_older_install() -> (Scratch, &'static str) {
    let (clone, committed) = (
        Scratch::empty(),
        include_str!("../../formats/claude-settings-revision0.json"),
    );
    clone.write(SHARED, committed);
    clone.commit();
    (clone, committed)
}

#[test]
fn a_plain_install_leaves_an_older_one_as_it_is_and_healthy() {
    let (scratch, committed) = clone_of_an_older_install();
    assert!(succeed(&scratch, &INSTALL).contains("hookward install --update"));
    assert_eq!(scratch.read(SHARED), committed);
    scratch.start("claude").passes();
    assert!(succeed(&scratch, &["doctor"]).contains("hookward install --update"));

    std::fs::remove_file(scratch.path(SHARED)).unwrap();
    succeed(&scratch, &INSTALL);
    assert!(!has_batch_row(&scratch, SHARED));
}

#[test]
fn update_appends_the_row() {
    let (scratch, committed) = clone_of_an_older_install();
    succeed(&scratch, &INSTALL);
    succeed(&scratch, &[&INSTALL[..], &["--update"]].concat());
    assert!(has_batch_row(&scratch, SHARED) && has_batch_row(&scratch, LOCAL));
    assert!(!succeed(&scratch, &["doctor"]).contains("--update"));

    // An older branch has the older file, and the local one still has the row.
    scratch.git(&["checkout", "-q", SHARED]);
    scratch.start("claude").passes();
    succeed(&scratch, &INSTALL);
    assert_eq!(scratch.read(SHARED), committed);
}

#[test]
fn only_update_adds_shell_guard_and_confinement_asks_for_it() {
    let (scratch, committed) = clone_of_an_older_install();
    scratch.write(
        CODEX,
        include_str!("../../formats/codex-hooks-revision0.json"),
    );
    scratch.commit();
    let has_wrapper = |file| scratch.read(file).contains("shell-guard");
    succeed(&scratch, &["install"]);
    assert!(![SHARED, LOCAL, CODEX].into_iter().any(has_wrapper));
    assert!(!scratch.path("~/.codex/rules").exists());
    assert!(
        scratch
            .run(&["doctor"])
            .out
            .contains("shell-guard on PreToolUse")
    );

    let refused = scratch.run(&["install", "--confine"]);
    assert!(
        refused.code == 1 && refused.err.contains("--update --confine"),
        "{refused:?}"
    );
    assert_eq!(scratch.read(SHARED), committed);
    succeed(&scratch, &["install", "--update"]);
    assert!([SHARED, LOCAL, CODEX].into_iter().all(has_wrapper));
}

#[test]
fn losing_the_row_is_tampering_that_a_plain_install_mends() {
    for (flags, files) in [
        (&[][..], &[SHARED, LOCAL][..]),
        (&["--user"], &["~/.claude/settings.json"]),
    ] {
        let (scratch, install) = (Scratch::empty(), [&INSTALL[..], flags].concat());
        succeed(&scratch, &install);
        files
            .iter()
            .for_each(|file| remove_batch_row(&scratch, file));
        scratch.start("claude").warns("entries of output-guard");
        assert_eq!(scratch.run(&["doctor"]).code, 1);
        succeed(&scratch, &install);
        assert!(files.iter().all(|file| has_batch_row(&scratch, file)));
        scratch.shell("ls").passes();
    }
}
