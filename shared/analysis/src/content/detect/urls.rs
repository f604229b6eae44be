//! Passwords and tokens in URLs, in `-u user:password`, and in Go's `user:password@tcp(host)`.

use std::ops::Range;

use hookward_policy::listed;
use hookward_support::text;

use super::{Confidence, Finding, run_length};
use crate::content::values;

/// A login with a `/` or a quote in its password is looked for this far.
const MAX_LOGIN_BYTES: usize = 256;

/// Reads the URL whose `://` is at `at`, and gives the place to go on from.
pub fn read(text: &[u8], at: usize, found: &mut Vec<Finding>) -> usize {
    let start = at + 3;
    if text[at..].starts_with(b"-u ") {
        let start = start + usize::from(matches!(text.get(start), Some(b'"' | b'\'')));
        let length = run_length(text, start, |byte| {
            byte.is_ascii_graphic() && !b"\"'`\\/".contains(&byte)
        });
        found.extend(in_login(text, start..start + length).filter(Finding::counts));
    }
    if text[at..].starts_with(b"@tcp(") {
        let is_inside = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`\\/=".contains(byte);
        let start = at
            - text[..at]
                .iter()
                .rev()
                .take(256)
                .take_while(is_inside)
                .count();
        found.extend(in_login(text, start..at).filter(|_| !text[..start].ends_with(b"//")));
    }
    if !text[at..].starts_with(b"://") {
        return at;
    }
    let length = run_length(text, start, |byte| {
        byte.is_ascii_graphic() && !b"/\"'`\\<>".contains(&byte)
    });
    let authority = text::decode(&text[start..start + length]).text;
    if authority.contains('@') {
        found.extend(password(&authority, start));
        if text[..at].ends_with(b"http") || text[..at].ends_with(b"https") {
            found.extend(token_as_user(&authority, start, &text[start + length..]));
        }
    } else if authority.contains(':') {
        found.extend(unescaped_password(text, start));
    }
    start
}

/// `user:password` with no host to judge by.
fn in_login(text: &[u8], login: Range<usize>) -> Option<Finding> {
    password(
        &format!("{}@localhost", text::decode(&text[login.clone()]).text),
        login.start,
    )
}

/// `https://TOKEN@host`, also with an empty password or a fixed word in its place.
fn token_as_user(authority: &str, start: usize, path: &[u8]) -> Option<Finding> {
    let (login, host) = authority.rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    // The key in a Sentry address, whose path is a project's number, is meant for browsers.
    let segment = run_length(path, 1, |byte| {
        byte.is_ascii_alphanumeric() || b"/._-".contains(&byte)
    });
    let is_sentry = host.contains("sentry")
        || (segment > 0 && run_length(path, 1, |b| b.is_ascii_digit()) == segment);
    let has_password = password.len() > 1 && !password.starts_with("x-") && password != "api_token";
    (values::is_token_as_user(user) && !is_sentry && !has_password).then(|| {
        Finding::of_kind(
            start..start + user.len(),
            Confidence::Likely,
            "url-password",
            "token in a URL",
        )
    })
}

/// A generated password is often pasted into a URL with its `/` or `'` left as it is.
fn unescaped_password(text: &[u8], start: usize) -> Option<Finding> {
    let near = &text[..text.len().min(start + MAX_LOGIN_BYTES)];
    let length = run_length(near, start, |byte| {
        byte.is_ascii_graphic() && !b"@\"`\\<>,".contains(&byte)
    });
    if text.get(start + length) != Some(&b'@') {
        return None;
    }
    let login = text::decode(&text[start..start + length]).text;
    let (user, password) = login.split_once(':')?;
    // In `host:8080/@scope/name` or `host:$PORT/…`, a port and a path stand there.
    let before_slash = password.split('/').next()?;
    let is_port = before_slash.starts_with(['$', '{', '%', ':'])
        || (!before_slash.is_empty() && before_slash.bytes().all(|byte| byte.is_ascii_digit()));
    if is_port || user.contains(['.', '[']) || password.contains(['?', '.']) || password.len() < 16
    {
        return None;
    }
    in_login(text, start..start + length).filter(Finding::counts)
}

fn password(authority: &str, start: usize) -> Option<Finding> {
    let (user_info, host) = authority.rsplit_once('@')?;
    let (user, password) = user_info.split_once(':')?;
    let host = host.split(':').next()?;
    if !values::could_be_secret(password) || password.contains(['{', '}']) || user == password {
        return None;
    }
    let is_made_up =
        !host.contains('.') || host.contains("example") || listed("127.0.0.1 0.0.0.0", host);
    let plain = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
    if values::is_placeholder(&plain) {
        return None;
    }
    let is_drawn = plain.len() >= 12 && values::is_random(&plain);
    let is_chosen = !is_made_up && password.contains(|c: char| c.is_ascii_digit());
    let span = start + user.len() + 1..start + user_info.len();
    let grade = if is_drawn || is_chosen {
        Confidence::Likely
    } else {
        Confidence::Possible
    };
    Some(Finding::of_kind(
        span,
        grade,
        "url-password",
        "password in a URL",
    ))
}
