//! The installed command lines, in every shell that a host may hand them to.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use super::{CODEX, HOOK, SHARED, put_script, set_mode, succeed, tree};
use crate::support::Scratch;

/// Runs a line in each shell that this machine has. CI must have them all.
fn in_each_shell(
    scratch: &Scratch,
    file: &str,
    event: &str,
    input: &str,
) -> Vec<(&'static str, Output)> {
    let settings = tree(scratch, file);
    let line = settings["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let run = |shell| match scratch
        .command(shell)
        .args(["-c", line])
        .write_stdin(input)
        .output()
    {
        Err(_) if shell != "sh" && std::env::var_os("CI").is_none() => None,
        output => Some((shell, output.unwrap())),
    };
    ["sh", "bash", "zsh", "fish"]
        .into_iter()
        .filter_map(run)
        .collect()
}

fn installed() -> Scratch {
    let mut scratch = Scratch::empty();
    scratch.home = scratch.home.join("Jo O'Neil $x");
    fs::create_dir(&scratch.home).unwrap();
    succeed(&scratch, &["install"]);
    scratch
}

#[test]
fn the_hooks_own_answer_comes_through_untouched() {
    let scratch = installed();
    scratch.write(".env", "");
    let call = |command| scratch.before("Bash", json!({"command": command}));
    let prompt = |text| scratch.event("UserPromptSubmit", json!({"prompt": text}));
    for (file, event, harmless, harmful) in [
        (SHARED, "PreToolUse", call("ls"), call("cat .env")),
        (CODEX, "PreToolUse", call("ls"), call("cat .env")),
        (
            SHARED,
            "UserPromptSubmit",
            prompt("Hello"),
            prompt("See @.env"),
        ),
    ] {
        for (shell, output) in in_each_shell(&scratch, file, event, &harmless) {
            assert!(
                output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
                "{shell}: {output:?}"
            );
        }
        for (shell, output) in in_each_shell(&scratch, file, event, &harmful) {
            let reason = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(2), "{shell}");
            assert!(
                reason.starts_with("Hookward blocked") && !reason.contains("missing or failed"),
                "{shell}: {reason}"
            );
        }
    }
}

#[test]
fn a_broken_hook_blocks_calls_and_lets_prompts_through() {
    let scratch = installed();
    let breakages: [&dyn Fn(); 4] = [
        &|| put_script(&scratch, HOOK, "exit 101"),
        &|| put_script(&scratch, HOOK, "kill -9 $$"),
        &|| set_mode(&scratch, HOOK, 0o600),
        &|| fs::remove_file(scratch.path(HOOK)).unwrap(),
    ];
    for breakage in breakages {
        breakage();
        for (shell, output) in [SHARED, CODEX]
            .iter()
            .flat_map(|file| in_each_shell(&scratch, file, "PreToolUse", "{}"))
        {
            assert_eq!(output.status.code(), Some(2), "{shell}");
            assert!(
                String::from_utf8_lossy(&output.stderr)
                    .contains("README) and run: hookward install"),
                "{shell}"
            );
        }
        for (shell, output) in in_each_shell(&scratch, SHARED, "UserPromptSubmit", "{}") {
            let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert!(output.status.success(), "{shell}");
            assert!(
                answer["systemMessage"]
                    .as_str()
                    .unwrap()
                    .contains("hookward install"),
                "{shell}"
            );
        }
    }
}

/// A changed or moved entry would lose Codex's trust in every clone, in silence.
#[test]
fn released_entries_keep_their_text_and_position() {
    let scratch = installed();
    for (file, sample) in [
        (SHARED, include_str!("../formats/claude-settings-v1.json")),
        (CODEX, include_str!("../formats/codex-hooks-v1.json")),
        (
            SHARED,
            include_str!("../formats/claude-settings-revision0.json"),
        ),
        (CODEX, include_str!("../formats/codex-hooks-revision0.json")),
    ] {
        let (released, current): (Value, _) =
            (serde_json::from_str(sample).unwrap(), tree(&scratch, file));
        for (event, groups) in released["hooks"].as_object().unwrap() {
            assert!(
                current["hooks"][event]
                    .as_array()
                    .unwrap()
                    .starts_with(groups.as_array().unwrap()),
                "{file} {event}"
            );
        }
    }
}
