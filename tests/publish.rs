//! write-guard on commits and pushes. Each way on that a block names is tried with real git.

use serde_json::json;

use crate::support::{Said, Scratch, WRITE_GUARD, api_key, github_token, pem};

fn judge(scratch: &Scratch, command: &str) -> Said {
    let event = scratch.before("Bash", json!({"command": command}));
    let said = scratch.hook(WRITE_GUARD, "claude", event);
    assert!(!said.err.contains(&github_token()) && !said.err.contains(&api_key()));
    said
}

/// Runs the first command that a block names with these first words.
fn follow(scratch: &Scratch, block: &Said, start: &str) {
    let advice = block
        .err
        .split('`')
        .find(|text| text.starts_with(start))
        .unwrap();
    let words: Vec<_> = advice.split(' ').collect();
    match words[0] {
        "git" => scratch.git(&words[1..]),
        _ => drop(scratch.hookward(&words[1..]).success()),
    }
}

fn with_remote() -> Scratch {
    let scratch = Scratch::with_secrets();
    scratch.git(&["init", "-q", "--bare", "../remote.git"]);
    scratch.git(&["remote", "add", "origin", "../remote.git"]);
    scratch.git(&["push", "-qu", "origin", "main"]);
    scratch
}

#[test]
fn a_commit_is_judged_by_what_it_would_hold() {
    let scratch = Scratch::with_secrets();
    judge(&scratch, "git add -A && git commit -m x").passes();
    scratch.write("src/new.rs", &format!("\n{}\n", github_token()));
    for command in [
        "git add -A && git commit -m x",
        "git add src && git commit -m x",
        "cd src && git add '*.rs'; git commit",
        "git -C src add new.rs && git commit -m x",
        "git add $(./changed) && git commit -m x",
    ] {
        judge(&scratch, command).blocks("src/new.rs, line 2");
    }
    for command in [
        "git commit -am x",
        "git add docs && git commit -m src",
        "git add -u && git commit -m x",
        "git add -A && git commit --dry-run",
        "git add -A && git reset -q -- src/new.rs && git commit -m x",
    ] {
        judge(&scratch, command).passes();
    }

    scratch.write("README.md", &api_key());
    for command in ["git commit -qam x", "git commit -m x README.md"] {
        judge(&scratch, command).blocks("API_KEY from .env in README.md");
    }
    judge(&scratch, "git commit -m -a").passes();
}

#[test]
fn the_staged_version_counts_and_each_way_on_works() {
    let scratch = Scratch::with_secrets();
    let stage = || {
        scratch.write("src/new.rs", &github_token());
        scratch.git(&["add", "src"]);
    };
    stage();
    scratch.write("src/new.rs", "clean\n");
    let block = judge(&scratch, "git commit -nm x");
    block.blocks("would commit a secret (GitHub");
    for command in [
        "git add src && git commit -m x",
        "git commit -am x",
        "git commit -m x docs",
    ] {
        judge(&scratch, command).passes();
    }
    follow(&scratch, &block, "git reset");
    judge(&scratch, "git commit -m x").passes();
    stage();
    follow(&scratch, &block, "hookward scan");
    judge(&scratch, "git commit -m x").passes();
}

#[test]
fn what_is_committed_already_may_stay_or_move() {
    let scratch = with_remote();
    scratch.write("src/old.rs", &github_token());
    scratch.commit();
    scratch.git(&["push", "-q"]);
    scratch.write("src/old.rs", &format!("// More\n{}", github_token()));
    judge(&scratch, "git commit -am x").passes();
    scratch.git(&["mv", "src/old.rs", "src/moved.rs"]);
    judge(&scratch, "git commit -m x").passes();
    scratch.commit();
    judge(&scratch, "git push").passes();
}

