//! Hookward's git runs nothing that a repository names.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, SystemTime};

use hookward_core::repo::git::IsolatedGit;
use hookward_core::repo::project::GitDirs;

use super::{CONFLICT, append, idle, set_mode};
use crate::support::Scratch;

/// A repository with `a.txt` changed but of the same size, so that git has to read it, and a program that leaves a mark.
fn with_program() -> (Scratch, String) {
    let scratch = Scratch::empty();
    scratch.write("a.txt", "one\n");
    scratch.commit();
    change(&scratch, "a.txt");
    scratch.write(
        "~/program",
        &format!(
            "#!/bin/sh\n: > '{}'\nexit 1\n",
            scratch.path("~/ran").display()
        ),
    );
    set_mode(&scratch, "~/program", 0o755);
    let program = scratch.path("~/program").display().to_string();
    (scratch, program)
}

fn change(scratch: &Scratch, name: &str) {
    scratch.write(name, "two\n");
    let file = File::options()
        .write(true)
        .open(scratch.path(name))
        .unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
}

fn has_run(scratch: &Scratch) -> bool {
    fs::remove_file(scratch.path("~/ran")).is_ok()
}

/// Runs a command that the library made, with the scratch home and nothing else inherited.
fn run(scratch: &Scratch, made: Command, arguments: &[&str]) -> String {
    let mut command = scratch.command(made.get_program());
    command.args(made.get_args()).args(arguments);
    command.envs(
        made.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
fn no_filter_runs_and_status_still_works() {
    for (config_file, driver, kind, attributes) in [
        (".git/config", "x", "clean", ".gitattributes"),
        (".git/config", "x", "process", ".git/info/attributes"),
        (".git/config", "a=b.C", "clean", ".gitattributes"),
        (".git/included", "lfs", "process", ".gitattributes"),
    ] {
        let (scratch, program) = with_program();
        scratch.write(".git/included", "");
        append(&scratch, ".git/config", "[include]\npath = included\n");
        append(
            &scratch,
            config_file,
            &format!("[filter \"{driver}\"]\n{kind} = {program}\nrequired = true\n"),
        );
        scratch.write(attributes, &format!("*.txt filter={driver}\n"));
        scratch
            .command("git")
            .args(["--no-optional-locks", "status"])
            .output()
            .unwrap();
        assert!(has_run(&scratch), "plain git runs {driver}");

        idle(&scratch).passes();
        scratch.write("b.txt", CONFLICT);
        idle(&scratch).blocks("b.txt:1");
        assert!(
            run(
                &scratch,
                hookward_core::repo::git::git_command(&scratch.project),
                &["status", "--porcelain"]
            )
            .contains(" M a.txt")
        );
        assert!(!has_run(&scratch), "{driver} {kind}");
    }
}

#[test]
fn a_filter_that_is_added_after_the_check_does_not_run() {
    let (scratch, program) = with_program();
    let dirs = GitDirs::at(&scratch.project).unwrap();
    let git = IsolatedGit::new(
        &scratch.project,
        &dirs,
        &scratch.home,
        &scratch.path("~/private"),
    )
    .unwrap();
    scratch.git(&["config", "filter.x.clean", &program]);
    scratch.write(".git/info/attributes", "* filter=x\n");
    assert_eq!(
        run(&scratch, git.command(), &["status", "--porcelain"]),
        " M a.txt\n"
    );
    assert!(!has_run(&scratch));
}

#[test]
fn no_driver_monitor_hook_or_submodule_filter_runs() {
    let (scratch, program) = with_program();
    scratch.git(&["init", "-q", "sub"]);
    scratch.write("sub/b.txt", "one\n");
    scratch.git(&["-C", "sub", "add", "b.txt"]);
    scratch.git(&["-C", "sub", "commit", "-qm", "Work"]);
    scratch.git(&["add", "sub"]);
    scratch.git(&["-C", "sub", "config", "filter.y.clean", &program]);
    scratch.write("sub/.git/info/attributes", "* filter=y\n");
    change(&scratch, "sub/b.txt");
    scratch.write(".git/info/attributes", "* diff=x\n");
    fs::copy(&program, scratch.path(".git/hooks/post-index-change")).unwrap();
    for key in [
        "diff.x.textconv",
        "diff.x.command",
        "diff.external",
        "core.fsmonitor",
        "core.pager",
    ] {
        scratch.git(&["config", key, &program]);
    }
    idle(&scratch).passes();
    for arguments in [
        &["status"][..],
        &["diff"],
        &["log", "-p"],
        &["add", "a.txt"],
    ] {
        run(
            &scratch,
            hookward_core::repo::git::git_command(&scratch.project),
            arguments,
        );
        assert!(!has_run(&scratch), "{arguments:?}");
    }
}

#[test]
fn a_missing_object_is_not_fetched() {
    let (scratch, program) = with_program();
    let blob = scratch
        .command("git")
        .args(["rev-parse", "HEAD:a.txt"])
        .output()
        .unwrap()
        .stdout;
    let blob = String::from_utf8(blob).unwrap();
    fs::remove_file(scratch.path(&format!(".git/objects/{}/{}", &blob[..2], blob[2..].trim())))
        .unwrap();
    let remote = format!(
        "[remote \"origin\"]\nurl = {}\npromisor = true\n",
        scratch.path("~/remote").display()
    );
    append(
        &scratch,
        ".git/config",
        &format!("{remote}uploadpack = {program}\n"),
    );
    scratch
        .command("git")
        .args(["cat-file", "blob", "HEAD:a.txt"])
        .assert()
        .failure();
    assert!(has_run(&scratch));

    scratch.write("a.txt", CONFLICT);
    idle(&scratch).blocks("a.txt:1");
    scratch.run(&["scan", "--history"]);
    assert!(!has_run(&scratch));
}
