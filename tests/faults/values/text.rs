//! Secrets that escape sequences split, and values whose end is easy to miss. `§` and `¶` stand for drawn text.

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::redact;
use serde_json::json;

use super::shown;
use crate::support::{Scratch, github_token, noise};
use crate::write_guard::{call, shell};

fn filled(form: &str) -> String {
    form.replace('§', &noise(90, 32))
        .replace('¶', &noise(91, 12))
}

fn redacted(text: &str) -> String {
    redact::replaced_text(text, &Detector::default().find(text.as_bytes()))
}

/// What stands between `«` and `»` is replaced, and nothing else is.
#[track_caller]
fn assert_redacts(form: &str) {
    let (before, rest) = form.split_once('«').unwrap();
    let (_, after) = rest.split_once('»').unwrap();
    let output = redacted(&filled(&form.replace(['«', '»'], "")));
    let name = output
        .strip_prefix(&format!("{before}[hookward:redacted "))
        .and_then(|rest| rest.strip_suffix(after));
    let is_only_name = |name: &str| name.trim_end().find(']') == Some(name.trim_end().len() - 1);
    assert!(name.is_some_and(is_only_name), "{form:?} gave {output:?}");
}

#[test]
fn escape_sequences_hide_nothing() {
    let (scratch, token, value) = (Scratch::empty(), github_token(), noise(92, 32));
    scratch.write(".env", &format!("API_KEY={value}"));
    for (secret, name) in [(token, "github-token"), (value, "API_KEY")] {
        let output = format!(
            "\x1b[1m{}\x1b[01;31m\x1b[K{}\x1b(B\x1b[m{} ok",
            &secret[..2],
            &secret[2..9],
            &secret[9..]
        );
        assert_eq!(
            shown(&scratch, &output),
            format!("\x1b[1m[hookward:redacted {name}] ok")
        );
        assert!(
            !shown(
                &scratch,
                &format!("\x1b]8;;https://host.invalid/{secret}\x07link")
            )
            .contains(&secret)
        );
    }
    assert_redacts("\x1b[34;1m\"password\"\x1b[0m\x1b[1m:\x1b[0m \x1b[0;32m\"«§»\"\x1b[0m");
    assert_redacts("API_\x1b[31mKEY\x1b[m=\u{9b}1m«§»\n");
    let harmless = "\x1b[31mpassword\x1b[0m: \x1b[1mrequired\x1b[0m \x1b";
    assert_eq!(shown(&scratch, harmless), harmless);
}

#[test]
fn a_token_in_a_urls_user_part_is_a_secret() {
    for form in [
        "https://«§»@git.host.invalid/a.git",
        "git+https://«§»:x-oauth-basic@host.invalid/a",
        "http://«§»:@host.invalid",
        "postgres://app:«¶/§»@db.invalid/app",
    ] {
        assert_redacts(form);
    }
    shell(
        &Scratch::empty(),
        &filled("git clone https://§@git.host.invalid/a.git"),
    )
    .blocks("token in a URL");
    for form in [
        "https://ContosoEngineering2024@dev.azure.com/a",
        "https://firstname.lastname1984@host.invalid/a.git",
        "https://${GITHUB_TOKEN}@host.invalid/a.git",
        "https://§@o1.ingest.sentry.io/42",
        "https://§@errors.host.invalid/42",
        "ssh://§@host.invalid",
        "http://localhost:5173/§/@vite/client",
    ] {
        assert_eq!(redacted(&filled(form)), filled(form));
    }
}

#[test]
fn a_value_is_redacted_to_its_real_end() {
    for form in [
        r#"password="«§\"MORE»" user="a""#,
        r#"password="«§\\»" user="a""#,
        r#"password="«§\MORE»" user="a""#,
        r#"password="«ab\"§»" user="a""#,
        r#"password="«¶\"¶»" user="a""#,
        r#"{"log": "password=\"«§\\\"MORE»\" user=a"}"#,
        r#"password="«§ and more»" user="a""#,
        r#"password="«§é¶»" user="a""#,
        r#"password="«§\"MORE» was cut"#,
        r#"password = """«§»""" # a"#,
        "password=\"«§\n¶»\"\nuser=a",
        "password: '«§''MORE»' # a",
        r"password='«§'\''MORE»' user=a",
        r#"password=«§"MORE» user=a"#,
        r"password=«§\MORE» user=a",
        "password=«§;¶» user=a",
        "password=«§(¶» user=a",
        "password=«§:¶» user=a",
        "DB_PASSWORD=«k3(§»\nPORT=1",
        "[token=«§»] done",
        "API_KEY=«§»\0PORT=1",
        "API_KEY=«§»;make all",
        "API_KEY=«§»&&npm test",
        r#"["API_KEY=«§»","PORT=1"]"#,
        "token=«§»,expires=3600",
        "login(token=«§»).send()",
    ] {
        assert_redacts(form);
    }
    let field = json!({"password": filled("§\"MORE")});
    call(&Scratch::empty(), "mcp__api__login", field).blocks("password");
}

#[test]
fn code_and_prose_under_a_secrets_name_are_left() {
    for text in [
        "token = b64EncodeSha256Hmac(payload)",
        r#"password = "^(?=.*[a-z])(?=.*\d)[a-zA-Z\d]{8,}$""#,
        r#""password": "Das Passwort für \"%s\" ist ungültig""#,
        r#"password: "Contraseña2024""#,
        "DB_PASSWORD=$(pass show db/prod2)",
        "DB_PASSWORD=arn:aws:secretsmanager:us-east-1:123456789012:secret:db-Xk3pQ9",
        r#"secret = "C:\Users\Dev2\AppData\Roaming\MyApp""#,
    ] {
        assert_eq!(redacted(text), text);
    }
}
