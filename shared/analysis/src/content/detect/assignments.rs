//! Values given to secret names, in the usual languages, headers and flags.

use std::ops::Range;

use hookward_policy::NAME_KEYWORDS;

use super::value_end::{self, PUNCTUATION, Quote};
use super::{Confidence, Finding, run_length, starts_word, tokens};
use crate::content::{mask, values};

pub const RULE: &str = "secret-assignment";
const MAX_NAME: usize = 64;
const MAX_BLOCK: usize = 400;
const QUOTES: &[u8] = b"\"'`";

struct Cursor<'t> {
    text: &'t [u8],
    at: usize,
}

impl Cursor<'_> {
    fn take(&mut self, word: &str) -> bool {
        let next = self.text.get(self.at..self.at + word.len());
        let taken = next.is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
        self.at += if taken { word.len() } else { 0 };
        taken
    }

    /// Passes over a short run of such bytes, and says whether there was one.
    fn skip(&mut self, test: impl Fn(u8) -> bool) -> bool {
        let length = run_length(
            &self.text[..self.text.len().min(self.at + MAX_NAME)],
            self.at,
            test,
        );
        self.at += length;
        length > 0
    }

    fn spaces(&mut self) -> bool {
        self.skip(|byte| byte == b' ' || byte == b'\t')
    }

    /// A quote, which may be escaped inside another string.
    fn quote(&mut self) -> Option<Quote> {
        let escapes = self.text[self.at..]
            .iter()
            .take(3)
            .take_while(|byte| **byte == b'\\')
            .count();
        let mark = *self
            .text
            .get(self.at + escapes)
            .filter(|byte| QUOTES.contains(byte))?;
        self.at += escapes + 1;
        Some(Quote { mark, escapes })
    }

    /// Passes over what joins a name to its value. Says whether the value must then be quoted.
    fn joint(&mut self, takes_operand: bool, is_argument: bool) -> Option<bool> {
        let name_quoted = self.quote().is_some();
        let _ = self.take("[]") || self.take("]");
        let spaced = self.spaces();
        // A default, a setter, a typed variable, an XML attribute, bold Markdown.
        if ["||", "??", "<-", "(", "string =", "value=", ":**"]
            .iter()
            .any(|joint| self.take(joint))
        {
            return Some(true);
        }
        if self.take(":=")
            || self.take("?=")
            || self.take("=>")
            || self.skip(|byte| byte == b'=')
            || (!spaced && self.take(">"))
        {
            return Some(false);
        }
        if self.take(":") {
            let untyped = self.at;
            let has_type =
                self.skip(|byte| byte.is_ascii_alphanumeric() || b" &'<>[]_|".contains(&byte));
            let typed = has_type && self.text[self.at - 1] == b' ' && self.take("= ");
            self.at = if typed { self.at } else { untyped };
            return Some(typed);
        }
        if (name_quoted && is_argument && self.take(",")) || (spaced && takes_operand) {
            return Some(!spaced || !takes_operand);
        }
        if name_quoted && spaced && self.take("{") {
            return self.terraform_default().then_some(true);
        }
        if spaced && !name_quoted && matches!(self.text.get(self.at), Some(b'"' | b'\'')) {
            return Some(true);
        }
        // A Kubernetes `env` entry.
        (self.skip(|byte| byte.is_ascii_whitespace()) && self.take("value:")).then_some(false)
    }

    /// From the start of a `variable` block, passes over what precedes its default.
    fn terraform_default(&mut self) -> bool {
        let end = self.text.len().min(self.at + MAX_BLOCK);
        while self.at < end && self.text[self.at] != b'}' {
            let starts_word = self.text[self.at - 1].is_ascii_whitespace();
            if starts_word && self.take("default") {
                self.spaces();
                if self.take("=") {
                    return true;
                }
            }
            self.at += 1;
        }
        false
    }

    fn value(&mut self) -> Option<Value> {
        self.spaces();
        let is_block = [">-", "|-", ">", "|"].iter().any(|mark| self.take(mark));
        self.take("(");
        let wrapped = self.skip(|byte| byte.is_ascii_whitespace()) && !is_block;
        let unprefixed = self.at;
        let prefixed = [
            "@",
            "b",
            "r#",
            "r",
            "u",
            "String::from(",
            "Some(",
            "SecretStr(",
            "[]byte(",
        ]
        .iter()
        .any(|word| self.take(word));
        let quote = self.quote();
        if quote.is_none() && (prefixed || wrapped) {
            self.at = Some(unprefixed).filter(|_| !wrapped)?;
        }
        if let Some(quote) =
            quote.filter(|quote| self.text[self.at..].starts_with(&[quote.mark; 2]))
        {
            // Python's and TOML's triple quotes.
            self.skip(|byte| byte == quote.mark);
        }
        let _ = ["Bearer ", "Basic ", "Token "]
            .iter()
            .any(|scheme| self.take(scheme));
        let start = self.at;
        let ends = |byte: u8| match quote {
            Some(quote) => byte == quote.mark || byte == b'\\',
            None => PUNCTUATION.contains(&byte),
        };
        self.at += run_length(self.text, start, |byte| {
            byte.is_ascii_graphic() && !ends(byte)
        });
        self.at += self.text[self.at..]
            .iter()
            .take(2)
            .take_while(|byte| **byte == b'=')
            .count();
        let may_end_here = match (quote, self.text.get(self.at)) {
            (_, None) => true,
            (Some(_), Some(next)) => ends(*next) && !self.text[self.at..].starts_with(b"\\\n"),
            (None, Some(next)) => *next <= b' ' || b"\"'`\\,;&<)}|".contains(next),
        };
        Some(Value {
            span: start..value_end::find(self.text, self.at, quote),
            first_end: self.at,
            may_end_here,
            quote,
        })
    }
}

