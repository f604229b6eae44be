//! teammate-idle on a bad day.

use std::fs;

use predicates::str::contains;

use super::{CONFLICT, idle, replace_with_pipe, set_mode};
use crate::support::{Scratch, github_token};

#[test]
fn a_failed_status_holds_but_a_folder_outside_git_does_not() {
    let damages: [fn(&Scratch); 2] = [
        |it| it.write(".git/index", "garbage"),
        |it| replace_with_pipe(it, ".git/config"),
    ];
    for damage in damages {
        let scratch = Scratch::empty();
        damage(&scratch);
        idle(&scratch).blocks("`git status` failed");
        fs::remove_dir_all(scratch.path(".git")).unwrap();
        idle(&scratch).passes();
    }
}

#[test]
fn a_long_status_is_read_from_its_start() {
    let scratch = Scratch::empty();
    scratch.write("a.txt", CONFLICT);
    for number in 0..400 {
        scratch.write(&format!("z{number:0200}"), "");
    }
    idle(&scratch).blocks("a.txt:1");
}

#[test]
fn status_works_in_every_kind_of_repository() {
    for setup in [
        "git init -q --object-format=sha256 && git commit -qm Work --allow-empty",
        "git init -q && echo > f && git add f && git commit -qm Work && git gc -q && git update-index --split-index",
        "git init -q ../main && git -C ../main commit -qm Work --allow-empty && git -C ../main worktree add -q \"$PWD\" -b b",
        "(git init -q --ref-format=reftable || git init -q) && git commit -qm Work --allow-empty",
    ] {
        let scratch = Scratch::empty();
        fs::remove_dir_all(scratch.path(".git")).unwrap();
        scratch.command("sh").args(["-c", setup]).assert().success();
        scratch.write("old.txt", CONFLICT);
        scratch.commit();
        scratch.write("~/rules", "*.log\n");
        scratch.git(&["config", "core.excludesFile", "~/rules"]);
        scratch.write("ignored.log", CONFLICT);
        scratch.write("old.txt", &format!("{CONFLICT}more\n"));
        idle(&scratch).passes();
        scratch.write("new.txt", CONFLICT);
        idle(&scratch).blocks("new.txt:1");
    }
}

#[test]
fn a_file_that_cannot_be_checked_is_named() {
    let scratch = Scratch::empty();
    scratch.write_bytes("video.bin", &vec![0; 17 << 20]);
    scratch.write("pipe", "");
    scratch.git(&["add", "pipe"]);
    idle(&scratch).passes();
    replace_with_pipe(&scratch, "pipe");
    idle(&scratch).passes();

    scratch.write("large.csv", &"a".repeat(17 << 20));
    scratch.write("closed.txt", "x");
    set_mode(&scratch, "closed.txt", 0);
    let said = idle(&scratch);
    said.warns("large.csv (it is larger than");
    said.warns("closed.txt (Permission denied");
    scratch.hookward(&["alerts"]).stdout(contains("large.csv"));
}

#[test]
fn text_in_utf16_is_checked() {
    let scratch = Scratch::empty();
    let text = format!("\u{feff}{}\n", github_token());
    scratch.write_bytes(
        "a.ps1",
        &text
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    idle(&scratch).blocks("a.ps1:1 has a secret");
}

#[test]
fn a_conflict_after_an_old_one_holds() {
    let scratch = Scratch::empty();
    scratch.write("a.txt", CONFLICT);
    scratch.commit();
    scratch.write("a.txt", &format!("{CONFLICT}more\n").replace('\n', "\r\n"));
    idle(&scratch).passes();
    scratch.write("a.txt", &CONFLICT.repeat(2));
    idle(&scratch).blocks("a.txt:6 has conflict markers");
}

#[test]
fn a_damaged_hold_count_starts_again_and_says_so() {
    let scratch = Scratch::empty();
    scratch.write("a.txt", CONFLICT);
    idle(&scratch).blocks("a.txt:1");
    let files = fs::read_dir(scratch.path("~/.local/state/hookward/holds"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let count = files
        .into_iter()
        .find(|file| file.extension().is_some_and(|it| it == "json"))
        .unwrap();
    fs::write(count, "{\"format\": 1, \"run").unwrap();
    idle(&scratch).blocks("a.txt:1");
    idle(&scratch).warns("with no new finding");
    scratch
        .hookward(&["alerts"])
        .stdout(contains("was damaged"));
}
