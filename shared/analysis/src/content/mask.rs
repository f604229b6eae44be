//! A secret file's names without its values.

use serde::Serialize;

use super::settings;

#[derive(Debug, Serialize)]
pub struct MaskedSetting {
    /// `None` for a line whose name could itself be part of a secret.
    pub name: Option<String>,
    pub empty: bool,
}

pub fn masked(text: &str) -> Vec<MaskedSetting> {
    let mask = |(name, value): (String, String)| {
        // Padded base64 reads as a name and an empty value.
        let value_is_padding = value.bytes().all(|byte| byte == b'=');
        let is_odd =
            |c: char| c.is_whitespace() || c.is_control() || c == char::REPLACEMENT_CHARACTER;
        let plain = name.len() <= 120
            && !name.contains(is_odd)
            && is_made_of_words(&name, value_is_padding);
        MaskedSetting {
            empty: plain && value.is_empty(),
            name: plain.then_some(name),
        }
    };
    // A shell drops NULs too. Left in, they would make any text look like a row of short words.
    settings::named_values(&text.replace('\0', ""))
        .into_iter()
        .map(mask)
        .collect()
}

/// Names change between capitals, small letters and digits far less often than random text does.
pub fn is_made_of_words(name: &str, doubtful: bool) -> bool {
    let class = |c: &u8| (c.is_ascii_lowercase(), c.is_ascii_digit());
    let wordlike = |run: &str| {
        let changes = run
            .as_bytes()
            .windows(2)
            .filter(|pair| class(&pair[0]) != class(&pair[1]))
            .count();
        if doubtful {
            changes <= 2 && run.len() <= 20
        } else {
            run.len() < 8 || changes * 5 <= run.len() * 2
        }
    };
    !name.is_empty()
        && name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .all(wordlike)
}
