//! Ignore rules are found as git finds them. In doubt, the file is protected.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{append, dotenv, replace_with_pipe, with_dotenv};
use crate::support::{PROTECT_FILES, Said, Scratch};

const EXCLUDES: &str = "[core]\n\texcludesFile = ~/rules\n";

#[track_caller]
fn assert_ignored(scratch: &Scratch) {
    scratch
        .command("git")
        .args(["check-ignore", ".env"])
        .assert()
        .success();
    scratch.shell("git clean -fdX").blocks("dotenv");
    scratch.shell("git clean -fd && git add -A").passes();
}

#[track_caller]
fn assert_not_ignored(scratch: &Scratch) {
    scratch
        .command("git")
        .args(["check-ignore", ".env"])
        .assert()
        .code(1);
    scratch.shell("git clean -fdX").passes();
    scratch.shell("git add -A").blocks("dotenv");
}

#[track_caller]
fn assert_in_doubt(scratch: &Scratch) {
    for command in ["git clean -fdX", "git clean -fd", "git add -A"] {
        scratch.shell(command).blocks("dotenv");
    }
    scratch.shell("git add README.md").passes();
}

fn with_rules() -> Scratch {
    let scratch = with_dotenv();
    scratch.write("~/rules", ".env\n");
    scratch.write("~/more", EXCLUDES);
    scratch
}

#[test]
fn the_excludes_file_is_found_in_every_scope_and_include() {
    for (file, text) in [
        (".git/config", EXCLUDES),
        (".git/config", "[include]\npath = ~/more\n"),
        ("~/.gitconfig", "[include]\npath = more\n"),
        (
            "~/.gitconfig",
            "[includeIf \"gitdir:~/code/\"]\npath = more\n",
        ),
        (
            "~/.gitconfig",
            "[includeIf \"onbranch:ma*\"]\npath = more\n",
        ),
        (
            "~/.gitconfig",
            "[CORE] ExcludesFile = other\nexcludesfile = \"~/ru\\\nles\" # mine\n",
        ),
    ] {
        let scratch = with_rules();
        append(&scratch, file, text);
        assert_ignored(&scratch);
    }
    let scratch = with_rules();
    scratch.write(".git/config.worktree", EXCLUDES);
    assert_not_ignored(&scratch);
    scratch.git(&["config", "extensions.worktreeConfig", "true"]);
    assert_ignored(&scratch);
}

#[test]
fn a_setting_that_git_does_not_apply_ignores_nothing() {
    for text in [
        "[other]\nexcludesFile = ~/rules\n",
        "[includeIf \"gitdir:~/work/\"]\npath = more\n",
        "[core]\nexcludesFile = ~/rules\nexcludesFile = /dev/null\n",
        "[core]\nexcludesFile = ~/rules\nexcludesFile =\n",
    ] {
        let scratch = with_rules();
        append(&scratch, "~/.gitconfig", text);
        assert_not_ignored(&scratch);
    }
}

#[test]
fn the_environment_chooses_the_files() {
    let scratch = with_rules();
    scratch.write("~/xdg/git/ignore", ".env\n");
    let event = scratch.before("Bash", json!({"command": "git clean -fdX"}));
    for (name, path) in [
        ("XDG_CONFIG_HOME", "~/xdg"),
        ("GIT_CONFIG_GLOBAL", "~/more"),
        ("GIT_CONFIG_SYSTEM", "~/more"),
    ] {
        let mut hook = scratch.command(PROTECT_FILES);
        Said::from(
            hook.env(name, scratch.path(path))
                .write_stdin(event.clone())
                .output()
                .unwrap(),
        )
        .blocks("dotenv");
    }
}

