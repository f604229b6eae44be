//! How shell-guard is installed, checked and taken out, and what its hook answers.

use std::fs;

use serde_json::json;

use super::{REDACTED, SESSION_FILE, guarded};
use crate::support::{ACCESS_LOGGER, SHELL_GUARD, Scratch};

const RULES: &str = "~/.codex/rules/hookward-shell.rules";
const BIN: &str = "~/.local/share/hookward/bin";

#[test]
fn a_session_that_began_without_the_line_must_restart() {
    let scratch = guarded(&[]);
    scratch.before_command("claude", "ls").blocks("restart");
    for _ in 0..2 {
        scratch.start_claude_session().passes();
    }
    assert_eq!(scratch.read(SESSION_FILE).lines().count(), 1);
    scratch.before_command("claude", "ls").passes();

    let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "session_id": "x/../session-1"});
    let event = scratch.event("PreToolUse", call);
    scratch.hook(SHELL_GUARD, "claude", event).blocks("restart");
}

#[test]
fn a_missing_wrapper_stops_shell_commands_and_nothing_else() {
    for name in ["enter", "shell-guard"] {
        let scratch = guarded(&[]);
        let script = scratch.claude_script("touch ran");
        fs::remove_file(scratch.path(&format!("{BIN}/{name}"))).unwrap();
        assert!(scratch.bash(&script).code != 0 && !scratch.path("ran").exists());
        if name == "enter" {
            for host in ["claude", "codex"] {
                scratch
                    .before_command(host, "ls")
                    .blocks("hookward install");
            }
        }
        scratch.start("claude").passes();
        scratch.shell("ls").passes();
        let doctor = scratch.run(&["doctor"]);
        assert!(
            doctor.code == 1 && doctor.out.contains(&format!("{name} is missing")),
            "{doctor:?}"
        );

        scratch.hookward(&["install"]).success();
        assert_eq!(scratch.bash(&script).code, 0);
    }
}

#[test]
fn a_changed_script_is_tampering() {
    let scratch = guarded(&[]);
    scratch.write(&format!("{BIN}/enter"), "true\n");
    scratch
        .before_command("codex", "ls")
        .blocks("hookward install");
    scratch.start("claude").warns("enter was replaced");
}

#[test]
fn codex_gets_a_rule_that_lasts_while_any_install_needs_it() {
    let scratch = Scratch::empty();
    let own = "# Mine\n";
    scratch.write(RULES, own);
    scratch.hookward(&["install"]).success();
    scratch.hookward(&["install", "--user"]).success();
    let rule = format!(
        "prefix_rule(pattern=[\".\",{:?}]",
        scratch.path(BIN).join("enter")
    );
    for (uninstall, left) in [(&["uninstall"][..], 1), (&["uninstall", "--user"], 0)] {
        scratch.hookward(uninstall).success();
        assert_eq!(scratch.read(RULES).matches(&rule).count(), left);
    }
    assert_eq!(scratch.read(RULES), own);

    scratch.hookward(&["install"]).success();
    scratch.write(RULES, own);
    assert!(
        scratch
            .run(&["doctor"])
            .out
            .contains("lacks the rule for shell-guard")
    );
}

#[test]
fn the_other_hooks_see_a_finished_command_as_the_agent_wrote_it() {
    let scratch = guarded(&[]);
    let finished = |command: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": REDACTED});
        scratch.event("PostToolUse", call)
    };
    let wrapped = finished(&scratch.codex_script("cat README.md"));
    scratch.hook(SHELL_GUARD, "codex", wrapped.clone()).passes();
    scratch.hook(ACCESS_LOGGER, "codex", wrapped).passes();
    let records = scratch.log(&[]);
    for (hook, verdict) in [("shell-guard", "redact"), ("access-logger", "pass")] {
        let record = records.iter().find(|record| record["hook"] == hook);
        assert_eq!(record.unwrap()["verdict"], verdict);
        assert_eq!(record.unwrap()["command"], "cat README.md");
    }

    let overruled = scratch.hook(SHELL_GUARD, "codex", finished("cat README.md"));
    overruled.warns("ran outside shell-guard");
}

#[test]
fn the_persons_own_shell_prefix_is_accepted_and_a_later_one_is_not() {
    let settings = |prefix: &str| json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": prefix}}).to_string();
    let scratch = Scratch::empty();
    scratch.write("~/.claude/settings.json", &settings("/opt/log-commands"));
    scratch.hookward(&["install", "--host", "claude"]).success();
    scratch.start("claude").passes();
    scratch.hookward(&["doctor"]).success();

    scratch.write("~/.claude/settings.json", &settings("true"));
    scratch.start("claude").warns("CLAUDE_CODE_SHELL_PREFIX");
    scratch.shell("ls").blocks("latch");
    scratch.hookward(&["install", "--host", "claude"]).success();
    scratch.shell("ls").passes();
}
