//! integrity-check and `doctor` agree with the hosts on what turns the hooks off.

use serde_json::json;

use crate::install::{CODEX_USER, LOCAL, change, succeed};
use crate::support::Scratch;

const LATCHED: &str = "are blocked until";
const PROJECT_CONFIG: &str = ".codex/config.toml";

#[test]
fn codexs_two_feature_keys_have_their_real_precedence() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install", "--host", "codex", "--trust-codex"]);
    let trust = scratch.read(CODEX_USER);
    for (user, project, is_off) in [
        ("", "codex_hooks = false", true),
        ("codex_hooks = false", "", true),
        ("codex_hooks = true", "codex_hooks = false", true),
        ("hooks = true", "hooks = false", true),
        ("hooks = false", "codex_hooks = true", true),
        ("hooks = true", "codex_hooks = false", false),
        ("codex_hooks = false", "hooks = true", false),
        ("codex_hooks = false", "codex_hooks = true", false),
        ("hooks = false", "hooks = true", false),
        ("", "hooks = true\ncodex_hooks = false", false),
        ("", "[other]\ncodex_hooks = false", false),
    ] {
        scratch.write(CODEX_USER, &format!("{trust}\n[features]\n{user}\n"));
        scratch.write(PROJECT_CONFIG, &format!("[features]\n{project}\n"));
        let case = format!("user {user:?}, project {project:?}");
        assert_eq!(
            scratch.start("codex").out.contains(LATCHED),
            is_off,
            "{case}"
        );
        assert_eq!(scratch.run(&["doctor"]).code, i32::from(is_off), "{case}");
    }
}

#[test]
fn a_project_that_codex_does_not_trust_overrides_nothing() {
    let scratch = Scratch::empty();
    succeed(
        &scratch,
        &["install", "--host", "codex", "--user", "--trust-codex"],
    );
    scratch.write(
        CODEX_USER,
        &format!(
            "{}\n[features]\ncodex_hooks = false\n",
            scratch.read(CODEX_USER)
        ),
    );
    scratch.write(PROJECT_CONFIG, "[features]\nhooks = true\n");
    scratch.start("codex").warns("codex_hooks = false");
}

#[test]
fn a_variable_that_keeps_bash_from_running_the_line_is_an_off_switch() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install", "--host", "claude"]);
    for (name, is_off) in [
        ("SHELLOPTS", true),
        ("BASH_FUNC_exit%%", true),
        ("BASH_MAX_TIMEOUT_MS", false),
    ] {
        change(&scratch, LOCAL, |settings| {
            settings["env"] = json!({name: "noexec"})
        });
        assert_eq!(
            scratch.start("claude").out.contains(LATCHED),
            is_off,
            "{name}"
        );
    }
}
