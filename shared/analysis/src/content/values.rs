//! Judges whether a name or a value looks like a secret's.
//!
//! The word lists are in `policy/values.toml`.

mod names;
mod placeholders;
mod plain;
mod randomness;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policy::{HASH_PREFIXES, ORDINARY_VALUES, PLACEHOLDER_WORDS, listed};
pub use names::{has_public_prefix, is_harmless_name, is_secret_name, words};
use placeholders::is_explicit_placeholder;
pub use placeholders::is_placeholder;
pub use plain::{is_plain_setting, is_plain_text};
pub(super) use randomness::distinct_characters;
pub use randomness::is_random;

use super::mask;

/// A password that a program generated is at least this long.
pub const MIN_GENERATED_BYTES: usize = 12;
/// A run of letters and digits must be this long before its randomness alone marks a secret.
pub const MIN_RANDOM_RUN: usize = 16;
/// Tokens are at least this long, and few words or names are.
const MIN_TOKEN_BYTES: usize = 20;
/// No person's user name is this long.
const MIN_CERTAIN_TOKEN_BYTES: usize = 32;
/// A Kubernetes Sealed Secret is longer than this, since it holds an RSA-encrypted key.
const MAX_UNSEALED_BYTES: usize = 340;
/// The digits of the highest port number.
const MAX_PORT_DIGITS: usize = 5;

/// No shorter value is treated as a secret: it would turn up in ordinary text.
pub const MIN_SECRET_BYTES: usize = 8;
const PASSWORD_WORDS: &str = "password passwd pass pwd passphrase mnemonic secret";
const KEY_FILE_EXTENSIONS: &str = "json pem key p12 p8 txt yml yaml crt";

/// Returns the part of a setting that is secret: the password in a URL, or the whole value.
pub fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    if let Some(password) = url_password(value)
        && could_be_secret(password)
        && !has_public_prefix(name)
    {
        return Some(password);
    }
    if !is_secret_name(name) || !could_be_secret(value) {
        return None;
    }
    // Text with spaces is a message, unless it is a password or a passphrase.
    let is_message =
        value.contains(' ') && !words(name).iter().any(|word| word.starts_with("pass"));
    (!is_message).then_some(value)
}

/// Tells whether a value under a secret's name could be a real one.
pub fn could_be_secret(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let mixes_classes = (has(u8::is_ascii_alphabetic) && has(u8::is_ascii_digit))
        || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase));
    value.len() >= MIN_SECRET_BYTES
        && (mixes_classes || value.len() >= MIN_TOKEN_BYTES)
        && !is_reference(value)
        && !is_placeholder(value)
}

/// Tells whether a setting is a password that a person chose. This is weaker evidence than
/// [`could_be_secret`] asks for, and is enough only in a secret file.
pub fn is_chosen_password(name: &str, value: &str) -> bool {
    words(name).iter().any(|word| listed(PASSWORD_WORDS, word))
        && is_secret_name(name)
        && value.len() >= MIN_GENERATED_BYTES
        && is_more_than_placeholder_words(value)
        && !is_explicit_placeholder(value)
        && !is_reference(value)
}

/// Tells whether a value has no word such as `test`, or would be a password without those words.
fn is_more_than_placeholder_words(value: &str) -> bool {
    let mut rest = value.to_ascii_lowercase();
    for word in PLACEHOLDER_WORDS.split(' ') {
        rest = rest.replace(word, "");
    }
    rest.len() == value.len()
        || (rest.len() >= MIN_SECRET_BYTES && rest.contains(|c: char| c.is_ascii_digit()))
}

