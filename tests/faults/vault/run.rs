//! `hookward run` with redirected output, a silent guard and Ctrl-C.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{HOOKWARD, Scratch, api_key};
use crate::terminal::Screen;
use crate::vault::{PASSWORD, unlock, with_vault};

const NOTICE: &str = "redirect inside the command";
const OUTSIDE: &str = "$0 run -s API_KEY -- sh -c 'printf key=$API_KEY' > app.conf";
const INSIDE: &str = "$0 run -s API_KEY -- sh -c 'printf key=$API_KEY > app.conf'";

fn shell(scratch: &Scratch, script: &str) -> Screen {
    let mut command = scratch.process("setsid");
    command.args(["--ctty", "sh", "-c", script, HOOKWARD]);
    Screen::of(command)
}

fn check_redirections(scratch: &Scratch, answers: &[(&str, &str)]) {
    let shown = |script: &str| shell(scratch, script).answer(answers).ends(0);
    assert_eq!(shown(OUTSIDE).matches(NOTICE).count(), 1);
    assert_eq!(scratch.read("app.conf"), "key=[hookward:redacted API_KEY]");
    assert!(shown("$0 run -s API_KEY -- printenv API_KEY | cat").contains(NOTICE));
    shown(&format!("{OUTSIDE} 2>&1"));
    assert!(
        scratch
            .read("app.conf")
            .starts_with("key=[hookward:redacted API_KEY]\nhookward: ")
    );

    assert!(!shown(INSIDE).contains(NOTICE));
    assert_eq!(scratch.read("app.conf"), format!("key={}", api_key()));
    assert!(!shown("$0 run -s API_KEY -- printenv API_KEY").contains(NOTICE));
    assert!(
        !shown("$0 run -s API_KEY -- echo '[hookward:redacted API_KEY]' > app.conf")
            .contains(NOTICE)
    );
}

#[test]
fn changed_output_is_announced_and_the_named_way_works() {
    let scratch = with_vault();
    check_redirections(&scratch, &[PASSWORD]);
    let _guard = unlock(&scratch, &["--pre-admit"]);
    // The guard admits the process tree of its first caller, which must be this test.
    scratch
        .hookward(&["run", "-s", "API_KEY", "true"])
        .success();
    check_redirections(&scratch, &[]);
    scratch.shell(&INSIDE.replace("$0", "hookward")).passes();
}

#[test]
fn a_stopped_guard_hangs_nobody_and_a_quiet_program_is_not_cut_off() {
    let (stopped, healthy) = (with_vault(), with_vault());
    let guards = [&stopped, &healthy].map(|scratch| unlock(scratch, &["--pre-admit"]));
    let start = |scratch: &Scratch, args: &[&str]| {
        let mut command = scratch.process(HOOKWARD);
        command
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let [quiet, mut running] = [&healthy, &stopped].map(|scratch| {
        let mut child = start(
            scratch,
            &["run", "-s", "API_KEY", "sh", "-c", "echo ready; cat"],
        );
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        child
    });
    let pid = Pid::from_child(&guards[0].child);
    kill_process(pid, Signal::STOP).unwrap();
    let callers = [
        &["run", "-s", "API_KEY", "touch", "ran"][..],
        &["vault", "status"],
    ]
    .map(|args| start(&stopped, args));
    for caller in callers {
        let output = caller.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains("has not answered"),
            "{message}"
        );
    }
    assert_eq!(running.wait().unwrap().code(), Some(1));
    kill_process(pid, Signal::CONT).unwrap();
    let mut message = String::new();
    running
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut message)
        .unwrap();
    assert!(message.contains("part of its work"), "{message}");
    stopped
        .hookward(&["run", "-s", "API_KEY", "true"])
        .success();
    assert!(!stopped.path("ran").exists());
    assert!(quiet.wait_with_output().unwrap().status.success());
}

#[test]
fn a_prompt_works_with_stdin_redirected() {
    let scratch = with_vault();
    shell(&scratch, "echo from-a-pipe | $0 vault set PIPED")
        .answer(&[PASSWORD])
        .ends(0);
    assert!(
        shell(&scratch, "$0 vault reveal PIPED </dev/null")
            .answer(&[PASSWORD])
            .ends(0)
            .contains("from-a-pipe")
    );
    let shown = shell(&scratch, "yes | $0 vault set ENDLESS")
        .answer(&[PASSWORD])
        .ends(1);
    assert!(shown.contains("larger than"), "{shown}");
}

#[test]
fn an_unusable_environment_name_does_not_select_the_default_vault() {
    let scratch = with_vault();
    let list = |name: &[u8]| {
        scratch
            .command(HOOKWARD)
            .args(["vault", "list"])
            .env("HOOKWARD_ENV", OsStr::from_bytes(name))
            .assert()
    };
    list(b"pr\xf6d").code(1);
    list(b"").success();
}