#[test]
fn an_ignore_file_is_read_as_bytes_and_trimmed_as_git_trims_it() {
    let scratch = with_dotenv();
    scratch.write_bytes(".gitignore", b"# caf\xe9\n.env\n");
    assert_ignored(&scratch);
    for text in [".env\t\n", "//.env\n", ".ENV\n"] {
        scratch.git(&["config", "core.ignoreCase", "false"]);
        scratch.write(".gitignore", text);
        assert_not_ignored(&scratch);
    }
    scratch.git(&["config", "core.ignoreCase", "true"]);
    assert_ignored(&scratch);
}

#[test]
fn rules_that_cannot_be_read_protect_the_file_both_ways() {
    let damages: [fn(&Scratch); 7] = [
        |it| {
            append(
                it,
                ".git/config",
                "[includeIf \"hasconfig:remote.*.url:*\"]\npath = ~/more\n",
            )
        },
        |it| {
            append(
                it,
                ".git/config",
                "[include]\npath = config\npath = config\n",
            )
        },
        |it| replace_with_pipe(it, "~/.gitconfig"),
        |it| replace_with_pipe(it, ".gitignore"),
        |it| it.write(".gitignore", &"# A long file.\n".repeat(80_000)),
        |it| it.write_bytes(".gitignore", b"\xff\xfe.\0e\0n\0v\0\n\0"),
        |it| symlink(it.path("~/rules"), it.path(".gitignore")).unwrap(),
    ];
    for damage in damages {
        let scratch = with_rules();
        damage(&scratch);
        assert_in_doubt(&scratch);
    }
}

#[test]
fn a_doubt_does_not_matter_where_a_stronger_rule_decides() {
    let scratch = with_rules();
    append(
        &scratch,
        ".git/config",
        "[includeIf \"hasconfig:remote.*.url:*\"]\npath = ~/more\n",
    );
    scratch.write(".gitignore", ".env\n");
    assert_ignored(&scratch);
}

#[test]
fn ripgrep_does_not_read_the_repositorys_configuration() {
    let scratch = with_rules();
    append(&scratch, ".git/config", EXCLUDES);
    scratch.shell("rg --hidden API_KEY").blocks("dotenv");
    append(&scratch, "~/.gitconfig", EXCLUDES);
    scratch.shell("rg --hidden API_KEY").passes();
}

#[test]
fn git_grep_reaches_a_tracked_file_in_an_ignored_folder() {
    let scratch = Scratch::empty();
    scratch.write(".gitignore", "private/\n");
    scratch.write("private/.env", &dotenv());
    scratch.shell("git grep API_KEY").passes();
    scratch.git(&["add", "-f", "private/.env"]);
    scratch.shell("git grep API_KEY").blocks("dotenv");
}

#[test]
fn rules_that_the_call_itself_changes_are_in_doubt() {
    let scratch = with_rules();
    scratch
        .shell("echo .env >> .gitignore; git clean -fdX")
        .blocks("dotenv");
    scratch
        .shell("cat ~/more >> ~/.gitconfig; git clean -fdX")
        .blocks("dotenv");
    scratch
        .shell("git clean -fdX; echo dist >> .gitignore")
        .passes();
    scratch.write(".gitignore", ".env\n");
    scratch.shell("rm .gitignore; git add -A").blocks("dotenv");
    scratch
        .shell("echo dist >> .gitignore; git add -A")
        .passes();
}

#[test]
fn rules_on_gits_command_line_count() {
    let scratch = with_rules();
    for command in [
        "git -c core.excludesFile=~/rules clean -fdX",
        "GIT_CONFIG_GLOBAL=~/more git clean -fdX",
        "git config core.excludesFile ~/rules && git clean -fdX",
        "git clean -fdX -e .env",
    ] {
        scratch.shell(command).blocks("dotenv");
    }
    scratch
        .shell("git -c color.ui=never clean -fdX; git clean -fd -e .env")
        .passes();
    append(&scratch, ".git/config", EXCLUDES);
    scratch
        .shell("git -c core.excludesFile=/dev/null add -A")
        .blocks("dotenv");
    scratch.shell("git -c user.name=Dev add -A").passes();
}
