//! Decides how likely an assigned value is to be a secret, and not code or a placeholder.

use super::cursor::Value;
use crate::content::detect::{Confidence, jwt, run_length};
use crate::content::{mask, values};

/// A run this long needs only one digit to look generated.
const MIN_LONG_RUN: usize = 28;
/// A longer value may hold `%s` by chance.
const MAX_FORMAT_STRING_BYTES: usize = 31;

/// How far the arguments of a call are searched for their end.
const MAX_CALL_BYTES: usize = 400;
/// Under a name with one of these endings, a UUID is a credential and not an id.
const UUID_CREDENTIAL_NAMES: [&str; 4] = ["apikey", "secret", "bearer", "authorization"];

/// How a value is written, which says whether it is data or may be code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `name = "value"`.
    Quoted,
    /// `NAME=value`.
    EnvironmentVariable,
    /// Any other value without quotes, which is most often an expression.
    Bare,
}

/// Returns the texts to judge a value by. If one of them is a secret, the whole value is.
pub fn samples(text: &[u8], value: &Value, name: &str, style: Style) -> Vec<String> {
    let first_run = &text[value.first_run()];
    let whole = &text[value.span.clone()];
    let mut samples = Vec::new();
    if let (Ok(first_run), Ok(whole)) = (str::from_utf8(first_run), str::from_utf8(whole)) {
        let after_run = &text[value.first_run().end..];
        if value.first_run_may_be_all
            || (is_clearly_generated(first_run) && !is_call(first_run, after_run))
        {
            samples.push(first_run.to_owned());
        }
        if first_run.len() < whole.len() && style != Style::Bare && values::could_be_secret(whole) {
            push_inner_samples(&mut samples, whole, name, style);
        }
    } else {
        samples.extend(first_run.utf8_chunks().map(|chunk| chunk.valid().into()));
    }
    // A bare value is code unless it is clearly data.
    let is_data = |sample: &str| {
        style != Style::Bare
            || (sample.len() >= values::MIN_RANDOM_RUN && values::is_random(sample))
    };
    samples.retain(|sample| sample.len() >= values::MIN_SECRET_BYTES && is_data(sample));
    samples
}

/// Adds the parts of a value with punctuation or spaces in it that look generated.
fn push_inner_samples(samples: &mut Vec<String>, value: &str, name: &str, style: Style) {
    let has_words = value.contains(|c: char| c.is_whitespace() || !c.is_ascii());
    let is_one_quoted_word = style == Style::Quoted && !has_words && !value.contains("\\n");
    // Except as a password, any other such text is mostly code, a message or an address.
    if !is_one_quoted_word && !is_password_name(&name.to_ascii_lowercase()) {
        return;
    }
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    samples.extend(
        runs.filter(|run| is_clearly_generated(run))
            .map(str::to_owned),
    );
    // Scattered punctuation can leave every run too short, so they are also judged together.
    let joined: String = value.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_mostly_alphanumeric = joined.len() * 4 >= value.len() * 3;
    if !has_words && is_mostly_alphanumeric && !mask::is_made_of_words(&joined) {
        samples.push(joined);
    }
}

fn is_password_name(lower_name: &str) -> bool {
    lower_name.contains("pass") || lower_name.contains("pwd")
}

/// Tells whether this is `name(…)` or `name[…]`, where the name has a word in it.
fn is_call(name: &str, after_name: &[u8]) -> bool {
    let near = &after_name[..after_name.len().min(MAX_CALL_BYTES)];
    let line = &near[..run_length(near, 0, |byte| byte != b'\n')];
    let has_arguments = match line {
        // They are on the lines below.
        [b'(' | b'[' | b'{'] => true,
        [b'(' | b'[' | b'{', arguments @ ..] => arguments.iter().any(|byte| b")]},".contains(byte)),
        _ => false,
    };
    let mut words = name.split(|c: char| !c.is_ascii_lowercase());
    has_arguments && words.any(|word| word.len() >= 4)
}

/// Tells whether a text is too long and too irregular to be a word or a name in code.
fn is_clearly_generated(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_many_digits = digits * 4 >= text.len();
    let is_irregular = |run: &str| {
        run.len() >= values::MIN_RANDOM_RUN && (has_many_digits || !mask::is_made_of_words(run))
    };
    let is_very_long =
        |run: &str| run.len() >= MIN_LONG_RUN && digits > 0 && !mask::is_made_of_short_words(run);
    values::is_random(text)
        && text
            .split(['_', '.', '-'])
            .any(|run| is_irregular(run) || is_very_long(run))
}

/// Returns how likely a sample is to be a secret under a secret's name, or `None` if it is not one.
pub fn confidence(lower_name: &str, sample: &str) -> Option<Confidence> {
    if !could_be_live(sample) || is_code(lower_name, sample) {
        return None;
    }
    if looks_generated(lower_name, sample) && !is_identifier(lower_name, sample) {
        return Some(Confidence::Likely);
    }
    let has_digit = sample.contains(|c: char| c.is_ascii_digit());
    (has_digit || is_password_name(lower_name)).then_some(Confidence::Possible)
}

/// Tells whether a value could be a working credential, also once its base64 is decoded.
fn could_be_live(value: &str) -> bool {
    if !values::could_be_secret(value) || jwt::is_unsigned(value) || jwt::is_harmless(value) {
        return false;
    }
    match values::base64_text(value) {
        Some(decoded) if !decoded.contains(char::is_control) => {
            // Basic authentication encodes `user:password`.
            let password = decoded.rsplit(':').next().unwrap_or(&decoded);
            !values::is_placeholder(&decoded) && values::could_be_secret(password)
        }
        _ => true,
    }
}

/// Tells whether a value has a character that tokens and base64 do not use.
fn has_symbol(value: &str) -> bool {
    value.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-./+=:~".contains(c))
}

/// Tells whether a value is a pattern, a format string or a path through some structure.
fn is_code(lower_name: &str, value: &str) -> bool {
    let is_password = is_password_name(lower_name);
    let may_have_symbols = is_password || lower_name.contains("secret");
    (!may_have_symbols && has_symbol(value))
        || value.contains("::")
        || (value.contains("%s") && value.len() <= MAX_FORMAT_STRING_BYTES)
        || (is_password && value.matches('%').count() >= 3)
}

/// Tells whether a value names something and so is no secret, however random it is.
fn is_identifier(lower_name: &str, value: &str) -> bool {
    let is_ethereum_address = value.len() == 42 && value.starts_with("0x");
    if is_ethereum_address {
        return true;
    }
    values::is_uuid(value) && {
        let name = lower_name.replace(['_', '-'], "");
        !UUID_CREDENTIAL_NAMES.iter().any(|end| name.ends_with(end))
    }
}

/// Tells whether a value, or a long run in it, is random enough for its name.
fn looks_generated(lower_name: &str, value: &str) -> bool {
    let is_password = is_password_name(lower_name);
    let min_length = if is_password { 12 } else { 16 };
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    // `AWS4-HMAC-SHA256` is no word either, but its runs are short.
    let has_long_runs = runs.clone().count() * 7 <= value.len();
    let is_judged_whole =
        is_password || has_long_runs || has_symbol(value) || values::is_uuid(value);
    (value.len() >= min_length && is_judged_whole && values::is_random(value))
        || runs.any(|run| run.len() >= values::MIN_RANDOM_RUN && values::is_random(run))
}
