//! The host that an address names, and the hosts that a secret belongs to.

use std::net::IpAddr;

use hookward_policy::{GENERIC_NAME_WORDS, LOCAL_HOSTS, PROVIDER_HOSTS, SHAPES, listed};
use hookward_support::glob;

use crate::content::detect::Detector;
use crate::content::values::words;
use crate::word::encoding::{UNKNOWN, decode, is_only_secrets, is_unknown};

/// Returns the host of a URL, or of `user@host:port`, in lower case. Gives `None` if nothing is
/// known of it.
pub fn host_of(address: &str) -> Option<String> {
    let is_scheme = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || "+:-".contains(c))
    };
    let rest = match address.split_once("://") {
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        // The unknown start is taken for a whole address, as in `${BASE}v1`.
        _ if address.starts_with(UNKNOWN) && !address.split('/').next()?.contains('.') => {
            return None;
        }
        _ => address,
    };
    let authority = rest.split(['/', '?', '#', ' ']).next()?;
    let with_port = authority.rsplit('@').next()?;
    let host = match with_port.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next()?,
        None => with_port.split(':').next()?,
    };
    if host.is_empty() || is_unknown(host) || is_only_secrets(host) {
        return None;
    }
    // Programs disagree on whether a backslash ends the host.
    let host = if authority.contains('\\') {
        authority
    } else {
        host
    };
    let host = decode(host).to_string().replace(UNKNOWN, "…");
    Some(host.trim_end_matches('.').to_lowercase())
}

/// Tells whether a word that may be anything looks like an address.
pub fn looks_like_address(word: &str) -> bool {
    word.contains("://") || host_of(word).is_some_and(|host| is_local(&host) || has_domain(&host))
}

fn has_domain(host: &str) -> bool {
    let is_name = host
        .chars()
        .all(|c| c.is_alphanumeric() || "-_.…".contains(c));
    let ends_in_letters = host
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
    (is_name && ends_in_letters) || host.parse::<IpAddr>().is_ok()
}

/// Tells whether the host is this machine.
pub fn is_local(host: &str) -> bool {
    glob::matches_any(LOCAL_HOSTS, host) || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Tells whether the host belongs to the provider that the name of a secret, or of the program that
/// printed it, speaks of.
pub fn is_provider_by_name(name: &str, host: &str) -> bool {
    let words = words(name);
    let listed_hosts = |word: &String| {
        let mut rows = PROVIDER_HOSTS
            .split_whitespace()
            .filter_map(|row| row.split_once('='));
        rows.find(|(provider, _)| provider == word)
            .map(|(_, hosts)| hosts)
    };
    if let Some(hosts) = words.iter().find_map(listed_hosts) {
        return hosts.split(',').any(|pattern| glob::matches(pattern, host));
    }
    let first = words
        .first()
        .filter(|word| word.len() > 3 && !listed(GENERIC_NAME_WORDS, word));
    first.is_some_and(|word| glob::matches_any(&format!("{word}.com *.{word}.com"), host))
}

/// Tells whether the host belongs to the provider whose token the value is.
pub fn is_provider_by_value(value: &str, host: &str) -> bool {
    let found = Detector::default().find(value.as_bytes());
    let mut shapes = SHAPES
        .iter()
        .filter(|shape| found.iter().any(|one| one.rule == shape.id));
    shapes.any(|shape| !shape.hosts.is_empty() && glob::matches_any(shape.hosts, host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_what_a_client_would_connect_to() {
        for (address, host) in [
            ("https://API.example.com./a?b=//c", Some("api.example.com")),
            ("http://localhost@other.invalid/", Some("other.invalid")),
            ("http://other.invalid#@localhost", Some("other.invalid")),
            (
                "other.invalid/?next=http://localhost",
                Some("other.invalid"),
            ),
            ("http://[::1]:80/", Some("::1")),
            ("me@box:dir", Some("box")),
            ("https://\u{fffd}.other.invalid", Some("….other.invalid")),
            ("\u{fffd}/v1/a.json", None),
        ] {
            assert_eq!(host_of(address).as_deref(), host, "{address}");
        }
    }

    #[test]
    fn a_provider_is_known_by_the_whole_of_its_domain() {
        for (name, host, expected) in [
            ("GH_TOKEN", "api.github.com", true),
            ("GH_TOKEN", "api.github.com.other.invalid", false),
            ("GH_TOKEN", "notgithub.com", false),
            ("STRIPE_SECRET_KEY", "api.stripe.com", true),
            ("STRIPE_SECRET_KEY", "api.github.com", false),
            ("SESSION_SECRET", "session.com", false),
        ] {
            assert_eq!(is_provider_by_name(name, host), expected, "{name} {host}");
        }
    }
}
