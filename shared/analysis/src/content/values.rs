//! Whether a name or a value looks like a secret's. The word lists are in `policy/values.toml`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policy::{
    ABOUT_WORDS, BOOKKEEPING_WORDS, DOCUMENTED_EXAMPLES, FOLLOWERS, HASH_PREFIXES, KEY_KINDS,
    ORDINARY_VALUES, PLACEHOLDER_MARKS, PLACEHOLDER_WORDS, PUBLIC_PREFIXES, PUBLIC_WORDS,
    SECRET_WORDS, listed,
};
use hookward_support::digest::sha256_hex;

use super::mask;
use crate::content::searched::Searched;

/// No shorter value is treated as a secret: it would turn up in ordinary text.
pub const SHORTEST: usize = 8;

/// The words of `apiKey`, `API_KEY` or `api-key`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_ascii_alphabetic() || (after_lower && c.is_ascii_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_ascii_alphabetic()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_ascii_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

pub fn has_public_prefix(name: &str) -> bool {
    PUBLIC_PREFIXES
        .split_ascii_whitespace()
        .any(|prefix| name.starts_with(prefix))
}

/// Whether the name says that its value is public, or only about a secret.
pub fn is_harmless_name(name: &str) -> bool {
    let words = words(name);
    let is_password = words
        .last()
        .is_some_and(|last| listed("password secret", last));
    has_public_prefix(name)
        || words.last().is_some_and(|last| listed(ABOUT_WORDS, last))
        || words.iter().any(|word| {
            listed(
                if is_password {
                    "hashed example fake"
                } else {
                    PUBLIC_WORDS
                },
                word,
            )
        })
        || matches!(name, "PWD" | "OLDPWD")
        || name.ends_with("_SOCK")
}

pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let is_kind_of_key =
        |pair: &[String]| listed("key keys", &pair[1]) && listed(KEY_KINDS, &pair[0]);
    let secret_key = words.windows(2).any(is_kind_of_key) || name.ends_with("_KEY");
    let secret_word = words
        .iter()
        .any(|word| listed(SECRET_WORDS, word) || word.ends_with("password"));
    let keeps_books = || {
        let ends_plainly = words
            .last()
            .is_some_and(|last| listed("password secret", last))
            || words.windows(2).next_back().is_some_and(is_kind_of_key);
        !ends_plainly && words.iter().any(|word| listed(BOOKKEEPING_WORDS, word))
    };
    (secret_key || secret_word) && !is_harmless_name(name) && !keeps_books()
}

/// Whether few of the neighbouring characters could stand together in a word.
pub fn is_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let index = |letter: u8| letter.to_ascii_lowercase() - b'a';
    let in_word = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphabetic)
            && !(pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            && FOLLOWERS[usize::from(index(pair[0]))] & (1 << index(pair[1])) != 0
    };
    let pairs = || {
        bytes
            .windows(2)
            .filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
    };
    let count = |test: fn(&u8) -> bool| bytes.iter().filter(|byte| test(byte)).count();
    let all_classes = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
    ]
    .map(count)
    .map(|n| n > 0);
    let tenths = if all_classes == [true; 3] { 6 } else { 5 };
    let distinct = bytes
        .iter()
        .fold(0u128, |seen, byte| seen | 1 << (byte & 127))
        .count_ones();
    distinct >= 7
        && count(u8::is_ascii_alphabetic) * 8 >= bytes.len()
        && pairs().filter(in_word).count() * 10 < pairs().count() * tenths
}

/// Text that stands in for a value, or is the kind that tests and manuals make up: `my-secret`, `Str0ngP@ss`.
pub fn is_placeholder(value: &str) -> bool {
    let plain = unleeted(value);
    let has_random_part = || {
        value
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|part| part.len() >= 14 && is_random(part))
    };
    let is_made_up = || holds_any(&plain, PLACEHOLDER_WORDS);
    is_marked_placeholder(value)
        || (is_made_up() && !has_random_part() && !(value.len() >= 32 && is_random(value)))
}

fn holds_any(text: &str, list: &str) -> bool {
    let searched = Searched::new(text);
    list.split_ascii_whitespace()
        .any(|word| searched.holds(word))
}

/// In lower case, with the digits and signs that stand for letters read as those.
fn unleeted(value: &str) -> String {
    let letter = |c: char| match c {
        '@' => 'a',
        '$' => 's',
        '0' => 'o',
        '3' => 'e',
        _ => c.to_ascii_lowercase(),
    };
    value.chars().map(letter).collect()
}

/// `<your key>`, `${TOKEN}`, `changeme`, a vendor's documented example.
fn is_marked_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let closed = [
        ('<', '>'),
        ('{', '}'),
        ('[', ']'),
        ('(', ')'),
        ('%', '%'),
        ('_', '_'),
        ('@', '@'),
    ];
    let is_variable = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let is_template = closed
        .iter()
        .any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
        || holds_any(value, "${ {{ $( #{ %( … ...");
    (is_template && !is_drawn_with_signs(value))
        || value
            .strip_prefix('$')
            .is_some_and(|name| is_variable(name) && (name.len() < 16 || !is_random(name)))
        || holds_any(&lower, PLACEHOLDER_MARKS)
        || is_counted(lower.as_bytes())
        || listed(
            DOCUMENTED_EXAMPLES,
            &sha256_hex(&value.as_bytes()[value.len().saturating_sub(12)..])[..12],
        )
}

