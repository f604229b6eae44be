//! The nested settings of YAML, TOML and HCL, and what a masked copy keeps of them.

use super::{MASK, Place, SecretSetting, is_key, masked_value};

/// What is nested more deeply is not understood.
pub const MAX_DEPTH: usize = 64;
/// YAML's key that takes in the settings of another map.
const MERGE_KEY: &str = "<<";

/// A value. Keys and scalars are kept as they were written, so that they keep their types.
pub enum Node {
    Scalar(String),
    /// Text of several lines, or a value that is not understood. It is never shown.
    Opaque,
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
    /// A YAML value with an anchor, such as `&defaults`.
    Anchored(String, Box<Node>),
}

impl Node {
    /// Returns what may be shown of the value, if anything.
    pub fn masked(self, place: Place, secrets: SecretSetting) -> Option<Self> {
        let stand_in =
            |written| (secrets == SecretSetting::Masked).then_some(Self::Scalar(written));
        match self {
            Self::Scalar(written) => {
                let value = unquoted(&written);
                if matches!(written.as_str(), "null" | "~") || place.shows(value) {
                    return Some(Self::Scalar(written));
                }
                let is_number = written.bytes().all(|byte| byte.is_ascii_digit());
                let quote = if is_number { "" } else { "\"" };
                stand_in(format!("{quote}{}{quote}", masked_value(value)))
            }
            Self::Opaque => stand_in(format!("\"{MASK}\"")),
            Self::List(items) => {
                let items = items.into_iter();
                let copies = items.filter_map(|item| item.masked(place.item(), secrets));
                Some(Self::List(copies.collect()))
            }
            Self::Map(members) => Some(Self::Map(masked_members(members, place, secrets))),
            Self::Anchored(anchor, node) => {
                let copy = node.masked(place, secrets)?;
                is_key(&anchor[1..]).then(|| Self::Anchored(anchor, copy.into()))
            }
        }
    }

    /// Writes the value on one line, with `separator` after each key.
    pub fn inline(&self, separator: &str) -> String {
        match self {
            Self::Scalar(written) => written.clone(),
            Self::Opaque => format!("\"{MASK}\""),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(|item| item.inline(separator)).collect();
                format!("[{}]", items.join(", "))
            }
            Self::Map(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|(key, node)| format!("{key}{separator}{}", node.inline(separator)))
                    .collect();
                format!("{{{}}}", members.join(", "))
            }
            Self::Anchored(anchor, node) => format!("{anchor} {}", node.inline(separator)),
        }
    }
}

/// Returns what may be shown of a map's members. A key that is left out takes its value along.
pub fn masked_members(
    members: Vec<(String, Node)>,
    place: Place,
    secrets: SecretSetting,
) -> Vec<(String, Node)> {
    let copies = members.into_iter().filter_map(|(key, node)| {
        let copy = match unquoted(&key) {
            // Its value only names an anchor.
            MERGE_KEY => node.masked(Place::TOP, SecretSetting::Omitted),
            name if is_key(name) => node.masked(place.member(name), secrets),
            _ => None,
        };
        Some((key, copy?))
    });
    copies.collect()
}

/// Returns a text without the one pair of quotes around it.
pub fn unquoted(written: &str) -> &str {
    let inside = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(written)
}
