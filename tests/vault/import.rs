//! From a dotenv file to the vault, and what the other parts then say.

use super::{NEW_PASSWORD, PASSWORD, unlock, vault, with_vault};
use crate::support::{Scratch, api_key, github_token, noise};

#[test]
fn a_file_as_people_write_it_arrives_whole_and_leaves_no_copy() {
    let scratch = Scratch::empty();
    let text = format!(
        "\u{feff}# Keys\nexport API_KEY = {} # live\n\nMANY=\"two\nlines\"\nQUOTED='a \"b\" #c'\nEMPTY=\nPORT=3000\n",
        api_key()
    );
    scratch.write(".env", &text.replace('\n', "\r\n"));
    scratch.write(
        "hookward.toml",
        "[secrets.PORT]\nrequired = false # mine\nenv = \"HTTP_PORT\"",
    );
    assert!(!scratch.shell("cat .env").err.contains("hookward run"));
    assert!(
        scratch
            .run(&["scan"])
            .out
            .contains("hookward vault import .env")
    );
    vault(&scratch, &["import", ".env"], &NEW_PASSWORD)
        .answer(&[("Delete", "y")])
        .ends(0);
    assert!(!scratch.path(".env").exists() && !scratch.has_on_disk(&api_key()));
    assert!(
        scratch
            .read("hookward.toml")
            .starts_with("[secrets.PORT]\nrequired = false # mine\n")
    );
    scratch.shell("cat .env").blocks("hookward run --secret");
    let _guard = unlock(&scratch, &["--pre-admit"]);
    let output = scratch.run(&[
        "run",
        "--",
        "sh",
        "-c",
        "echo \"$API_KEY|$MANY|$QUOTED|${EMPTY-unset}|$HTTP_PORT\" | tee seen",
    ]);
    assert_eq!(
        scratch.read("seen"),
        format!("{}|two\nlines|a \"b\" #c||3000\n", api_key())
    );
    assert_eq!(
        output.out,
        "[hookward:redacted API_KEY]|[hookward:redacted MANY]\n|[hookward:redacted QUOTED]||3000\n"
    );
}

#[test]
fn a_file_stays_unless_all_of_it_is_in_the_vault() {
    let scratch = with_vault();
    scratch.write(".env", "API_KEY=another-value\nNEW=1\n");
    assert!(
        vault(
            &scratch,
            &["import", ".env", "--delete"],
            &[PASSWORD, ("API_KEY has", "n")]
        )
        .ends(1)
        .contains(".env stays")
    );
    scratch.write(".env.local", &format!("LOCAL=1\n{}\n", github_token()));
    let shown = vault(&scratch, &["import", ".env.local", "--delete"], &[]).ends(1);
    assert!(shown.contains("line 2 is no") && !shown.contains(&github_token()));
    scratch.write("twice", "A=one\nA=two\n");
    scratch.write("fine", "B=1\n");
    assert!(
        vault(
            &scratch,
            &["import", "twice", "fine", "--delete"],
            &[PASSWORD]
        )
        .ends(1)
        .contains("sets A twice")
    );
    assert!(scratch.path("twice").exists() && !scratch.path("fine").exists());
    assert!(scratch.path(".env").exists() && scratch.path(".env.local").exists());
    assert!(
        vault(&scratch, &["reveal", "API_KEY"], &[PASSWORD])
            .ends(0)
            .contains(&api_key())
    );
}

#[test]
fn a_doubtful_line_imports_nothing_and_a_project_gets_its_own_vault() {
    let scratch = Scratch::empty();
    vault(&scratch, &["init"], &NEW_PASSWORD).ends(0);
    let padded = format!("a{}=", noise(42, 42));
    for line in [
        "A='it'\\''s'",
        "J=\"{\"user\":1}\"",
        "G=\"unclosed",
        "B= #todo",
        "É=1",
        &padded,
    ] {
        scratch.write(".env", &format!("GOOD=\"a\" # fine\n{line}\n"));
        let shown = vault(&scratch, &["import", ".env", "--delete"], &[]).ends(1);
        assert!(
            shown.contains("line 2 ") && !shown.contains(&padded[..20]),
            "{shown}"
        );
    }
    scratch.write(".env", "GOOD=\"a\" # fine\n");
    vault(&scratch, &["import", ".env", "--delete"], &[PASSWORD]).ends(0);
    assert_eq!(
        [&[][..], &["--global"]]
            .map(|flags| scratch.run(&[&["vault", "list"], flags].concat()).out),
        ["GOOD\n", ""]
    );
}

#[test]
fn the_manifest_is_checked_without_a_password() {
    let scratch = with_vault();
    scratch.hookward(&["check"]).success();
    scratch.write(
        "hookward.toml",
        &(scratch.read("hookward.toml") + "[secrets.GONE]\n[secrets.MAYBE]\nrequired = false\n"),
    );
    let output = scratch.run(&["check", "--json"]);
    assert_eq!(
        (output.code, output.json()["secrets"]["missing"].to_string()),
        (1, "[\"GONE\"]".into())
    );
    scratch.hookward(&["check", "--no-vault"]).success();
    assert!(
        scratch
            .run(&["run", "--", "true"])
            .err
            .contains("requires GONE")
    );
}

#[test]
fn the_persons_verbs_are_refused_however_they_are_wrapped() {
    let scratch = Scratch::with_secrets();
    let verbs = "init,set A,remove A,import .env,reveal A,copy A,passwd,unlock,renew,identity create,member add a,member remove a,grant A,revoke A,export,ask";
    for verb in verbs.split(',') {
        for wrapper in [
            "{}",
            "x; ({})",
            "sudo timeout 5 uv run {}",
            "echo $({})",
            "hookward run --secret A -- {}",
            "hookward run -s A sh -c '{}'",
        ] {
            scratch
                .shell(&wrapper.replace("{}", &format!("hookward vault {verb}")))
                .blocks("person-only");
        }
    }
    scratch
        .shell("hookward run --secret A --cwd src -- cat ../.env")
        .blocks("dotenv");
    scratch
        .shell("cat ~/.local/share/hookward/vaults/global/default.vault")
        .blocks("hookward-secrets");
    for command in [
        "run --secret API_KEY --as A=B -- npm test",
        "vault list --env prod",
        "vault status",
        "vault lock",
        "vault identity show",
    ] {
        scratch.shell(&format!("hookward {command}")).passes();
    }
}

#[test]
fn the_skill_comes_and_goes_with_the_hooks_and_a_purge_keeps_the_vault() {
    let scratch = with_vault();
    scratch.hookward(&["install"]).success();
    for host in ["claude", "codex"] {
        assert!(
            scratch
                .read(&format!(".{host}/skills/hookward/SKILL.md"))
                .contains("hookward run --secret")
        );
    }
    scratch.write(
        ".claude/settings.local.json",
        "{\"sandbox\": {\"enabled\": true}}",
    );
    let doctor = scratch.run(&["doctor"]).out;
    assert!(
        doctor.contains("excludedCommands") && doctor.contains("prefix_rule"),
        "{doctor}"
    );
    scratch.hookward(&["uninstall", "--purge"]).success();
    assert!(!scratch.path(".codex").exists() && !scratch.path(".claude/skills").exists());
    scratch.hookward(&["vault", "list"]).success();
}

#[test]
fn a_value_in_the_wrong_place_is_not_repeated() {
    let output = Scratch::empty().run(&["vault", "set", "KEY", &format!("--{}", api_key())]);
    assert!(
        output.err.contains("give the name alone") && !output.err.contains(&api_key()),
        "{output:?}"
    );
}