/// Tells whether a value only refers to a secret: it is a path, a URL, a hash or ciphertext.
fn is_reference(value: &str) -> bool {
    // Base64 can start with a slash too.
    let is_path = value.starts_with("./")
        || (value.starts_with(['/', '~']) && (value.contains('.') || !is_random(value)));
    let is_file_name = value
        .rsplit_once('.')
        .is_some_and(|(_, extension)| listed(KEY_FILE_EXTENSIONS, extension));
    let is_kubernetes_sealed_secret = value.starts_with("Ag") && value.len() > MAX_UNSEALED_BYTES;
    let mut hash_prefixes = HASH_PREFIXES.split_ascii_whitespace();
    is_path
        || is_file_name
        || is_kubernetes_sealed_secret
        || value.contains("://")
        || hash_prefixes.any(|prefix| value.starts_with(prefix))
}

/// Tells whether a setting, such as a port or a local address, is harmless even in a secret file.
pub fn is_ordinary(name: &str, value: &str) -> bool {
    let is_common_word = |text: &str| listed(ORDINARY_VALUES, &text.to_lowercase());
    let is_number = |text: &str| {
        text.len() <= MAX_PORT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_common_url_part =
        |part: &str| is_common_word(part) || is_number(part) || listed("api v1 v2 graphql", part);
    let is_local_address = value
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split([':', '/']).all(is_common_url_part));
    (is_common_word(value) || is_local_address || (is_number(value) && !name.contains("PIN")))
        && !is_secret_name(name)
}

/// Returns the password in `scheme://user:password@host`, or the token in `scheme://token@host`.
pub fn url_password(value: &str) -> Option<&str> {
    let (_, after_scheme) = value.split_once("://")?;
    let authority = after_scheme.split(['/', ' ', '"', '\'']).next()?;
    let (login, _) = authority.rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if !password.is_empty() && password != "x-oauth-basic" {
        return Some(password);
    }
    (user.len() >= MIN_CERTAIN_TOKEN_BYTES || is_token_as_user(user)).then_some(user)
}

/// Tells whether the user part of a URL was generated, and so is a token and no name.
pub fn is_token_as_user(user: &str) -> bool {
    let is_generated = |run: &str| {
        let has_digit = run.contains(|c: char| c.is_ascii_digit());
        run.len() >= MIN_RANDOM_RUN && is_random(run) && (has_digit || !mask::is_made_of_words(run))
    };
    let mut runs = user.split(|c: char| !c.is_ascii_alphanumeric());
    user.len() >= MIN_TOKEN_BYTES && runs.any(is_generated) && could_be_secret(user)
}

/// Returns the text that a value stands for, if it is UTF-8 text in base64.
#[expect(
    clippy::disallowed_methods,
    reason = "most values are not base64, and are judged as they are"
)]
pub fn base64_text(value: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(value).ok()?).ok()
}

/// Tells whether a value is a UUID in its usual form, with hyphens.
pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_values_are_random_and_names_are_not() {
        let mut random = fastrand::Rng::with_seed(4);
        let kinds: [fn(&mut fastrand::Rng) -> char; 3] =
            [|r| r.alphanumeric(), |r| r.digit(16), |r| r.digit(36)];
        for kind in kinds {
            let mut generate = || (0..32).map(|_| kind(&mut random)).collect::<String>();
            let missed = (0..2000)
                .map(|_| generate())
                .filter(|text| !is_random(text) || !could_be_secret(text))
                .count();
            assert!(missed <= 10, "{missed} missed");
        }
        let alphabet: Vec<_> = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)"
            .chars()
            .collect();
        let mut generate = || {
            (0..50)
                .map(|_| random.choice(&alphabet).unwrap())
                .collect::<String>()
        };
        assert!((0..2000).filter(|_| !could_be_secret(&generate())).count() <= 4);
        assert!(!could_be_secret(
            "user=${DB_USER}&password=${DB_PW_2}&x=q7zk9"
        ));
        for name in [
            "getAccessTokenFromEnv",
            "x-amz-security-token",
            "OAUTH2_REFRESH_FAILED",
            "self.config.api_key2",
        ] {
            assert!(!is_random(name), "{name}");
        }
    }
}
