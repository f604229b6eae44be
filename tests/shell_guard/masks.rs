//! Which files a confined command finds masked, and what it can do around them.

use std::os::unix::fs::symlink;

use super::{guarded, reversed_key};
use crate::support::{Said, api_key, noise};

const CONFINE: &[&str] = &["--confine"];

#[test]
fn a_tracked_dotenv_file_is_bare_only_if_a_mask_would_hide_nothing() {
    let scratch = guarded(CONFINE);
    scratch.write("app/.env.test", "# Defaults\nPORT=1\n");
    scratch.commit();
    for line in ["DB_PASSWORD=postgres", "# was postgres", "A=1 # postgres"] {
        scratch.write(".env", &format!("PORT=2\n{line}\n"));
        scratch.write("app/.env.test", &format!("PORT=2\n{line}\n"));
        assert_eq!(scratch.agent_runs("git add -f .env").code, 0);
        let out = scratch.agent_runs("rev .env app/.env.test").out;
        assert!(out.contains("2=TROP") && !out.contains("sergtsop"), "{out}");
        scratch.bash("git reset -q");
    }
    scratch.write("app/.env.test", "# Defaults\nPORT=2\n");
    assert_eq!(scratch.agent_runs("echo A=1 >> app/.env.test").code, 0);
}

#[test]
fn the_agent_can_edit_and_remove_a_dotenv_file_of_plain_settings() {
    let scratch = guarded(CONFINE);
    let make = "mkdir t; echo PORT=1 > t/.env";
    for step in [
        make,
        "echo DEBUG=true >> t/.env",
        "rm -r t",
        make,
        "echo DB_PASSWORD=postgres >> t/.env",
    ] {
        assert_eq!(scratch.agent_runs(step).code, 0, "{step}");
    }
    assert!(
        scratch
            .agent_runs("cat t/.env")
            .out
            .contains("DB_PASSWORD=hookward-masked")
    );
}

#[test]
fn a_file_whose_only_secret_is_not_beside_its_name_is_guarded() {
    let scratch = guarded(CONFINE);
    let secret = noise(92, 24);
    for (name, form) in [
        ("secrets.yaml", "@: |\n  %\n"),
        ("secrets.toml", "@ = \"\"\"\n%\n\"\"\"\n"),
        (
            "nuget.config",
            "<configuration><add key=\"ClearText@\" value=\"%\"/></configuration>",
        ),
    ] {
        for (key, is_secret) in [("Password", true), ("Build", false)] {
            scratch.write(name, &form.replace('@', key).replace('%', &secret));
            scratch.agent_runs(&format!("cp {name} ~/copy"));
            assert_eq!(
                scratch.read("~/copy").contains(&secret),
                !is_secret,
                "{name}"
            );
            assert_eq!(
                scratch.shell(&format!("cat {name}")).out.contains("deny"),
                is_secret,
                "{name}"
            );
        }
    }
}

#[test]
fn npm_gets_no_stand_in_to_act_on() {
    let scratch = guarded(CONFINE);
    let token = noise(93, 36);
    let text = format!(
        "node-options=--max-old-space-size=99\nfund=false\n//h.invalid/:_authToken={token}\n"
    );
    scratch.write(".npmrc", &text);
    assert_eq!(scratch.agent_runs("tail -n +2 .npmrc").out, "fund=false\n");
}

#[test]
fn a_linked_work_tree_is_masked_from_the_main_one() {
    let scratch = guarded(CONFINE);
    assert_eq!(
        scratch
            .bash("git worktree add -q ../wt && cp .env ../wt")
            .code,
        0
    );
    let out = scratch.agent_runs("rev ../wt/.env").out;
    assert!(
        out.contains("0003=TROP") && !out.contains(&reversed_key()),
        "{out}"
    );
    assert_eq!(scratch.agent_runs("echo x >> ../wt/README.md").code, 0);
}

#[test]
fn a_stash_leaves_what_it_cannot_remove_and_adding_still_takes_the_hooks() {
    let scratch = guarded(CONFINE);
    scratch.write("hookward.toml", "");
    scratch.write("new.txt", "New.\n");
    scratch.write("~/values", &format!("TOKEN={}\n", api_key()));
    symlink(scratch.path("~/values"), scratch.path("src/.env.test")).unwrap();
    let said = scratch.agent_runs("git -C . stash -u");
    assert_eq!((said.code, said.err.as_str()), (0, ""));
    assert!(!scratch.path("new.txt").exists());
    assert_eq!(scratch.agent_runs("git stash pop").code, 0);

    let out = scratch
        .agent_runs("git add -A && git commit -m 'clean up' --short")
        .out;
    for name in [".claude/settings.json", "hookward.toml", "new.txt"] {
        assert!(out.contains(&format!("A  {name}")), "{out}");
    }
}

#[test]
fn the_hosts_work_folders_can_be_made() {
    let scratch = guarded(CONFINE);
    scratch.start_claude_session().passes();
    scratch.agent_runs("true");
    assert!(!scratch.path(".claude/commands").exists());
    for command in [
        "mkdir -p .claude/commands && touch .claude/commands/a.md",
        "mkdir .claude/agents/a ~/.claude/skills/a",
        "git worktree add -q .claude/worktrees/w",
    ] {
        let said = scratch.agent_runs(command);
        assert_eq!(said.code, 0, "{said:?}");
    }
    assert_ne!(scratch.agent_runs("mkdir .claude/hooks").code, 0);
}

#[test]
fn a_command_whose_folder_is_gone_starts_where_it_can_harm_nothing() {
    let scratch = guarded(CONFINE);
    let script = scratch.codex_script("ls -A; touch new || cd / && echo hi");
    let mut shell = scratch.process("/bin/bash");
    shell.args([
        "-c",
        "mkdir t; cd t; rmdir ../t; exec bash -c \"$0\"",
        &script,
    ]);
    let said: Said = shell.output().unwrap().into();
    assert_eq!((said.code, said.out.as_str()), (0, "hi\n"), "{said:?}");
    assert!(
        said.err.contains("folder is gone") && said.err.contains("Read-only"),
        "{said:?}"
    );
}
