//! Turns a secret file into masked text, in which one character stands for each secret value.

use super::secrets::{Secret, Secrets};
use crate::content::dotenv;
use crate::content::mask::{is_made_of_short_words, is_made_of_words};
use crate::content::masked_copy::shown_value;
use crate::content::values::{is_plain_setting, is_plain_text};
use crate::word::encoding::{has_unknown, secret_ids, secret_mark};

/// A longer file is one secret as a whole, since no filter could usefully show a line of it.
const MAX_MASKED_BYTES: usize = 256 << 10;

/// How the secrets lie in a secret file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Its names, plain settings and prose comments are no secret.
    Dotenv,
    /// Every line is secret.
    Opaque,
}

/// Masks the text of one file.
pub struct Masker<'s> {
    pub secrets: &'s mut Secrets,
    pub source: usize,
}

impl Masker<'_> {
    /// Returns the masked text of a file's bytes. Filters take bytes as they are, so a file in
    /// another encoding than UTF-8 is one secret.
    pub fn bytes(&mut self, bytes: &[u8], layout: Layout) -> String {
        match str::from_utf8(bytes) {
            Ok(text) => self.file(text, layout),
            Err(_) => self.whole_file(),
        }
    }

    /// Returns the masked text, which has the same lines as the file.
    fn file(&mut self, text: &str, layout: Layout) -> String {
        // A lone carriage return ends a line for a dotenv loader, but not for a filter.
        let has_odd_line_ends = text.replace("\r\n", "").contains(['\r', '\0']);
        if text.len() > MAX_MASKED_BYTES || has_odd_line_ends {
            return self.whole_file();
        }
        let file = match layout {
            Layout::Dotenv => dotenv::parse(text),
            Layout::Opaque => dotenv::Dotenv::default(),
        };
        let mut settings = file.settings.iter().peekable();
        let mut open_setting = None;
        let mut masked = String::new();
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let body = line.trim_end_matches(['\r', '\n']);
            let open = open_setting.filter(|open: &&dotenv::Setting| number <= open.last_line());
            masked += &if let Some(setting) = settings.next_if(|next| next.line == number) {
                open_setting = Some(setting);
                self.setting(setting, body)
            } else if let Some(setting) = open {
                self.value(Some(&setting.name), body)
            } else if layout == Layout::Dotenv {
                self.comment(body)
            } else {
                self.value(None, body)
            };
            masked += &line[body.len()..];
        }
        masked
    }

    /// Returns the text of a file of which nothing is known but that it is secret.
    pub fn whole_file(&mut self) -> String {
        let id = self.secrets.add(Secret {
            source: self.source,
            name: None,
            text: None,
            is_part: false,
        });
        secret_mark(id) + "\n"
    }

    fn setting(&mut self, setting: &dotenv::Setting, line: &str) -> String {
        let dotenv::Setting { name, value, .. } = setting;
        // A line of base64 reads as a name with no value.
        let has_value = value.contains(|c| c != '=');
        let is_name = is_made_of_words(name) && (has_value || is_made_of_short_words(name));
        let Some((head, written)) = line.split_once('=').filter(|_| is_name) else {
            return self.value(None, line);
        };
        let quote = ["\"", "'"].into_iter().find(|q| written.starts_with(q));
        let quote = quote.unwrap_or_default();
        let spelled = format!("{quote}{value}{quote}");
        let comment = written.trim_start().strip_prefix(&spelled);
        let Some(comment) = comment.filter(|_| setting.last_line() == setting.line) else {
            return format!("{head}={}", self.value(Some(name), written));
        };
        let gap = &written[..written.len() - written.trim_start().len()];
        let value = match shown_value(name, value) {
            Some(plain) => plain,
            None => self.value(Some(name), value),
        };
        format!("{head}={gap}{quote}{value}{quote}{}", self.comment(comment))
    }

    /// Masks what is not a setting. Prose stays, and a setting that was commented out is judged as
    /// a setting.
    fn comment(&mut self, line: &str) -> String {
        if !line.trim_start().starts_with('#') {
            return self.value(None, line);
        }
        let text = line.trim_start_matches(['#', ' ', '\t']);
        let start = &line[..line.len() - text.len()];
        let masked = match dotenv::parse(text).settings.first() {
            // The comment's own comment is not looked into, so that this cannot nest.
            Some(setting) if !text.contains('#') => self.setting(setting, text),
            _ if is_prose(text) => text.to_owned(),
            _ => self.value(None, text),
        };
        format!("{start}{masked}")
    }

    fn value(&mut self, name: Option<&str>, text: &str) -> String {
        if text.trim().is_empty() {
            return text.to_owned();
        }
        let id = self.secrets.add(Secret {
            source: self.source,
            name: name.map(str::to_owned),
            text: Some(text.to_owned()),
            is_part: false,
        });
        id.to_string()
    }
}

/// Tells whether a comment is made of words, and gives no value to a secret's name.
fn is_prose(text: &str) -> bool {
    let is_word = |word: &str| is_plain_text(word.trim_matches(|c: char| c.is_ascii_punctuation()));
    let names_secret = text
        .split_once([':', '='])
        .is_some_and(|(name, value)| !value.trim().is_empty() && !is_plain_setting(name, "x"));
    !names_secret
        && !has_unknown(text)
        && secret_ids(text).is_empty()
        && text.split([' ', '\t', '\'', '(', ')']).all(is_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> (String, Secrets) {
        let mut secrets = Secrets::default();
        let mut masker = Masker {
            secrets: &mut secrets,
            source: 0,
        };
        (masker.file(text, Layout::Dotenv), secrets)
    }

    #[test]
    fn names_plain_settings_and_prose_stay() {
        let text =
            "# The web server\r\nexport PORT=3000 # for tests\nKEY='a b' # pin: 12\n#OLD_KEY=x\n";
        let (text, secrets) = masked(text);
        assert_eq!(
            secrets.fill_with(&text, |_| "*"),
            "# The web server\r\nexport PORT=3000 # for tests\nKEY='*' # *\n#OLD_KEY=*\n"
        );
    }

    #[test]
    fn no_generated_value_stays_and_the_mask_fills_back_to_the_file() {
        let mut random = fastrand::Rng::with_seed(15);
        let places = [
            "A=%",
            "A=\"x\n%\"",
            "A='x\nB=%'",
            "A=1 # %",
            "# A=%",
            "# was %",
            "%",
            "%=",
            "%==",
            "A=x://u:%@h",
            "A=1 B=%",
            "A = \"%\" x",
            "A=\"\"%",
            "A=#%",
            "# A=1 # %",
            "A=\"a\\\"%\"",
        ];
        for _ in 0..300 {
            let value: String = (0..24).map(|_| random.alphanumeric()).collect();
            let value = value + "7qZ3";
            let lines = (0..3).map(|_| places[random.usize(..places.len())].replace('%', &value));
            let text = lines
                .collect::<Vec<_>>()
                .join(["\n", "\r\n"][random.usize(..2)]);
            let (masked, secrets) = masked(&text);
            assert!(!masked.contains(&value[..10]), "{text}");
            assert_eq!(secrets.fill(&masked), text);
        }
    }
}
