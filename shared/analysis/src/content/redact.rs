//! Replaces secrets with placeholders such as `[hookward:redacted API_KEY]`.

use memchr::memmem;

use super::detect::Finding;

const OPENING: &str = "[hookward:redacted ";
const MAX_NAME_BYTES: usize = 65;

/// Returns the text with each finding that counts replaced. The findings must be in order and must
/// not overlap.
pub fn replaced(text: &[u8], findings: &[Finding]) -> Vec<u8> {
    let mut redacted = Vec::with_capacity(text.len());
    let mut from = 0;
    for finding in findings.iter().filter(|finding| finding.is_actionable()) {
        redacted.extend_from_slice(&text[from..finding.span.start]);
        push_placeholder(&mut redacted, &finding.name, &text[finding.span.clone()]);
        from = finding.span.end;
    }
    redacted.extend_from_slice(&text[from..]);
    redacted
}

/// Appends the placeholder for a secret, and the secret's line breaks so that line numbers stay.
pub fn push_placeholder(text: &mut Vec<u8>, name: &str, secret: &[u8]) {
    text.extend_from_slice(format!("{OPENING}{name}]").as_bytes());
    push_line_breaks(text, secret);
}

/// Appends only the line breaks of a secret.
pub(super) fn push_line_breaks(text: &mut Vec<u8>, secret: &[u8]) {
    text.extend(secret.iter().filter(|byte| matches!(byte, b'\r' | b'\n')));
}

/// Does the same as [`replaced`] for a string.
pub fn replaced_text(text: &str, findings: &[Finding]) -> String {
    into_text(&replaced(text.as_bytes(), findings))
}

/// Returns redacted bytes as a string.
#[expect(
    clippy::disallowed_methods,
    reason = "it was text before it was redacted, and a byte order mark must stay"
)]
fn into_text(redacted: &[u8]) -> String {
    String::from_utf8_lossy(redacted).into_owned()
}

/// Returns the placeholders in a text, with their brackets.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(text.as_bytes(), OPENING).filter_map(|at| {
        let name_start = at + OPENING.len();
        let near = text[name_start..].bytes().take(MAX_NAME_BYTES);
        let name_length = near.take_while(is_name_byte).count();
        let end = name_start + name_length;
        (name_length > 0 && text[end..].starts_with(']')).then(|| &text[at..=end])
    })
}

/// Returns the name in one of the [`placeholders`].
pub fn name_in(placeholder: &str) -> &str {
    placeholder
        .trim_start_matches(OPENING)
        .trim_end_matches(']')
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complete_placeholder_is_found() {
        let text = format!("{OPENING}] {OPENING}a b] {OPENING}db.key] {OPENING}cut");
        assert!(placeholders(&text).eq([format!("{OPENING}db.key]").as_str()]));
    }
}
