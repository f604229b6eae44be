//! Judges whether a setting in a secret file may be shown: a port, a flag, a mode, a region, or an
//! address with no credential in it.

use hookward_policy::{PRIVATE_WORDS, listed};

use super::{is_random, is_secret_name, words};
use crate::content::mask::is_made_of_short_words;

const MAX_VALUE_BYTES: usize = 200;
/// More words than this may be a passphrase.
const MAX_SPACES: usize = 3;
/// Enough for a size in bytes or a time in milliseconds, and too few for a card's number.
const MAX_DIGITS: usize = 10;
/// A shorter run of letters can look random by chance.
const MIN_JUDGED_LETTERS: usize = 12;
/// Such as `utf8` or `500ms`. A longer mix of letters and digits may be a password.
const MAX_LONE_MIXED_RUN: usize = 5;
/// Such as the `sqlite3` in `db.sqlite3`.
const MAX_MIXED_RUN: usize = 7;
const SEPARATORS: &str = " _-./:,@~*${}";

/// Tells whether both the name and the value of a setting look ordinary.
pub fn is_plain_setting(name: &str, value: &str) -> bool {
    if value.is_empty() || listed("true false", &value.to_ascii_lowercase()) {
        return true;
    }
    let is_file = ["./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    let has_private_name =
        is_secret_name(name) || words(name).iter().any(|word| listed(PRIVATE_WORDS, word));
    (is_file || !has_private_name) && is_plain_text(value)
}

/// Tells whether a text is made of a few words and small numbers, and has no login in it.
pub fn is_plain_text(text: &str) -> bool {
    let has_login = text.contains('@') && text.contains(':');
    let is_one_run = text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let max_mixed_run = if is_one_run {
        MAX_LONE_MIXED_RUN
    } else {
        MAX_MIXED_RUN
    };
    text.len() <= MAX_VALUE_BYTES
        && text.matches(' ').count() <= MAX_SPACES
        && !has_login
        && text
            .split(|c| SEPARATORS.contains(c))
            .all(|run| is_plain_run(run, max_mixed_run))
}

fn is_plain_run(run: &str, max_mixed_run: usize) -> bool {
    let all = |test: fn(&u8) -> bool| run.as_bytes().iter().all(test);
    if all(u8::is_ascii_digit) {
        run.len() <= MAX_DIGITS
    } else if all(u8::is_ascii_alphabetic) {
        is_made_of_short_words(run) && (run.len() < MIN_JUDGED_LETTERS || !is_random(run))
    } else {
        all(u8::is_ascii_alphanumeric) && run.len() <= max_mixed_run && is_made_of_short_words(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_plain_only_if_its_name_and_its_value_are() {
        for setting in [
            "PORT=3000",
            "NODE_ENV=development",
            "AWS_REGION=eu-west-1",
            "API_URL=https://api.example.com/v2",
            "SELF=http://localhost:${PORT}",
            "DB=sqlite:///db.sqlite3",
            "USE_AUTH=false",
            "TOKEN_TTL=3600",
            "TLS_KEY=./certs/server.key",
            "APP_NAME=My App",
            "API_KEY=",
        ] {
            let (name, value) = setting.split_once('=').unwrap();
            assert!(is_plain_setting(name, value), "{setting}");
        }
        for setting in [
            "DB_PASSWORD=postgres",
            "ADMIN_PIN=1234",
            "ADMIN=hunter2",
            "DB=postgres://app:app@localhost/app",
            "DB=Server=a;Password=b",
            "URL=https://example.com/?key=abc",
            "WORDS=one two three four five six",
        ] {
            let (name, value) = setting.split_once('=').unwrap();
            assert!(!is_plain_setting(name, value), "{setting}");
        }
    }

    #[test]
    fn generated_values_are_not_plain_under_any_name() {
        let mut random = fastrand::Rng::with_seed(41);
        let kinds: [fn(&mut fastrand::Rng) -> char; 3] =
            [|r| r.alphanumeric(), |r| r.digit(16), |r| r.digit(10)];
        for (kind, length) in kinds.into_iter().flat_map(|kind| [(kind, 16), (kind, 40)]) {
            for _ in 0..500 {
                let value: String = (0..length).map(|_| kind(&mut random)).collect();
                assert!(!is_plain_setting("MODE", &value), "{value}");
            }
        }
    }
}
