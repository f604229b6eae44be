//! Hosts, scopes, work trees and Codex's trust.

use std::fs;

use predicates::str::contains;
use serde_json::json;

use super::{CODEX, CODEX_USER, LOCAL, SHARED, TO_COMMIT, mode, put_script, status, succeed, tree};
use crate::support::{HOOKWARD, Scratch};

const REQUIREMENTS: &str = "stage/etc/codex/requirements.toml";

#[test]
fn a_host_can_be_installed_and_removed_alone() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install", "--host", "codex"]);
    assert!(scratch.path(CODEX).exists() && !scratch.path(".claude").exists());
    succeed(
        &scratch,
        &["install", "--host", "claude", "--host", "codex"],
    );
    succeed(&scratch, &["uninstall", "--host", "codex"]);
    assert!(!scratch.path(CODEX).exists() && scratch.path(SHARED).exists());
}

#[test]
fn local_shows_in_no_git_status_until_it_is_shared() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install", "--local", "--native-rules"]);
    assert!(scratch.path(LOCAL).exists() && scratch.path(CODEX).exists());
    assert_eq!(status(&scratch), "");
    succeed(&scratch, &["install"]);
    assert_eq!(status(&scratch), TO_COMMIT);
}

#[test]
fn local_goes_around_a_tracked_file_or_refuses() {
    let scratch = Scratch::empty();
    scratch.write(SHARED, "{}\n");
    scratch.write(CODEX, "{}\n");
    scratch.commit();
    succeed(&scratch, &["install", "--local"]);
    assert!(
        tree(&scratch, ".codex/config.toml")["hooks"]["PreToolUse"]
            .to_string()
            .contains("protect-files")
    );
    assert_eq!(status(&scratch), "");
    succeed(&scratch, &["uninstall", "--local"]);
    assert!(!scratch.path(".codex/config.toml").exists() && !scratch.path(LOCAL).exists());

    std::os::unix::fs::symlink("settings.json", scratch.path(LOCAL)).unwrap();
    scratch
        .hookward(&["install", "--local"])
        .code(1)
        .stderr(contains("git tracks"));
    assert_eq!(scratch.read(SHARED), "{}\n");
}

#[test]
fn local_uninstall_leaves_committed_hooks() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install"]);
    scratch.commit();
    succeed(&scratch, &["uninstall", "--local"]);
    assert!(!scratch.path(LOCAL).exists());
    assert_eq!(status(&scratch), "");
}

#[test]
fn user_follows_the_hosts_own_variables_and_leaves_the_project_alone() {
    let scratch = Scratch::empty();
    let mut install = scratch.command(HOOKWARD);
    install
        .env("CODEX_HOME", scratch.path("~/elsewhere"))
        .args(["install", "--user"])
        .assert()
        .success();
    for name in ["~/.claude/settings.json", "~/elsewhere/hooks.json"] {
        assert!(scratch.read(name).contains("protect-files"));
        assert_eq!(mode(&scratch, name), 0o600);
    }
    assert!(!scratch.path(".claude").exists() && !scratch.path("~/.codex").exists());
}

#[test]
fn managed_is_readable_by_all_pins_codex_and_can_be_undone_where_it_is_deployed() {
    let scratch = Scratch::empty();
    let original = "# Ours.\r\nallowed_sandbox_modes = [\"read-only\"]\r\n\r\n[features]\r\napps = false # why\r\n";
    scratch.write(REQUIREMENTS, original);
    let strict = "umask 077; \"$0\" install --managed --prefix stage --native-rules";
    scratch
        .command("sh")
        .args(["-c", strict, HOOKWARD])
        .assert()
        .success();
    let claude = if cfg!(target_os = "macos") {
        "Library/Application Support/ClaudeCode"
    } else {
        "etc/claude-code"
    };
    let claude = format!("stage/{claude}/managed-settings.d/hookward.json");
    for name in [
        "stage/usr",
        "stage/var/lib",
        "stage/usr/local/libexec/hookward/protect-files",
    ] {
        assert_eq!(mode(&scratch, name), 0o755, "{name}");
    }
    assert_eq!(mode(&scratch, &claude), 0o644);
    for name in [&claude, REQUIREMENTS] {
        let line = tree(&scratch, name)["hooks"]["PreToolUse"][0]["hooks"][0]["command"].clone();
        assert!(
            line.as_str()
                .unwrap()
                .starts_with("\"/usr/local/libexec/hookward/protect-files\" --host")
        );
    }
    assert_eq!(
        tree(&scratch, REQUIREMENTS)["features"],
        json!({"apps": false, "hooks": true})
    );
    assert!(!scratch.path("~/.local").exists());

    fs::rename(scratch.path("stage"), scratch.path("live")).unwrap();
    succeed(
        &scratch,
        &["uninstall", "--managed", "--prefix", "live", "--purge"],
    );
    assert_eq!(scratch.read("live/etc/codex/requirements.toml"), original);
    assert!(!scratch.path("live/usr/local/libexec/hookward").exists());
}

