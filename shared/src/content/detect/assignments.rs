//! Values given to secret names, in the usual languages, headers and flags.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policy::NAME_KEYWORDS;

use super::{Finding, Grade, run_length, starts_word, tokens};
use crate::content::{mask, values};

pub const RULE: &str = "secret-assignment";
const LONGEST_NAME: usize = 64;
const LONGEST_BLOCK: usize = 400;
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
        let length = run_length(&self.text[..self.text.len().min(self.at + LONGEST_NAME)], self.at, test);
        self.at += length;
        length > 0
    }

    fn spaces(&mut self) -> bool {
        self.skip(|byte| byte == b' ' || byte == b'\t')
    }

    /// A quote, which may be escaped inside another string.
    fn quote(&mut self) -> Option<u8> {
        let escapes = self.text[self.at..].iter().take(3).take_while(|byte| **byte == b'\\').count();
        let quote = *self.text.get(self.at + escapes).filter(|byte| QUOTES.contains(byte))?;
        self.at += escapes + 1;
        Some(quote)
    }

    /// Passes over what joins a name to its value. Says whether the value must then be quoted.
    fn joint(&mut self, takes_operand: bool, is_argument: bool) -> Option<bool> {
        let name_quoted = self.quote().is_some();
        let _ = self.take("[]") || self.take("]");
        let spaced = self.spaces();
        // A default, a setter, a typed variable, an XML attribute, bold Markdown.
        if ["||", "??", "<-", "(", "string =", "value=", ":**"].iter().any(|joint| self.take(joint)) {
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
            let has_type = self.skip(|byte| byte.is_ascii_alphanumeric() || b" &'<>[]_|".contains(&byte));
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
        let end = self.text.len().min(self.at + LONGEST_BLOCK);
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

    /// The value's span, and whether it is quoted.
    fn value(&mut self) -> Option<(Range<usize>, bool)> {
        self.spaces();
        let is_block = [">-", "|-", ">", "|"].iter().any(|mark| self.take(mark));
        self.take("(");
        let wrapped = self.skip(|byte| byte.is_ascii_whitespace()) && !is_block;
        let unprefixed = self.at;
        let prefixed = ["@", "b", "r#", "r", "u", "String::from(", "Some(", "SecretStr(", "[]byte("]
            .iter()
            .any(|word| self.take(word));
        let quote = self.quote();
        if quote.is_none() && (prefixed || wrapped) {
            self.at = Some(unprefixed).filter(|_| !wrapped)?;
        }
        let _ = ["Bearer ", "Basic ", "Token "].iter().any(|scheme| self.take(scheme));
        let start = self.at;
        let ends = |byte: u8| match quote {
            Some(quote) => byte == quote || byte == b'\\',
            None => b"\"'`\\,;&<>=:()[]{}|".contains(&byte),
        };
        self.at += run_length(self.text, start, |byte| byte.is_ascii_graphic() && !ends(byte));
        self.at += self.text[self.at..].iter().take(2).take_while(|byte| **byte == b'=').count();
        let is_whole = match (quote, self.text.get(self.at)) {
            (_, None) => true,
            (Some(_), Some(next)) => ends(*next) && !self.text[self.at..].starts_with(b"\\\n"),
            (None, Some(next)) => next.is_ascii_whitespace() || b"\"'`\\,;&<)}|\x1b".contains(next),
        };
        (is_whole && self.at - start >= values::SHORTEST).then_some((start..self.at, quote.is_some()))
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Reads the name that has a keyword at `at`, and gives the place to go on from.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    let end = at + run_length(text, at, is_name_byte);
    // Most such words are prose or code, and are not followed by a joint.
    let is_joined = match text[end..] {
        [b' ', next, ..] if next.is_ascii_alphanumeric() => {
            text.get(end + 1..end + 9).is_some_and(|word| !word.contains(&b' ') || word.starts_with(b"string ="))
        }
        [next, ..] => b"\"'`\\[]( \t\r\n:=>?".contains(&next),
        [] => false,
    };
    if is_joined && end - at <= LONGEST_NAME {
        found.extend(assignment(text, at, end));
    }
    end
}

fn assignment(text: &[u8], keyword: usize, end: usize) -> Option<Finding> {
    let mut start = keyword - text[..keyword].iter().rev().take(LONGEST_NAME).take_while(|b| is_name_byte(**b)).count();
    // The `n` of an escaped line break.
    start += usize::from(start < keyword && starts_word(text, start + 1) && text[start].is_ascii_alphabetic());
    if text[start..end].eq_ignore_ascii_case(b"key") {
        start -= ["API ", "Secret "]
            .iter()
            .find(|kind| text[..start].ends_with(kind.as_bytes()))
            .map_or(0, |kind| kind.len());
    }
    let (name, before) = (&text[start..end], &text[..start]);
    let is_bearer = name.eq_ignore_ascii_case(b"bearer");
    let mut cursor = Cursor { text, at: end };
    let takes_operand =
        is_bearer || name.starts_with(b"--") || (name.contains(&b'_') && !name.iter().any(u8::is_ascii_lowercase));
    let needs_quotes = cursor.joint(takes_operand, matches!(before, [.., b'(', _]))?;
    let (span, quoted) = cursor.value().filter(|(_, quoted)| *quoted || !needs_quotes)?;
    let (name, value) = (str::from_utf8(name).ok()?.trim_start_matches('-'), str::from_utf8(&text[span.clone()]).ok()?);
    // `registry/token-service:COMMIT`, `checksum/secret: HASH`.
    if before.ends_with(b"/")
        && text[end] == b':'
        && [40, 64].contains(&value.len())
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return None;
    }
    let is_setting = !name.contains(char::is_lowercase) && span.start == end + 1;
    // Unquoted, it is code unless it is plainly data.
    if !quoted && !is_setting && (value.len() < 16 || !values::is_random(value)) {
        return None;
    }
    let lower = name.to_ascii_lowercase();
    let named =
        is_bearer || (NAME_KEYWORDS.split(' ').any(|word| lower.contains(word)) && values::is_secret_name(name));
    let is_unsigned_jwt = value.contains("eyJ") && value.rsplit_once('.').is_some_and(|(_, last)| last.len() < 20);
    if !named || !values::could_be_secret(value) || is_unsigned_jwt || tokens::is_harmless_jwt(value) {
        return None;
    }
    let decoded = STANDARD
        .decode(value)
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .filter(|text| !text.contains(char::is_control));
    if decoded.is_some_and(|text| {
        values::is_placeholder(&text) || !values::could_be_secret(text.rsplit(':').next().unwrap_or(&text))
    }) {
        return None;
    }
    let grade = grade(&lower, value)?;
    Some(match () {
        () if is_bearer || lower == "authorization" => {
            Finding::of_kind(span, grade, "auth-header", "authorization header")
        }
        () if name.contains(' ') || !mask::is_made_of_words(name, false) => {
            Finding::of_kind(span, grade, RULE, "under a secret's name")
        }
        () => Finding { span, grade, rule: RULE, name: name.to_owned(), what: format!("a secret assigned to {name}") },
    })
}

fn grade(name: &str, value: &str) -> Option<Grade> {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_password = name.contains("pass") || name.contains("pwd");
    let has_symbol = value.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-./+=:~".contains(c));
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
    let is_dense = is_password || has_symbol || values::is_uuid(value) || parts.clone().count() * 7 <= value.len();
    let is_drawn = (value.len() >= if is_password { 12 } else { 16 } && is_dense && values::is_random(value))
        || parts.any(|part| part.len() >= 16 && values::is_random(part));
    match () {
        () if is_drawn && !is_identifier => Some(Grade::Likely),
        () => (has_digit || is_password).then_some(Grade::Possible),
    }
}
