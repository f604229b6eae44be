//! Passwords in URLs, in `-u user:password`, and in Go's `user:password@tcp(host)`.

use std::ops::Range;

use hookward_policy::listed;

use super::{Finding, Grade, run_length};
use crate::content::values;

/// Reads the URL whose `://` is at `at`, and gives the place to go on from.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    let start = at + 3;
    if text[at..].starts_with(b"-u ") {
        let start = start + usize::from(matches!(text.get(start), Some(b'"' | b'\'')));
        let length = run_length(text, start, |byte| byte.is_ascii_graphic() && !b"\"'`\\/".contains(&byte));
        found.extend(in_login(text, start..start + length).filter(Finding::counts));
    }
    if text[at..].starts_with(b"@tcp(") {
        let is_inside = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`\\/=".contains(byte);
        let start = at - text[..at].iter().rev().take(256).take_while(is_inside).count();
        found.extend(in_login(text, start..at).filter(|_| !text[..start].ends_with(b"//")));
    }
    if !text[at..].starts_with(b"://") {
        return at;
    }
    let length = run_length(text, start, |byte| byte.is_ascii_graphic() && !b"/\"'`\\<>".contains(&byte));
    found.extend(str::from_utf8(&text[start..start + length]).ok().and_then(|authority| password(authority, start)));
    start
}

/// `user:password` with no host to judge by.
fn in_login(text: &[u8], login: Range<usize>) -> Option<Finding> {
    password(&format!("{}@localhost", String::from_utf8_lossy(&text[login.clone()])), login.start)
}

fn password(authority: &str, start: usize) -> Option<Finding> {
    let (user_info, host) = authority.rsplit_once('@')?;
    let (user, password) = user_info.split_once(':')?;
    let host = host.split(':').next()?;
    if !values::could_be_secret(password) || password.contains(['{', '}']) || user == password {
        return None;
    }
    let is_made_up = !host.contains('.') || host.contains("example") || listed("127.0.0.1 0.0.0.0", host);
    let plain = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
    if values::is_placeholder(&plain) {
        return None;
    }
    let is_drawn = plain.len() >= 12 && values::is_random(&plain);
    let is_chosen = !is_made_up && password.contains(|c: char| c.is_ascii_digit());
    let span = start + user.len() + 1..start + user_info.len();
    let grade = if is_drawn || is_chosen { Grade::Likely } else { Grade::Possible };
    Some(Finding::of_kind(span, grade, "url-password", "password in a URL"))
}