#[test]
fn keys_are_published_only_as_fixtures() {
    let scratch = Scratch::with_secrets();
    scratch.write("tests/tls.key", &pem("PRIVATE KEY", 40));
    scratch.write_bytes("logo.png", b"\0\x01");
    scratch.git(&["add", "tests", "logo.png"]);
    judge(&scratch, "git commit -m x").passes();
    scratch.write("tests/tls.key", &scratch.read("certs/server.key"));
    judge(&scratch, "git commit -am x").blocks("tests/tls.key");
    scratch.write_bytes("release.p12", b"\x30\x82\0\x01");
    scratch.git(&["add", "release.p12"]);
    judge(&scratch, "git commit -m x").blocks("release.p12, which is a store");
}

#[test]
fn a_push_is_judged_by_every_commit_that_it_sends() {
    let scratch = with_remote();
    scratch.git(&["switch", "-qc", "topic"]);
    scratch.write("src/a.rs", &github_token());
    scratch.commit();
    scratch.write("src/a.rs", "clean\n");
    scratch.commit();
    for command in [
        "git push",
        "git push -u origin topic",
        "git push origin HEAD:main",
        "git switch -c new && git push origin new",
    ] {
        judge(&scratch, command).blocks("would push the commit");
    }
    for command in [
        "git push origin main",
        "git push -n",
        "git push origin :topic",
        "git push origin absent",
    ] {
        judge(&scratch, command).passes();
    }
    scratch.git(&["switch", "-q", "main"]);
    judge(&scratch, "git push").passes();
    judge(&scratch, "git push --all").blocks("src/a.rs");
    judge(&scratch, "git merge topic && git push").blocks("src/a.rs");

    scratch.git(&["switch", "-q", "topic"]);
    let block = judge(&scratch, "git push");
    follow(&scratch, &block, "hookward scan");
    judge(&scratch, "git push").passes();
    std::fs::remove_file(scratch.path(".hookward-baseline.json")).unwrap();
    follow(&scratch, &block, "git reset --soft");
    scratch.commit();
    judge(&scratch, "git push").passes();
}

#[test]
fn a_merge_answers_only_for_what_it_adds_itself() {
    let scratch = with_remote();
    scratch.git(&["branch", "topic"]);
    scratch.write("src/old.rs", &github_token());
    scratch.commit();
    scratch.git(&["push", "-q"]);
    scratch.git(&["switch", "-q", "topic"]);
    scratch.git(&["merge", "-q", "--no-ff", "--no-commit", "main"]);
    judge(&scratch, "git commit -m x").passes();
    scratch.commit();
    judge(&scratch, "git push origin topic").passes();
    scratch.write("README.md", &api_key());
    scratch.git(&["commit", "-qa", "--amend", "--no-edit"]);
    judge(&scratch, "git push origin topic").blocks("README.md");
}

#[test]
fn a_first_commit_is_judged_too() {
    let scratch = Scratch::empty();
    judge(&scratch, "git commit -m x && git push").passes();
    scratch.write("~/new/a.txt", &github_token());
    let first = "cd ~/new && git init && git add . && git commit -m x";
    judge(&scratch, first).blocks("a.txt");
    scratch.write("~/new/.gitignore", "a.txt\n");
    judge(&scratch, first).passes();

    scratch.write("a.txt", &github_token());
    scratch.commit();
    let block = judge(&scratch, "git push");
    follow(&scratch, &block, "git update-ref");
    follow(&scratch, &block, "git reset -q");
    judge(&scratch, "git commit -m x && git push").passes();
}

#[test]
fn a_commit_that_cannot_be_checked_is_blocked_and_other_commands_start_no_git() {
    let scratch = Scratch::with_secrets();
    let without_git = |command: &str| -> Said {
        let mut hook = scratch.command(WRITE_GUARD);
        hook.env("PATH", "/absent").args(["--host", "claude"]);
        hook.write_stdin(scratch.before("Bash", json!({"command": command})))
            .output()
            .unwrap()
            .into()
    };
    without_git("git commit -m x").blocks("unchecked-commit");
    without_git("git add -A && git status").passes();
}
