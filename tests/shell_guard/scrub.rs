//! Scrubbing: secrets leave the output, and the command behaves as it would without a wrapper.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{REDACTED, guarded};
use crate::support::{Said, Scratch, api_key, github_token, pem};

/// Reads until the text has come, and returns all that came.
fn read_until(mut stream: impl Read, wanted: &str) -> String {
    let mut seen = String::new();
    while !seen.contains(wanted) {
        let mut chunk = [0; 512];
        let length = stream.read(&mut chunk).unwrap();
        assert!(length > 0, "{wanted:?} never came: {seen:?}");
        seen += str::from_utf8(&chunk[..length]).unwrap();
    }
    seen
}

fn spawn_piped(scratch: &Scratch, command: &str) -> Child {
    let mut shell = scratch.wrapped("/bin/bash", command);
    shell.stdin(Stdio::piped()).stdout(Stdio::piped());
    shell.process_group(0).spawn().unwrap()
}

#[test]
fn a_failing_command_is_scrubbed_on_both_streams_under_each_shell() {
    let scratch = guarded(&[]);
    let command = "grep API .env; grep API .env >&2; echo plain; exit 3";
    assert!(scratch.bash(command).out.contains(&api_key()));
    let shells = ["/bin/bash", "/bin/sh", "/bin/zsh"];
    for shell in shells.into_iter().filter(|it| fs::exists(it).unwrap()) {
        let said: Said = scratch.wrapped(shell, command).output().unwrap().into();
        assert_eq!(said.out, format!("API_KEY={REDACTED}\nplain\n"), "{shell}");
        assert_eq!((said.code, said.err), (3, format!("API_KEY={REDACTED}\n")));
    }
}

#[test]
fn claude_codes_script_is_scrubbed_in_order_and_carries_the_folder() {
    let scratch = guarded(&[]);
    let script = scratch.claude_script("echo 1; grep API .env >&2; echo '3'; cd src");
    let log = File::create(scratch.path("~/log")).unwrap();
    let mut shell = scratch.process("/bin/bash");
    shell.args(["-c", &script]).stdout(log.try_clone().unwrap());
    assert!(shell.stderr(log).status().unwrap().success());
    assert_eq!(scratch.read("~/log"), format!("1\nAPI_KEY={REDACTED}\n3\n"));
    assert_eq!(
        scratch.read("~/cwd").trim(),
        scratch.path("src").to_str().unwrap()
    );
}

#[test]
fn secrets_that_no_file_holds_are_found_by_their_shape() {
    let scratch = guarded(&[]);
    let key = pem("RSA PRIVATE KEY", 77);
    scratch.write("~/text", &format!("{}\n{key}done\n", github_token()));
    let out = scratch.agent_runs("cat ~/text").out;
    assert_eq!(out.matches("[hookward:redacted").count(), 2, "{out}");
    assert!(!out.contains(key.lines().nth(2).unwrap()) && out.ends_with("done\n"));
}

#[test]
fn binary_output_stdin_and_redirections_are_untouched() {
    let scratch = guarded(&[]);
    let mut random = fastrand::Rng::with_seed(61);
    let bytes: Vec<u8> = (0..400_000).map(|_| random.u8(..)).collect();
    let mut shell =
        assert_cmd::Command::from(scratch.wrapped("/bin/bash", "cat; cat .env > ~/copy"));
    assert!(shell.write_stdin(bytes.clone()).output().unwrap().stdout == bytes);
    assert_eq!(scratch.read("~/copy"), scratch.read(".env"));
}

#[test]
fn the_shell_is_started_as_the_host_started_it() {
    let scratch = guarded(&[]);
    let command = "shopt -q login_shell && echo login; echo $0 $# $SHLVL; env | grep -v ^_=; \
                   ls /dev/fd/; trap; umask; echo $LINENO ${!__*}";
    for option in ["-c", "-lc"] {
        let run = |script: &str| {
            let mut shell = scratch.process("/bin/bash");
            let said: Said = shell.args([option, script]).output().unwrap().into();
            let mut lines: Vec<_> = said.out.lines().map(str::to_owned).collect();
            lines.sort();
            lines
        };
        assert_eq!(
            run(&scratch.codex_script(command)),
            run(command),
            "{option}"
        );
    }
}

