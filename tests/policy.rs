//! Layered policy, and what holds when a policy file is wrong.

use std::path::Path;

use hookward_core::decision::Verdict;
use hookward_core::guards::files::evaluate_effects;
use hookward_core::hosts::Host;
use hookward_core::policy::context::Context;
use hookward_core::repo::project::Project;
use hookward_core::storage::dirs::Dirs;
use hookward_core::{shell, storage};
use predicates::str::contains;
use serde_json::json;

use crate::support::{PROTECT_FILES, Scratch};

pub const PROJECT: &str = "hookward.toml";
pub const PERSONAL: &str = "~/.config/hookward/policy.toml";

#[test]
fn a_project_tightens_in_each_of_its_work_trees() {
    let scratch = Scratch::with_secrets();
    scratch.write(
        PROJECT,
        "[paths]\nsecret = [\"customer-data/**\"]\nread-only = [\"migrations/\"]\n",
    );
    scratch.write("customer-data/a.csv", "x");
    scratch.write("migrations/1.sql", "x");
    scratch.git(&["worktree", "add", "-q", "../other"]);
    for command in [
        "cat customer-data/a.csv",
        "cat Customer-Data/new",
        "cat ../other/customer-data/a",
        "rm -r cust*",
    ] {
        scratch.shell(command).blocks("project-secret");
    }
    scratch
        .shell("echo x >> migrations/1.sql")
        .blocks("project-read-only");
    scratch
        .shell("cat migrations/1.sql docs/customer-data/a.csv")
        .passes();
}

#[test]
fn only_the_person_loosens_and_never_the_guards_themselves() {
    let scratch = Scratch::with_secrets();
    let loosening = "[paths]\nexcept = [\".env\", \".claude/**\", \".git/hooks/**\"]\n";
    scratch.write(PROJECT, loosening);
    scratch.shell("cat .env").blocks("dotenv");
    scratch
        .hookward(&["check"])
        .stdout(contains("is not trusted"));
    scratch.write(PERSONAL, loosening);
    scratch
        .shell("cat .env; echo true > .git/hooks/pre-commit")
        .passes();
    scratch.shell("cat .env.local").blocks("dotenv");
    scratch
        .shell("rm .claude/settings.json")
        .blocks("host-config");
}

#[test]
fn nobody_loosens_a_managed_rule() {
    let scratch = Scratch::empty();
    scratch.write("~/managed.toml", "[paths]\nsecret = [\"*.csv\"]\n");
    scratch.write(PERSONAL, "[paths]\nexcept = [\"*.csv\"]\n");
    let dirs = Dirs {
        managed_policy: scratch.path("~/managed.toml"),
        ..Dirs::under(scratch.home.clone())
    };
    let context = Context::load(Host::DEFAULT, dirs, Project::discover(&scratch.project)).unwrap();
    let effects = shell::effects(&context, "cat a.csv", &scratch.project).unwrap();
    assert!(
        matches!(evaluate_effects(&context, &effects), Ok(Verdict::Block(block)) if block.rule == "managed-secret")
    );
}

#[test]
fn strict_blocks_a_search_on_reach_alone() {
    let scratch = Scratch::with_secrets();
    scratch.shell("grep -r TODO .").passes();
    scratch.write(PROJECT, "[paths]\nstrict = true\n");
    scratch.shell("grep -rl TODO .").blocks("would search");
    scratch.shell("grep -r TODO src").passes();
}

#[test]
fn a_policy_that_turns_invalid_stays_in_force() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "\u{feff}[paths]\r\n\r\nsecret = [\"*.csv\"]\r\n");
    scratch.shell("ls").passes();
    scratch.write(PROJECT, "[paths]\n<<<<<<< HEAD\nsecret = []\n");
    scratch
        .shell("ls")
        .warns("hookward.toml:2: a merge conflict");
    scratch.shell("cat a.csv").blocks("project-secret");
}

#[test]
fn a_policy_that_was_never_valid_blocks_calls_but_not_prompts() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "[paths]\nsecrets = []\n");
    scratch
        .shell("ls")
        .blocks("hookward.toml:2: unknown key `secrets`");
    scratch
        .hookward(&["check"])
        .code(1)
        .stdout(contains("did you mean `secret`?"));
    let prompt = scratch.event("UserPromptSubmit", json!({"prompt": "Hello"}));
    scratch
        .hook(PROTECT_FILES, "claude", prompt)
        .warns("hookward.toml:2");
}

#[test]
fn a_newer_policy_asks_for_an_upgrade() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "min-version = \"99.0\"\n[novelty]\n");
    scratch.shell("ls").blocks("please upgrade");
}

#[test]
fn the_project_is_where_the_host_started() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "[paths]\nsecret = [\"*.csv\"]\n");
    let input = json!({"command": "cat '{project}/a.csv'"});
    let elsewhere = scratch.event(
        "PreToolUse",
        json!({"cwd": "/", "tool_name": "Bash", "tool_input": input}),
    );
    scratch
        .hook(PROTECT_FILES, "codex", elsewhere)
        .blocks("project-secret");
}

#[test]
fn a_last_valid_copy_of_format_1_is_read() {
    let scratch = Scratch::empty();
    let copy = Path::new("~/.local/state/hookward/last-valid")
        .join(storage::name_for(&scratch.path(PROJECT)));
    scratch.write(
        copy.to_str().unwrap(),
        include_str!("formats/last-valid-v1.toml"),
    );
    scratch.write(PROJECT, "broken");
    scratch.shell("cat a.csv").blocks("project-secret");
}

#[test]
fn a_pattern_guards_a_name_however_its_accents_are_composed() {
    for (pattern, name) in [
        ("cl\u{e9}.txt", "cle\u{301}.txt"),
        ("cle\u{301}.txt", "cl\u{e9}.txt"),
    ] {
        let scratch = Scratch::empty();
        scratch.write(PROJECT, &format!("[paths]\nsecret = ['{pattern}']\n"));
        scratch
            .shell(&format!("cat {name}"))
            .blocks("project-secret");
        scratch.shell("cat cle.txt").passes();
    }
}
