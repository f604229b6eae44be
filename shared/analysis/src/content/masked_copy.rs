//! Makes the copy of a secret file that a confined command sees.
//!
//! Nothing is copied unless it is known to be harmless: comments and lines that are not understood
//! are left out.

use hookward_policy::listed;
use serde_json::Value;

use super::detect::{Detector, Finding};
use super::dotenv;
use super::mask::{is_made_of_short_words, is_made_of_words};
use super::values::{has_public_prefix, is_plain_setting, is_plain_text, words};

/// The value that stands in for each secret. It is valid in a URL and needs no quotes.
pub const MASK: &str = "hookward-masked";
/// The first line of a copy, and all of it for a file that has no settings.
pub const NOTICE: &str = "# A masked copy: Hookward keeps the real file from this command.\n";

/// What becomes of a setting that is not plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretSetting {
    /// It gets [`MASK`] as its value, so that a program which requires it still starts.
    Masked,
    /// It is left out, so that a tool acts as if nobody were logged in.
    Omitted,
}

/// Returns a dotenv file with its keys and its plain settings.
pub fn of_dotenv(text: &str) -> String {
    let file = dotenv::parse(text);
    let mut copy = NOTICE.to_owned();
    for setting in &file.settings {
        let dotenv::Setting { name, value, .. } = setting;
        // A line of base64 reads as a name with no value.
        let has_value = value.contains(|c| c != '=');
        if !is_made_of_words(name) || !(has_value || is_made_of_short_words(name)) {
            continue;
        }
        let shown = shown_value(name, value).unwrap_or_else(|| masked_value(value));
        let quote = match setting.written.trim_start().chars().next() {
            Some('\'') => "'",
            Some('"') => "\"",
            _ => "",
        };
        let export = if setting.is_exported() { "export " } else { "" };
        copy += &format!("{export}{name}={quote}{shown}{quote}\n");
    }
    copy
}

/// Returns a JSON, YAML, TOML or INI file with its structure and its plain settings.
pub fn of_settings(text: &str, secrets: SecretSetting) -> String {
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        let copy = copy_json("", &json, secrets).unwrap_or(Value::Null);
        return format!("{copy:#}\n");
    }
    let lines = text.lines().filter_map(|line| copy_line(line, secrets));
    lines.fold(NOTICE.to_owned(), |copy, line| copy + &line + "\n")
}

/// Returns the value if it may be shown.
fn shown_value(name: &str, value: &str) -> Option<String> {
    (is_plain_setting(name, value) || is_published(name, value)).then(|| value.to_owned())
}

/// Tells whether a build sends the value to every browser, as with `VITE_ANALYTICS_ID`.
fn is_published(name: &str, value: &str) -> bool {
    let is_secret_word = |word: &String| listed("secret password private token", word);
    let needs_no_quotes = |c: char| c.is_ascii_alphanumeric() || "_-./:".contains(c);
    let is_token = || {
        let found = Detector::default().find(value.as_bytes());
        found.iter().any(Finding::is_actionable)
    };
    has_public_prefix(name)
        && !words(name).iter().any(is_secret_word)
        && value.chars().all(needs_no_quotes)
        && !is_token()
}

/// Returns a stand-in that parses as the value did.
fn masked_value(value: &str) -> String {
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return "0".into();
    }
    masked_url(value).unwrap_or_else(|| MASK.into())
}

/// Returns a URL with only those of its parts that are plain, and with no query.
fn masked_url(url: &str) -> Option<String> {
    let is_kept = |part: &str| is_plain_text(part) && !part.contains([' ', '@']);
    let (scheme, rest) = url.split_once("://")?;
    if !scheme.split('+').all(is_kept) {
        return None;
    }
    // A password can hold any of the characters that end the other parts.
    let (login, address) = match rest.rsplit_once('@') {
        None => (String::new(), rest),
        Some((login, address)) => match login.split_once(':') {
            Some((user, _)) if is_kept(user) => (format!("{user}:{MASK}@"), address),
            _ => (format!("{MASK}@"), address),
        },
    };
    let address = address.split(['?', '#']).next()?;
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let host = if is_kept(host) {
        host
    } else {
        "masked.invalid"
    };
    // With no login and no query, the path is what made the URL a secret.
    let has_other_secret = !login.is_empty() || address.len() < rest.len();
    Some(if path.is_empty() || (is_kept(path) && has_other_secret) {
        format!("{scheme}://{login}{host}{path}")
    } else {
        format!("{scheme}://{login}{host}/{MASK}")
    })
}

fn copy_json(name: &str, json: &Value, secrets: SecretSetting) -> Option<Value> {
    let is_masked = secrets == SecretSetting::Masked;
    match json {
        Value::Object(members) => {
            let named = members.iter().filter(|(key, _)| is_made_of_words(key));
            let copies = named.filter_map(|(key, member)| {
                // All that lies under `passwords` or `tokens` is secret, whatever its own name.
                let inner = if is_plain_setting(name, "x") {
                    key
                } else {
                    name
                };
                Some((key.clone(), copy_json(inner, member, secrets)?))
            });
            Some(Value::Object(copies.collect()))
        }
        Value::Array(items) => {
            let copies = items
                .iter()
                .filter_map(|item| copy_json(name, item, secrets));
            Some(copies.collect())
        }
        Value::String(text) => shown_value(name, text)
            .or_else(|| is_masked.then(|| masked_value(text)))
            .map(Value::String),
        Value::Number(number) if !is_plain_setting(name, &number.to_string()) => {
            is_masked.then(|| 0.into())
        }
        Value::Number(_) | Value::Bool(_) | Value::Null => Some(json.clone()),
    }
}

