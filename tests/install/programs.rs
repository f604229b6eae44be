//! Copying, upgrading and purging the programs.

use std::fs;
use std::io::Read;

use predicates::str::contains;

use super::{HOOK, SHARED, put_script, succeed};
use crate::support::{HOOKWARD, PROTECT_FILES, Scratch};

#[test]
fn an_upgrade_swaps_the_file_and_leaves_a_running_hook_whole() {
    let scratch = Scratch::empty();
    put_script(&scratch, HOOK, "echo protect-files 0.0.1");
    let mut running = fs::File::open(scratch.path(HOOK)).unwrap();
    succeed(&scratch, &["install"]);
    assert!(fs::read(scratch.path(HOOK)).unwrap() == fs::read(PROTECT_FILES).unwrap());
    let mut old = String::new();
    running.read_to_string(&mut old).unwrap();
    assert!(old.ends_with("0.0.1\n"));
}

#[test]
fn a_downgrade_is_refused() {
    let scratch = Scratch::empty();
    put_script(&scratch, HOOK, "echo protect-files 999.0.0");
    scratch
        .hookward(&["install"])
        .code(1)
        .stderr(contains("downgrade"));
    assert!(scratch.read(HOOK).contains("999.0.0") && !scratch.path(SHARED).exists());
}

#[test]
fn hookward_without_its_hooks_installs_nothing() {
    let scratch = Scratch::empty();
    scratch
        .command("cp")
        .arg(HOOKWARD)
        .arg(&scratch.home)
        .assert()
        .success();
    scratch
        .command(scratch.path("~/hookward"))
        .arg("install")
        .assert()
        .code(1)
        .stderr(contains("is missing"));
    assert!(!scratch.path(SHARED).exists());
}

#[test]
fn the_installed_copy_can_guard_another_repository() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install", "--user"]);
    scratch
        .command(scratch.path("~/.local/share/hookward/bin/hookward"))
        .arg("install")
        .assert()
        .success();
    assert!(scratch.read(SHARED).contains("protect-files"));
}

#[test]
fn purge_deletes_programs_and_data_and_names_what_it_strands() {
    let scratch = Scratch::empty();
    scratch.write("~/.config/hookward/policy.toml", "[paths]\n");
    succeed(&scratch, &["install"]);
    succeed(&scratch, &["install", "--user"]);
    let said = succeed(&scratch, &["uninstall", "--user", "--purge"]);
    assert!(
        said.contains("my project/.codex/hooks.json still names the hooks"),
        "{said}"
    );
    assert!(!scratch.path("~/.local/share/hookward").exists());
    succeed(&scratch, &["uninstall", "--purge"]);
    assert!(!scratch.path(".claude").exists() && !scratch.path("~/.local/state/hookward").exists());
    assert!(scratch.path("~/.config/hookward/policy.toml").exists());
}

#[test]
fn an_upgrade_swaps_the_programs_and_touches_no_settings() {
    let scratch = Scratch::empty();
    scratch.hookward(&["upgrade"]).code(1);
    scratch.hookward(&["install", "--trust-codex"]).success();
    let settings = || {
        [
            ".codex/hooks.json",
            "~/.codex/config.toml",
            ".claude/settings.json",
        ]
        .map(|file| scratch.read(file))
    };
    let before = settings();
    scratch.write(
        "~/.local/share/hookward/bin/protect-files",
        "#!/bin/sh\necho protect-files 0.0.1\n",
    );
    scratch
        .command(crate::support::HOOKWARD)
        .current_dir(&scratch.home)
        .arg("upgrade")
        .assert()
        .success();
    assert!(settings() == before && !scratch.path("~/.claude/settings.json").exists());
    scratch.hookward(&["doctor"]).success();
    scratch.start("codex").passes();
}
