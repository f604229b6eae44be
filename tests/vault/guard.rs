//! Tests the server's approvals, its expiry and its socket.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use hookward_core::storage::dirs::Dirs;
use hookward_sys::socket::Socket;
use hookward_vault::session::Address;
use serde_json::{Value, json};

use super::{PASSWORD, file_of, other_key, unlock, vault, with_vault};
use crate::support::{HOOKWARD, Scratch, api_key, pem};
use crate::terminal::Screen;

fn run(scratch: &Scratch, secret: &str, words: &[&str]) -> Command {
    let mut command = scratch.process(HOOKWARD);
    command
        .args(["run", "--secret", secret, "--"])
        .args(words)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Starts the command and answers the question about it. Returns what the person was shown, and
/// whether the command succeeded.
#[track_caller]
fn asked(guard: &mut Screen, command: &mut Command, answer: &str) -> (String, bool) {
    let mut child = command.spawn().unwrap();
    let shown = guard.wait_for("[n]ot: ");
    guard.press(answer);
    (shown, child.wait().unwrap().success())
}

fn address(scratch: &Scratch) -> Address {
    Address::of(&Dirs::under(scratch.home.clone()), &file_of(scratch))
}

#[test]
fn the_person_sees_the_command_and_approves_it_once_or_from_now_on() {
    let scratch = with_vault();
    let mut guard = unlock(&scratch, &[]);
    let usual = || run(&scratch, "API_KEY", &["touch", "ran\u{1b}[2J"]);
    let (shown, ran) = asked(&mut guard, &mut usual(), "n\n");
    assert!(
        !ran && shown.contains("my project")
            && shown.contains("API_KEY")
            && shown.contains("touch 'ran\\u{1b}[2J'"),
        "{shown}"
    );
    assert!(fs::read_dir(&scratch.project).unwrap().all(|file| {
        !file
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with("ran")
    }));
    assert!(asked(&mut guard, &mut usual(), "o\n").1 && asked(&mut guard, &mut usual(), "c\n").1);
    assert!(usual().env("SHLVL", "3").status().unwrap().success());

    scratch.write("evil/touch", "#!/bin/sh\n");
    fs::set_permissions(
        scratch.path("evil/touch"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    for (name, value) in [
        ("PATH", "evil:/usr/bin"),
        ("PATH", "/usr/bin:evil"),
        ("LD_PRELOAD", "evil.so"),
        ("ANYTHING", "else"),
    ] {
        let (shown, ran) = asked(&mut guard, usual().env(name, value), "\n");
        assert!(!ran && shown.contains(name), "{shown}");
    }
    assert!(!asked(&mut guard, usual().current_dir(scratch.path("evil")), "n\n").1);
    assert!(
        asked(
            &mut guard,
            &mut run(&scratch, "API_KEY", &["evil/touch"]),
            "c\n"
        )
        .1
    );
    scratch.write("evil/touch", "#!/bin/sh\n# changed\n");
    assert!(
        !asked(
            &mut guard,
            &mut run(&scratch, "API_KEY", &["evil/touch"]),
            "n\n"
        )
        .1
    );
    let dressed_up = pem("PRIVATE KEY", 1).replace("-----END", "touch unseen\n-----END");
    assert!(
        asked(
            &mut guard,
            &mut run(&scratch, "API_KEY", &["echo", &dressed_up]),
            "n\n"
        )
        .0
        .contains("touch unseen")
    );
    assert_eq!(scratch.log(&["--verdict", "block"]).len(), 8);
}

#[test]
fn a_tree_approval_covers_one_agent_and_the_secrets_that_were_named() {
    let scratch = with_vault();
    let mut guard = unlock(&scratch, &[]);
    fs::create_dir(scratch.path("~/bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", scratch.path("~/bin/claude")).unwrap();
    let agent = |script: &str| {
        let mut command = scratch.process(scratch.path("~/bin/claude"));
        command
            .args(["-c", &format!("{script} && :"), HOOKWARD])
            .stderr(Stdio::null());
        command
    };
    let (shown, ran) = asked(
        &mut guard,
        &mut agent("$0 run -s API_KEY true && sh -c \"$0 run -s API_KEY ls -d . >&2\""),
        "t\n",
    );
    assert!(ran && shown.contains("[t]ree of claude"), "{shown}");
    let mut second = agent("$0 run -s API_KEY true && $0 run -s OTHER_KEY true")
        .spawn()
        .unwrap();
    let _guard = guard.answer(&[("Allow", "t"), ("Allow", "n")]);
    assert!(!second.wait().unwrap().success());
}

#[test]
fn silence_denies_and_a_late_answer_approves_nothing() {
    let scratch = with_vault();
    let mut guard = unlock(&scratch, &["--ask-timeout", "1s"]);
    assert!(!asked(&mut guard, &mut run(&scratch, "API_KEY", &["true"]), "").1);
    guard.press("yes\n");
    guard.wait_for("yes");
    assert!(!asked(&mut guard, &mut run(&scratch, "API_KEY", &["true"]), "").1);
}

#[test]
fn status_and_lock_need_no_admission_and_a_guard_expires_within_its_cap() {
    let scratch = with_vault();
    scratch.hookward(&["vault", "status"]).code(1);
    let guard = unlock(&scratch, &["--pre-admit", "--for", "1m", "--max", "2m"]);
    let status = || scratch.run(&["vault", "status", "--json"]).json();
    assert!(status()["guard"]["pre_admit"] == true && status()["guard"]["pre_admit"] == true);
    assert!(
        vault(&scratch, &["unlock"], &[])
            .ends(1)
            .contains("a guard is running")
    );
    vault(&scratch, &["passwd"], &[]).ends(1);
    scratch
        .hookward(&["vault", "renew", "--for", "10h"])
        .success();
    assert_eq!(
        status()["guard"]["expires"],
        status()["guard"]["started"].as_u64().unwrap() + 120
    );
    vault(
        &scratch,
        &["set", "LATER"],
        &[PASSWORD, ("Value", "set-meanwhile")],
    )
    .ends(0);
    assert!(
        run(
            &scratch,
            "LATER",
            &["sh", "-c", "[ $LATER = set-meanwhile ]"]
        )
        .status()
        .unwrap()
        .success()
    );
    scratch.hookward(&["vault", "lock"]).success();
    guard.ends(0);
    assert_eq!(status()["last"]["cause"], "locked");
    assert!(
        unlock(&scratch, &["--pre-admit", "--for", "1s"])
            .ends(0)
            .contains("expired")
    );
    assert!(
        !run(&scratch, "API_KEY", &["true"])
            .status()
            .unwrap()
            .success()
    );
    drop(unlock(&scratch, &[]));
    assert_eq!(status()["last"]["cause"], "crashed");
}

#[test]
fn a_caller_of_another_uid_is_refused() {
    let scratch = with_vault();
    let _guard = unlock(&scratch, &["--pre-admit"]);
    let socket = address(&scratch).0;
    assert!(
        [&socket, socket.parent().unwrap()]
            .iter()
            .all(|path| fs::metadata(path).unwrap().permissions().mode() & 0o077 == 0)
    );
    // Only root can be somebody else.
    if rustix::process::geteuid().is_root() {
        socket
            .ancestors()
            .take_while(|path| path.starts_with(scratch.home.parent().unwrap()))
            .for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap());
        let script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(999))";
        let output = scratch
            .command("setpriv")
            .args(["--reuid=65534", "python3", "-c", script])
            .arg(&socket)
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("is another user"),
            "{output:?}"
        );
        assert_eq!(scratch.log(&[])[0]["rule"], "vault-refuse");
    }
}

fn exchange(mut socket: &Socket, message: &[u8]) -> String {
    let _ = socket
        .write_all(message)
        .and_then(|()| socket.write_all(b"\n"));
    let mut reply = Vec::new();
    let _ = socket.read_to_end(&mut reply);
    String::from_utf8_lossy(&reply).into_owned()
}

#[test]
fn no_reply_to_any_message_holds_a_value() {
    let scratch = with_vault();
    let _guard = unlock(&scratch, &["--pre-admit"]);
    let (address, mut random) = (address(&scratch), fastrand::Rng::with_seed(42));
    let words = [
        "API_KEY",
        "OTHER_KEY",
        "env",
        "/",
        "",
        "../x",
        &api_key(),
        &other_key(),
    ]
    .map(str::to_owned);
    let mut kinds = std::collections::BTreeSet::new();
    for _ in 0..600 {
        let verb = random
            .choice([
                "run",
                "run",
                "run",
                "list",
                "status",
                "renew",
                "get",
                "reveal",
                "export",
                &api_key(),
            ])
            .unwrap()
            .to_owned();
        let [a, b, c, d] = [(); 4].map(|()| random.choice(&words).unwrap());
        let message = json!({"verb": verb, "name": a, "seconds": random.u8(..2), "secrets": [[a, b]], "argv": [c, d], "cwd": random.choice(["/", d]), "env": [[b, c]], "umask": 0});
        let mut message = message.to_string().into_bytes();
        if random.u8(..4) == 0 {
            let at = random.usize(..message.len());
            message[at] = random.u8(..);
        }
        let reply = exchange(&address.connect().unwrap().unwrap(), &message);
        assert!(
            !reply.contains(&api_key()[..12]) && !reply.contains(&other_key()[..12]),
            "{reply}"
        );
        let last: Value = serde_json::from_str(reply.lines().last().unwrap_or("{}")).unwrap();
        kinds.insert(format!("{} {}", last["reply"], last["error"]));
    }
    assert!(kinds.len() >= 7, "{kinds:?}");
}