/// Returns what may be shown of one line of YAML, TOML or INI.
fn copy_line(line: &str, secrets: SecretSetting) -> Option<String> {
    let line = line.trim_end();
    let heading = match line.trim_start().strip_prefix('[') {
        Some(section) => section.strip_suffix(']'),
        None => line.strip_suffix(':'),
    };
    if let Some(heading) = heading {
        return is_setting_name(heading.trim_matches(['[', ']'])).then(|| line.to_owned());
    }
    let (head, rest) = line.split_at(line.find('=').or_else(|| line.find(": "))? + 1);
    let name = &head[..head.len() - 1];
    let written = rest.trim_start();
    let value = written.trim_matches(['"', '\'']);
    if !is_setting_name(name) || written.bytes().all(|byte| byte == b'=') {
        return None;
    }
    // In npm's names, what comes before the colon is a host.
    let key = name.rsplit(':').next().unwrap_or(name);
    if shown_value(key.trim(), value).is_some() {
        return Some(line.to_owned());
    }
    let gap = &rest[..rest.len() - written.len()];
    let quote = if written.starts_with(['"', '\'']) {
        "\""
    } else {
        ""
    };
    (secrets == SecretSetting::Masked).then(|| format!("{head}{gap}{quote}{MASK}{quote}"))
}

fn is_setting_name(name: &str) -> bool {
    let name = name.trim();
    // npm's names are such as `@scope:registry` and `//host/:_authToken`.
    let is_npm = name.starts_with(['@', '/']);
    let is_allowed = |c: char| {
        c.is_ascii_alphanumeric() || " _-.\"".contains(c) || (is_npm && "@/:".contains(c))
    };
    name.chars().all(is_allowed) && is_made_of_short_words(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(random: &mut fastrand::Rng) -> String {
        let length = random.usize(16..50);
        (0..length).map(|_| random.alphanumeric()).collect()
    }

    #[test]
    fn a_dotenv_file_keeps_its_keys_and_plain_settings() {
        let text = "# note\r\nexport PORT=3000 # why\r\nNAME=\"My App\"\nAPI_KEY='a b'\nPIN=4711\n\
                    DB=postgres://app:p/w@d@localhost:5432/app?ssl=1\nVITE_MAP_ID=G-7Q2XK9M4ZL\n";
        let expected = "export PORT=3000\nNAME=\"My App\"\nAPI_KEY='hookward-masked'\nPIN=0\n\
                        DB=postgres://app:hookward-masked@localhost:5432/app\n\
                        VITE_MAP_ID=G-7Q2XK9M4ZL\n";
        assert_eq!(of_dotenv(text), [NOTICE, expected].concat());
    }

    #[test]
    fn settings_keep_their_structure() {
        let npmrc = "@a:registry=https://npm.example.com/\n//npm.example.com/:_authToken=x\n";
        let without_login = [NOTICE, "@a:registry=https://npm.example.com/\n"].concat();
        assert_eq!(of_settings(npmrc, SecretSetting::Omitted), without_login);

        let yaml = "db:\n  port: 5432\n  password: \"x\"\n";
        let masked = "db:\n  port: 5432\n  password: \"hookward-masked\"\n";
        assert_eq!(
            of_settings(yaml, SecretSetting::Masked),
            [NOTICE, masked].concat()
        );

        let json = r#"{"type": "account", "token": {"a": "word"}, "pin": 1, "on": true}"#;
        let copy: Value = serde_json::from_str(&of_settings(json, SecretSetting::Masked)).unwrap();
        let expected =
            serde_json::json!({"type": "account", "token": {"a": MASK}, "pin": 0, "on": true});
        assert_eq!(copy, expected);
    }

    #[test]
    fn no_generated_value_survives_in_any_place() {
        let mut random = fastrand::Rng::with_seed(42);
        let places = [
            "A=%",
            "A=\"x\n%\"",
            "A='x\n%",
            "A=1 # %",
            "# A=%",
            "%",
            "%=",
            "%==",
            "%:",
            "[%]",
            "a: %",
            "- %",
            "A=x://%@h",
            "A=x://u:%@h/p",
            "A=x://h/%",
            "A=x://h?k=%",
            "A=x://%.h",
            "A=1 B=%",
            "h:1:d:u:%=a",
            "{\"a\": [\"%\"]}",
            "{\"%\": 1}",
            "machine h password %",
        ];
        for _ in 0..100 {
            for place in places {
                let value = noise(&mut random) + "7qZ3";
                let text = place.replace('%', &value);
                let copies = [of_dotenv(&text), of_settings(&text, SecretSetting::Masked)];
                assert!(!copies.concat().contains(&value[..10]), "{text}");
            }
        }
    }
}