struct Value {
    span: Range<usize>,
    /// Where its first stretch without quotes, escapes, spaces or punctuation ends.
    first_end: usize,
    /// Whether that stretch could be all of it.
    may_end_here: bool,
    quote: Option<Quote>,
}

impl Value {
    /// The texts to judge it by. If one of them is a secret, the whole value is.
    fn samples(&self, text: &[u8], name: &str, is_setting: bool) -> Vec<String> {
        let (Ok(first), Ok(whole)) = (
            str::from_utf8(&text[self.span.start..self.first_end]),
            str::from_utf8(&text[self.span.clone()]),
        ) else {
            return text[self.span.start..self.first_end]
                .utf8_chunks()
                .map(|chunk| chunk.valid().into())
                .collect();
        };
        let mut samples = Vec::new();
        if self.may_end_here
            || (is_plainly_drawn(first) && !is_call(first, &text[self.first_end..]))
        {
            samples.push(first.to_owned());
        }
        // Under other names, such text is mostly code, a message or an address.
        let is_password = ["pass", "pwd"]
            .iter()
            .any(|word| name.to_ascii_lowercase().contains(word));
        if first.len() < whole.len()
            && (self.quote.is_some() || is_setting)
            && values::could_be_secret(whole)
        {
            let has_words = whole.contains(|c: char| c.is_whitespace() || !c.is_ascii());
            let letters: String = whole.chars().filter(char::is_ascii_alphanumeric).collect();
            if is_password || (self.quote.is_some() && !has_words && !whole.contains("\\n")) {
                let stretches = whole.split(|c: char| !c.is_ascii_alphanumeric());
                samples.extend(
                    stretches
                        .filter(|stretch| is_plainly_drawn(stretch))
                        .map(str::to_owned),
                );
                if !has_words
                    && letters.len() * 4 >= whole.len() * 3
                    && !mask::is_made_of_words(&letters, false)
                {
                    samples.push(letters);
                }
            }
        }
        samples
    }
}

/// `name(…)` or `name[…]`, where the name has a word in it.
fn is_call(name: &str, rest: &[u8]) -> bool {
    let line = &rest[..run_length(&rest[..rest.len().min(MAX_BLOCK)], 0, |byte| byte != b'\n')];
    let is_closed = match line {
        [b'(' | b'[' | b'{'] => true,
        [b'(' | b'[' | b'{', arguments @ ..] => arguments.iter().any(|byte| b")]},".contains(byte)),
        _ => false,
    };
    is_closed
        && name
            .split(|c: char| !c.is_ascii_lowercase())
            .any(|word| word.len() >= 4)
}

/// Too long and too irregular to be a word or a name in code.
fn is_plainly_drawn(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_irregular = |run: &str| {
        run.len() >= 16 && (digits * 4 >= text.len() || !mask::is_made_of_words(run, false))
    };
    let is_long = |run: &str| run.len() >= 28 && !mask::is_made_of_words(run, true) && digits > 0;
    values::is_random(text)
        && text
            .split(['_', '.', '-'])
            .any(|run| is_irregular(run) || is_long(run))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Reads the name that has a keyword at `at`, and gives the place to go on from.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    let end = at + run_length(text, at, is_name_byte);
    // Most such words are prose or code, and are not followed by a joint.
    let is_joined = match text[end..] {
        [b' ', next, ..] if next.is_ascii_alphanumeric() => text
            .get(end + 1..end + 9)
            .is_some_and(|word| !word.contains(&b' ') || word.starts_with(b"string =")),
        [next, ..] => b"\"'`\\[]( \t\r\n:=>?".contains(&next),
        [] => false,
    };
    if is_joined && end - at <= MAX_NAME {
        found.extend(assignment(text, at, end));
    }
    end
}

