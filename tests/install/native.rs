//! `--native-rules`.

use predicates::str::contains;
use serde_json::json;

use super::{SHARED, change, succeed, tree};
use crate::support::Scratch;

const CONFIG: &str = ".codex/config.toml";

fn denies(scratch: &Scratch, file: &str, rule: &str) -> bool {
    tree(scratch, file)["permissions"]["deny"]
        .as_array()
        .unwrap()
        .contains(&json!(rule))
}

#[test]
fn both_hosts_get_the_policy_and_follow_its_changes() {
    let scratch = Scratch::empty();
    let policy =
        "[paths]\nsecret = [\"customer-data/**\"]\nread-only = [\"migrations/**\", \"*.lock\"]\n";
    scratch.write("hookward.toml", policy);
    succeed(&scratch, &["install", "--native-rules"]);
    for rule in [
        "Read(**/.env)",
        "Read(~/.aws/credentials)",
        "Read(./customer-data/**)",
        "Edit(./migrations/**)",
    ] {
        assert!(denies(&scratch, SHARED, rule), "{rule}");
    }
    assert_eq!(
        tree(&scratch, SHARED)["sandbox"],
        json!({"enabled": true, "autoAllowBashIfSandboxed": false})
    );
    let filesystem = &tree(&scratch, CONFIG)["permissions"]["hookward"]["filesystem"];
    let workspace = &filesystem[":workspace_roots"];
    assert_eq!(
        [
            &filesystem["~/.aws/credentials"],
            &workspace["**/.env"],
            &workspace["customer-data/**"]
        ],
        ["deny"; 3]
    );
    assert_eq!(workspace["migrations/**"], "read");
    assert!(
        workspace["**/*.lock"].is_null(),
        "Codex does not start with a glob under `read`"
    );

    scratch.write("hookward.toml", "[paths]\n");
    succeed(&scratch, &["install", "--native-rules"]);
    assert!(
        !scratch.read(SHARED).contains("customer-data")
            && !scratch.read(CONFIG).contains("customer-data")
    );
}

#[test]
fn personal_rules_are_not_committed_nor_project_rules_made_global() {
    let scratch = Scratch::empty();
    scratch.write(
        "~/.config/hookward/policy.toml",
        "[paths]\nsecret = [\"diary.txt\"]\n",
    );
    scratch.write("hookward.toml", "[paths]\nsecret = [\"ledger.csv\"]\n");
    succeed(&scratch, &["install", "--native-rules"]);
    succeed(&scratch, &["install", "--native-rules", "--user"]);
    let has = |file| ["diary.txt", "ledger.csv"].map(|name| scratch.read(file).contains(name));
    assert_eq!(
        [has(SHARED), has("~/.claude/settings.json")],
        [[false, true], [true, false]]
    );
}

#[test]
fn the_persons_own_rules_and_choices_stay() {
    let scratch = Scratch::empty();
    let mut own =
        json!({"permissions": {"deny": ["Read(**/.env)"]}, "sandbox": {"enabled": false}});
    scratch.write(SHARED, &own.to_string());
    assert!(
        succeed(&scratch, &["install", "--native-rules"]).contains("has its own sandbox.enabled")
    );
    change(&scratch, SHARED, |settings| {
        settings["model"] = "opus".into()
    });
    succeed(&scratch, &["uninstall"]);
    own["model"] = "opus".into();
    assert_eq!(tree(&scratch, SHARED), own);
}

#[test]
fn an_invalid_policy_installs_nothing() {
    let scratch = Scratch::empty();
    scratch.write("hookward.toml", "[paths\n");
    scratch
        .hookward(&["install", "--native-rules"])
        .code(1)
        .stderr(contains("hookward.toml"));
    assert!(!scratch.path(SHARED).exists());
}
