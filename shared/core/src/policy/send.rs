//! The `[send]` table, which admits hosts that a secret may be sent to.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::entries::Entry;
use super::{Layer, Policy};

/// A host's name in lower case. A leading `*.` stands for any name under the rest.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern(pub(super) String);

impl TryFrom<String> for HostPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.strip_prefix("*.").unwrap_or(&text);
        let is_name = name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if name.is_empty() || !(is_name || name.parse::<std::net::Ipv6Addr>().is_ok()) {
            return Err(
                "a host has no scheme, port or path, as in \"api.example.com\" or \"*.example.com\"",
            );
        }
        Ok(Self(text.to_lowercase()))
    }
}

impl HostPattern {
    fn matches(&self, host: &str) -> bool {
        match self.0.strip_prefix('*') {
            Some(domain) => host.ends_with(domain),
            None => host == self.0,
        }
    }
}

/// One host that one secret may go to.
#[derive(Debug)]
pub(super) struct Destination {
    pub layer: Layer,
    secret: String,
    host: HostPattern,
}

impl Destination {
    pub fn entry(&self) -> Entry<'_> {
        Entry::Send(&self.secret, &self.host.0)
    }
}

/// Returns each pair of a secret and a host in one layer's table.
pub(super) fn destinations(
    layer: Layer,
    table: BTreeMap<String, Vec<HostPattern>>,
) -> Vec<Destination> {
    let mut all = Vec::new();
    for (secret, hosts) in table {
        let destination = |host| Destination {
            layer,
            secret: secret.clone(),
            host,
        };
        all.extend(hosts.into_iter().map(destination));
    }
    all
}

impl Policy {
    /// Tells whether an entry that counts lets the secret of this name go to the host.
    pub fn admits_sending(&self, secret: &str, host: &str) -> bool {
        self.destinations.iter().any(|to| {
            to.secret == secret
                && to.host.matches(host)
                && (to.layer != Layer::Project || self.trusted_entries().covers(&to.entry()))
        })
    }
}