/// A generator that draws punctuation also draws `$(` now and then.
fn is_drawn_with_signs(value: &str) -> bool {
    let signs = "!@^&*=+"
        .chars()
        .filter(|sign| value.contains(*sign))
        .count();
    let has_word = value
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|run| run.len() >= 4 && !run.contains(char::is_lowercase));
    value.len() >= 32 && signs >= 2 && !has_word && !value.contains([' ', '/']) && is_random(value)
}

/// `a1b2c3d4e5`, `abc123abc123`, `00112233`: typed by a rule, not drawn by chance.
fn is_counted(value: &[u8]) -> bool {
    let follows = |gap: usize| {
        let steps = value
            .iter()
            .zip(&value[gap.min(value.len())..])
            .filter(|(a, b)| b.wrapping_sub(**a) <= 1);
        steps.count() * 5 > value.len() * 3
    };
    value.len() >= 12 && (1..=6).any(follows)
}

/// The text that a value stands for, if it is text in base64.
#[expect(
    clippy::disallowed_methods,
    reason = "most values are not base64, and are judged as they are"
)]
pub fn base64_text(value: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(value).ok()?).ok()
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-')
}

/// Whether a value under a secret's name could be a real one.
pub fn could_be_secret(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.bytes().any(|byte| test(&byte));
    let mixed = has(u8::is_ascii_alphabetic)
        && (has(u8::is_ascii_digit)
            || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)));
    value.len() >= SHORTEST
        && (mixed || value.len() >= 20)
        && !is_reference(value)
        && !is_placeholder(value)
}

/// A password that a person chose. Only in a secret file is so little enough.
pub fn is_chosen_password(name: &str, value: &str) -> bool {
    let is_password = words(name)
        .iter()
        .any(|word| listed("password passwd pass pwd passphrase mnemonic secret", word));
    let is_own = || {
        let rest = PLACEHOLDER_WORDS
            .split(' ')
            .fold(value.to_ascii_lowercase(), |rest, word| {
                rest.replace(word, "")
            });
        rest.len() == value.len()
            || (rest.len() >= 8 && rest.contains(|c: char| c.is_ascii_digit()))
    };
    is_password
        && is_secret_name(name)
        && value.len() >= 12
        && is_own()
        && !is_marked_placeholder(value)
        && !is_reference(value)
}

/// A path, a URL, a hash or ciphertext.
fn is_reference(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~']) && (value.contains('.') || !is_random(value));
    let is_file = value
        .rsplit_once('.')
        .is_some_and(|(_, ending)| listed("json pem key p12 p8 txt yml yaml crt", ending));
    let is_sealed_secret = value.starts_with("Ag") && value.len() > 340;
    is_path
        || is_sealed_secret
        || is_file
        || value.starts_with("./")
        || value.contains("://")
        || HASH_PREFIXES
            .split_ascii_whitespace()
            .any(|prefix| value.starts_with(prefix))
}

/// A setting such as a port or a local address, which says nothing even in a secret file.
pub fn is_ordinary(name: &str, value: &str) -> bool {
    let is_word = |text: &str| listed(ORDINARY_VALUES, &text.to_lowercase());
    let is_number = |text: &str| text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_local_address = value.split_once("://").is_some_and(|(_, rest)| {
        rest.split([':', '/'])
            .all(|part| is_word(part) || is_number(part) || listed("api v1 v2 graphql", part))
    });
    (is_word(value) || is_local_address || is_number(value) && !name.contains("PIN"))
        && !is_secret_name(name)
}

/// The password in `scheme://user:password@host`.
pub fn url_password(value: &str) -> Option<&str> {
    let authority = value
        .split_once("://")?
        .1
        .split(['/', ' ', '"', '\''])
        .next()?;
    let user_info = authority.rsplit_once('@')?.0;
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    // A long user name with no password is a token.
    match password.is_empty() || password == "x-oauth-basic" {
        true => (user.len() >= 32 || is_token_as_user(user)).then_some(user),
        false => Some(password),
    }
}

/// Whether the user part of a URL was drawn by chance, and so is no name.
pub fn is_token_as_user(user: &str) -> bool {
    let is_drawn = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        run.len() >= 16 && is_random(run) && (digits > 0 || !mask::is_made_of_words(run, false))
    };
    user.len() >= 20
        && user
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_drawn)
        && could_be_secret(user)
}

/// The part of a setting that is secret, if any is.
pub fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let in_url = url_password(value)
        .filter(|password| could_be_secret(password) && !has_public_prefix(name));
    let is_phrase =
        || !value.contains(' ') || words(name).iter().any(|word| word.starts_with("pass"));
    in_url.or_else(|| {
        (is_secret_name(name) && could_be_secret(value) && is_phrase()).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drawn_values_are_random_and_names_are_not() {
        let mut random = fastrand::Rng::with_seed(4);
        let kinds: [fn(&mut fastrand::Rng) -> char; 3] =
            [|r| r.alphanumeric(), |r| r.digit(16), |r| r.digit(36)];
        for kind in kinds {
            let mut drawn = || (0..32).map(|_| kind(&mut random)).collect::<String>();
            let missed = (0..2000)
                .map(|_| drawn())
                .filter(|text| !is_random(text) || !could_be_secret(text))
                .count();
            assert!(missed <= 10, "{missed} missed");
        }
        let signs: Vec<_> = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)"
            .chars()
            .collect();
        let mut drawn = || {
            (0..50)
                .map(|_| random.choice(&signs).unwrap())
                .collect::<String>()
        };
        assert!((0..2000).filter(|_| !could_be_secret(&drawn())).count() <= 4);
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