#[test]
fn the_shells_options_are_passed_on() {
    let scratch = guarded(&[]);
    for (line, command, code) in [
        ("/bin/bash -ec", "false; true", 1),
        ("/bin/bash -c", "false; false | true", 0),
        ("/bin/bash -u -o pipefail -c", "false | true", 1),
        ("/bin/sh -e -c", "false; true", 1),
        ("/bin/zsh -ec", "false; true", 1),
        ("/bin/zsh -c", "false; echo *; false | true", 0),
    ] {
        let (shell, options) = line.split_once(' ').unwrap();
        if fs::exists(shell).unwrap() {
            let mut shell = scratch.process(shell);
            shell
                .args(options.split(' '))
                .arg(scratch.codex_script(command));
            let said: Said = shell.output().unwrap().into();
            assert_eq!((said.code, said.err.as_str()), (code, ""), "{line}");
        }
    }
}

#[test]
fn a_prompt_and_early_output_come_while_the_command_waits() {
    let scratch = guarded(&[]);
    let command = "grep API .env; printf 'Name? '; read name; echo hello $name";
    let mut child = spawn_piped(&scratch, command);
    let mut stdout = child.stdout.take().unwrap();
    assert_eq!(
        read_until(&mut stdout, "Name? "),
        format!("API_KEY={REDACTED}\nName? ")
    );
    child.stdin.take().unwrap().write_all(b"you\n").unwrap();
    assert_eq!(read_until(&mut stdout, "\n"), "hello you\n");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_value_that_comes_in_slow_pieces_is_replaced_whole() {
    let scratch = guarded(&[]);
    let command = ". ./.env; printf %s ${API_KEY:0:9}; sleep 0.3; echo ${API_KEY:9}";
    assert_eq!(scratch.agent_runs(command).out, format!("{REDACTED}\n"));
}

#[test]
fn signals_reach_the_command_and_its_end_is_the_wrappers() {
    let scratch = guarded(&[]);
    let command = "trap 'echo caught' INT TERM ALRM; echo ready; until [ -e go ]; do sleep 0.05; done; rm go; exit 7";
    for (send, signal) in [
        (kill_process as fn(_, _) -> _, Signal::TERM),
        (kill_process, Signal::ALARM),
        (kill_process_group, Signal::INT),
    ] {
        let mut child = spawn_piped(&scratch, command);
        let mut stdout = child.stdout.take().unwrap();
        read_until(&mut stdout, "ready\n");
        send(Pid::from_child(&child), signal).unwrap();
        assert_eq!(read_until(&mut stdout, "\n"), "caught\n");
        scratch.write("go", "");
        assert_eq!(stdout.read(&mut [0]).unwrap(), 0);
        assert_eq!(child.wait().unwrap().code(), Some(7));
    }
    let killed = scratch.wrapped("/bin/bash", "kill -TERM $$").status();
    assert_eq!(killed.unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_reader_that_leaves_ends_the_command() {
    let scratch = guarded(&[]);
    let mut child = spawn_piped(&scratch, "yes");
    read_until(child.stdout.take().unwrap(), "y\n");
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::PIPE.as_raw()));
}

#[test]
fn a_daemon_neither_holds_the_call_nor_dies_and_stays_scrubbed() {
    let scratch = guarded(&[]);
    let command = ". ./.env; mv .env gone; printf 'a %s' ${API_KEY:0:9}; \
                   (until [ -e ~/go ]; do sleep 0.02; done; echo ${API_KEY:9} $API_KEY end) &";
    let log = File::create(scratch.path("~/log")).unwrap();
    let mut shell = scratch.wrapped("/bin/bash", command);
    shell.stdout(log.try_clone().unwrap()).stderr(log);
    assert!(shell.status().unwrap().success());
    assert_eq!(scratch.read("~/log"), "a ");

    scratch.write("~/go", "");
    let deadline = Instant::now() + Duration::from_secs(60);
    while !scratch.read("~/log").contains("end") && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(
        scratch.read("~/log"),
        format!("a {REDACTED} {REDACTED} end\n")
    );
}

#[test]
fn on_a_terminal_the_command_has_one_too_and_cannot_go_around_the_scrubber() {
    let scratch = guarded(&[]);
    let command = "[ -t 0 -a -t 1 -a -t 2 ] && grep API .env > /dev/tty; trap 'echo bye; exit 5' INT; \
                   read -p 'Name? ' name; echo hello $name; while :; do sleep 0.05; done";
    let (mut keyboard, terminal) = crate::terminal::pair();
    let mut shell = scratch.wrapped("/bin/bash", command);
    shell.stdin(terminal.try_clone().unwrap());
    shell.stdout(terminal.try_clone().unwrap()).stderr(terminal);
    let mut child = shell.spawn().unwrap();
    let first = read_until(&keyboard, "Name? ");
    assert_eq!(first, format!("API_KEY={REDACTED}\r\nName? "));
    keyboard.write_all(b"you\r").unwrap();
    assert_eq!(
        read_until(&keyboard, "hello you\r\n"),
        "you\r\nhello you\r\n"
    );
    keyboard.write_all(b"\x03").unwrap();
    read_until(&keyboard, "bye");
    assert_eq!(child.wait().unwrap().code(), Some(5));
}

#[test]
fn the_sessions_project_counts_wherever_the_command_starts() {
    let scratch = guarded(&[]);
    let mut shell = scratch.wrapped("/bin/bash", "grep API $OLD/.env");
    shell
        .env("OLD", &scratch.project)
        .env_remove("HOME")
        .current_dir("/");
    let said: Said = shell.output().unwrap().into();
    assert_eq!(said.out, format!("API_KEY={REDACTED}\n"));
}

#[test]
fn an_allowed_file_can_be_viewed_and_a_pause_lifts_all() {
    let scratch = guarded(&[]);
    assert_eq!(
        scratch
            .at_terminal(&["allow", ".env", "--for", "5m"], "")
            .code,
        0
    );
    assert!(scratch.agent_runs("cat .env").out.contains(&api_key()));
    scratch.write("show.sh", "cat .env");
    assert!(scratch.agent_runs("sh show.sh").out.contains(REDACTED));

    let script = scratch.claude_script("sh show.sh");
    assert_eq!(scratch.at_terminal(&["pause", "--for", "5m"], "").code, 0);
    assert!(scratch.bash(&script).out.contains(&api_key()));
    scratch.before_command("codex", "sh show.sh").passes();
}

#[test]
fn without_a_policy_to_go_by_the_command_does_not_run() {
    let scratch = guarded(&[]);
    let script = scratch.codex_script("touch ran");
    scratch.write("hookward.toml", "[paths\n");
    let said = scratch.bash(&script);
    assert!(
        said.code == 126 && said.err.contains("hookward.toml"),
        "{said:?}"
    );
    assert!(!scratch.path("ran").exists());
}

#[test]
fn what_the_baseline_accepts_is_not_scrubbed() {
    let scratch = super::guarded(&[]);
    let token = crate::support::github_token();
    scratch.write("src/a.rs", &format!("{token}\n"));
    let commands = ["cat src/a.rs", "(sleep 0.3; cat src/a.rs) &"];
    for command in commands {
        assert!(
            scratch
                .agent_runs(command)
                .out
                .contains("hookward:redacted")
        );
    }
    scratch
        .hookward(&["scan", "--write-baseline", "src"])
        .success();
    for command in commands {
        assert_eq!(scratch.agent_runs(command).out.trim(), token);
    }
}
