//! `hookward env`, and the plain values that `peek` shows.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use predicates::str::contains;
use serde_json::json;

use crate::support::{Scratch, api_key, github_token};

#[test]
fn plain_settings_are_read_and_changed_in_place() {
    let scratch = Scratch::with_secrets();
    let text = |port: &str, more: &str| {
        format!(
            "\u{feff}# Local\r\nexport PORT=\"{port}\" # web\r\nAPI_KEY={}{more}",
            api_key()
        )
    };
    scratch.write("shared.env", &text("3000", ""));
    let file = scratch.path("shared.env");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(scratch.path(".env")).unwrap();
    symlink("shared.env", scratch.path(".env")).unwrap();
    let inode = file.metadata().unwrap().ino();

    scratch
        .shell("hookward env set --file .env PORT 4000")
        .passes();
    scratch.hookward(&["env", "set", "PORT", "4000"]).success();
    scratch
        .hookward(&["env", "set", "APP_NAME", "My App"])
        .success();
    assert_eq!(
        scratch.read("shared.env"),
        text("4000", "\r\nAPP_NAME='My App'")
    );
    scratch
        .hookward(&["env", "get", "APP_NAME"])
        .success()
        .stdout("My App\n");
    let unset = scratch.run(&["env", "unset", "APP_NAME", "--json"]).json();
    assert_eq!(
        unset,
        json!({"version": 1, "name": "APP_NAME", "changed": true})
    );
    scratch
        .hookward(&["env", "get", "APP_NAME"])
        .code(1)
        .stdout("");
    assert_eq!(scratch.read("shared.env"), text("4000", ""));
    let after = file.metadata().unwrap();
    assert_eq!((after.ino(), after.mode() & 0o777), (inode, 0o640));

    scratch
        .hookward(&["env", "set", "--file", ".env.test", "OFFSET", "-1"])
        .success();
    assert_eq!(scratch.read(".env.test"), "OFFSET=-1\n");
    assert_eq!(
        scratch.path(".env.test").metadata().unwrap().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_secret_is_neither_shown_nor_lost_nor_set() {
    let scratch = Scratch::with_secrets();
    let before = scratch.read(".env");
    let (key, token) = (api_key(), github_token());
    for words in [
        &["get", "API_KEY"][..],
        &["get", "DATABASE_URL", "--json"],
        &["set", "API_KEY", "x"],
        &["unset", "API_KEY"],
        &["set", "COPY", &key],
        &["set", "OTHER", &token],
        &["set", "TITLE", "${DATABASE_URL}"],
        &["set", "A=1\nB", "1"],
        &["set", "A", "1\nAPI_KEY=x"],
    ] {
        let said = scratch.run(&[&["env"], words].concat());
        assert_eq!((said.code, said.out.as_str()), (1, ""), "{words:?}");
        assert!(!said.err.contains(&key) && !said.err.contains(&token));
        assert_eq!(scratch.read(".env"), before);
    }
    scratch
        .hookward(&["env", "set", "MAIL_TOKEN", ""])
        .success();
    scratch
        .hookward(&["env", "set", "MAIL_TOKEN", "unused"])
        .success();
    scratch
        .hookward(&["env", "set", "SELF", "localhost:${PORT}"])
        .success();
}

#[test]
fn no_other_guarded_file_is_reached() {
    let scratch = Scratch::with_secrets();
    scratch.write(
        "hookward.toml",
        "[paths]\nsecret = [\"pay.env\"]\nread-only = [\"fixed.env\"]\n",
    );
    let others = [
        "pay.env",
        "settings.ini",
        "~/.config/hookward/a.env",
        "~/.config/fish/a.env",
        "fixed.env",
    ];
    for name in others {
        scratch.write(name, "PORT=1\n");
    }
    symlink("settings.ini", scratch.path("link.env")).unwrap();
    fs::hard_link(scratch.path("settings.ini"), scratch.path("hard.env")).unwrap();
    for name in others.into_iter().chain(["link.env", "hard.env"]) {
        let path = scratch.path(name);
        let mut set = scratch.command(crate::support::HOOKWARD);
        set.current_dir(&scratch.home)
            .args(["env", "set", "PORT", "2", "--file"]);
        set.arg(&path).assert().code(1);
        assert_eq!(scratch.read(name), "PORT=1\n");
    }
    for name in ["pay.env", "settings.ini", "link.env", "hard.env"] {
        scratch
            .hookward(&["env", "get", "PORT", "--file", name])
            .code(1);
        scratch.hookward(&["peek", name]).stdout("PORT=********\n");
    }
    scratch
        .hookward(&["env", "get", "PORT", "--file", "fixed.env"])
        .stdout("1\n");
    scratch
        .hookward(&["env", "set", "PORT", "2", "--file", ".env.example"])
        .success();
}

#[test]
fn peek_shows_plain_values_unless_the_policy_is_strict() {
    let scratch = Scratch::with_secrets();
    let keys = &scratch.run(&["peek", "--json", ".env"]).json()["keys"];
    assert_eq!(keys[1], json!({"name": "API_KEY", "empty": false}));
    assert_eq!(
        keys[2],
        json!({"name": "PORT", "empty": false, "value": "3000"})
    );
    scratch
        .hookward(&["peek", ".env"])
        .stdout(contains("PORT=3000"));
    scratch.write("hookward.toml", "[paths]\nstrict = true\n");
    scratch
        .hookward(&["peek", ".env"])
        .stdout(contains("PORT=********"));
    scratch.hookward(&["env", "get", "PORT"]).code(1);
}

#[test]
fn parallel_changes_all_arrive() {
    let scratch = Scratch::with_secrets();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let (scratch, key) = (&scratch, format!("FLAG_{number}"));
            scope.spawn(move || scratch.hookward(&["env", "set", &key, "true"]).success());
        }
    });
    assert_eq!(scratch.read(".env").matches("=true\n").count(), 8);
}
