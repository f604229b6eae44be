//! Grants: which confined commands get a real file, and who may say so.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{REDACTED, guarded, reversed_key};
use crate::support::{HOOKWARD, Said, Scratch, noise};

const GRANT: &str = "[[grant]]\ncommand = 'sh dev.sh'\nread = ['.env']\n";

fn with_script() -> Scratch {
    let scratch = guarded(&["--confine"]);
    scratch.write(
        "dev.sh",
        "cat .env .env.local src/.env; rev .env .env.local src/.env",
    );
    scratch.write("src/.env", &format!("DEEPER_TOKEN={}\n", noise(92, 32)));
    scratch
}

fn has_real_file(said: Said) -> bool {
    said.out.contains(&reversed_key())
}

#[test]
fn a_grant_opens_its_files_to_its_command_alone() {
    let scratch = with_script();
    let granted = scratch.run(&["grant", "sh dev.sh", "--read", ".env"]);
    assert!(
        granted.out.contains("trusts the project's code"),
        "{granted:?}"
    );

    let said = scratch.agent_runs("sh dev.sh");
    assert!(said.out.contains(REDACTED), "it is still scrubbed");
    assert_eq!(said.out.matches("A masked copy").count(), 2);
    assert!(has_real_file(said));
    assert!(has_real_file(
        scratch.bash(&scratch.claude_script("sh dev.sh"))
    ));

    for command in [
        "sh dev.sh; rev .env",
        "true && sh dev.sh",
        "sh dev.sh | cat",
        "sh dev.sh x",
    ] {
        assert!(!has_real_file(scratch.agent_runs(command)), "{command}");
        assert!(
            !has_real_file(scratch.bash(&scratch.claude_script(command))),
            "{command}"
        );
    }
    scratch.write("src/dev.sh", "rev ../.env");
    let mut elsewhere = scratch.wrapped("/bin/bash", "sh dev.sh");
    elsewhere.current_dir(scratch.path("src"));
    assert!(!has_real_file(elsewhere.output().unwrap().into()));

    scratch.write(
        "dev.sh",
        "echo A=1 >> .env || echo x >> .claude/settings.json",
    );
    assert_ne!(scratch.agent_runs("sh dev.sh").code, 0);
}

#[test]
fn a_projects_grant_counts_only_as_it_was_signed() {
    let scratch = with_script();
    scratch.write("hookward.toml", GRANT);
    assert!(!has_real_file(scratch.agent_runs("sh dev.sh")));
    let trusted = scratch.run(&["trust", "--yes"]);
    assert!(
        trusted.out.contains("trusts the project's code"),
        "{trusted:?}"
    );
    assert!(has_real_file(scratch.agent_runs("sh dev.sh")));

    scratch.write(
        "hookward.toml",
        &GRANT.replace("'.env'", "'.env', '.env.local'"),
    );
    assert!(!has_real_file(scratch.agent_runs("sh dev.sh")));
    scratch.write("~/.config/hookward/policy.toml", GRANT);
    assert!(has_real_file(scratch.agent_runs("sh dev.sh")));
}

#[test]
fn grant_keeps_the_file_as_it_was_saved_and_adds_each_grant_once() {
    let scratch = with_script();
    let before = "\u{feff}# Ours\r\n[paths]\r\nstrict = true";
    scratch.write("hookward.toml", before);
    for _ in 0..2 {
        let mut grant = scratch.command(HOOKWARD);
        grant.args([
            "grant",
            "echo \"a\" && rev ../.env",
            "--read",
            "../.env",
            "--read",
            "~/.netrc",
        ]);
        grant.current_dir(scratch.path("src")).assert().success();
    }
    let added = "\n\n[[grant]]\ncommand = \"echo \\\"a\\\" && rev ../.env\"\n\
                 read = [\".env\",\"~/.netrc\"]\nfolder = \"src\"\n";
    assert_eq!(
        scratch.read("hookward.toml"),
        before.to_owned() + &added.replace('\n', "\r\n")
    );
    let mut shell = scratch.wrapped("/bin/bash", "echo \"a\" && rev ../.env");
    assert!(has_real_file(
        shell
            .current_dir(scratch.path("src"))
            .output()
            .unwrap()
            .into()
    ));
}

#[test]
fn the_agent_cannot_grant_and_nobody_can_grant_hookwards_keys() {
    let scratch = with_script();
    scratch
        .shell("hookward grant 'sh dev.sh' --read .env")
        .blocks("person-only");
    scratch.shell("hookward grant --help").passes();
    let from_script = format!("{HOOKWARD} grant 'sh dev.sh' --read .env");
    assert_ne!(scratch.agent_runs(&from_script).code, 0);
    assert!(!has_real_file(scratch.agent_runs("sh dev.sh")));

    for path in ["~/.local/share/hookward/keys/signing.key", "."] {
        assert_eq!(scratch.run(&["grant", "sh dev.sh", "--read", path]).code, 1);
    }
    let keys = "[[grant]]\ncommand = 'ls ~/.local/share/hookward/keys'\nread = ['~/**']\n";
    scratch.write("~/.config/hookward/policy.toml", keys);
    assert_eq!(
        scratch.agent_runs("ls ~/.local/share/hookward/keys").out,
        ""
    );
}

#[test]
fn git_pushes_with_the_persons_key_and_gets_no_other_secret() {
    let scratch = with_script();
    scratch.git(&["init", "-q", "--bare", "../remote"]);
    // It stands in for ssh: it logs in only with the real key, and then runs git's command here.
    let ssh = "#!/bin/sh\ngrep -q PRIVATE ~/.ssh/id_ed25519 || exit 255\n\
               grep -q masked .env || exit 255\nshift; exec sh -c \"$1\"\n";
    scratch.write("~/ssh-stand-in", ssh);
    let program = scratch.path("~/ssh-stand-in");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    scratch.git(&["config", "core.sshCommand", program.to_str().unwrap()]);
    scratch.git(&["config", "ssh.variant", "simple"]);
    scratch.git(&["remote", "add", "origin", "host.invalid:../remote"]);

    let chained = scratch.agent_runs("true && git push origin main");
    assert!(
        chained.code != 0 && chained.err.contains("`git push` gets its credentials"),
        "{chained:?}"
    );
    let alone = scratch.agent_runs("git push -u origin main 2>&1");
    assert_eq!(alone.code, 0, "{alone:?}");
}

#[test]
fn hookwards_own_commands_reach_its_files_when_they_stand_alone() {
    let scratch = with_script();
    scratch.hookward(&["store", "init"]).success();
    let remembered = scratch.agent_runs("hookward store remember 'The port is 3000'");
    assert_eq!(remembered.code, 0, "{remembered:?}");
    let recalled = scratch.bash(&scratch.claude_script("hookward store recall port"));
    assert!(recalled.out.contains("3000"), "{recalled:?}");
    assert!(!has_real_file(scratch.agent_runs("hookward log; rev .env")));
}
