//! Finds the secret values in XML, however it is broken into lines.

use super::NamedValue;
use crate::content::values::{is_secret_name, url_password};

/// Returns the attributes and elements that have a secret's name or hold a login. An element such
/// as `<add key="NAME" value="VALUE"/>` counts as one setting.
pub fn values(text: &str) -> Vec<NamedValue> {
    if !text.trim_start().starts_with('<') {
        return Vec::new();
    }
    let mut found = Vec::new();
    for element in text.split('<') {
        let (tag, mut rest) = element.split_at(element.find([' ', '\t', '\n', '>']).unwrap_or(0));
        let mut attributes = Vec::new();
        while let Some((name, value, after)) = split_attribute(rest) {
            attributes.push((name, value));
            rest = after;
        }
        let key = attributes
            .iter()
            .find(|(name, _)| matches!(*name, "key" | "name"));
        let key = key.map(|(_, key)| *key);
        for (name, value) in attributes {
            found.push((key.filter(|_| name == "value").unwrap_or(name), value));
        }
        if let (Some(content), false) = (rest.trim_start().strip_prefix('>'), tag.starts_with('/'))
        {
            found.extend(
                [tag]
                    .into_iter()
                    .chain(key)
                    .map(|name| (name, content.trim())),
            );
        }
    }
    found
        .into_iter()
        .filter(|(name, value)| is_secret_name(name) || url_password(value).is_some())
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Returns the name and the value of the attribute that a text starts with, and the rest.
fn split_attribute(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text
        .split_once('=')
        .filter(|(name, _)| !name.contains('>'))?;
    let rest = rest.trim_start();
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (value, after) = rest[1..].split_once(quote)?;
    Some((name.trim(), value, after))
}
