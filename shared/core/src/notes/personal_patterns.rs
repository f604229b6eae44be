//! Finds text that has the form of personal data, whoever it belongs to.

use std::net::Ipv4Addr;
use std::ops::Range;

use hookward_policy::{
    COMMON_ADDRESSES, EXAMPLE_DOMAINS, FILE_ENDINGS, IMPERSONAL_MAILBOXES, listed,
};
use memchr::{memchr_iter, memmem};

/// Counts the leading bytes that are letters, digits or `extra_bytes`. It stops at 255, so that the
/// cost of a search stays linear.
fn word_length<'a>(bytes: impl Iterator<Item = &'a u8>, extra_bytes: &[u8]) -> usize {
    bytes
        .take(255)
        .take_while(|byte| byte.is_ascii_alphanumeric() || extra_bytes.contains(byte))
        .count()
}

/// Returns where the word at `at` ends, without punctuation such as a sentence's full stop.
fn word_end(text: &[u8], at: usize, extra_bytes: &[u8]) -> usize {
    let word = &text[at..at + word_length(text[at..].iter(), extra_bytes)];
    at + word
        .iter()
        .rposition(u8::is_ascii_alphanumeric)
        .map_or(0, |last| last + 1)
}

/// Tells whether a name ends like a file's, as `icon@2x.png` does.
pub fn has_file_ending(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| listed(FILE_ENDINGS, ending))
}

/// Finds e-mail addresses, apart from examples, impersonal mailboxes and logins such as
/// `git@host:path`.
#[expect(clippy::disallowed_methods, reason = "the span holds only ASCII")]
pub fn email_addresses(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr_iter(b'@', text).filter_map(|at| {
        let span =
            at - word_length(text[..at].iter().rev(), b"._%+-")..word_end(text, at + 1, b".-");
        let address = str::from_utf8(&text[span.clone()]).ok()?.to_lowercase();
        let (mailbox, domain) = address.split_once('@')?;
        let top = domain.rsplit_once('.')?.1;
        let is_login = text[..span.start].ends_with(b"/")
            || matches!(text[span.end..], [b':', next, ..] if next > b' ');
        let is_example = EXAMPLE_DOMAINS.split(' ').any(|example| {
            domain
                .strip_suffix(example)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        });
        let is_impersonal =
            is_example || listed(IMPERSONAL_MAILBOXES, mailbox) || has_file_ending(domain);
        let is_address = !mailbox.is_empty()
            && top.len() > 1
            && top.bytes().all(|byte| byte.is_ascii_alphabetic());
        (is_address && !is_login && !is_impersonal).then_some(span)
    })
}

/// Finds the paths of home folders on Linux, macOS and Windows.
pub fn home_folders(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    ["/home/", "/Users/", ":\\Users\\"]
        .into_iter()
        .flat_map(move |top| {
            memmem::find_iter(text, top).filter_map(move |at| {
                let is_whole =
                    top.starts_with(':') || word_length(text[..at].iter().rev(), b"._-~}") == 0;
                let name = at + top.len();
                (is_whole && text.get(name)?.is_ascii_alphabetic())
                    .then(|| at..word_end(text, name, b"._-"))
            })
        })
}

/// Finds private IPv4 addresses, apart from version numbers, networks and common defaults.
#[expect(
    clippy::disallowed_methods,
    reason = "digits that do not parse are no address"
)]
pub fn private_ip_addresses(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    ["10.", "172.", "192.168."]
        .into_iter()
        .flat_map(|start| memmem::find_iter(text, start))
        .filter_map(|at| {
            let span = at..word_end(text, at, b".");
            let address: Ipv4Addr = str::from_utf8(&text[span.clone()]).ok()?.parse().ok()?;
            let before = text[at.saturating_sub(9)..at].to_ascii_lowercase();
            let is_version = ["version ", "version: ", "=="]
                .iter()
                .any(|word| before.ends_with(word.as_bytes()));
            let is_range = address.octets()[3] == 0 && text[span.end..].starts_with(b"/");
            (address.is_private()
                && word_length(before.iter().rev(), b".") == 0
                && !is_version
                && !is_range
                && !listed(COMMON_ADDRESSES, &address.to_string()))
            .then_some(span)
        })
}

/// Finds SSH fingerprints, which are `SHA256:` and 43 characters of base64.
pub fn ssh_fingerprints(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, "SHA256:")
        .filter(|at| word_length(text[at + 7..].iter(), b"+/") == 43)
        .map(|at| at..at + 50)
}
