//! Signed policy, keys, and timed exceptions.

use std::fs;

use predicates::str::contains;

use crate::install::succeed;
use crate::policy::{PERSONAL, PROJECT};
use crate::support::{HOOKWARD, Scratch, github_token};
use crate::terminal::Screen;
use crate::write_guard::write;

const LOOSENING: &str = "[paths]\nexcept = [\".env*\", \"!.env.local\"]\n";

fn trusted() -> Scratch {
    let scratch = Scratch::with_secrets();
    scratch.write(PROJECT, LOOSENING);
    succeed(&scratch, &["trust", "--yes"]);
    scratch
}

fn current_key(scratch: &Scratch) -> String {
    scratch.run(&["trust", "keys", "--json"]).json()["keys"][0]["key"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn trust_shows_asks_and_signs() {
    let scratch = Scratch::with_secrets();
    scratch.write(
        PROJECT,
        &format!("{LOOSENING}[[gate]]\nname = \"t\"\nrun = [\"make\", \"a\\u001b b\"]\n"),
    );
    scratch
        .hookward(&["trust"])
        .code(1)
        .stderr(contains("--yes"));
    scratch
        .command(HOOKWARD)
        .args(["trust", "--yes"])
        .env("CLAUDECODE", "1")
        .assert()
        .code(1);
    let declined = Screen::hookward(&scratch, &["trust"])
        .answer(&[("[y/N]", "")])
        .ends(1);
    for words in [
        "except \".env*\"",
        "runs `make 'a\\u{1b} b'`",
        "outside the host's sandbox",
    ] {
        assert!(declined.contains(words), "{declined:?}");
    }
    scratch.shell("cat .env").blocks("dotenv");
    assert_eq!(scratch.at_terminal(&["trust"], "y\n").code, 0);
    scratch.shell("cat .env").passes();
    scratch.shell("cat .env.local").blocks("dotenv");
    succeed(&scratch, &["trust", "forget"]);
    scratch.shell("cat .env").blocks("dotenv");
}

#[test]
fn a_signature_follows_the_meaning_and_the_repository() {
    let mut scratch = trusted();
    scratch.write(
        PROJECT,
        "# Why\r\n[paths]\r\nsecret = ['x']\r\nexcept = ['certs/*', '.env*', '!.env.local']\r\n",
    );
    scratch.shell("cat .env").passes();
    scratch.shell("cat certs/server.key").blocks("private-key");
    scratch.write(PROJECT, "[paths]\nexcept = [\".env*\"]\n");
    scratch.shell("cat .env.local").blocks("dotenv");
    scratch.write(PROJECT, LOOSENING);
    scratch.git(&["worktree", "add", "-q", "../tree"]);
    scratch.git(&["init", "-q", "../unrelated"]);
    scratch.project = scratch.path("~/code/tree");
    scratch.shell("cat .env").passes();
    scratch.project = scratch.path("~/code/unrelated");
    scratch.write(PROJECT, LOOSENING);
    scratch.shell("cat .env").blocks("dotenv");
}

#[test]
fn a_team_signature_counts_for_those_who_list_the_key() {
    let (lead, colleague) = (Scratch::empty(), Scratch::empty());
    lead.git(&["remote", "add", "origin", "git@forge.invalid:team/app.git"]);
    colleague.git(&[
        "remote",
        "add",
        "origin",
        "https://me@forge.invalid/team/app",
    ]);
    lead.write(PROJECT, LOOSENING);
    succeed(&lead, &["trust", "--team", "--yes"]);
    let listing = format!("[trust]\nteam-keys = [\"{}\"]\n", current_key(&lead));
    colleague.write(PROJECT, &format!("{LOOSENING}{listing}"));
    colleague.write(
        "hookward.sig",
        &lead.read("hookward.sig").replace('\n', "\r\n"),
    );
    colleague.shell("cat .env").blocks("dotenv");
    colleague.write(PERSONAL, &listing);
    colleague.shell("cat .env").passes();

    colleague.write(PROJECT, &LOOSENING.replace(".env*", "*"));
    colleague.write(
        "hookward.sig",
        &lead.read("hookward.sig").replace(".env*", "*"),
    );
    colleague.shell("cat .env").blocks("dotenv");
    colleague.write(PROJECT, LOOSENING);
    colleague.write("hookward.sig", &lead.read("hookward.sig"));
    colleague.git(&[
        "remote",
        "set-url",
        "origin",
        "https://forge.invalid/other/app",
    ]);
    colleague.shell("cat .env").blocks("dotenv");
    colleague.git(&[
        "remote",
        "add",
        "upstream",
        "https://forge.invalid/team/app",
    ]);
    colleague.shell("cat .env").passes();
    succeed(&colleague, &["trust", "revoke", &current_key(&lead)[..20]]);
    colleague.shell("cat .env").blocks("dotenv");
}

#[test]
fn a_rotated_key_counts_until_it_is_revoked() {
    let scratch = trusted();
    succeed(&scratch, &["install"]);
    let old = current_key(&scratch);
    succeed(&scratch, &["trust", "rotate"]);
    assert_ne!(current_key(&scratch), old);
    scratch.shell("cat .env").passes();
    succeed(&scratch, &["trust", "revoke", &old]);
    scratch.shell("cat .env").blocks("dotenv");
    succeed(&scratch, &["trust", "revoke", &current_key(&scratch)]);
    succeed(&scratch, &["trust", "--yes"]);
    scratch.shell("cat .env").passes();
    scratch.start("claude").passes();
    succeed(&scratch, &["log", "verify"]);
}

#[test]
fn a_lost_key_is_recovered_from() {
    let scratch = trusted();
    succeed(&scratch, &["install"]);
    scratch.start("claude").passes();
    fs::remove_dir_all(scratch.path("~/.local/share/hookward/keys")).unwrap();
    scratch.start("claude").passes();
    scratch.shell("cat .env").passes();

    scratch.write("~/.local/share/hookward/keys/signing.key", "damaged");
    fs::remove_file(scratch.path("~/.local/share/hookward/keyring.json")).unwrap();
    scratch.start("claude").warns("hookward trust rotate");
    scratch.shell("ls").blocks("hookward install");
    scratch.hookward(&["log", "verify"]).code(1);
    for step in [
        &["trust", "rotate"][..],
        &["install"],
        &["trust", "--yes"],
        &["log", "verify"],
    ] {
        succeed(&scratch, step);
    }
    scratch.shell("cat .env").passes();
}

#[test]
fn allow_needs_a_terminal_covers_one_path_and_ends() {
    let scratch = Scratch::with_secrets();
    scratch
        .hookward(&["allow", ".env", "--for", "10m"])
        .code(1)
        .stderr(contains("needs a terminal"));
    assert!(
        scratch
            .at_terminal(&["allow", ".claude/settings.json", "--for", "10m"], "")
            .err
            .contains("no exception lifts")
    );
    for path in [".env", "docs", "."] {
        assert_eq!(
            scratch
                .at_terminal(&["allow", path, "--for", "10m"], "")
                .code,
            0
        );
        scratch.shell("cat .env").passes();
        assert_eq!(
            scratch.shell("cat .env.local").code,
            if path == "." { 0 } else { 2 }
        );
        assert_eq!(
            write(&scratch, "docs/a.md", &github_token()).code,
            if path == ".env" { 2 } else { 0 }
        );
    }
    scratch
        .shell("rm .claude/settings.json")
        .blocks("host-config");
    assert_eq!(
        scratch.log(&["--verdict", "note", "--path", ".env"])[0]["rule"],
        "allow"
    );
    succeed(&scratch, &["resume"]);
    scratch.shell("cat .env").blocks("dotenv");
    assert_eq!(
        scratch
            .at_terminal(&["allow", ".env", "--for", "1s"], "")
            .code,
        0
    );
    std::thread::sleep(std::time::Duration::from_millis(1100));
    scratch.shell("cat .env").blocks("dotenv");
}
