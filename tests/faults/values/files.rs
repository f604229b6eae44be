//! Secret files in other encodings, with other names, and in each loader's dialect.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use predicates::str::contains;
use serde_json::json;

use super::{assert_guarded, shown};
use crate::support::{HOOKWARD, Said, Scratch, WRITE_GUARD, github_token, noise, pem};
use crate::write_guard::{edit, write};

fn little_endian(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn big_endian(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

#[test]
fn a_byte_order_mark_hides_no_value_in_any_format() {
    for encode in [little_endian, big_endian, |text: &str| {
        text.as_bytes().to_vec()
    }] {
        let scratch = Scratch::empty();
        let files = [
            (".env", "API_KEY=§\r\n", "API_KEY"),
            (
                "credentials.json",
                r#"{"client_secret": "§"}"#,
                "client_secret",
            ),
            ("secrets.yml", "api_token: § # for staging\r\n", "api_token"),
            ("~/.netrc", "machine a login b password §", "password"),
        ];
        for (seed, (file, text, name)) in (60..).zip(files) {
            scratch.write_bytes(
                file,
                &encode(&format!("\u{feff}{}", text.replace('§', &noise(seed, 32)))),
            );
            assert_guarded(&scratch, &noise(seed, 32), name);
        }
        scratch
            .hookward(&["peek", ".env"])
            .success()
            .stdout("API_KEY=********\n");
        scratch.hookward(&["check"]).success();
        scratch.write_bytes(
            ".env.example",
            &encode(&format!("\u{feff}API_KEY={}", noise(60, 32))),
        );
        write(&scratch, "a", &noise(60, 32)).passes();
    }
}

#[test]
fn a_file_in_utf16_is_judged_by_its_text() {
    let (scratch, token) = (Scratch::empty(), github_token());
    let encode = |text: &str| little_endian(&format!("\u{feff}{text}"));
    scratch.write_bytes("server.pem", &encode(&pem("PRIVATE KEY", 61)));
    scratch.write_bytes("ca.pem", &encode(&pem("CERTIFICATE", 61)));
    scratch.write_bytes(".npmrc", &encode("fund=false\n"));
    scratch.shell("cat server.pem").blocks("private key");
    scratch.shell("cat ca.pem .npmrc").passes();
    scratch.write_bytes("a.ps1", &encode(&format!("{}REST", &token[..14])));
    edit(&scratch, "a.ps1", "REST", &token[14..]).blocks("GitHub token");
    edit(&scratch, "a.ps1", "REST", " and more").passes();
}

#[test]
fn a_stray_byte_beside_a_value_costs_nothing() {
    let (scratch, value) = (Scratch::empty(), noise(62, 32));
    scratch.write_bytes(
        ".env",
        &[
            b"# caf\xe9\nAPI_KEY=",
            value.as_bytes(),
            b"\nCITY=K\xf6ln\n",
        ]
        .concat(),
    );
    assert_guarded(&scratch, &value, "API_KEY");
    scratch
        .hookward(&["peek", ".env"])
        .success()
        .stdout("API_KEY=********\nCITY=********\n");
    scratch.hookward(&["check"]).success();
}

#[test]
fn a_file_that_is_not_text_is_guarded_as_far_as_it_can_be_printed() {
    let value = noise(63, 32);
    let line = format!("PORT=3000\r\nAPI_KEY={value}\r\n");
    for bytes in [
        little_endian(&line),
        big_endian(&line),
        format!("PORT=3000\0API_KEY={value}\0MODE=dev\0").into_bytes(),
        format!("\0\n{line}").into_bytes(),
        [b"API_KEY=", value.as_bytes(), b"\xe9\n"].concat(),
    ] {
        let scratch = Scratch::empty();
        scratch.write_bytes(".env", &bytes);
        assert_guarded(&scratch, &value, "API_KEY");
        assert!(!scratch.run(&["peek", ".env"]).out.contains(&value[..4]));
        scratch
            .hookward(&["check"])
            .code(1)
            .stdout(contains(".env is not UTF-8 text"));
        write(&scratch, "a", "fine").warns("Save it as UTF-8");
        write(&scratch, "a", "fine").passes();
    }
}

#[test]
fn a_key_store_is_no_fault() {
    let (scratch, mut random) = (Scratch::empty(), fastrand::Rng::with_seed(64));
    scratch.write_bytes(
        "release.p12",
        &(0..8000).map(|_| random.u8(..)).collect::<Vec<_>>(),
    );
    scratch.hookward(&["check"]).success();
    scratch
        .hookward(&["peek", "release.p12"])
        .code(1)
        .stdout("");
    write(&scratch, "a", "fine").passes();
}

#[test]
fn each_loaders_reading_is_guarded() {
    let (scratch, value) = (Scratch::empty(), noise(65, 32));
    for text in [
        "DB_PASSWORD=§#old",
        "DB_PASSWORD=§$old",
        "DB_PASSWORD=§; export DB_PASSWORD",
        "DB_PASSWORD=§ ; since May",
        "export PORT=3000 DB_PASSWORD=§",
        "NAME=\"open\nDB_PASSWORD=§\nMODE=\"dev\"",
        "PORT=3000\r## DB_PASSWORD=§\r",
        "PORT=3000\n\u{feff}DB_PASSWORD=§",
    ] {
        scratch.write(".env", &text.replace('§', &value));
        assert_guarded(&scratch, &value, "DB_PASSWORD");
    }
    scratch.write(
        ".env",
        &format!("DB_PASSWORD=\"{value}\" # Rotated in May 2024\nAPI_KEY=\"${{OTHER_KEY}}\""),
    );
    assert_eq!(
        shown(&scratch, &format!("\"{value}\"")),
        "\"[hookward:redacted DB_PASSWORD]\""
    );
    write(&scratch, "a", "Rotated in May 2024: \"${OTHER_KEY}\"").passes();
}

#[test]
fn a_path_need_not_be_utf8() {
    let name = OsStr::from_bytes(b"caf\xe9 100%41");
    let value = noise(66, 32);
    let probe = tempfile::tempdir().unwrap();
    if fs::create_dir(probe.path().join(name)).is_err() {
        // This disk takes no such name.
        return;
    }
    for scratch in [Scratch::empty(), Scratch::named(name)] {
        let folder = scratch.project.join("x").join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(".env"), format!("API_KEY={value}")).unwrap();
        let evaluate = |text: &str| {
            let input = json!({"file_path": "a", "content": text});
            let event =
                json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": input});
            scratch.hook(WRITE_GUARD, "claude", event.to_string())
        };
        evaluate(&value).blocks("API_KEY");
        evaluate("fine").passes();
        evaluate(&value).blocks("API_KEY");
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let scratch = Scratch::empty();
    scratch.write(".env", "A=1");
    scratch.write("data/.env", "A=1");
    let set_mode = |name: &str, mode| {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let check = || scratch.unprivileged(HOOKWARD).arg("check").assert();
    set_mode("data", 0);
    check()
        .success()
        .stdout(contains("the folder data cannot be listed"));
    set_mode(".env", 0);
    check().code(1).stdout(contains(".env cannot be read"));
    set_mode("data", 0o700);
    set_mode(".env", 0o600);
    check()
        .success()
        .stdout("ok     There is no policy file; the built-in rules apply.\n");
}

#[test]
fn a_damaged_list_of_files_is_replaced() {
    let (scratch, value) = (Scratch::empty(), noise(67, 32));
    scratch.write("a/b/.env", &format!("API_KEY={value}"));
    let evaluate = || {
        let event = scratch.before("Write", json!({"file_path": "x", "content": value}));
        Said::from(
            scratch
                .unprivileged(WRITE_GUARD)
                .write_stdin(event)
                .output()
                .unwrap(),
        )
        .blocks("API_KEY");
    };
    evaluate();
    let folder = scratch.path("~/.local/state/hookward/secret-files");
    let list = fs::read_dir(&folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let damages: [&dyn Fn() -> std::io::Result<()>; 7] = [
        &|| fs::write(&list, ""),
        &|| fs::write(&list, &fs::read(&list)?[..40]),
        &|| fs::write(&list, b"\xff\x00garbage"),
        &|| fs::set_permissions(&list, Permissions::from_mode(0o000)),
        &|| fs::remove_file(&list).and_then(|()| fs::create_dir_all(list.join("inside"))),
        &|| fs::set_permissions(&folder, Permissions::from_mode(0o000)),
        &|| fs::remove_dir_all(&folder).and_then(|()| fs::write(&folder, "")),
    ];
    for damage in damages {
        damage().unwrap();
        evaluate();
        assert!(
            str::from_utf8(&fs::read(&list).unwrap())
                .unwrap()
                .contains("a/b/.env")
        );
        assert_eq!(
            fs::metadata(&folder).unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
}
