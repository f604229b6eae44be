//! Placeholders: what stands where a secret was.

use memchr::memmem;

use super::detect::Finding;

const OPENING: &str = "[hookward:redacted ";

/// The text with each finding that counts replaced. Line breaks stay, and so line numbers do.
pub fn replaced(text: &[u8], findings: &[Finding]) -> Vec<u8> {
    let (mut kept, mut from) = (Vec::with_capacity(text.len()), 0);
    for finding in findings.iter().filter(|finding| finding.counts()) {
        kept.extend_from_slice(&text[from..finding.span.start]);
        push_placeholder(&mut kept, &finding.name, &text[finding.span.clone()]);
        from = finding.span.end;
    }
    kept.extend_from_slice(&text[from..]);
    kept
}

pub fn push_placeholder(text: &mut Vec<u8>, name: &str, hidden: &[u8]) {
    text.extend_from_slice(format!("{OPENING}{name}]").as_bytes());
    text.extend(hidden.iter().filter(|byte| matches!(byte, b'\r' | b'\n')));
}

pub fn replaced_text(text: &str, findings: &[Finding]) -> String {
    into_text(&replaced(text.as_bytes(), findings))
}

#[expect(
    clippy::disallowed_methods,
    reason = "it was text before it was redacted, and a byte order mark must stay"
)]
pub(super) fn into_text(redacted: &[u8]) -> String {
    String::from_utf8_lossy(redacted).into_owned()
}

/// The placeholders in a text.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(text.as_bytes(), OPENING).filter_map(|at| {
        let name = text[at + OPENING.len()..].bytes().take(65);
        let end = at
            + OPENING.len()
            + name
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
                .count();
        (end > at + OPENING.len() && text[end..].starts_with(']')).then(|| &text[at..=end])
    })
}
