//! The vault's file and its everyday verbs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use hookward_core::storage::dirs::Dirs;
use hookward_vault::{EncryptedVault, Vault};
use sha2::{Digest, Sha256};

use super::{NEW_PASSWORD, PASSWORD, file_of, unlock, vault, with_vault};
use crate::support::{HOOKWARD, Scratch, api_key, noise, pem};
use crate::terminal::Screen;

#[test]
fn a_secret_is_set_revealed_and_removed_and_only_its_name_is_recorded() {
    let scratch = Scratch::empty();
    vault(&scratch, &["init"], &[("New", "one"), ("Repeat", "two")]).ends(1);
    vault(&scratch, &["init"], &NEW_PASSWORD).ends(0);
    vault(&scratch, &["init"], &[]).ends(1);
    let (long, key) = (noise(40, 6000), pem("PRIVATE KEY", 4));
    for (name, value) in [("LONG", &*long), ("KEY", key.trim_end())] {
        assert!(
            !vault(&scratch, &["set", name], &[PASSWORD, ("Value", value)])
                .ends(0)
                .contains(&value[30..50])
        );
        assert!(
            vault(&scratch, &["reveal", name], &[PASSWORD])
                .ends(0)
                .replace('\r', "")
                .contains(value)
        );
    }
    assert!(
        vault(&scratch, &["reveal", "KEY"], &[("Password", "wrong")])
            .ends(1)
            .contains("wrong password")
    );
    vault(
        &scratch,
        &["passwd"],
        &[PASSWORD, ("New", "caf\u{e9}"), ("Repeat", "caf\u{e9}")],
    )
    .ends(0);
    vault(&scratch, &["remove", "KEY"], &[("Password", "cafe\u{301}")]).ends(0);
    assert_eq!(scratch.run(&["vault", "list"]).out, "LONG\n");
    assert!(
        !scratch
            .run(&["vault", "set", "A", &api_key()])
            .err
            .contains(&api_key())
    );
    assert!(!scratch.has_on_disk(&long[..30]) && !scratch.has_on_disk(PASSWORD.1));
    let actions: Vec<_> = scratch
        .log(&[])
        .iter()
        .rev()
        .map(|record| record["rule"].as_str().unwrap()[6..].to_owned())
        .collect();
    assert_eq!(
        actions.join(" "),
        "init set reveal set reveal reveal passwd remove list"
    );
    assert_eq!(
        fs::metadata(file_of(&scratch))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_value_goes_to_the_terminal_or_the_clipboard_and_never_into_a_pipe() {
    let scratch = with_vault();
    scratch.write("~/bin/pbcopy", "#!/bin/sh\ncat > ~/clipboard\n");
    fs::set_permissions(
        scratch.path("~/bin/pbcopy"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let script = "$0 vault reveal API_KEY > out; echo piped-value | $0 vault set PIPED; PATH=~/bin:$PATH $0 vault copy PIPED";
    let mut command = scratch.process("setsid");
    command.args(["--ctty", "sh", "-c", script, HOOKWARD]);
    assert!(
        Screen::of(command)
            .answer(&[PASSWORD; 3])
            .ends(0)
            .contains(&api_key())
    );
    assert_eq!(
        (scratch.read("out"), scratch.read("~/clipboard")),
        (String::new(), "piped-value".into())
    );
}

#[test]
fn a_project_overlays_the_global_vault_and_environments_stay_apart() {
    let scratch = with_vault();
    for (flags, name) in [
        (&["--global"][..], "API_KEY"),
        (&["--env", "prod"], "PROD_KEY"),
    ] {
        vault(&scratch, &[&["init"], flags].concat(), &NEW_PASSWORD).ends(0);
        vault(
            &scratch,
            &[&["set", name], flags].concat(),
            &[PASSWORD, ("Value", "abc")],
        )
        .ends(0);
    }
    assert_eq!(
        scratch
            .run(&["vault", "list", "--env", "prod", "--project"])
            .out,
        "PROD_KEY\n"
    );
    assert!(
        scratch
            .run(&["vault", "list", "--env", "typo"])
            .err
            .contains("no vault for the environment")
    );
    let _guard = unlock(&scratch, &["--pre-admit"]);
    assert_eq!(
        scratch
            .run(&["run", "-s", "API_KEY", "--", "sh", "-c", "echo ${#API_KEY}"])
            .out,
        "32\n"
    );
    assert!(
        scratch
            .run(&["run", "--env", "prod", "-s", "PROD_KEY", "--", "true"])
            .err
            .contains("vault unlock --env prod")
    );
}

#[test]
fn a_flipped_bit_anywhere_is_an_authentication_error() {
    let scratch = with_vault();
    let (path, dirs) = (file_of(&scratch), Dirs::under(scratch.home.clone()));
    let (bytes, open) = (
        fs::read(&path).unwrap(),
        Vault::open(&dirs, &EncryptedVault::read(&path).unwrap(), PASSWORD.1).unwrap(),
    );
    for bit in 0..bytes.len() * 8 {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(
            EncryptedVault::parse(&path, flipped.clone())
                .err()
                .unwrap()
                .to_string()
                .starts_with("authentication failed")
        );
        // Also for someone who makes the digest fit again.
        let end = flipped.len() - 32;
        let digest = Sha256::digest(&flipped[..end]);
        flipped[end..].copy_from_slice(&digest);
        assert_eq!(
            EncryptedVault::parse(&path, flipped)
                .and_then(|sealed| open.reopened(&sealed))
                .is_ok(),
            bit / 8 >= end
        );
    }
}

#[test]
#[ignore = "needs strace; .ci/run runs it"]
fn a_kill_at_any_point_of_a_write_leaves_the_old_vault_or_the_new() {
    let scratch = with_vault();
    let (path, dirs) = (file_of(&scratch), Dirs::under(scratch.home.clone()));
    let open = Vault::open(&dirs, &EncryptedVault::read(&path).unwrap(), PASSWORD.1).unwrap();
    let mut outcomes = Vec::new();
    for call in ["write", "fchmod", "fsync", "?rename,?renameat,?renameat2"] {
        for nth in 1.. {
            let (value, mut command) = (
                format!("value-{}", outcomes.len()),
                scratch.process("strace"),
            );
            command.args([
                "-o",
                "/dev/null",
                "-e",
                &format!("inject={call}:signal=KILL:when={nth}"),
                HOOKWARD,
                "vault",
                "set",
                "NEW",
            ]);
            let mut screen = Screen::of(command);
            screen.press(&format!("{}\n{value}\n", PASSWORD.1));
            let was_killed = !screen.child.wait().unwrap().success();
            let now = open
                .reopened(&EncryptedVault::read(&path).unwrap())
                .unwrap();
            assert_eq!(*now.get("API_KEY").unwrap(), api_key());
            outcomes.push((was_killed, now.get("NEW").is_ok_and(|new| *new == value)));
            if !was_killed {
                break;
            }
        }
    }
    assert!(
        outcomes.contains(&(true, false))
            && outcomes.contains(&(true, true))
            && !outcomes.contains(&(false, false))
    );
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let scratch = with_vault();
    let writers: Vec<_> = (0..4)
        .map(|number| vault(&scratch, &["set", &format!("N{number}")], &[PASSWORD]))
        .collect();
    let writers: Vec<_> = writers
        .into_iter()
        .map(|writer| writer.answer(&[("Value", "some value")]))
        .collect();
    writers.into_iter().for_each(|writer| drop(writer.ends(0)));
    assert_eq!(scratch.run(&["vault", "list"]).out.lines().count(), 6);
}
