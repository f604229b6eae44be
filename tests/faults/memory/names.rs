//! Unusual names, and what a repository names.

use std::fs;

use crate::memory::{Machine, Remote, converge, note};
use crate::support::Scratch;

#[test]
fn names_that_a_disk_may_take_for_one_are_reported_and_all_kept() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("caf\u{e9}", "");
    a.add("cafe", "");
    assert!(!a.sync(0).out.contains("WARN"));
    let pairs = [
        ["memories/Plan.md", "memories/plan.md"],
        ["memories/th\u{e9}.md", "memories/the\u{301}.md"],
        ["projects/Shop/one.md", "projects/shop/two.md"],
    ];
    for [one, other] in pairs {
        a.write(one, &note("one", ""));
        b.write(other, &note("other", ""));
    }
    a.sync(0);
    let result = b.sync(0).out;
    assert!(
        result.matches("differ only in case").count() >= 3
            && result.contains("projects/Shop and projects/shop"),
        "{result}"
    );
    converge(&[&a, &b]);
    for [one, other] in pairs {
        assert!(
            a.git(&["show", &format!("HEAD:{one}")])
                .contains("About one")
        );
        assert!(
            a.git(&["show", &format!("HEAD:{other}")])
                .contains("About other")
        );
    }
}

#[test]
fn the_notes_of_a_project_with_an_emoji_or_a_long_path_are_adopted() {
    for project in ["shop \u{1f600}".to_owned(), "x".repeat(230)] {
        let machine = Machine(Scratch::named(&project));
        let path = machine.0.project.to_str().unwrap();
        let mut name = path
            .replace('\u{1f600}', "--")
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        if name.len() > 200 {
            let mut hash = path
                .bytes()
                .fold(0_i32, |hash, byte| {
                    hash.wrapping_mul(31).wrapping_add(byte.into())
                })
                .unsigned_abs();
            name.replace_range(200.., "-");
            while hash > 0 {
                name.insert(201, char::from_digit(hash % 36, 36).unwrap());
                hash /= 36;
            }
        }
        machine.0.write(
            &format!("~/.claude/projects/{name}/memory/alpha.md"),
            &note("alpha", ""),
        );
        assert!(
            machine
                .does(&["init"], 0)
                .out
                .contains("adopt       alpha.md")
        );
    }
}

#[test]
fn json_holds_no_terminal_controls() {
    let remote = Remote::new();
    let [a] = remote.machines();
    let odd = a.0.path("~/odd\u{9b}\u{202e}");
    fs::rename(a.path(""), &odd).unwrap();
    let mut status = a.0.command(crate::support::HOOKWARD);
    let result: crate::support::Said = status
        .env("MEMORY_SYNC_CLONE", &odd)
        .args(["memory", "status", "--json"])
        .output()
        .unwrap()
        .into();
    assert!(
        !result.out.contains(['\u{9b}', '\u{202e}'])
            && result.json()["repo"] == odd.to_str().unwrap(),
        "{result:?}"
    );
}

#[test]
fn sync_runs_no_filter_or_driver_that_an_attribute_names() {
    let remote = Remote::new();
    let [a, b] = remote.machines();
    a.add("alpha", "top\n1\n2\n3\nbottom");
    a.sync(0);
    b.sync(0);
    let attributes = "* filter=x diff=x merge=x\n";
    remote.push(|clone| clone.write(".gitattributes", attributes));
    let ran = b.0.path("~/ran");
    b.write(".gitattributes", attributes);
    for key in [
        "filter.x.clean",
        "filter.x.smudge",
        "diff.x.textconv",
        "diff.x.command",
        "merge.x.driver",
    ] {
        b.git(&["config", key, &format!("touch '{}'; cat", ran.display())]);
    }
    a.change("alpha", |text| text.replace("top", "TOP"));
    b.change("alpha", |text| text.replace("bottom", "BOTTOM"));
    a.sync(0);
    b.sync(0);
    b.does(&["check", "--committed"], 0);
    assert!(b.read("memories/alpha.md").contains("TOP\n1\n2\n3\nBOTTOM") && !ran.exists());
}

#[test]
fn a_program_that_the_clone_names_for_the_remote_runs_only_once_the_person_accepts_it() {
    let remote = Remote::new();
    let [a] = remote.machines();
    a.0.git(&["config", "--global", "core.sshCommand", "ssh -4"]);
    a.sync(0);
    let ran = a.0.path("~/ran");
    a.git(&[
        "config",
        "remote.origin.uploadpack",
        &format!("touch '{}'; git-upload-pack", ran.display()),
    ]);
    let result = a.sync(6);
    a.does(&["sync", "--dry-run"], 6);
    a.does(&["init"], 1);
    assert!(!ran.exists());
    super::paste(&a.0, super::repair_in(&result.out));
    a.sync(0);
    assert!(ran.exists());
}

#[test]
fn a_name_revokes_only_an_approved_machine_that_gave_it_itself() {
    let remote = Remote::new();
    let [a] = remote.machines();
    let [laptop, other] = ["laptop", "other"].map(|name| {
        let machine = Machine(Scratch::empty());
        let mut init = machine.0.command(crate::support::HOOKWARD);
        init.env("MACHINE_NAME", name)
            .args(["memory", "init", "--remote", &remote.url])
            .assert()
            .success();
        a.does(&["signer", "add", &machine.key()], 0);
        machine
    });
    a.sync(0);
    a.does(&["signer", "revoke", "other"], 0);
    a.does(&["signer", "add", &other.key()], 0);
    remote.push(|clone| {
        for (machine, old, new) in [
            (&laptop, "\"laptop\"", "\"gone\""),
            (&other, "\"other\"", "\"laptop\""),
        ] {
            let card = format!("signers/{}.json", &machine.key()[8..24]);
            clone.write(&card, &clone.read(&card).replace(old, new));
        }
    });
    a.sync(0);
    a.does(&["signer", "revoke", "laptop"], 1);
}