fn assignment(text: &[u8], keyword: usize, end: usize) -> Option<Finding> {
    let mut start = keyword
        - text[..keyword]
            .iter()
            .rev()
            .take(MAX_NAME)
            .take_while(|b| is_name_byte(**b))
            .count();
    // The `n` of an escaped line break.
    start += usize::from(
        start < keyword && starts_word(text, start + 1) && text[start].is_ascii_alphabetic(),
    );
    if text[start..end].eq_ignore_ascii_case(b"key") {
        start -= ["API ", "Secret "]
            .iter()
            .find(|kind| text[..start].ends_with(kind.as_bytes()))
            .map_or(0, |kind| kind.len());
    }
    let (name, before) = (&text[start..end], &text[..start]);
    let is_bearer = name.eq_ignore_ascii_case(b"bearer");
    let mut cursor = Cursor { text, at: end };
    let takes_operand = is_bearer
        || name.starts_with(b"--")
        || (name.contains(&b'_') && !name.iter().any(u8::is_ascii_lowercase));
    let needs_quotes = cursor.joint(takes_operand, matches!(before, [.., b'(', _]))?;
    let value = cursor
        .value()
        .filter(|value| value.span.len() >= values::SHORTEST)?;
    let (span, quoted) = (value.span.clone(), value.quote.is_some());
    let Ok(name) = str::from_utf8(name).map(|name| name.trim_start_matches('-')) else {
        return None;
    };
    let first = &text[span.start..value.first_end];
    // `registry/token-service:COMMIT`, `checksum/secret: HASH`.
    let is_hash = [40, 64].contains(&first.len()) && first.iter().all(u8::is_ascii_hexdigit);
    if (needs_quotes && !quoted) || (is_hash && before.ends_with(b"/") && text[end] == b':') {
        return None;
    }
    let is_setting = !name.contains(char::is_lowercase) && span.start == end + 1;
    let mut samples = value.samples(text, name, is_setting);
    // Unquoted, it is code unless it is plainly data.
    let is_data =
        |sample: &str| quoted || is_setting || (sample.len() >= 16 && values::is_random(sample));
    samples.retain(|sample| sample.len() >= values::SHORTEST && is_data(sample));
    samples.first()?;
    let lower = name.to_ascii_lowercase();
    let has_keyword = NAME_KEYWORDS.split(' ').any(|word| lower.contains(word));
    let is_named = is_bearer || (has_keyword && values::is_secret_name(name));
    if !is_named {
        return None;
    }
    let grade = samples
        .iter()
        .filter(|sample| could_be_live(sample))
        .filter_map(|sample| grade(&lower, sample))
        .max()?;
    Some(match () {
        () if is_bearer || lower == "authorization" => {
            Finding::of_kind(span, grade, "auth-header", "authorization header")
        }
        () if name.contains(' ') || !mask::is_made_of_words(name, false) => {
            Finding::of_kind(span, grade, RULE, "under a secret's name")
        }
        () => Finding {
            span,
            grade,
            rule: RULE,
            name: name.to_owned(),
            what: format!("a secret assigned to {name}"),
        },
    })
}

fn could_be_live(value: &str) -> bool {
    let is_unsigned_jwt = value.contains("eyJ")
        && value
            .rsplit_once('.')
            .is_some_and(|(_, last)| last.len() < 20);
    if !values::could_be_secret(value) || is_unsigned_jwt || tokens::is_harmless_jwt(value) {
        return false;
    }
    let decoded = values::base64_text(value).filter(|text| !text.contains(char::is_control));
    decoded.is_none_or(|text| {
        !values::is_placeholder(&text)
            && values::could_be_secret(text.rsplit(':').next().unwrap_or(&text))
    })
}

fn grade(name: &str, value: &str) -> Option<Confidence> {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_password = name.contains("pass") || name.contains("pwd");
    let has_symbol =
        value.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-./+=:~".contains(c));
    // A pattern, a format string or a path through some structure.
    if has_symbol && !is_password && !name.contains("secret")
        || value.contains("::")
        || (value.contains("%s") && value.len() < 32)
        || value.matches('%').count() >= 3 && is_password
    {
        return None;
    }
    // An Ethereum address is public, whatever token it belongs to.
    let is_address = value.len() == 42 && value.starts_with("0x");
    let is_identifier = is_address
        || (values::is_uuid(value)
            && !["apikey", "secret", "bearer", "authorization"]
                .iter()
                .any(|end| name.replace(['_', '-'], "").ends_with(end)));
    let mut parts = value.split(|c: char| !c.is_ascii_alphanumeric());
    // `AWS4-HMAC-SHA256` is no word either, but its parts are short.
    let is_dense = is_password
        || has_symbol
        || values::is_uuid(value)
        || parts.clone().count() * 7 <= value.len();
    let is_drawn =
        (value.len() >= if is_password { 12 } else { 16 } && is_dense && values::is_random(value))
            || parts.any(|part| part.len() >= 16 && values::is_random(part));
    match () {
        () if is_drawn && !is_identifier => Some(Confidence::Likely),
        () => (has_digit || is_password).then_some(Confidence::Possible),
    }
}
