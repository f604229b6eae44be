//! The policy as globs for the hosts' own deny and sandbox rules.

use hookward_policy::{Class, PATH_RULES};

use super::Policy;

/// Each glob starts with `~/`, `/`, `./` (the project's root) or `**/` (any depth).
#[derive(Debug, Default)]
pub struct HostPatterns {
    pub secret: Vec<String>,
    pub read_only: Vec<String>,
}

impl Policy {
    /// The hosts cannot look into a file or take an exception, so this is the part that names alone decide.
    pub fn host_patterns(&self) -> HostPatterns {
        let mut patterns = HostPatterns::default();
        for rule in PATH_RULES {
            let list = if rule.class == Class::Secret {
                &mut patterns.secret
            } else {
                &mut patterns.read_only
            };
            list.extend(rule.native.split_whitespace().map(str::to_owned));
        }
        for rules in &self.layers {
            patterns.secret.extend(
                rules
                    .written
                    .secret
                    .iter()
                    .filter_map(|pattern| host_glob(&pattern.0)),
            );
            patterns.read_only.extend(
                rules
                    .written
                    .read_only
                    .iter()
                    .filter_map(|pattern| host_glob(&pattern.0)),
            );
        }
        patterns
    }
}

fn host_glob(pattern: &str) -> Option<String> {
    let body = pattern.trim_end_matches('/');
    let start = match body {
        _ if body.starts_with('!') => return None,
        _ if body.starts_with("~/") || body.starts_with("**/") => "",
        _ if body.contains('/') => "./",
        _ => "**/",
    };
    let inside = if pattern.ends_with('/') { "/**" } else { "" };
    Some(format!("{start}{}{inside}", body.trim_start_matches('/')))
}