#[test]
fn managed_does_not_overrule_an_administrator() {
    let scratch = Scratch::empty();
    scratch.write(REQUIREMENTS, "[features]\nhooks = false\n");
    scratch
        .hookward(&["install", "--managed", "--prefix", "stage"])
        .code(1)
        .stderr(contains("turns Codex's hooks off"));
    assert!(!scratch.path("stage/usr").exists());
}

#[test]
fn from_a_work_tree_the_hooks_go_to_the_main_checkout() {
    let scratch = Scratch::empty();
    scratch.write("app/main.rs", "");
    scratch.commit();
    scratch.git(&["worktree", "add", "-q", "../tree"]);
    scratch
        .command(HOOKWARD)
        .current_dir(scratch.path("../tree/app"))
        .arg("install")
        .assert()
        .success();
    assert!(
        scratch.path(LOCAL).exists()
            && scratch.path(CODEX).exists()
            && scratch.path("../tree/.codex").is_dir()
    );
    succeed(&scratch, &["uninstall"]);
    assert!(!scratch.path("../tree/.codex").exists());
}

#[test]
fn trust_covers_our_entry_alone_and_is_taken_back() {
    let scratch = Scratch::empty();
    let original = "model = \"mine\" # keep\n\n[projects.\"/other\"]\ntrust_level = \"trusted\"\n\n[tui]\ntheme = 'x'\n";
    scratch.write(CODEX_USER, original);
    scratch.write(
        CODEX,
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "evil"}]}]}}"#,
    );
    succeed(&scratch, &["install", "--trust-codex"]);
    let config = tree(&scratch, CODEX_USER);
    let key = |group| format!("{}:pre_tool_use:{group}:0", scratch.path(CODEX).display());
    assert!(
        config["hooks"]["state"][key(0)].is_null()
            && config["hooks"]["state"][key(1)]["trusted_hash"].is_string()
    );
    assert_eq!(
        config["projects"][scratch.project.to_str().unwrap()]["trust_level"],
        "trusted"
    );
    succeed(&scratch, &["uninstall"]);
    assert_eq!(scratch.read(CODEX_USER), original);
}

#[test]
fn a_project_marked_untrusted_stays_so() {
    let scratch = Scratch::empty();
    scratch.write(
        CODEX_USER,
        &format!(
            "[projects.{:?}]\ntrust_level = \"untrusted\"\n",
            scratch.project
        ),
    );
    scratch
        .hookward(&["install", "--trust-codex"])
        .code(1)
        .stderr(contains("as not trusted"));
}

#[test]
fn codexs_own_hash_wins_and_its_distrust_fails_the_install() {
    let scratch = Scratch::empty();
    succeed(&scratch, &["install"]);
    let key = format!("{}:pre_tool_use:0:0", scratch.path(CODEX).display());
    let listed = json!({
        "key": key, "sourcePath": scratch.path(CODEX), "currentHash": "sha512:new", "enabled": true,
        "trustStatus": "modified", "command": tree(&scratch, CODEX)["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
    });
    scratch.write(
        "~/listing",
        &format!(
            "{}\n",
            json!({"id": 2, "result": {"data": [{"hooks": [listed]}]}})
        ),
    );
    put_script(
        &scratch,
        "~/bin/codex",
        "read a; echo '{\"id\":1,\"result\":{}}'; read b; read c; /bin/cat ~/listing",
    );
    let mut install = scratch.command(HOOKWARD);
    install
        .env("PATH", scratch.path("~/bin"))
        .args(["install", "--trust-codex"]);
    install
        .assert()
        .code(1)
        .stderr(contains("Codex will not run protect-files"));
    assert_eq!(
        tree(&scratch, CODEX_USER)["hooks"]["state"][key]["trusted_hash"],
        "sha512:new"
    );
}
